//! The storage thread: the connection, and the writes that wait for storage to return.

use std::{
    collections::HashSet,
    os::unix::fs::MetadataExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use rusqlite::Connection;

use super::{StoreError, schema::LOCK_PATIENCE};

const MAX_POSTPONED: usize = 4096;
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

pub type Task = Box<dyn FnOnce(&mut Database) + Send>;
type Retry = Box<dyn FnMut(&mut Database, Durability) -> Result<(), StoreError> + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// It outlives the daemon, and reaches the disk with the next sync. It does not wait for another program's lock.
    Written,
    /// It outlives a power cut.
    Synced,
}

pub struct Postponed {
    pub run: String,
    pub retry: Retry,
}

pub struct Database {
    connection: Connection,
    path: PathBuf,
    /// The main file and its write-ahead log, each with the device and inode that were opened.
    opened: [(PathBuf, Option<(u64, u64)>); 2],
    /// Oldest first.
    postponed: Vec<Postponed>,
    /// How many those are, for other threads.
    pub backlog: Arc<AtomicUsize>,
    next_retry: Instant,
}

impl Database {
    pub fn new(connection: Connection, path: &Path) -> Result<Self, StoreError> {
        let mut log = path.canonicalize().map_err(StoreError::opening(path))?.into_os_string();
        log.push("-wal");
        let opened = [path, log.as_ref()].map(|file| (file.into(), identity(file)));
        Ok(Self {
            connection,
            path: path.into(),
            opened,
            postponed: Vec::new(),
            backlog: Arc::default(),
            next_retry: Instant::now(),
        })
    }

    /// With nothing postponed it waits without a timer, so an idle daemon never wakes.
    pub fn serve(mut self, tasks: &Receiver<Task>) {
        loop {
            let next = match self.next_retry.checked_duration_since(Instant::now()) {
                _ if self.postponed.is_empty() => tasks.recv().map_err(RecvTimeoutError::from),
                Some(wait) => tasks.recv_timeout(wait),
                None => Err(RecvTimeoutError::Timeout),
            };
            let task = match next {
                Ok(task) => task,
                Err(RecvTimeoutError::Timeout) => Box::new(|database: &mut Self| _ = database.catch_up()),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let _ = catch_unwind(AssertUnwindSafe(|| task(&mut self)));
        }
    }

    /// Succeeds only if the files are still the ones that the next daemon will open.
    pub fn run<T>(&mut self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        self.check_files()?;
        let done = work(&mut self.connection).map_err(StoreError::using(&self.path))?;
        self.check_files().map(|()| done)
    }

    /// One commit, after those of this run that were postponed.
    pub fn write<T>(
        &mut self,
        run: &str,
        durability: Durability,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.retry(run, durability)?;
        self.commit(durability, work)
    }

    pub fn commit<T>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let transact = |db: &mut Connection| {
            let transaction = db.transaction()?;
            let done = work(&transaction)?;
            transaction.commit().map(|()| done)
        };
        self.run(|db| match durability {
            Durability::Synced => transact(db),
            Durability::Written => {
                let done = configure(db, "NORMAL", Duration::ZERO).and_then(|()| transact(db));
                configure(db, "FULL", LOCK_PATIENCE).and(done)
            }
        })
    }

    /// Keeps a write whose error can pass. Returns the error to report.
    pub fn postpone(&mut self, write: Postponed, error: StoreError) -> StoreError {
        if !error.can_pass() || self.postponed.len() >= MAX_POSTPONED {
            return error;
        }
        if self.postponed.is_empty() {
            log!(warn, "store.postponed", %error);
            self.next_retry = Instant::now() + RETRY_INTERVAL;
        }
        self.postponed.push(write);
        self.backlog.store(self.postponed.len(), Relaxed);
        StoreError::Postponed(error.into())
    }

    /// Returns how many writes are still postponed. One that is too large for the room left holds up only its own run.
    pub fn catch_up(&mut self) -> usize {
        let began = Instant::now();
        let (mut tried, runs) = (HashSet::new(), Vec::from_iter(self.postponed.iter().map(|write| write.run.clone())));
        for run in runs.iter().filter(|run| tried.insert(*run)) {
            let _ = self.retry(run, Durability::Written);
        }
        // Trying must leave most of the time to other work.
        self.next_retry = Instant::now() + RETRY_INTERVAL.max(began.elapsed() * 10);
        self.postponed.len()
    }

    /// Into the file that was opened, even if another has its name now: a log left behind would damage that one.
    pub fn checkpoint(&mut self) -> Result<(), StoreError> {
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").map_err(StoreError::using(&self.path))
    }

    fn retry(&mut self, run: &str, durability: Durability) -> Result<(), StoreError> {
        while let Some(at) = self.postponed.iter().position(|write| write.run == run) {
            let mut write = self.postponed.remove(at);
            match (write.retry)(self, durability) {
                Ok(()) => {}
                Err(error) if error.can_pass() => {
                    self.postponed.insert(at, write);
                    return Err(error);
                }
                Err(error) => log!(error, "store.write_lost", run, %error),
            }
            self.backlog.store(self.postponed.len(), Relaxed);
        }
        Ok(())
    }

    fn check_files(&self) -> Result<(), StoreError> {
        let replaced = self.opened.iter().find(|(file, opened)| opened.is_some() && identity(file) != *opened);
        replaced.map_or(Ok(()), |(file, _)| Err(StoreError::Replaced(file.clone())))
    }
}

fn identity(file: &Path) -> Option<(u64, u64)> {
    file.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn configure(db: &Connection, synchronous: &str, patience: Duration) -> rusqlite::Result<()> {
    db.busy_timeout(patience).and(db.pragma_update(None, "synchronous", synchronous))
}

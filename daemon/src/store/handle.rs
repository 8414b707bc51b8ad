//! The way to the storage thread. Each table adds its own methods.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::{
    StoreError,
    database::{Database, Durability, Postponed, Task},
    in_use::Users,
    schema,
};

#[derive(Clone)]
pub struct Store {
    tasks: mpsc::Sender<Task>,
    pub(super) in_use: Arc<Users>,
    backlog: Arc<AtomicUsize>,
}

/// A write whose first try failed.
pub struct Unwritten<T> {
    pub error: StoreError,
    /// Gets its result, if it was postponed and then succeeds.
    pub later: oneshot::Receiver<T>,
}

impl Store {
    /// `upgrading` is called before stored data is brought up to date, which can take seconds.
    pub fn open(path: &Path, upgrading: impl FnOnce()) -> Result<Self, StoreError> {
        let database = Database::new(schema::open(path, upgrading)?, path)?;
        let (backlog, (tasks, queue)) = (database.backlog.clone(), mpsc::channel());
        let spawned = std::thread::Builder::new().name("store".into()).spawn(move || database.serve(&queue));
        spawned.map_err(StoreError::opening(path))?;
        Ok(Self { tasks, in_use: Arc::default(), backlog })
    }

    /// Moves everything from the write-ahead log into the main file, so that the one file is a whole backup.
    pub async fn checkpoint(&self) -> Result<(), StoreError> {
        self.submit(Database::checkpoint).await?
    }

    /// How many writes wait for storage. Asking does not wake the storage thread.
    pub fn postponed(&self) -> usize {
        self.backlog.load(Relaxed)
    }

    /// Tries the postponed writes now. Returns how many are left.
    pub async fn catch_up(&self) -> Result<usize, StoreError> {
        self.submit(Database::catch_up).await
    }

    /// For a read, or a write that is not to happen at all if it cannot happen now.
    pub(super) async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.submit(|database| database.run(work)).await?
    }

    /// Records something that has happened, in one commit. While the disk is full or the file is locked, it waits in
    /// memory. The writes of one run keep their order. It is under way whether or not the result is awaited.
    pub(super) fn keep<T: Send + 'static, F: Fn(&Connection) -> rusqlite::Result<T> + Send + 'static>(
        &self,
        run: String,
        durability: Durability,
        work: F,
    ) -> impl Future<Output = Result<T, Unwritten<T>>> + use<T, F> {
        let (done, later) = oneshot::channel();
        let first = self.submit(move |database| {
            database.write(&run, durability, &work).map_err(|error| {
                let mut done = Some(done);
                let retry = Box::new(move |database: &mut Database, durability| {
                    let written = database.commit(durability, &work)?;
                    done.take().map(|done| done.send(written));
                    Ok(())
                });
                database.postpone(Postponed { run, retry }, error)
            })
        });
        async move { first.await.flatten().map_err(|error| Unwritten { error, later }) }
    }

    pub(super) fn submit<T: Send + 'static, F: FnOnce(&mut Database) -> T + Send + 'static>(
        &self,
        task: F,
    ) -> impl Future<Output = Result<T, StoreError>> + use<T, F> {
        let (reply, replied) = oneshot::channel();
        // If the thread has gone, the task is dropped, and the reply says so.
        let _ = self.tasks.send(Box::new(move |database| drop(reply.send(task(database)))));
        async move { replied.await.map_err(|_| StoreError::Gone) }
    }
}

//! The thread that writes the daemon's log, so that no other waits for its disk.

use std::{
    io,
    sync::{OnceLock, mpsc},
    thread::{self, Thread},
    time::Duration,
};

use super::RotatingFile;

/// Past this many lines, whoever logs waits after all.
const MAX_QUEUED: usize = 4096;
/// How long further lines may wait after one is written. Waking the thread for each would slow a short question.
const GATHERING: Duration = Duration::from_millis(20);

/// Unset until logging starts.
pub(super) static FILE: OnceLock<Writer> = OnceLock::new();

enum Entry {
    Line(String),
    /// Dropped once all before it is written.
    Mark(mpsc::Sender<()>),
}

pub struct Writer {
    entries: mpsc::SyncSender<Entry>,
    thread: Thread,
}

impl Writer {
    pub fn start(mut file: RotatingFile) -> io::Result<Self> {
        let (entries, queue) = mpsc::sync_channel(MAX_QUEUED);
        let mut write = move |entry| match entry {
            Entry::Line(line) => file.append(&line),
            Entry::Mark(mark) => drop(mark),
        };
        let serve = move || {
            for first in &queue {
                [first].into_iter().chain(queue.try_iter()).for_each(&mut write);
                thread::park_timeout(GATHERING);
                queue.try_iter().for_each(&mut write);
            }
        };
        Ok(Self { entries, thread: thread::Builder::new().name("log".into()).spawn(serve)?.thread().clone() })
    }

    pub fn append(&self, line: String) {
        let _ = self.entries.send(Entry::Line(line));
    }

    /// Has the lines so far written at once, without waiting for that.
    pub fn hurry(&self) {
        self.thread.unpark();
    }

    /// Returns once every line so far is in the file.
    pub fn flush(&self) {
        let (mark, reached) = mpsc::channel();
        let _ = self.entries.send(Entry::Mark(mark));
        self.hurry();
        let _ = reached.recv();
    }
}

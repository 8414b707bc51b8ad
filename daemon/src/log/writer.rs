//! The thread that writes the daemon's log, so that no other waits for its disk.

use std::{io, sync::mpsc};

use super::RotatingFile;

/// Past this many lines, whoever logs waits after all.
const MAX_QUEUED: usize = 4096;

enum Entry {
    Line(String),
    /// Dropped once all before it is written.
    Mark(mpsc::Sender<()>),
}

#[derive(Clone)]
pub struct Writer(mpsc::SyncSender<Entry>);

impl Writer {
    pub fn start(mut file: RotatingFile) -> io::Result<Self> {
        let (entries, queue) = mpsc::sync_channel(MAX_QUEUED);
        let write = move |entry| match entry {
            Entry::Line(line) => file.append(&line),
            Entry::Mark(mark) => drop(mark),
        };
        std::thread::Builder::new().name("log".into()).spawn(move || queue.into_iter().for_each(write))?;
        Ok(Self(entries))
    }

    pub fn append(&self, line: String) {
        let _ = self.0.send(Entry::Line(line));
    }

    /// Returns once every line so far is in the file.
    pub fn flush(&self) {
        let (mark, reached) = mpsc::channel();
        let _ = self.0.send(Entry::Mark(mark));
        let _ = reached.recv();
    }
}

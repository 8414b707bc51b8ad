//! A log file that is moved to `NAME.1` when it is full.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
};

use ash_shared::private;

pub struct RotatingFile {
    path: PathBuf,
    file: File,
    max_bytes: u64,
}

impl RotatingFile {
    pub fn open(path: PathBuf, max_bytes: u64) -> io::Result<Self> {
        Ok(Self { file: private::open_append(&path)?, path, max_bytes })
    }

    /// A log that cannot be written must not fail the work that it describes.
    pub fn append(&mut self, line: &str) {
        let _ = self.make_room(line.len() as u64 + 1);
        let _ = self.file.write_all(format!("{line}\n").as_bytes());
    }

    fn make_room(&mut self, needed: u64) -> io::Result<()> {
        let is_full = |metadata: fs::Metadata| {
            metadata.is_file() && metadata.len() > 0 && metadata.len() + needed > self.max_bytes
        };
        if is_full(self.file.metadata()?) {
            // Another run that logs to the same file may have rotated it already.
            if self.path.metadata().is_ok_and(is_full) {
                fs::rename(&self.path, self.path.with_added_extension("1"))?;
            }
            self.file = private::open_append(&self.path)?;
        }
        Ok(())
    }
}

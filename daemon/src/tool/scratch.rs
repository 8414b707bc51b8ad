//! A conversation's scratch folder. It is made on first use, so a question without tools never touches it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use ash_shared::{home::Home, private};

pub struct Scratch {
    folder: PathBuf,
}

impl Scratch {
    pub fn of(home: &Home, conversation: &str) -> Self {
        Self { folder: home.scratch().join(conversation) }
    }

    pub fn create(&self) -> io::Result<&Path> {
        private::create_folder(&self.folder)?;
        Ok(&self.folder)
    }

    pub fn remove(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.folder)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

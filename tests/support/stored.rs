//! What ash keeps in its home. A daemon removes old folders there at any moment, which would fail `find` or `grep -r`.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use super::World;

impl World {
    pub fn has_stored(&self, name: &str) -> bool {
        self.stored_files().iter().any(|file| file.ends_with(name))
    }

    /// A file of a change set that holds this text.
    pub fn change_file_with(&self, text: &str) -> Option<PathBuf> {
        let holds_it = |file: &PathBuf| {
            unless_gone(fs::read(file)).is_some_and(|content| String::from_utf8_lossy(&content).contains(text))
        };
        let changes = self.home.join(".ash/changes");
        self.stored_files().into_iter().filter(|file| file.starts_with(&changes)).find(holds_it)
    }

    fn stored_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        collect(&self.home.join(".ash"), &mut files);
        files
    }
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in unless_gone(fs::read_dir(folder)).into_iter().flatten().filter_map(unless_gone) {
        match unless_gone(entry.file_type()) {
            Some(kind) if kind.is_dir() => collect(&entry.path(), files),
            Some(kind) if kind.is_file() => files.push(entry.path()),
            _ => {}
        }
    }
}

/// An overlay's own work folder is closed to an ordinary user.
fn unless_gone<T>(result: io::Result<T>) -> Option<T> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => None,
        other => Some(other.unwrap()),
    }
}

//! Only Linux has inotify. Elsewhere each search looks at each folder's change time.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Instant,
};

pub enum Watch {}

impl Watch {
    pub fn on(_folder: &File, _path: &Path) -> Option<Self> {
        None
    }

    pub fn is_quiet(&self) -> bool {
        match *self {}
    }
}

pub fn has_room() -> bool {
    false
}

pub fn take_events() {}

pub fn secret_names_since(_since: Instant) -> Vec<PathBuf> {
    Vec::new()
}

pub fn stop() {}

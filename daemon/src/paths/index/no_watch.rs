//! Only Linux has inotify. Elsewhere each search looks at each folder's change time.

use std::fs::File;

pub enum Watch {}

impl Watch {
    pub fn on(_folder: &File) -> Option<Self> {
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

pub fn stop() {}

//! Tells which stand-ins a view's processes have read.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor},
};

use super::Layout;

#[derive(Default)]
pub struct Reads {
    inotify: Option<Inotify>,
    /// A watch follows its file through a rename. This is the path of the secret that it stands for.
    watched: HashMap<WatchDescriptor, PathBuf>,
    /// These count as read, since nothing can tell.
    unwatched: Vec<PathBuf>,
    /// A hard link passes a file's content on without reading it.
    linked: Vec<PathBuf>,
}

impl Reads {
    /// For a thread that is in the call's mounts.
    pub fn watch(&mut self, layout: &Layout) {
        // A file that is mapped is never read, but it is closed.
        let events = AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_CLOSE_NOWRITE | AddWatchFlags::IN_DONT_FOLLOW;
        self.unwatched.clear();
        for (place, secret) in layout.stand_ins_with_filler() {
            if self.inotify.is_none() {
                self.inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
            }
            match self.inotify.as_ref().map(|inotify| inotify.add_watch(&layout.host(place), events)) {
                Some(Ok(watch)) => _ = self.watched.entry(watch).or_insert_with(|| secret.clone()),
                Some(Err(Errno::ENOENT | Errno::ENOTDIR)) => {}
                _ => self.unwatched.push(secret.clone()),
            }
        }
    }

    /// For any file that is about to get another name.
    pub fn note_link(&mut self, path: &Path) {
        if self.watched.values().any(|secret| secret == path) {
            self.linked.push(path.into());
        }
    }

    /// Those that were read since this was last asked.
    pub fn take(&mut self) -> Vec<PathBuf> {
        let mut read = [self.unwatched.clone(), std::mem::take(&mut self.linked)].concat();
        while let Some(events) = self.inotify.as_ref().and_then(|inotify| inotify.read_events().ok()) {
            for event in events {
                if event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW) {
                    read.extend(self.watched.values().cloned());
                } else if event.mask.contains(AddWatchFlags::IN_IGNORED) {
                    self.watched.remove(&event.wd);
                } else if event.name.is_none() {
                    read.extend(self.watched.get(&event.wd).cloned());
                }
            }
            read.sort();
            read.dedup();
        }
        read
    }
}

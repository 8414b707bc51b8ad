//! What the threads of one refresh share.

use std::{
    collections::HashMap,
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::{
    domain::locked,
    exec::in_view::hard_links::HardLinks,
    files::{
        in_use::Writers,
        open_folder::OpenFolder,
        progress::Progress,
        status::{Identity, Status},
        time::Time,
    },
    view::{
        copy::{
            layer_copy::LayerCopy,
            listing::{Entry, Role},
            size::Bound,
            sources::Sources,
        },
        overlay::Overlay,
    },
};

pub struct Refresh<'a> {
    pub root: &'a Path,
    pub upper: &'a Path,
    /// That of the copy and its listing.
    pub folder: &'a Path,
    pub overlay: &'a Overlay,
    pub hard_links: &'a HardLinks,
    pub sources: &'a Sources<'a>,
    pub bound: Mutex<Bound>,
    pub progress: &'a Progress,
    /// Whether a process may be changing the copy.
    pub is_in_use: bool,
    /// The names in the copy of each file with several, by the identity of what it is made from.
    pub linked: Mutex<HashMap<Identity, Vec<PathBuf>>>,
    pub notes: Mutex<Notes>,
    pub writers: Writers,
}

#[derive(Default)]
pub struct Notes {
    /// The real files that could not be copied.
    pub uncopied: Vec<PathBuf>,
    /// The real files whose old copies stay, as a process is writing to them.
    pub held: Vec<PathBuf>,
    /// Counts each entry that is made, changed or removed.
    pub changes: u64,
}

/// One folder, wherever it is.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub path: &'a Path,
    pub real: Option<&'a OpenFolder>,
    pub staged: Option<&'a OpenFolder>,
    pub copy: &'a OpenFolder,
    pub top: &'a OpenFolder,
    pub depth: usize,
}

/// What an entry is to look like.
#[derive(Clone, Copy)]
pub struct Look {
    pub mode: u32,
    pub modified: Time,
}

impl Look {
    pub const CLOSED: Self = Self { mode: 0, modified: (0, 0) };

    pub fn of(status: &Status) -> Self {
        Self { mode: status.mode, modified: status.modified }
    }
}

impl Refresh<'_> {
    pub(super) fn begin_change(&self) -> io::Result<()> {
        let mut notes = locked(&self.notes);
        if notes.changes == 0 {
            LayerCopy::withdraw_listing(self.folder)?;
        }
        notes.changes += 1;
        Ok(())
    }

    pub(super) fn note_uncopied(&self, path: PathBuf) {
        locked(&self.notes).uncopied.push(path);
    }

    /// Makes way at a name. `false` if what is listed there stays, as a process has changed it since.
    pub(super) fn clear(&self, at: Folders, name: &OsStr, listed: Option<&Entry>) -> io::Result<bool> {
        self.progress.go_on()?;
        self.progress.advance();
        self.begin_change()?;
        let Some(entry) = listed else { return Ok(true) };
        // Its change time may be that of the removal of another of its names.
        let is_as_listed = |now: Status| Status { changed: entry.status.changed, ..now }.is_as(&entry.status);
        if self.is_in_use && entry.role != Role::Blank && !at.copy.status(name).is_ok_and(is_as_listed) {
            return Ok(false);
        }
        at.copy.remove(name).map(|()| true)
    }
}

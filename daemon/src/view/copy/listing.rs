//! What ash has put in a copy. Whatever differs from this is the work of a process.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{domain::stored_path, exec::in_view::hard_links::Stamp, files::status::Status};

/// Each level takes a few descriptors. What lies deeper is closed in a copy, and never applied from one.
pub const MAX_DEPTH: usize = 128;

pub type Entries = BTreeMap<OsString, Entry>;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub role: Role,
    /// Of what it was made from.
    pub version: u64,
    pub doubt: Doubt,
    /// Its own.
    pub status: Status,
    /// For a staged one that began as something real.
    pub origin: Option<Box<Origin>>,
    pub entries: Entries,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Real,
    /// A real file with several names.
    Linked,
    /// A cover, or a file in place of a real one.
    Shown,
    /// A closed file or folder of the same size, as ash cannot copy the real one.
    Uncopied,
    /// It hides whatever is real or staged there, and no change to it counts.
    Blank,
    Staged,
}

/// Why a file, or the real one that it was made from, could change with no new time to show for it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    None,
    /// It had just been changed, and the clock may not have moved on.
    IsRecent,
    /// A write to a mapped page that is dirty already changes no time.
    HasWriter,
}

/// Something that is not staged, as it was when a process came to it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    #[serde(with = "stored_path::binary")]
    pub path: PathBuf,
    pub role: Role,
    pub stamp: Stamp,
}

impl Entry {
    pub fn new(role: Role, version: u64, status: Status) -> Self {
        Self { role, version, doubt: Doubt::None, status, origin: None, entries: Entries::new() }
    }

    /// `path` is its own.
    pub fn origin(&self, path: &Path) -> Option<Origin> {
        match self.role {
            Role::Staged => self.origin.as_deref().cloned(),
            role => Some(Origin { path: path.into(), role, stamp: stamp(&self.status) }),
        }
    }

    /// The one at a relative path.
    pub fn inner_mut(&mut self, path: &Path) -> Option<&mut Self> {
        path.iter().try_fold(self, |entry, name| entry.entries.get_mut(name))
    }

    /// With all beneath it, as the limit on what is staged counts it.
    pub fn bytes(&self) -> u64 {
        self.status.room() + self.entries.values().map(Self::bytes).sum::<u64>()
    }
}

pub fn stamp(status: &Status) -> Stamp {
    Stamp { size: status.size, modified: status.modified, mode: status.mode & 0o7777 }
}

pub fn version(of: impl Hash) -> u64 {
    let mut hash = DefaultHasher::new();
    of.hash(&mut hash);
    hash.finish()
}

/// Only the daemon changes a staged file, and it makes a new one for that.
pub fn staged_version(status: &Status) -> u64 {
    version((status.identity, status.mode, status.size, status.modified))
}

pub fn real_version(real: &Status) -> u64 {
    version((real.identity, real.mode, real.size, real.modified, real.changed))
}

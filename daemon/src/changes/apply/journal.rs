//! The steps of one apply or undo, which are on the disk before the first is taken.
//!
//! Each is one rename or one change of mode, and the files themselves tell whether it was taken. So whatever stops them
//! can be rolled back, with no room on the disk, and any number of times.

use std::{
    collections::BTreeSet,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use ash_shared::private;
use serde::{Deserialize, Serialize};

use crate::{
    changes::{Set, disk, error::at, progress::Progress, set},
    domain::stored_path,
    exec::leftovers::{self, set_mode},
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Out of the project, to a name that nothing else has.
    Take {
        #[serde(with = "stored_path")]
        path: PathBuf,
        #[serde(with = "stored_path")]
        slot: PathBuf,
    },
    Put {
        #[serde(with = "stored_path")]
        path: PathBuf,
        #[serde(with = "stored_path")]
        slot: PathBuf,
        inode: u64,
    },
    Mode {
        #[serde(with = "stored_path")]
        path: PathBuf,
        inode: u64,
        old: u32,
        new: u32,
    },
}

impl Step {
    fn path(&self) -> &Path {
        let (Self::Take { path, .. } | Self::Put { path, .. } | Self::Mode { path, .. }) = self;
        path
    }

    fn take(&self) -> io::Result<()> {
        match self {
            Self::Take { path, slot } => disk::rename_new(path, slot),
            Self::Put { path, slot, .. } => disk::rename_new(slot, path),
            Self::Mode { path, new, .. } => set_mode(path, *new),
        }
    }

    fn take_back(&self) -> io::Result<()> {
        let there = |inode: u64| self.path().symlink_metadata().ok().filter(|status| status.ino() == inode);
        match self {
            Self::Take { path, slot } if slot.symlink_metadata().is_ok() => disk::rename_new(slot, path),
            Self::Put { path, slot, inode } if there(*inode).is_some() && slot.symlink_metadata().is_err() => {
                disk::rename_new(path, slot)
            }
            Self::Mode { path, inode, old, new }
                if there(*inode).is_some_and(|status| status.mode() & 0o7777 == *new) =>
            {
                set_mode(path, *old)
            }
            _ => Ok(()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// The set's, once it is committed.
    pub generation: u32,
    /// Folders that it makes in the project, on mounts that held files cannot be renamed to.
    #[serde(with = "stored_path::many")]
    pub depots: Vec<PathBuf>,
    pub steps: Vec<Step>,
}

impl Journal {
    fn place(set: &Set) -> PathBuf {
        set.folder.join("journal.json")
    }

    pub fn is_open(set: &Set) -> bool {
        Self::place(set).exists()
    }

    pub fn write(&self, set: &Set) -> io::Result<()> {
        private::replace(&Self::place(set), &serde_json::to_vec(self)?).map_err(at(&set.folder))
    }

    pub fn run(&self, progress: &Progress) -> io::Result<()> {
        progress.begin("the files to be put in place", self.steps.len());
        self.steps.iter().try_for_each(|step| step.take().map(|()| progress.advance()).map_err(at(step.path())))?;
        self.sync()
    }

    fn sync(&self) -> io::Result<()> {
        let folders = self.steps.iter().flat_map(|step| match step {
            Step::Take { path, slot } | Step::Put { path, slot, .. } => [path.parent(), slot.parent()],
            Step::Mode { path, .. } => [Some(path.as_path()), None],
        });
        disk::sync(&Vec::from_iter(folders.flatten().collect::<BTreeSet<_>>().into_iter().map(Path::to_owned)))
    }

    /// Rolls back what the set's record, as it is on the disk, does not own to. Then clears up.
    pub fn close(set: &Set) -> io::Result<()> {
        if Self::is_open(set) {
            let journal: Self = set::read(&Self::place(set))?;
            if journal.generation != set.generation {
                journal.steps.iter().rev().try_for_each(|step| step.take_back().map_err(at(step.path())))?;
                journal.sync()?;
            }
            journal.depots.iter().try_for_each(|depot| leftovers::remove(depot))?;
            leftovers::remove(&Self::place(set))?;
        }
        set.tidy()
    }
}

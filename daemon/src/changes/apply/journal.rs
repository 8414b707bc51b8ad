//! The steps of one apply or undo, which are on the disk before the first is taken.
//!
//! Each is one rename or one change of mode, and the files themselves tell whether it was taken. So whatever stops them
//! can be rolled back, with no room on the disk, and any number of times.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use ash_shared::private;
use serde::{Deserialize, Serialize};

use crate::{
    changes::{ChangeError, Set, disk, error::at, progress::Progress, set},
    domain::stored_path,
    exec::leftovers::{self, set_mode},
};

/// Starts the name of the slot that a file passes through when it is moved.
pub const PARKED: &str = "moving-";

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

    /// After a crash the user may have worked on. `false` if what they made of the path is left there.
    fn take_back(&self, set: &Set, begun: SystemTime) -> io::Result<bool> {
        let there = |inode: u64| self.path().symlink_metadata().ok().filter(|status| status.ino() == inode);
        match self {
            Self::Take { path, slot } if slot.symlink_metadata().is_ok() => match disk::rename_new(slot, path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    return disk::rename_new(slot, &path.with_added_extension(format!("ash-{}", set.id)))
                        .map(|()| false);
                }
                result => result?,
            },
            Self::Put { path, slot, inode } if slot.symlink_metadata().is_err() && there(*inode).is_some() => {
                // A moved file takes its edits back with it.
                let is_move = slot.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PARKED));
                if !is_move && is_edited(path, begun) {
                    return Ok(false);
                }
                disk::rename_new(path, slot)?;
            }
            Self::Mode { path, inode, old, new }
                if there(*inode).is_some_and(|status| status.mode() & 0o7777 == *new) =>
            {
                set_mode(path, *old)?;
            }
            _ => {}
        }
        Ok(true)
    }
}

/// Whether a file, or any in a folder, has been written since. A time in the future was given to it by the model.
fn is_edited(path: &Path, since: SystemTime) -> bool {
    let (now, mut is_edited) = (SystemTime::now(), false);
    let mut see = |_: &Path, status: &Metadata| {
        is_edited |= !status.is_dir() && status.modified().is_ok_and(|time| since < time && time <= now);
    };
    match path.symlink_metadata() {
        Ok(status) if status.is_dir() => leftovers::visit(path, see),
        status => status.iter().for_each(|status| see(path, status)),
    }
    is_edited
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
    pub fn close(set: &Set) -> Result<(), ChangeError> {
        let end = || {
            let journal: Self = set::read(&Self::place(set))?;
            let left = if journal.generation == set.generation { Vec::new() } else { journal.roll_back(set)? };
            journal.depots.iter().try_for_each(|depot| leftovers::remove(depot))?;
            leftovers::remove(&Self::place(set)).map(|()| left)
        };
        let left = Self::is_open(set).then(end).transpose().map_err(|source| set.stuck(source))?.unwrap_or_default();
        let tidied = set.tidy();
        if left.is_empty() {
            Ok(tidied?)
        } else {
            Err(ChangeError::Overtaken { id: set.id.clone(), paths: set.relative(&left) })
        }
    }

    /// Takes back every step that it can. Returns the paths that are left as the user has made them.
    fn roll_back(&self, set: &Set) -> io::Result<Vec<PathBuf>> {
        let (begun, mut left, mut failures) =
            (Self::place(set).metadata()?.modified()?, BTreeSet::new(), BTreeMap::new());
        for step in self.steps.iter().rev() {
            // The next try needs its folders open, and must not take a file that would not leave for the user's.
            let holds_a_failure = failures
                .range(step.path()..)
                .next()
                .is_some_and(|(path, _): (&&Path, _)| path.starts_with(step.path()));
            if holds_a_failure || (matches!(step, Step::Mode { .. }) && !failures.is_empty()) {
                continue;
            }
            match step.take_back(set, begun) {
                Ok(is_back) => left.extend((!is_back).then(|| step.path().to_owned())),
                Err(error) => _ = failures.insert(step.path(), error),
            }
        }
        self.sync()?;
        failures.pop_first().map_or(Ok(Vec::from_iter(left)), |(path, error)| Err(at(path)(error)))
    }
}

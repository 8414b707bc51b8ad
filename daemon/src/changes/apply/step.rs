//! One rename or one change of mode. The files themselves tell whether it was taken, so it can be taken back with no
//! room on the disk, and any number of times.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{
    domain::stored_path,
    files::{
        disk,
        in_use::Writers,
        time::Version,
        tree::{self, set_mode},
    },
};

/// Starts the name of the slot that a file passes through when it is moved.
pub const PARKED: &str = "moving-";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Out of its place, to a name that nothing else has.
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
        /// `None` for a folder that comes with what it holds, and for anything that is only moved.
        brought: Option<Version>,
    },
    /// The two change places, so that a program that reads the path always finds a file.
    Swap {
        #[serde(with = "stored_path")]
        path: PathBuf,
        #[serde(with = "stored_path")]
        slot: PathBuf,
        brought: Version,
    },
    Mode {
        #[serde(with = "stored_path")]
        path: PathBuf,
        inode: u64,
        old: u32,
        new: u32,
    },
}

/// What taking steps back needs to know.
pub struct Rollback<'a> {
    pub set_id: &'a str,
    pub begun: SystemTime,
    pub writers: Writers,
}

impl Step {
    pub fn path(&self) -> &Path {
        let (Self::Take { path, .. } | Self::Put { path, .. } | Self::Swap { path, .. } | Self::Mode { path, .. }) =
            self;
        path
    }

    /// What must be synced for it to last.
    pub fn places(&self) -> [Option<&Path>; 2] {
        match self {
            Self::Take { path, slot } | Self::Put { path, slot, .. } | Self::Swap { path, slot, .. } => {
                [path.parent(), slot.parent()]
            }
            Self::Mode { path, .. } => [Some(path), None],
        }
    }

    pub fn take(&self) -> io::Result<()> {
        match self {
            Self::Take { path, slot } => disk::rename_new(path, slot),
            Self::Put { path, slot, .. } => disk::rename_new(slot, path),
            Self::Swap { path, slot, .. } => disk::exchange(slot, path),
            Self::Mode { path, new, .. } => set_mode(path, *new),
        }
    }

    /// The user may have worked on since it was taken. `false` if what they made of the path is left there.
    pub fn take_back(&self, rollback: &Rollback) -> io::Result<bool> {
        let there = |inode: u64| self.path().symlink_metadata().ok().filter(|status| status.ino() == inode);
        match self {
            Self::Take { path, slot } if slot.symlink_metadata().is_ok() => rollback.restore(slot, path),
            Self::Put { path, slot, inode, brought } if slot.symlink_metadata().is_err() => {
                let Some(status) = there(*inode) else { return Ok(true) };
                // A moved file takes its edits back with it.
                let is_move = slot.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PARKED));
                if !is_move && rollback.is_edited(path, &status, *brought) {
                    return Ok(false);
                }
                disk::rename_new(path, slot).map(|()| true)
            }
            Self::Swap { path, slot, brought } if slot.symlink_metadata().is_ok_and(|it| it.ino() != brought.inode) => {
                match there(brought.inode) {
                    Some(status) if !rollback.is_edited(path, &status, Some(*brought)) => {
                        disk::exchange(slot, path).map(|()| true)
                    }
                    _ => rollback.restore(slot, path),
                }
            }
            Self::Mode { path, inode, old, new } if there(*inode).is_some_and(|it| it.mode() & 0o7777 == *new) => {
                set_mode(path, *old).map(|()| true)
            }
            _ => Ok(true),
        }
    }
}

impl Rollback<'_> {
    /// `false` if the path is taken, so that the file had to go beside it.
    fn restore(&self, slot: &Path, path: &Path) -> io::Result<bool> {
        match disk::rename_new(slot, path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                disk::rename_new(slot, &path.with_added_extension(format!("ash-{}", self.set_id))).map(|()| false)
            }
            result => result.map(|()| true),
        }
    }

    fn is_edited(&self, path: &Path, status: &Metadata, brought: Option<Version>) -> bool {
        // A time in the future was given to it by the model.
        let is_written = |status: &Metadata| {
            !status.is_dir() && status.modified().is_ok_and(|time| self.begun < time && time <= SystemTime::now())
        };
        match (brought, status.is_dir()) {
            (Some(_), true) => fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some()),
            (Some(brought), false) => brought != Version::of(status) || self.writers.has_one(path),
            (None, false) => is_written(status),
            (None, true) => {
                let mut is_edited = false;
                tree::visit(path, |_, status| is_edited |= is_written(status));
                is_edited
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file of the folder, with its text.
    fn files(folder: &Path) -> String {
        let describe = |entry: fs::DirEntry| {
            format!("{}={}", entry.file_name().display(), fs::read_to_string(entry.path()).unwrap())
        };
        let mut found: Vec<_> = fs::read_dir(folder).unwrap().flatten().map(describe).collect();
        found.sort();
        found.join(" ")
    }

    /// Makes the files that a step of this kind needs: `path` holds the old text, and `slot` the new.
    fn prepare(kind: &str, folder: &Path) -> Step {
        let path = folder.join("path");
        let slot = folder.join("slot");
        if kind != "put" {
            fs::write(&path, "old").unwrap();
        }
        if kind == "take" {
            return Step::Take { path, slot };
        }
        fs::write(&slot, "new").unwrap();
        let brought = Version::of(&slot.metadata().unwrap());
        if kind == "put" {
            Step::Put { path, slot, inode: brought.inode, brought: Some(brought) }
        } else {
            Step::Swap { path, slot, brought }
        }
    }

    #[test]
    fn a_step_is_taken_back_any_number_of_times_and_never_over_the_users_edit() {
        let rollback = Rollback { set_id: "x", begun: SystemTime::now(), writers: Writers::default() };
        for (kind, taken, after_an_edit) in [
            ("take", "slot=old", "path.ash-x=old path=edited"),
            ("put", "path=new", "path=edited"),
            ("swap", "path=new slot=old", "path.ash-x=old path=edited"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let step = prepare(kind, folder.path());
            let before = files(folder.path());
            assert!(step.take_back(&rollback).unwrap());
            assert_eq!(files(folder.path()), before, "{kind}, never taken");

            step.take().unwrap();
            assert_eq!(files(folder.path()), taken);
            for _ in 0..2 {
                assert!(step.take_back(&rollback).unwrap());
                assert_eq!(files(folder.path()), before, "{kind}");
            }

            step.take().unwrap();
            fs::write(step.path(), "edited").unwrap();
            assert!(!step.take_back(&rollback).unwrap());
            assert_eq!(files(folder.path()), after_an_edit);
        }
    }

    #[test]
    fn a_file_that_has_appeared_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let step = prepare("put", folder.path());
        fs::write(step.path(), "mine").unwrap();
        assert_eq!(step.take().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(files(folder.path()), "path=mine slot=new");
    }
}

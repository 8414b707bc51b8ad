//! What has become of the real files that have several names.
//!
//! An overlay copies such a file for each name that is changed, and leaves no mark on the copy. So the supervisor writes
//! down which staged files are these copies, and which calls were made on each. A call that sets back an old mode or
//! content leaves no mark either.

use std::{
    collections::{HashMap, HashSet},
    fs::Metadata,
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::Trace;
use crate::{
    domain::stored_path,
    files::{
        disk::has_several_names,
        time::{self, Time},
    },
};

/// The time of birth tells a staged file from a later one that is given the same inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StagedId(u64, Option<SystemTime>);

impl StagedId {
    pub fn of(staged: &Metadata) -> Self {
        Self(staged.ino(), staged.created().ok())
    }
}

/// What shows that a file has been changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: Time,
    pub mode: u32,
}

impl Stamp {
    pub fn of(status: &Metadata) -> Self {
        Self { size: status.len(), modified: time::modified(status), mode: status.mode() & 0o7777 }
    }
}

/// One name of a real file with several, and that file as it was when the view came to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedName {
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub stamp: Stamp,
}

impl LinkedName {
    pub fn at(path: &Path) -> Option<Self> {
        let status = path.symlink_metadata().ok().filter(has_several_names)?;
        Some(Self { path: path.into(), stamp: Stamp::of(&status) })
    }
}

/// What a call may change of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aspect {
    Mode,
    ContentOrTime,
    /// `cp -p` empties a file, and sets its mode by a call that is not stopped.
    Any,
}

#[derive(Serialize, Deserialize)]
pub enum LinkEvent {
    /// The name has been removed, moved or replaced.
    Vacated(LinkedName),
    Copied(LinkedName, StagedId),
    /// Whatever is written after this has a later change time than the one given.
    Changed(StagedId, Aspect, SystemTime),
    /// A copy has lost its last name.
    Removed(StagedId, Stamp),
}

impl LinkEvent {
    /// As it stands in the trace.
    pub fn to_entry(&self) -> PathBuf {
        serde_json::to_string(self).unwrap_or_default().into()
    }

    /// For the daemon. The supervisor has the trace open.
    pub fn append_all(events: &[Self], work_folder: &Path) -> io::Result<()> {
        Trace::HardLinks.append(work_folder, &Vec::from_iter(events.iter().map(Self::to_entry)))
    }
}

/// An event's place in the trace.
pub type Moment = usize;

/// A staged file that was made of a real one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkedCopy {
    pub origin: LinkedName,
    pub made: Moment,
    pub first_written: Option<SystemTime>,
    pub last_written: Option<Moment>,
    pub first_mode_set: Option<SystemTime>,
}

impl LinkedCopy {
    pub fn has_had(&self, aspect: Aspect) -> bool {
        match aspect {
            Aspect::Mode => self.first_mode_set.is_some(),
            Aspect::ContentOrTime | Aspect::Any => self.first_written.is_some(),
        }
    }
}

#[derive(Default)]
pub struct HardLinks {
    now: Moment,
    copies: HashMap<StagedId, LinkedCopy>,
    /// The real names that have had an event.
    followed: HashSet<PathBuf>,
    lost_changes: Vec<LinkedCopy>,
    /// The other copies that have been removed.
    removed: Vec<(StagedId, LinkedCopy)>,
    /// The last event, if that was a change.
    last_change: Option<(StagedId, Aspect)>,
}

impl HardLinks {
    pub fn read(work_folder: &Path) -> Self {
        let mut links = Self::default();
        let entries = Trace::HardLinks.read(work_folder);
        for event in entries.iter().filter_map(|entry| serde_json::from_slice(entry.as_os_str().as_bytes()).ok()) {
            links.add(event);
        }
        links
    }

    pub fn add(&mut self, event: LinkEvent) {
        self.now += 1;
        self.last_change = None;
        match event {
            LinkEvent::Vacated(name) => _ = self.followed.insert(name.path),
            LinkEvent::Copied(origin, staged) => {
                self.followed.insert(origin.path.clone());
                let copy = LinkedCopy {
                    origin,
                    made: self.now,
                    first_written: None,
                    last_written: None,
                    first_mode_set: None,
                };
                self.copies.entry(staged).or_insert(copy);
            }
            LinkEvent::Changed(staged, aspect, began) => {
                let Some(copy) = self.copies.get_mut(&staged) else { return };
                self.last_change = Some((staged, aspect));
                if aspect != Aspect::ContentOrTime {
                    copy.first_mode_set.get_or_insert(began);
                }
                if aspect != Aspect::Mode {
                    copy.first_written.get_or_insert(began);
                    copy.last_written = Some(self.now);
                }
            }
            LinkEvent::Removed(staged, stamp) => {
                let Some(copy) = self.copies.remove(&staged) else { return };
                if copy.origin.stamp == stamp {
                    self.removed.push((staged, copy));
                } else {
                    self.lost_changes.push(copy);
                }
            }
        }
    }

    pub fn has_copies(&self) -> bool {
        !self.copies.is_empty()
    }

    /// Whether this change would only repeat the last event, as in a loop that appends.
    pub fn has_just_had(&self, staged: StagedId, aspect: Aspect) -> bool {
        self.last_change == Some((staged, aspect))
    }

    /// The copies that a call may have changed, but for the [lost changes](Self::lost_changes).
    pub fn touched(&self) -> impl Iterator<Item = (StagedId, &LinkedCopy)> {
        let removed = self.removed.iter().map(|(staged, copy)| (staged, copy));
        let all = self.copies.iter().chain(removed).map(|(staged, copy)| (*staged, copy));
        all.filter(|(_, copy)| copy.first_written.or(copy.first_mode_set).is_some())
    }

    /// Whatever its names are by now.
    pub fn copy(&self, staged: &Metadata) -> Option<&LinkedCopy> {
        self.copies.get(&StagedId::of(staged))
    }

    /// Whether it is known what has become of a real name. Then a staged file there that is no copy is a new file.
    pub fn is_followed(&self, real: &Path) -> bool {
        self.followed.contains(real)
    }

    /// The copies that were changed and then removed. On the machine, the file's other names would have the change.
    pub fn lost_changes(&self) -> &[LinkedCopy] {
        &self.lost_changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_lost_only_if_its_copy_is_removed() {
        let stamp = Stamp { size: 1, modified: (2, 3), mode: 0o644 };
        let copy = StagedId(7, None);
        for (removed, last_stamp, is_lost) in [
            (copy, stamp, false),
            (copy, Stamp { size: 2, ..stamp }, true),
            (copy, Stamp { modified: (2, 4), ..stamp }, true),
            (copy, Stamp { mode: 0o600, ..stamp }, true),
            (StagedId(8, None), Stamp { size: 2, ..stamp }, false),
        ] {
            let mut links = HardLinks::default();
            links.add(LinkEvent::Copied(LinkedName { path: "a".into(), stamp }, copy));
            links.add(LinkEvent::Removed(removed, last_stamp));
            assert_eq!(links.lost_changes().len(), usize::from(is_lost), "{last_stamp:?}");
            assert_eq!(links.has_copies(), removed != copy);
            assert!(links.is_followed("a".as_ref()));
        }
    }
}

//! One path of a change set, before and after. The serialised forms are what a set's folder holds.

use std::{
    collections::HashSet,
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::{content, git_index, progress::Progress};
use crate::{
    domain::{change_time, stored_path},
    exec::leftovers,
    policy::change::{Class, Danger},
};

/// How far the clock that dates files can lag.
pub const TICK: Duration = Duration::from_millis(10);

/// Seconds and nanoseconds.
pub type Time = (i64, i64);

pub fn modified(status: &Metadata) -> Time {
    (status.mtime(), status.mtime_nsec())
}

pub fn time_of(moment: SystemTime) -> Time {
    let since = moment.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    (since.as_secs().cast_signed(), since.subsec_nanos().into())
}

/// Tells a file from any other, and from itself after a write. A rename leaves it as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub inode: u64,
    pub size: u64,
    pub modified: Time,
}

impl Version {
    pub fn of(status: &Metadata) -> Self {
        Self { inode: status.ino(), size: status.len(), modified: modified(status) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A device, a FIFO or a socket.
    Special,
    /// A masked folder. It is moved or deleted whole, and what it holds has no entries.
    Closed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    /// How much of its size takes no room.
    #[serde(default, skip_serializing_if = "is_default")]
    pub holes: u64,
    pub modified: Time,
    pub changed: SystemTime,
    /// A digest. A secret has none, and a file that is only deleted may have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// Where the set's texts have a copy, to merge against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<u64>,
    /// The path, on the same side of the set, that it is a hard link to.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub same_as: Option<PathBuf>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Node {
    pub fn of(status: &Metadata) -> Self {
        let kind = match status.file_type() {
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        let size = if status.is_dir() { 0 } else { status.len() };
        Self {
            kind,
            mode: status.mode() & 0o7777,
            size,
            holes: if status.is_file() { size.saturating_sub(status.blocks() * 512) } else { 0 },
            modified: modified(status),
            changed: change_time(status),
            content: None,
            text: None,
            same_as: None,
        }
    }

    /// What is at `path`, if anything. With `is_masked`, a folder is taken as a whole.
    pub fn at(path: &Path, is_masked: bool) -> io::Result<Option<Self>> {
        let mut node = match path.symlink_metadata() {
            Ok(status) => Self::of(&status),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        if is_masked && node.is_folder() {
            node.kind = Kind::Closed;
            leftovers::visit(path, |_, status| {
                let inner = Self::of(status);
                node.size += inner.size;
                node.holes += inner.holes;
            });
        }
        Ok(Some(node))
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// The room that it takes.
    pub fn bytes(&self) -> u64 {
        self.size.saturating_sub(self.holes)
    }

    /// Whether nothing has so much as renamed the file between the two looks at it.
    pub fn is_untouched(&self, later: &Self) -> bool {
        (self.kind, self.size, self.modified, self.changed) == (later.kind, later.size, later.modified, later.changed)
    }

    pub fn is_still_at(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|status| self.is_untouched(&Self::of(&status)))
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        self.kind == other.kind && self.content.is_some() && self.content == other.content
    }

    /// Whether `real`, which is at `path`, holds the same. Its mode and its time may differ.
    pub fn is_held_by(&self, real: &Self, path: &Path, progress: &Progress) -> bool {
        match &self.content {
            _ if self.kind != real.kind => false,
            _ if self.is_folder() || self.is_untouched(real) => true,
            Some(expected) if expected.starts_with(git_index::DIGEST) => {
                git_index::digest_of(path).as_ref() == Some(expected)
            }
            Some(expected) => real.size == self.size && content::matches(path, expected, progress),
            None => (real.size, real.modified) == (self.size, self.modified),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// Where `after` was before. That path has an entry too.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub from: Option<PathBuf>,
    /// Where `after` was before, if it was written to as well as moved. That entry's `before` is deleted.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub made_from: Option<PathBuf>,
    pub class: Class,
    /// Which of the set's mounts it is on.
    pub mount: usize,
    /// For a new git object or a folder of them, the repository. Other work may come to use the same one.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub shared_with: Option<PathBuf>,
    /// Its name among the held files. It keeps that when the set is divided.
    pub slot: usize,
    /// Whether `after` is another file than `before`, however alike the two are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_replaced: bool,
    /// Whether a command gave `after` its time, which is then not the time of a write.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_time_set: bool,
    /// Whether it is git's data, or a file that this records. They are never divided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub goes_with_git: bool,
}

impl Entry {
    pub fn new(path: PathBuf, before: Option<Node>, after: Option<Node>, mount: usize) -> Self {
        Self {
            path,
            before,
            after,
            from: None,
            made_from: None,
            class: Class::Ordinary,
            mount,
            shared_with: None,
            slot: 0,
            is_replaced: false,
            is_time_set: false,
            goes_with_git: false,
        }
    }

    pub fn both(&self) -> Option<(&Node, &Node)> {
        self.before.as_ref().zip(self.after.as_ref())
    }

    /// Whether the same file or folder stays in its place, with at most another mode or time.
    pub fn stays(&self) -> bool {
        let is_same = |(before, after): (&Node, &Node)| {
            (before.is_folder() && after.is_folder()) || before.has_same_content(after)
        };
        self.from.is_none() && !self.is_replaced && self.both().is_some_and(is_same)
    }

    /// Whether it stays, and keeps its mode.
    pub fn is_only_touched(&self) -> bool {
        self.stays() && self.both().is_some_and(|(before, after)| before.mode == after.mode)
    }

    pub fn changes_nothing(&self) -> bool {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => self.is_only_touched() && before.modified == after.modified,
            (before, after) => before.is_none() && after.is_none(),
        }
    }

    pub fn is_sensitive(&self) -> bool {
        matches!(self.class, Class::Sensitive(_))
    }

    pub fn is_in_git(&self) -> bool {
        self.class.is_git() || matches!(self.class, Class::Sensitive(Danger::GitSettings | Danger::GitObject))
    }
}

/// The paths that something is moved away from.
pub fn sources<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> HashSet<&'a Path> {
    entries.into_iter().filter_map(|entry| entry.from.as_deref()).collect()
}

/// How much undo must keep.
pub fn replaced_bytes(entries: &[Entry]) -> u64 {
    let moved = sources(entries);
    let replaced = entries.iter().filter(|entry| !moved.contains(&*entry.path) && !entry.stays());
    replaced.filter_map(|entry| Some(entry.before.as_ref()?.bytes())).sum()
}

/// `entries` are in the order of their paths.
pub fn position(entries: &[Entry], path: &Path) -> Option<usize> {
    entries.binary_search_by(|entry| entry.path.as_path().cmp(path)).ok()
}

pub fn find<'a>(entries: &'a [Entry], path: &Path) -> Option<&'a Entry> {
    position(entries, path).map(|at| &entries[at])
}

//! What is at a path at one moment. A change set stores these.

use std::{
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{
    domain::{change_time, stored_path},
    files::{
        content,
        progress::Progress,
        status::Status,
        time::{Time, modified},
        tree,
    },
    git::index,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A device, a FIFO or a socket.
    Special,
    /// A covered folder. It is moved or deleted whole, and what it holds has no entries.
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

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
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

    /// For a file or a link of which no more is known.
    pub fn like(status: &Status) -> Self {
        Self {
            kind: if status.is_file() { Kind::File } else { Kind::Link },
            mode: status.mode & 0o7777,
            size: status.size,
            holes: 0,
            modified: status.modified,
            changed: SystemTime::UNIX_EPOCH,
            content: None,
            text: None,
            same_as: None,
        }
    }

    /// What is at `path`, if anything. With `is_covered`, a folder is taken as a whole.
    pub fn at(path: &Path, is_covered: bool) -> io::Result<Option<Self>> {
        let mut node = match path.symlink_metadata() {
            Ok(status) => Self::of(&status),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        if is_covered && node.is_folder() {
            node.kind = Kind::Closed;
            tree::visit(path, |_, status| {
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
            Some(expected) if expected.starts_with(index::DIGEST) => index::has_digest(path, expected),
            Some(expected) => real.size == self.size && content::matches(path, expected, progress),
            None => (real.size, real.modified) == (self.size, self.modified),
        }
    }
}

//! One path of a change set, before and after. The serialised forms are what a set's folder holds.

use std::{
    collections::HashSet,
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::git_index;
use crate::{
    domain::{change_time, stored_path},
    policy::change::{Class, Danger},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
    pub changed: SystemTime,
    /// A digest. A secret has none, nor does a file that is only deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

impl Node {
    pub fn of(status: &Metadata) -> Self {
        let kind = match status.file_type() {
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        let (size, modified) = (if status.is_dir() { 0 } else { status.len() }, (status.mtime(), status.mtime_nsec()));
        Self { kind, mode: status.mode() & 0o7777, size, modified, changed: change_time(status), content: None }
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// Whether `path` still holds this. `untouched` also demands that nothing has so much as renamed it.
    pub fn is_at(&self, path: &Path, untouched: bool) -> bool {
        let Ok(now) = path.symlink_metadata().map(|status| Self::of(&status)) else { return false };
        let is_like = now.kind == self.kind || (self.kind == Kind::Closed && now.is_folder());
        let same_content = || match &self.content {
            _ if self.is_folder() || (untouched && now.changed == self.changed) => true,
            Some(content) if content.starts_with(git_index::DIGEST) => {
                git_index::digest_of(path).as_ref() == Some(content)
            }
            Some(content) => now.size == self.size && digest(path, now.kind).is_ok_and(|now| now == *content),
            None => !untouched && (self.kind == Kind::Closed || (now.size, now.modified) == (self.size, self.modified)),
        };
        is_like && (self.kind == Kind::Link || now.mode == self.mode) && same_content()
    }
}

/// Of a file's content or a link's target.
pub fn digest(path: &Path, kind: Kind) -> io::Result<String> {
    match kind {
        Kind::Link => return Ok(ash_shared::sha256(fs::read_link(path)?.as_os_str().as_bytes())),
        Kind::File => {}
        _ => return Err(io::ErrorKind::InvalidInput.into()),
    }
    let (mut file, mut hash, mut buffer) = (File::open(path)?, Sha256::new(), [0; 16 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(ash_shared::hex(&hash.finalize())),
            count => hash.update(&buffer[..count]),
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
    /// For a new folder, the deleted one whose files it has.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub heir_of: Option<PathBuf>,
    pub class: Class,
    /// Which of the set's mounts it is on.
    pub mount: usize,
    /// For a new git object or a folder of them, the repository. Other work may come to use the same one.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub shared_with: Option<PathBuf>,
}

impl Entry {
    /// Whether the same file or folder stays, with another mode.
    pub fn is_mode_change(&self) -> bool {
        self.from.is_none()
            && self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(before, after)| {
                before.kind == after.kind
                    && (before.is_folder() || (before.content.is_some() && before.content == after.content))
            })
    }

    pub fn is_sensitive(&self) -> bool {
        matches!(self.class, Class::Sensitive(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Deleted,
    Changed,
    Moved,
    Added,
}

/// What the user is told of one path.
#[derive(Debug)]
pub struct ChangedFile<'a> {
    pub entry: &'a Entry,
    pub verb: Verb,
    /// Of a move, the stricter of its two ends'.
    pub class: Class,
    /// Whether it is moved over something else.
    pub replaces: bool,
}

/// A move is listed once, and a folder only if nothing in it is. `entries` are in the order of their paths.
pub fn listed(entries: &[Entry]) -> Vec<ChangedFile<'_>> {
    let sources: HashSet<_> = entries.iter().filter_map(|entry| entry.from.as_ref()).collect();
    let list = |at: usize| {
        let entry = &entries[at];
        let Entry { path, before, after, from, .. } = entry;
        let holds_others = entries.get(at + 1).is_some_and(|next| next.path.starts_with(path));
        let before = before.as_ref().filter(|_| !sources.contains(path));
        let old_mode = entry.heir_of.as_ref().and_then(|old| find(entries, old)?.before.as_ref()).map(|old| old.mode);
        let has_odd_mode =
            after.as_ref().is_some_and(|new| old_mode.map_or(new.mode & 0o002 != 0, |old| old != new.mode));
        let is_notable = entry.is_sensitive() && entry.class != Class::Sensitive(Danger::Hidden);
        let verb = match (before, after) {
            (None, None) => return None,
            _ if from.is_some() => Verb::Moved,
            (Some(node), None) | (None, Some(node))
                if node.is_folder() && holds_others && !has_odd_mode && !is_notable =>
            {
                return None;
            }
            (Some(_), None) => Verb::Deleted,
            (None, Some(_)) => Verb::Added,
            (Some(_), Some(_)) => Verb::Changed,
        };
        let source = from.as_ref().and_then(|from| find(entries, from)).filter(|_| !entry.is_sensitive());
        let class = source.map(|source| source.class).filter(|class| *class != Class::Ordinary).unwrap_or(entry.class);
        Some(ChangedFile { entry, verb, class, replaces: from.is_some() && before.is_some() })
    };
    (0..entries.len()).filter_map(list).collect()
}

pub fn position(entries: &[Entry], path: &Path) -> Option<usize> {
    entries.binary_search_by(|entry| entry.path.as_path().cmp(path)).ok()
}

pub fn find<'a>(entries: &'a [Entry], path: &Path) -> Option<&'a Entry> {
    position(entries, path).map(|at| &entries[at])
}

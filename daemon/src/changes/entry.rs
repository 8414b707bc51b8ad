//! One path of a change set, before and after. The serialised forms are what a set's folder holds.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    domain::stored_path,
    policy::change::{Class, Danger},
    view::node::{Node, is_default},
};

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
    /// The secret that `after` is a copy of. With its own path, that is the same file.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<PathBuf>,
    pub class: Class,
    /// Which of the set's mounts it is on.
    pub mount: usize,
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
            copy_of: None,
            class: Class::Ordinary,
            mount,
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
            (before.is_folder() && after.is_folder())
                || before.has_same_content(after)
                || self.copy_of.as_ref() == Some(&self.path)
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
        self.class.is_git()
            || matches!(
                self.class,
                Class::Sensitive(Danger::GitSettings | Danger::GitObject | Danger::GitIndex | Danger::GitRepository)
            )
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

/// Those beneath a folder, at any depth.
pub fn within<'a>(entries: &'a [Entry], folder: &Path) -> &'a [Entry] {
    let later = &entries[entries.partition_point(|entry| entry.path.as_path() <= folder)..];
    &later[..later.partition_point(|entry| entry.path.starts_with(folder))]
}

//! Which of a set's git objects have become the repository's own, and are no longer the set's to add or remove.

use std::{collections::BTreeSet, fs, path::Path};

use super::{Direction, Sides};
use crate::{
    changes::{
        Set,
        entry::{self, Entry},
    },
    git::refs,
};

/// An object that has come to be there anyway stays, and so does one that later work may have come to use. By slot.
pub fn released(set: &Set, sides: &Sides) -> BTreeSet<usize> {
    let is_in_use = sides.direction == Direction::Undo && git_state(sides.entries) != set.git_state;
    let is_stranger = |inner: fs::DirEntry| {
        entry::find(sides.entries, &inner.path()).is_none_or(|entry| set.released.contains(&entry.slot))
    };
    let stays = |path: &Path| match sides.direction {
        Direction::Apply => path.symlink_metadata().is_ok(),
        Direction::Undo => {
            is_in_use
                || path.symlink_metadata().is_err()
                || fs::read_dir(path).into_iter().flatten().flatten().any(is_stranger)
        }
    };
    let shared = sides.entries.iter().filter(|entry| entry.shared_with.is_some() && stays(&entry.path));
    shared.map(|entry| entry.slot).chain(set.released.iter().copied()).collect()
}

pub fn git_state(entries: &[Entry]) -> String {
    let repositories: BTreeSet<_> = entries.iter().filter_map(|entry| entry.shared_with.as_ref()).collect();
    repositories.into_iter().map(|folder| refs::fingerprint(folder)).collect()
}

//! Checks a set's refs by their values. Git packs refs and prunes objects, so their files alone do not tell.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{Direction, Sides};
use crate::{
    changes::entry,
    git::{
        objects::{Objects, is_index},
        refs::{RefChanges, Refs},
    },
};

/// The refs that no longer have the value that the set would replace.
pub fn moved(changes: &RefChanges, direction: Direction) -> Vec<PathBuf> {
    let refs = Refs::read(&changes.folder);
    let now = refs.values();
    let moved = changes.refs.iter().filter(|change| {
        let expected = if direction == Direction::Apply { &change.before } else { &change.after };
        now.get(&*change.name).copied() != expected.as_deref()
    });
    moved.map(|change| changes.folder.join(&change.name)).collect()
}

/// The refs that would lead to an object that the repository lacks, and that the set does not bring from `held`.
pub fn broken(changes: &RefChanges, sides: &Sides, released: &BTreeSet<usize>, held: &Path) -> Vec<PathBuf> {
    let direction = sides.direction;
    let is_brought = |index: &usize| sides.next(*index).is_some() && !released.contains(&sides.entries[*index].slot);
    let mut objects = Objects::of(&changes.folder);
    let packs = (0..sides.entries.len()).filter(|index| is_brought(index) && is_index(&sides.entries[*index].path));
    objects.indexes.extend(packs.map(|index| held.join(sides.entries[index].slot.to_string())));
    let targets = changes.refs.iter().filter_map(|change| {
        Some((&*change.name, if direction == Direction::Apply { &change.after } else { &change.before }.as_ref()?))
    });
    let base = changes.base.iter().filter(|_| direction == Direction::Apply).map(|hash| ("HEAD", hash));
    let broken = targets.chain(base).filter(|(_, hash)| {
        objects.lack(hash) && entry::position(sides.entries, &objects.loose_path(hash)).filter(is_brought).is_none()
    });
    broken.map(|(name, _)| changes.folder.join(name)).collect()
}

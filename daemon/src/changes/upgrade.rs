//! Rewrites a set of format 1, when it is first changed.

use std::{collections::BTreeMap, fs, io, path::PathBuf};

use ash_shared::private;

use super::{
    Direction, Set,
    apply::Sides,
    entry::Entry,
    migrate,
    migrate_git::{self, HeldObject},
    repository::objects_folder,
    set,
};
use crate::{
    domain::ChangeStatus,
    files::{
        at, disk,
        tree::{closed_mode, set_mode},
    },
    git::objects::{self, ObjectFile},
};

/// The caller holds the lock on all sets, and has closed the journal. It can be done again.
pub fn upgrade(set: Set) -> io::Result<Set> {
    if set.format == set::FORMAT {
        return Ok(set);
    }
    let mut contents = migrate::contents(&set.folder.join(set::ENTRIES), &set.project, &set.summary)?;
    if set.held_bytes.is_some() {
        flatten(&set, &contents.entries)?;
    }
    let objects = migrate_git::take_refs_and_objects(&mut contents);
    if set.held_bytes.is_some() {
        keep_objects(&set, objects)?;
        private::replace(&set.folder.join(set::REVIEW), &serde_json::to_vec(&set.report()?)?)?;
    }
    private::replace(&set.folder.join(set::ENTRIES), &serde_json::to_vec(&contents)?)?;
    let set = Set { format: set::FORMAT, ..set };
    set.commit().map(|()| set)
}

/// It holds none that are in the repository already.
fn keep_objects(set: &Set, objects: Vec<HeldObject>) -> io::Result<()> {
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for HeldObject { slot, git_folder, name } in objects {
        let file = set.held(set.generation).join(slot.to_string());
        if file.is_file() {
            by_folder.entry(git_folder).or_default().push(ObjectFile { name, file });
        }
    }
    by_folder.iter().try_for_each(|(git_folder, files)| objects::add(files, &objects_folder(&set.folder, git_folder)))
}

/// Gives each held file its own slot. A folder's true mode is in its entry.
fn flatten(set: &Set, entries: &[Entry]) -> io::Result<()> {
    let direction = if set.status == ChangeStatus::Applied { Direction::Undo } else { Direction::Apply };
    let (sides, held) = (Sides::new(entries, direction), set.held(set.generation));
    let slot = |index: usize| held.join(entries[index].slot.to_string());
    // The outermost first, so that each is directly in its folder's slot.
    for index in sides.all() {
        let folder = sides.changing_parent(index);
        let nested: Option<PathBuf> =
            folder.zip(sides.path(index).file_name()).map(|(folder, name)| slot(folder).join(name));
        let is_folder = |folder: usize| slot(folder).symlink_metadata().is_ok_and(|status| status.is_dir());
        let place = nested
            .filter(|nested| folder.is_some_and(is_folder) && nested.symlink_metadata().is_ok())
            .unwrap_or(slot(index));
        let Ok(status) = place.symlink_metadata() else { continue };
        if let Some(mode) = closed_mode(&status).filter(|_| status.is_dir()) {
            set_mode(&place, mode | 0o700)?;
        }
        if place != slot(index) {
            fs::rename(&place, slot(index)).map_err(at(&place))?;
        }
    }
    disk::sync(&Vec::from_iter(sides.all().map(slot).chain([held.clone()])))
}

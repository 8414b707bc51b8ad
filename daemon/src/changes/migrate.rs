//! Brings a set of format 1 up to format 2. It is read as such at once, and rewritten when it is first changed.
//!
//! Format 1 named a held file by its entry's position, and held a new or deleted folder with all that was in it. It
//! moved a renamed folder file by file, and stored its review as finished text.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use ash_shared::private;
use serde_json::{Value, json};

use super::{
    Direction, Set,
    apply::Sides,
    entry::Entry,
    review::{Report, Review},
    set::{self, Contents},
};
use crate::{
    domain::ChangeStatus,
    files::{
        at, disk, read_json, time,
        tree::{closed_mode, set_mode},
    },
    view::node::Node,
};

/// Format 1 could not divide a set.
pub fn record(stored: &mut Value) {
    if let Some(stored) = stored.as_object_mut() {
        stored.entry("is_divided").or_insert(false.into());
    }
}

/// It also takes its own result, which an upgrade that was interrupted leaves beside the old record.
pub fn contents(set: &Set, file: &Path) -> io::Result<Contents> {
    let mut stored: Value = read_json(file)?;
    let mut renamed = HashSet::new();
    let entries = stored.get_mut("entries").and_then(Value::as_array_mut).into_iter().flatten();
    for (slot, entry) in entries.filter_map(Value::as_object_mut).enumerate() {
        entry.insert("slot".into(), slot.into());
        if let Some(old) = entry.remove("heir_of").filter(|old| renamed.insert(old.to_string())) {
            entry.insert("from".into(), old);
        }
    }
    if let Some(stored) = stored.as_object_mut() {
        stored.entry("repositories").or_insert(json!([]));
        stored.entry("home").or_insert(Value::Null);
    }
    let mut contents: Contents = serde_json::from_value(stored).map_err(|error| at(file)(error.into()))?;
    contents.home = contents.home.or_else(|| home(set));
    // It does not say which files a commit holds, so all go with it.
    let has_git = contents.entries.iter().any(Entry::is_in_git);
    for entry in &mut contents.entries {
        entry.goes_with_git = has_git;
        // A write gives a file both times at once, and little else follows within seconds.
        let is_set = |after: &Node| time::time_of(after.changed).0.abs_diff(after.modified.0) > 2;
        entry.is_time_set = entry.after.as_ref().is_some_and(is_set);
        // It changed no time of a file or folder that stayed.
        if let (true, Some(before), Some(after)) = (entry.stays(), &entry.before, &mut entry.after) {
            after.modified = before.modified;
        }
    }
    Ok(contents)
}

/// As far as its summary shows it.
fn home(set: &Set) -> Option<PathBuf> {
    let inner = Path::new(set.summary.rsplit_once(" ~")?.1.trim_start_matches('/'));
    set.project.ancestors().nth(inner.iter().count()).filter(|_| set.project.ends_with(inner)).map(Path::to_owned)
}

pub fn report(file: &Path) -> io::Result<Report> {
    read_json::<Review>(file).map(Report::worded).or_else(|_| read_json(file))
}

/// The caller holds the lock on all sets, and has closed the journal. It can be done again.
pub fn upgrade(set: Set) -> io::Result<Set> {
    if set.format == set::FORMAT {
        return Ok(set);
    }
    let contents = set.contents()?;
    if set.held_bytes.is_some() {
        flatten(&set, &contents.entries)?;
        private::replace(&set.folder.join(set::REVIEW), &serde_json::to_vec(&set.report()?)?)?;
    }
    private::replace(&set.folder.join(set::ENTRIES), &serde_json::to_vec(&contents)?)?;
    let set = Set { format: set::FORMAT, ..set };
    set.commit().map(|()| set)
}

/// Gives each held file its own slot. A folder's true mode is in its entry.
fn flatten(set: &Set, entries: &[Entry]) -> io::Result<()> {
    let direction = if set.status == ChangeStatus::Applied { Direction::Undo } else { Direction::Apply };
    let (sides, held) = (Sides::new(entries, direction), set.held(set.generation));
    let slot = |index: usize| held.join(index.to_string());
    // The outermost first, so that each is directly in its folder's slot.
    for index in sides.all() {
        let folder = sides.changing_parent(index).filter(|&parent| entries[parent].shared_with.is_none());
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

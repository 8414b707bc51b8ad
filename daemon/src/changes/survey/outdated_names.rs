//! Finds the names of a changed file that a command may have copied from while they still showed it unchanged.
//!
//! Reads are not traced, so any file that was written after the change counts as such a copy. A file may also have been
//! deleted or moved for what they showed. That has no time, and always counts as later.

use std::{
    cmp::Reverse,
    collections::HashSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Draft, Survey};
use crate::{changes::entry::Entry, exec::in_view::hard_links::LinkedCopy, paths::RealDisk};

/// The files that the view has written or removed. The latest comes first.
pub struct Written(Vec<WrittenFile>);

struct WrittenFile {
    path: PathBuf,
    changed: SystemTime,
    /// Only such a file can have taken its mode from another.
    is_new: bool,
}

impl Written {
    /// `lookalikes` are new files with the content of the old ones.
    pub fn of(survey: &Survey, draft: &Draft, lookalikes: &HashSet<&PathBuf>) -> Self {
        let keeps_its_time = |entry: &Entry| entry.both().is_some_and(|(old, new)| old.modified == new.modified);
        // Git renews its index whenever it looks.
        let is_in_git = |path: &Path| survey.rules.in_git(path, &RealDisk).is_some();
        let mut files = Vec::new();
        for entry in draft.values().filter(|entry| entry.from.is_none()) {
            let Some(after) = entry.after.as_ref().filter(|after| !after.is_folder()) else { continue };
            let is_lookalike = lookalikes.contains(&entry.path);
            if is_lookalike || !(entry.stays() && (keeps_its_time(entry) || is_in_git(&entry.path))) {
                let is_new = entry.before.is_none() || has_taken_a_links_place(survey, &entry.path);
                files.push(WrittenFile { path: entry.path.clone(), changed: after.changed, is_new });
            }
        }
        let is_removed =
            |entry: &&Entry| entry.after.is_none() && entry.before.as_ref().is_some_and(|old| !old.is_folder());
        for entry in draft.values().filter(is_removed) {
            files.push(WrittenFile { path: entry.path.clone(), changed: SystemTime::now(), is_new: false });
        }
        files.sort_by_key(|file| Reverse(file.changed));
        Self(files)
    }

    fn since<'a>(&'a self, change: &'a Change, own: &'a HashSet<PathBuf>) -> impl Iterator<Item = &'a WrittenFile> {
        let later = self.0.iter().take_while(|file| change.began.is_some_and(|began| file.changed >= began));
        later.filter(|file| !own.contains(&file.path))
    }
}

/// As by `sed -i`.
fn has_taken_a_links_place(survey: &Survey, path: &Path) -> bool {
    survey.hard_links.is_followed(path) && survey.linked_copy(path).is_none()
}

/// The changes to one real file, which its other names do not show.
#[derive(Default)]
pub struct Lag {
    content: Change,
    mode: Change,
}

#[derive(Default)]
struct Change {
    began: Option<SystemTime>,
    /// The real names under which it was made.
    names: HashSet<PathBuf>,
}

impl Change {
    /// With no time, as for a change in an earlier turn, it counts as older than all else.
    fn add(&mut self, copy: &LinkedCopy, began: Option<SystemTime>) {
        let began = began.unwrap_or(SystemTime::UNIX_EPOCH);
        self.began = Some(self.began.map_or(began, |earlier| earlier.min(began)));
        self.names.insert(copy.origin.path.clone());
    }
}

impl Lag {
    pub fn add_write(&mut self, copy: &LinkedCopy) {
        self.content.add(copy, copy.first_written);
    }

    pub fn add_mode(&mut self, copy: &LinkedCopy) {
        self.mode.add(copy, copy.first_mode_set);
    }

    /// `own` are the paths that the file has or had in the view.
    pub fn may_have_spread(&self, written: &Written, own: &HashSet<PathBuf>) -> bool {
        !self.missed_by_later_files(written, own).is_empty()
    }

    /// Those of its real names that lacked such a change.
    pub fn outdated(&self, real_names: &[PathBuf], written: &Written, own: &HashSet<PathBuf>) -> Vec<PathBuf> {
        let changes = self.missed_by_later_files(written, own);
        real_names.iter().filter(|name| changes.iter().any(|change| !change.names.contains(*name))).cloned().collect()
    }

    fn missed_by_later_files(&self, written: &Written, own: &HashSet<PathBuf>) -> Vec<&Change> {
        let mut changes = Vec::new();
        if written.since(&self.content, own).next().is_some() {
            changes.push(&self.content);
        }
        if written.since(&self.mode, own).any(|file| file.is_new) {
            changes.push(&self.mode);
        }
        changes
    }
}

//! The change to the refs of one git folder, in the direction in which a set is taken.

use std::{
    collections::{BTreeSet, HashSet},
    fs, io,
    path::PathBuf,
};

use crate::{
    changes::{
        apply::sides::Direction,
        entry::{self, Entry},
        repository::Repository,
    },
    git::refs::{Edit, RefChanges, RefFiles, Refs},
};

pub struct RefUpdate {
    pub folder: PathBuf,
    pub changes: RefChanges,
    /// The refs that the user has already made as it would.
    pub done: BTreeSet<String>,
    files: RefFiles,
    pub now: Refs,
    /// Objects that its logs name, and that git no longer has whole.
    pub forgotten: HashSet<String>,
}

pub fn directed(changes: RefChanges, direction: Direction) -> RefChanges {
    if direction == Direction::Apply { changes } else { changes.reversed() }
}

impl RefUpdate {
    /// `None` if the refs cannot be read.
    pub fn of(repository: &Repository, direction: Direction) -> Option<Self> {
        let mut changes = directed(repository.changes.clone(), direction);
        let is_idle = changes.is_empty();
        let files = RefFiles::read(&repository.folder);
        let now = files.refs().or(is_idle.then(Refs::default))?;
        let done = changes.drop_done(&now);
        Some(Self { folder: repository.folder.clone(), changes, done, files, now, forgotten: HashSet::new() })
    }

    pub fn edits(&self) -> io::Result<Vec<Edit>> {
        self.edits_to(&self.files, &self.now)
    }

    fn edits_to(&self, files: &RefFiles, now: &Refs) -> io::Result<Vec<Edit>> {
        let wanted = self.changes.applied_to(now, |hash| !self.forgotten.contains(hash));
        if wanted == *now { Ok(Vec::new()) } else { files.edits(&wanted) }
    }

    /// Whether the same edits are still the right ones. The caller holds their locks.
    pub fn still_takes(&self, edits: &[Edit]) -> bool {
        let files = RefFiles::read(&self.folder);
        let fits = |now: Refs| {
            self.changes.conflicts(&now).is_empty() && self.edits_to(&files, &now).is_ok_and(|it| it == edits)
        };
        self.changes.is_empty() || files.refs().is_some_and(fits)
    }

    /// Those that git would take for its edits, but for any that the set itself deletes.
    pub fn locks(&self, edits: &[Edit], entries: &[Entry]) -> BTreeSet<PathBuf> {
        let mut locks: BTreeSet<_> = edits.iter().map(|edit| self.folder.join(&edit.lock)).collect();
        // With this one, no `git gc` packs a ref's old value meanwhile.
        if !edits.is_empty() && !self.files.has_tables() {
            locks.insert(self.folder.join("packed-refs.lock"));
        }
        if entry::find(entries, &self.folder.join("index")).is_some() {
            locks.insert(self.folder.join("index.lock"));
        }
        locks.retain(|lock| entry::find(entries, lock).is_none());
        locks
    }

    /// As git does when it deletes a ref. It keeps such as `refs/heads`.
    pub fn remove_empty_folders(&self) {
        for change in self.changes.moves().filter(|change| change.after.is_none()) {
            let folders = change.name.rmatch_indices('/').map(|(at, _)| &change.name[..at]);
            for folder in folders.filter(|folder| folder.matches('/').count() > 1) {
                let _ = fs::remove_dir(self.folder.join(folder));
                let _ = fs::remove_dir(self.folder.join("logs").join(folder));
            }
        }
    }
}

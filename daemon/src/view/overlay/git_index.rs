//! The index that git in the view works from.
//!
//! A covered file that it tracks is marked as unchanged. Else git would report it as changed, and `commit -a` would fail.

use std::{
    collections::{BTreeSet, VecDeque},
    fs, io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::Mutex,
    time::SystemTime,
};

use super::{Overlay, folders::TrackedSecret};
use crate::{
    domain::{change_time, locked},
    exec::in_view::{Layout, Replacement},
    files::content,
    git::{
        folder,
        index::{Index, IndexEntry},
    },
    paths::{self, search::Found},
    policy::Scope,
};

impl Overlay {
    /// As a call begins.
    pub(super) fn note_repositories(&mut self, scope: &Scope, found: &Found) {
        const MOST: usize = 32;
        self.turn.laid_out = Some(SystemTime::now());
        self.turn.refs_at_start.clear();
        let others = found.work_trees.iter().filter(|tree| **tree != scope.project).take(MOST);
        let own = [&scope.project].into_iter().chain(others).filter_map(|tree| folder::of_work_tree(tree));
        let mut folders: Vec<_> = own.flat_map(|own| [folder::common(&own).to_owned(), own]).collect();
        folders.dedup();
        let indexes = folders.iter().map(|folder| folder.join("index"));
        self.turn.indexes_at_start =
            indexes.filter_map(|index| Some((index.clone(), content::open(&index).ok()?.into()))).collect();
        self.turn.git_folders = folders;
    }

    /// Whether a staged index has all that the user has staged in the real one. Editors and prompts refresh that all the
    /// time, which leaves what it lists as it is.
    pub(super) fn is_index_built_on(&self, path: &Path, real: &Index) -> bool {
        if !path.symlink_metadata().is_ok_and(|status| self.is_since_layout(&status)) {
            return true;
        }
        let Some(start) = self.turn.indexes_at_start.get(path).and_then(|file| Index::read_open(file, path)) else {
            return false;
        };
        let (added, removed) = (real.entries_beyond(&start), start.entries_beyond(real));
        let names: BTreeSet<_> = added.into_iter().chain(removed).map(|entry| &entry.name).collect();
        let has_them = |staged: Index| {
            let mut differing = real.entries_beyond(&staged).into_iter().chain(staged.entries_beyond(real));
            differing.all(|entry| !names.contains(&entry.name))
        };
        let read = |staged: PathBuf| Index::read_among(&staged, &[staged.parent()?, path.parent()?]);
        names.is_empty() || self.staged_for(path).and_then(read).is_some_and(has_them)
    }

    /// A copy of each index that tracks something covered, with that marked as unchanged.
    pub(super) fn marked_indexes(
        &mut self,
        scope: &Scope,
        found: &Found,
        layout: &Layout,
    ) -> io::Result<Vec<Replacement>> {
        let mut replacements = Vec::new();
        for tree in &found.work_trees {
            let covered = layout.covers.iter().filter_map(|cover| cover.path.strip_prefix(tree).ok());
            let covered: BTreeSet<_> = covered.map(|path| path.as_os_str().as_bytes()).collect();
            if covered.is_empty() {
                continue;
            }
            let folder = paths::Repository::of(tree, &scope.secrets)
                .map_or_else(|| tree.join(".git"), |repository| repository.own);
            let path = folder.join("index");
            let Ok(status) = path.symlink_metadata() else { continue };
            let key = format!("{:?} {covered:?}", (status.dev(), status.ino(), status.ctime(), status.ctime_nsec()));
            let is_covered = |entry: &IndexEntry| entry.is_within(&covered);
            let key = ash_shared::sha256(key);
            let content = self.work_folder().join(format!("index-{key}"));
            if !content.exists() {
                let mut tracked = Vec::new();
                let mark = || {
                    let mut index = Index::read(&path)?;
                    tracked.extend(index.entries.iter().filter(|it| is_covered(it) && !it.is_overlooked()).cloned());
                    index.mark(true, is_covered).then_some(index)
                };
                let Some(index) = unless_known_unmarked(&key, mark) else { continue };
                fs::write(&content, index.to_bytes()).inspect_err(|_| _ = fs::remove_file(&content))?;
                for entry in tracked {
                    self.turn
                        .tracked_secrets
                        .insert(tree.join(entry.path()), TrackedSecret { entry, index: path.clone() });
                }
            }
            replacements.push(Replacement { path, content });
        }
        Ok(replacements)
    }

    /// The user's edits that git is not shown. Each is given at the first call, and whenever a call writes its index.
    pub(super) fn overlooked_edits(&mut self) -> Vec<PathBuf> {
        let is_new = |index: &Path| {
            let staged = self.staged_for(index).and_then(|staged| staged.symlink_metadata().ok());
            staged.is_some_and(|staged| self.record.call.may_have_made(change_time(&staged)))
        };
        let is_first = !self.turn.has_looked_for_edits;
        let due = self.turn.tracked_secrets.iter().filter(|(_, secret)| is_first || is_new(&secret.index));
        let edited = due.filter(|(path, secret)| path.is_file() && !secret.entry.matches(path));
        let edited = edited.map(|(path, _)| path.clone()).collect();
        self.turn.has_looked_for_edits = true;
        edited
    }
}

/// Most indexes track no secret, and a large one takes long to read.
fn unless_known_unmarked(key: &str, mark: impl FnOnce() -> Option<Index>) -> Option<Index> {
    const REMEMBERED: usize = 64;
    static UNMARKED: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());
    if locked(&UNMARKED).iter().any(|known| known == key) {
        return None;
    }
    let marked = mark();
    if marked.is_none() {
        let mut unmarked = locked(&UNMARKED);
        unmarked.truncate(REMEMBERED);
        unmarked.push_front(key.into());
    }
    marked
}

//! Paths that were open only for an earlier call. Their changes are kept for the review.
//!
//! A later view leaves such a path out. If it shares an overlay with an open one, it is covered instead.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use super::{
    Overlay,
    tops::{TMP, Tops},
};
use crate::{exec::StillOpen, policy::Scope};

impl Overlay {
    /// Forgets those with no changes, and returns the others.
    pub(super) fn close_again(&mut self, scope: &Scope, open: &[StillOpen]) -> BTreeSet<PathBuf> {
        // Any other process reads only what its confinement lists, whatever is mounted.
        let writing = || open.iter().filter(|open| open.stages);
        let is_closed = |path: &&PathBuf| {
            writing().any(|open| !open.opened.iter().chain(&open.searched).any(|open| path.starts_with(open)))
        };
        let closed = self.record.rules.iter().flat_map(|rules| &rules.opened).filter(is_closed).cloned();
        let (changed, unchanged): (BTreeSet<_>, BTreeSet<_>) =
            closed.partition(|path| self.has_changes_in(path, &scope.project));
        if let Some(rules) = &mut self.record.rules {
            rules.opened.retain(|path| !unchanged.contains(path));
        }
        changed
    }

    /// What to cover, so that nothing of these shows but what is open for another reason.
    pub(super) fn blanks_for(
        &self,
        closed: &BTreeSet<PathBuf>,
        tops: &Tops,
        scope: &Scope,
        open: &[StillOpen],
    ) -> Vec<PathBuf> {
        let lists = open.iter().flat_map(|it| [&it.opened, &it.searched, &it.programs, &it.trusted]);
        let open: Vec<_> = lists.flatten().chain([&scope.project, &scope.scratch]).chain(&tops.caches).collect();
        let is_in_a_toolchain = |path: &&PathBuf| tops.caches.iter().any(|cache| path.starts_with(cache));
        let mut waiting: Vec<_> = closed.iter().filter(|path| !is_in_a_toolchain(path)).cloned().collect();
        let mut covers = Vec::new();
        while let Some(path) = waiting.pop() {
            if open.contains(&&path) {
                continue;
            }
            if path == Path::new(TMP) {
                // What the turn has made there is its own.
                waiting.extend(entries(&path, &path));
            } else if open.iter().any(|inner| inner.starts_with(&path)) {
                let staged = if self.layers.contains(&path) { Some(self.upper(&path)) } else { self.staged_for(&path) };
                let staged = staged.into_iter().flat_map(|staged| entries(&staged, &path));
                waiting.extend(BTreeSet::from_iter(entries(&path, &path).into_iter().chain(staged)));
            } else {
                covers.push(path);
            }
        }
        covers
    }
}

/// Those between each path and its overlay. Renaming one would take the path from under its cover.
pub(super) fn folders_above(closed: &BTreeSet<PathBuf>, is_overlaid: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut folders = BTreeSet::new();
    for path in closed.iter().filter(|path| !is_overlaid(path) && path.ancestors().any(&is_overlaid)) {
        folders.extend(path.ancestors().skip(1).take_while(|folder| !is_overlaid(folder)).map(PathBuf::from));
    }
    folders.into_iter().collect()
}

/// Those of `folder`, as paths in `shown_at`. It follows no link.
fn entries(folder: &Path, shown_at: &Path) -> Vec<PathBuf> {
    if !folder.canonicalize().is_ok_and(|real| real == folder) {
        return Vec::new();
    }
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| shown_at.join(entry.file_name())).collect()
}

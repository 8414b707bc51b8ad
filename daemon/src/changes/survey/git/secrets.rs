//! Secret files that git tracks. In the view, git takes each for unchanged.

use std::{
    collections::BTreeSet,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    changes::survey::{
        Draft, Survey,
        git_folder::{GitFolder, Life},
    },
    git::{
        index::{Index, IndexEntry},
        objects::blob_hash,
    },
};

fn covered<'a>(survey: &Survey, index: &'a Index, tree: &Path) -> Vec<&'a IndexEntry> {
    let covers = survey.snapshot.record().covers.iter().filter_map(|cover| cover.path.strip_prefix(tree).ok());
    let covers: BTreeSet<_> = covers.map(|path| path.as_os_str().as_bytes()).collect();
    index.entries.iter().filter(|entry| entry.is_within(&covers)).collect()
}

/// A branch must not move without its files, so a secret that git has checked out goes with the index.
pub fn follow_checkouts(survey: &mut Survey, draft: &mut Draft, git: &GitFolder) {
    let (Some(old), Some(new), Some(tree)) = (&git.old_index, &git.index, &git.work_tree) else { return };
    let new = covered(survey, new, tree);
    for old in covered(survey, old, tree) {
        let path = tree.join(old.path());
        let is_rewritten = draft.get(&path).is_some_and(|entry| entry.both().is_some());
        let Some(staged) = survey.contents.get(&path).filter(|_| is_rewritten) else { continue };
        let written = blob_hash(staged, git.hash_bytes);
        let Some(new) = new.iter().find(|new| new.name == old.name) else { continue };
        let is_as_tracked = old.matches(&path);
        if new.hash() != old.hash() {
            // Git would have refused to write over the user's edit, had it seen that.
            if !is_as_tracked || written != Some(new.hash()) {
                survey.stale.push(path.clone());
            }
            survey.checked_out_secrets.insert(path);
        } else if is_as_tracked && written == Some(old.hash()) {
            // `git reset --hard` and `git stash` write a covered file anew.
            draft.remove(&path);
        }
    }
}

/// The user's edits that no commit and no stash of the view's has.
pub fn overlooked_edits(survey: &Survey, git: &GitFolder) -> Vec<PathBuf> {
    let Some(tree) = git.work_tree.as_ref().filter(|_| git.life == Life::Lasts) else { return Vec::new() };
    if !survey.snapshot.record().covers.iter().any(|cover| cover.path.starts_with(tree)) {
        return Vec::new();
    }
    let index = git.old_index.clone().or_else(|| Index::read(&git.path().join("index"))).unwrap_or_default();
    let tracked = covered(survey, &index, tree).into_iter().filter(|entry| !entry.is_overlooked());
    let edited = tracked.map(|entry| (tree.join(entry.path()), entry));
    edited.filter(|(path, entry)| path.is_file() && !entry.matches(path)).map(|(path, _)| path).collect()
}

//! Keeps a repository's record of a worktree for as long as that is there.
//!
//! A view does not show every folder, and `git gc` drops the record of one that it cannot find, with its index and its HEAD.

use crate::{
    changes::survey::{
        Draft, Survey,
        git_folder::{GitFolder, Life},
    },
    git::folder,
    policy::change::Danger,
};

/// Whether the folder that the real record names will go on being this worktree.
fn stays_in_use(draft: &Draft, git: &GitFolder) -> bool {
    let tree = folder::work_tree(git.path()).filter(|_| git.path() != git.common());
    tree.is_some_and(|tree| {
        folder::of_work_tree(&tree).as_deref() == Some(git.path())
            && draft.get(&tree.join(".git")).is_none_or(|entry| entry.stays())
    })
}

pub fn is_dropped_by_mistake(draft: &Draft, git: &GitFolder) -> bool {
    let is_repository_kept = draft.get(git.common()).is_none_or(|entry| entry.after.is_some());
    git.life == Life::Goes && is_repository_kept && stays_in_use(draft, git)
}

/// The next `git gc` would drop a record that names another place.
pub fn distrust_new_address(survey: &mut Survey, draft: &Draft, git: &GitFolder) {
    if stays_in_use(draft, git) {
        survey.distrusted.insert(git.path().join("gitdir"), Danger::GitSettings);
    }
}

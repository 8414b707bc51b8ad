//! Decides, for each repository, whether a finished draft changes it at all, and what its changes count on.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use super::secrets::overlooked_edits;
use crate::{
    changes::{
        entry::Entry,
        repository::GitFolders,
        survey::{
            Draft, Survey,
            git_folder::{GitFolder, Life},
            within,
        },
    },
    git::{
        folder,
        names::{Part, part_of},
        refs::{LogChange, RefFiles},
    },
    view::node::Node,
};

pub fn settle(survey: &mut Survey, draft: &mut Draft) {
    let mut all = std::mem::take(&mut survey.git_folders);
    let commons: BTreeSet<_> = all.iter().map(|git| git.common().to_owned()).collect();
    let has_entries = !draft.is_empty();
    for common in commons {
        // The repository's own folder comes first.
        let mut folders: Vec<_> = all.extract_if(.., |git| git.common() == common).collect();
        let has_logs = folders.iter().any(|git| !git.stored.changes.logs.is_empty());
        let is_kept = (has_logs && has_entries) || folders.iter().any(|git| is_changed(git, &folders[0], draft));
        if !is_kept {
            let is_new = |name: &&PathBuf| !common.join(name).exists();
            let unnamed = folders[0].objects.iter().map(|object| &object.name).filter(is_new).count();
            survey.unnamed_objects += unnamed;
            continue;
        }
        count_on_heads(&mut folders, draft);
        for mut git in folders {
            if git.life == Life::Lasts {
                git.stored.object_bytes =
                    git.objects.iter().filter_map(|it| Some(it.file.metadata().ok()?.len())).sum();
            }
            if git.life == Life::Lasts || git.is_replaced {
                add_entry_for(survey, draft, &git);
            }
            if draft.contains_key(&git.path().join("index")) || git.stored.changes.moves().next().is_some() {
                survey.overlooked_edits.extend(overlooked_edits(survey, &git));
            }
            survey.git_folders.push(git);
        }
    }
}

/// Not worth a review by themselves are objects that nothing names, as after a failed commit, and lines in a log.
fn is_changed(git: &GitFolder, common: &GitFolder, draft: &Draft) -> bool {
    let changes = &git.stored.changes;
    let added: HashSet<_> = common.objects.iter().map(|object| &*object.name).collect();
    let is_added = |hash: &str| {
        let name = hash.split_at_checked(2).map(|(first, rest)| Path::new("objects").join(first).join(rest));
        name.is_some_and(|name| added.contains(&*name) && !common.path().join(name).exists())
    };
    let is_new_pack = |name: &&Path| part_of(name) == Part::Pack && !common.path().join(name).exists();
    within(draft, git.path()).next().is_some()
        || changes.moves().next().is_some()
        || changes.stashes().is_some()
        || changes.logs.iter().flat_map(LogChange::dropped).next().is_some()
        || changes.logs.iter().flat_map(LogChange::added).any(|entry| is_added(&entry.new))
        || added.iter().any(is_new_pack)
        || !git.stored.superseded.is_empty()
}

/// An index and the files go with the branch that HEAD is on. So that must not have moved, nor be checked out elsewhere.
fn count_on_heads(folders: &mut [GitFolder], draft: &Draft) {
    let moved: HashSet<_> = folders[0].stored.changes.moves().map(|change| change.name.clone()).collect();
    let is_moved = |branch: Option<&str>| branch.is_some_and(|branch| moved.contains(branch));
    let mut branches = BTreeSet::new();
    let mut checked_out_in = Vec::new();
    for git in folders.iter_mut() {
        let is_on_moved_branch = is_moved(git.before.branch()) || is_moved(git.after.branch());
        let is_at_work = is_on_moved_branch
            || git.before.value("HEAD") != git.after.value("HEAD")
            || draft.contains_key(&git.path().join("index"));
        if is_at_work || git.life != Life::Lasts {
            checked_out_in.push(git.path().to_owned());
            branches.extend(git.after.branch().into_iter().chain(git.before.branch()).map(String::from));
        }
        if is_at_work && git.life == Life::Lasts && git.before.value("HEAD").is_some() {
            git.stored.changes.count_on("HEAD", &git.before, &git.after);
        }
    }
    let GitFolder { stored, before, after, life: Life::Lasts, .. } = &mut folders[0] else { return };
    for branch in branches.iter().filter(|branch| before.value(branch) == after.value(branch)) {
        stored.changes.count_on(branch, before, after);
    }
    // The model may have moved the branch of a worktree that it has not touched.
    let others = folder::all_of(&stored.folder).into_iter().skip(1);
    checked_out_in
        .extend(others.filter(|other| RefFiles::read(other).refs().is_some_and(|refs| is_moved(refs.branch()))));
    stored.checked_out_in = Some(GitFolders(checked_out_in));
}

/// The git folder itself stands in the set for the changes that are no files.
fn add_entry_for(survey: &mut Survey, draft: &mut Draft, git: &GitFolder) {
    let Ok(Some(node)) = Node::at(git.path(), false) else { return };
    let mount = survey.mount_of(git.path());
    draft
        .entry(git.path().into())
        .or_insert_with(|| Entry::new(git.path().into(), Some(node.clone()), Some(node), mount));
}

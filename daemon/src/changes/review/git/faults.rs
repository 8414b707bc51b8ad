//! Whether `git fsck` would find fault with what a set adds. Objects stay after an undo, so the user must hear of it first.

use std::{collections::BTreeSet, io, path::PathBuf};

use crate::{
    changes::{
        Survey,
        shadow::{Shadow, Sources},
        survey::{GitFolder, Life},
    },
    files::progress::Progress,
    git::names::{Part, part_of},
    policy::change::FilesAfter,
};

pub fn fails_fsck(survey: &Survey, progress: &Progress) -> bool {
    let mut own = survey.git_folders.iter().filter(|git| git.path() == git.common() && git.life != Life::Goes);
    own.any(|git| {
        has_malformed_object(survey, git, progress).unwrap_or(true)
            || lacks_object(survey, git, progress).unwrap_or(true)
    })
}

/// A pack comes from elsewhere, and old history often has faults that git lives with.
fn has_malformed_object(survey: &Survey, git: &GitFolder, progress: &Progress) -> io::Result<bool> {
    let is_new = |name: &PathBuf| part_of(name) == Part::LooseObject && !git.path().join(name).exists();
    let added: Vec<_> = git.objects.iter().filter(|object| is_new(&object.name)).cloned().collect();
    if added.is_empty() {
        return Ok(false);
    }
    let sources = Sources { common: None, added: &added, hash_bytes: git.hash_bytes, shallow: PathBuf::new() };
    Shadow::new(survey.snapshot.folder(), survey.git_program().as_deref(), &sources, progress)?.has_malformed_object()
}

/// For a new repository that is whole in itself. One that lasts is checked as it is changed.
fn lacks_object(survey: &Survey, git: &GitFolder, progress: &Progress) -> io::Result<bool> {
    let is_partial =
        git.objects.iter().any(|object| object.name.extension().is_some_and(|ending| ending == "promisor"));
    let tips: BTreeSet<_> = git.after.tips().collect();
    if !git.stored.is_new
        || tips.is_empty()
        || is_partial
        || survey.will_exist(&git.path().join("objects/info/alternates"))
    {
        return Ok(false);
    }
    let shadow = survey.shadow(git, progress)?;
    Ok(shadow.present(&tips, &BTreeSet::new())? != tips || !shadow.is_whole(&tips, &BTreeSet::new())?)
}

//! Checks each staged object against its name. In a repository that lasts, objects are then only added.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use super::staged::{Refused, Staged};
use crate::{
    changes::survey::{
        Draft, Reason, Survey,
        git_folder::{GitFolder, Life},
    },
    files::progress::Progress,
    git::{
        folder, housekeeping,
        names::Part,
        objects::{self, ObjectFile},
    },
    policy::change::Danger,
};

pub fn take(
    survey: &mut Survey,
    draft: &mut Draft,
    staged: &[Staged],
    git: &mut GitFolder,
    progress: &Progress,
) -> io::Result<Refused> {
    let is_file_of_objects = |staged: &&Staged| staged.part.is_object() && staged.part != Part::ObjectFolder;
    let written: Vec<_> =
        staged.iter().filter(is_file_of_objects).filter(|it| it.file(survey, draft).is_some()).collect();
    let file =
        |staged: &&Staged| Some(ObjectFile { name: staged.name.clone(), file: staged.file(survey, draft)?.clone() });
    git.objects = written.iter().filter_map(file).collect();
    let unsound = unsound(survey, draft, &written, git, progress)?;
    if git.life != Life::Lasts {
        survey.distrusted.extend(unsound.iter().map(|name| (git.path().join(name), Danger::GitObject)));
        return Ok(Refused::new());
    }
    git.objects.retain(|object| !unsound.contains(&object.name));
    let mut refused = Refused::new();
    for staged in written {
        if unsound.contains(&staged.name) {
            refused.push((staged.path.clone(), Reason::Forged));
        } else if !is_repair(staged, progress) {
            draft.remove(&staged.path);
        }
    }
    refused.extend(take_housekeeping(draft, staged, git, progress));
    Ok(refused)
}

fn is_sound(staged: &Staged, file: &Path, progress: &Progress) -> bool {
    let names: Vec<_> = staged.name.iter().map(|name| name.to_string_lossy()).collect();
    match (staged.part, &names[..]) {
        (Part::LooseObject, [_, first, rest]) => objects::is_loose_object(file, &format!("{first}{rest}"), progress),
        (Part::LargeFile, [.., hash]) => objects::is_large_file(file, hash, progress),
        _ => true,
    }
}

/// Whether the real file is damaged, as a power cut can leave one. That one is no object, so it may be replaced.
fn is_repair(staged: &Staged, progress: &Progress) -> bool {
    staged.path.is_file() && !is_sound(staged, &staged.path, progress)
}

/// By their names in the git folder.
fn unsound(
    survey: &Survey,
    draft: &Draft,
    written: &[&Staged],
    git: &GitFolder,
    progress: &Progress,
) -> io::Result<HashSet<PathBuf>> {
    progress.begin("git's objects to be checked", written.len());
    let is_changed = |staged: &&&Staged| draft.get(&staged.path).is_some_and(|entry| !entry.stays());
    let changed: Vec<_> = written.iter().filter(is_changed).collect();
    let new_packs: Vec<_> =
        changed.iter().map(|staged| &staged.name).filter(|name| objects::is_pack_index(name)).collect();
    let mut sound_packs = HashSet::new();
    if !new_packs.is_empty() {
        let shadow = survey.shadow(git, progress)?;
        for name in new_packs {
            if shadow.is_pack_sound(name)? {
                sound_packs.insert(name.with_extension(""));
            }
        }
    }
    let mut unsound = HashSet::new();
    for staged in changed {
        progress.advance();
        let is_sound = match staged.name.extension().filter(|_| staged.part == Part::Pack) {
            // It would make git pass over objects that are missing.
            Some(ending) if ending == "promisor" && git.life == Life::Lasts && !folder::is_partial(git.path()) => false,
            Some(ending) if ending == "keep" => true,
            Some(ending) if ending == "mtimes" => {
                let index = staged.path.with_extension("idx");
                let index = survey.contents.get(&index).unwrap_or(&index);
                staged.file(survey, draft).is_some_and(|file| objects::are_times_of(file, index, git.hash_bytes))
            }
            Some(_) => sound_packs.contains(&staged.name.with_extension("")),
            None => staged.file(survey, draft).is_some_and(|file| is_sound(staged, file, progress)),
        };
        if !is_sound {
            unsound.insert(staged.name.clone());
        }
    }
    progress.go_on().map(|()| unsound)
}

/// Of what `git gc` deletes, only a file whose objects are all elsewhere too may go.
fn take_housekeeping(draft: &mut Draft, staged: &[Staged], git: &mut GitFolder, progress: &Progress) -> Refused {
    let mut refused = Refused::new();
    let mut deleted = Vec::new();
    for staged in staged.iter().filter(|staged| staged.part.is_object() || staged.part == Part::Shortcut) {
        let Some(entry) = draft.get(&staged.path) else { continue };
        if staged.part == Part::Shortcut {
            if entry.before.is_some() && !entry.stays() {
                deleted.push(staged);
            }
            match &entry.after {
                Some(after) if !after.is_folder() && !entry.stays() => {
                    refused.push((staged.path.clone(), Reason::Shortcut))
                }
                _ => _ = draft.remove(&staged.path),
            }
        } else if entry.after.is_none() {
            deleted.push(staged);
        }
    }
    let names: Vec<_> = deleted.iter().map(|staged| staged.name.clone()).collect();
    let spare = housekeeping::spare(git.path(), &names, &git.objects, git.hash_bytes);
    for staged in deleted.into_iter().filter(|staged| staged.part != Part::Shortcut) {
        if spare.contains(&staged.name) {
            draft.remove(&staged.path);
        } else if !is_repair(staged, progress) {
            refused.push((staged.path.clone(), Reason::ObjectDeleted));
        }
    }
    git.stored.superseded = spare.into_iter().collect();
    refused
}

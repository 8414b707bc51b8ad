//! Takes git's data out of a draft, and keeps what it means: refs as values, objects to add, and the index as a list.

mod index;
mod logins;
pub mod obeyed;
mod objects;
mod refs;
mod scraps;
mod secrets;
mod settle;
mod staged;
mod stand_ins;
mod worktree;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
};

pub use settle::settle;
use staged::{Refused, Staged};

use super::{
    Draft, Reason, Survey,
    compare::Found,
    git_folder::{GitFolder, Life},
};
use crate::{
    changes::repository::Repository,
    files::progress::Progress,
    git::folder,
    paths::RealDisk,
    policy::change::{FilesAfter, Judge},
};

/// Before anything is taken for a move. Returns the paths to leave out.
pub fn set_apart(survey: &mut Survey, draft: &mut Draft, found: &Found, progress: &Progress) -> io::Result<Refused> {
    let mut refused = Vec::new();
    let mut with_stand_ins = Vec::new();
    for (path, staged) in by_folder(survey, draft) {
        let mut git = describe(survey, draft, found, path);
        if worktree::is_dropped_by_mistake(draft, &git) {
            staged.iter().for_each(|staged| _ = draft.remove(&staged.path));
            git.path().ancestors().take(2).for_each(|folder| _ = draft.remove(folder));
            refused.push((git.path().to_owned(), Reason::WorktreeInUse));
            continue;
        }
        if git.life == Life::Lasts {
            refused.extend(scraps::drop_from(survey, draft, &staged)?);
            worktree::distrust_new_address(survey, draft, &git);
        }
        if git.life != Life::Goes {
            let source = found.folders.iter().find(|moved| moved.staged_as == git.path()).map(|moved| &*moved.real);
            git.stored.is_new = source.is_none() && git.path().symlink_metadata().is_err();
            refused.extend(logins::restore(survey, draft, &staged)?);
            index::take(survey, draft, &mut git)?;
            refs::take(survey, draft, &staged, &mut git, source)?;
            secrets::follow_checkouts(survey, draft, &git);
        }
        refused.extend(objects::take(survey, draft, &staged, &mut git, progress)?);
        if git.life != Life::Goes && stand_ins::take_out(survey, draft, &staged, &mut git, progress)? {
            with_stand_ins.push(git.common().to_owned());
        }
        survey.git_folders.push(git);
    }
    survey.has_refused_a_commit = !with_stand_ins.is_empty();
    for common in with_stand_ins {
        survey.git_folders.retain(|git| git.common() != common);
        draft.retain(|path, _| !path.starts_with(&common));
        refused.push((common, Reason::StandInCommitted));
    }
    Ok(refused)
}

/// Enough of the files as they would be to tell where repositories are.
struct Drafted<'a>(&'a Draft);

impl FilesAfter for Drafted<'_> {
    fn will_exist(&self, path: &Path) -> bool {
        self.0.get(path).map_or_else(|| path.symlink_metadata().is_ok(), |entry| entry.after.is_some())
    }

    fn link_target(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn text(&self, _: &Path) -> Option<String> {
        None
    }
}

/// A worktree's repository is among them, even if nothing is staged in that.
fn by_folder(survey: &Survey, draft: &Draft) -> BTreeMap<PathBuf, Vec<Staged>> {
    let after = Drafted(draft);
    let nothing_obeyed = BTreeSet::new();
    let judge = Judge::new(&survey.rules, &after, &RealDisk, &nothing_obeyed);
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for path in draft.keys() {
        let Some(place) = judge.place_in_git(path).filter(|place| !place.names.is_empty()) else { continue };
        let staged = Staged { path: path.clone(), part: place.part(), name: place.names.iter().collect() };
        folders.entry(folder::common(&place.folder).into()).or_default();
        folders.entry(place.folder).or_default().push(staged);
    }
    folders
}

fn describe(survey: &Survey, draft: &Draft, found: &Found, path: PathBuf) -> GitFolder {
    let is_the_same_folder =
        !found.emptied.contains(&path) && draft.get(&path).is_none_or(|entry| entry.stays() && !entry.is_replaced);
    let life = if !Drafted(draft).will_exist(&path.join("HEAD")) {
        Life::Goes
    } else if is_the_same_folder && folder::is_git_folder(&path) {
        Life::Lasts
    } else {
        Life::Arrives
    };
    let is_replaced = life != Life::Lasts && folder::common(&path) == path && folder::is_git_folder(&path);
    let settings = folder::common(&path).join("config");
    let is_the_projects = survey.rules.repository.as_ref().is_some_and(|repository| repository.own == path);
    GitFolder {
        life,
        hash_bytes: folder::hash_bytes(survey.contents.get(&settings).unwrap_or(&settings)),
        work_tree: if is_the_projects { Some(survey.rules.project.clone()) } else { folder::work_tree(&path) },
        stored: Repository { folder: path, ..Repository::default() },
        is_replaced,
        ..GitFolder::default()
    }
}

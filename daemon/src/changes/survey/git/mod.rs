//! Takes git's data out of a draft, and keeps what it means: refs as values, objects to add, and the index as a list.

mod index;
pub mod obeyed;
mod objects;
mod refs;
mod secrets;
mod settle;
mod staged;

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

pub use settle::settle;
use staged::{Refused, Staged};

use super::{
    Draft, Survey,
    compare::Found,
    git_folder::{GitFolder, Life},
    within,
};
use crate::{
    changes::repository::Repository,
    files::progress::Progress,
    git::{folder, names::Part},
    paths::RealDisk,
    policy::change::{FilesAfter, Judge},
    view::node::Node,
};

/// Before anything is taken for a move. Returns the paths to leave out.
pub fn set_apart(survey: &mut Survey, draft: &mut Draft, found: &Found, progress: &Progress) -> io::Result<Refused> {
    let mut refused = Vec::new();
    for (path, staged) in by_folder(survey, draft) {
        let mut git = describe(survey, draft, found, path);
        if git.life == Life::Lasts {
            drop_scraps(draft, &staged);
        }
        if git.life != Life::Goes {
            let source = found.folders.iter().find(|moved| moved.staged_as == git.path()).map(|moved| &*moved.real);
            git.stored.is_new = source.is_none() && git.path().symlink_metadata().is_err();
            index::take(survey, draft, &mut git)?;
            refs::take(survey, draft, &staged, &mut git, source)?;
            refused.extend(objects::take(survey, draft, &staged, &mut git, progress)?);
            secrets::follow_checkouts(survey, draft, &git);
        }
        survey.git_folders.push(git);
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
    let judge = Judge::new(&survey.rules, &after, &RealDisk);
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
    let settings = folder::common(&path).join("config");
    let is_the_projects = survey.rules.repository.as_ref().is_some_and(|repository| repository.own == path);
    GitFolder {
        life,
        hash_bytes: folder::hash_bytes(survey.contents.get(&settings).unwrap_or(&settings)),
        work_tree: if is_the_projects { Some(survey.rules.project.clone()) } else { folder::work_tree(&path) },
        stored: Repository { folder: path, ..Repository::default() },
        ..GitFolder::default()
    }
}

/// A lock that was there before may be one that a crash has left, which the model is right to delete.
fn drop_scraps(draft: &mut Draft, staged: &[Staged]) {
    for Staged { path, part, .. } in staged {
        let after = draft.get(path).and_then(|entry| entry.after.as_ref());
        let is_empty_folder = *part == Part::ObjectFolder && after.is_none_or(Node::is_folder);
        if *part == Part::Scrap || is_empty_folder || (*part == Part::Lock && after.is_some()) {
            draft.remove(path);
        }
    }
    // `git gc` makes it for a scrap.
    let info = staged.iter().find(|staged| staged.name == Path::new("info") && !staged.path.exists());
    if let Some(info) = info.filter(|info| within(draft, &info.path).next().is_none()) {
        draft.remove(&info.path);
    }
}

//! Applies and undoes git's data by what it means. A ref changes only if it has the expected value, however it is stored
//! by then. Objects are added and never taken back.

mod named;
mod new_folder;
mod steps;
mod update;

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use named::missing;
pub use new_folder::entries_as_found;
pub use steps::RefSteps;
pub use update::RefUpdate;

use super::{Direction, Obstacles, Sides};
use crate::{
    changes::{
        Set,
        contents::Contents,
        entry::Entry,
        repository::{OBJECTS, Repository, objects_folder},
    },
    files::tree,
    git::{
        folder, housekeeping,
        index::{self, Index},
        objects,
        refs::RefFiles,
    },
};

/// An editor or a prompt holds git's locks for a moment, all the time.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
/// So much is kept once the repository has it, in case git prunes it before the set is applied again.
const MAX_KEPT_OBJECT_BYTES: u64 = 32 << 20;

/// Holds the refs against their real values.
pub fn check(
    repositories: &[Repository],
    entries: &[Entry],
    direction: Direction,
    obstacles: &mut Obstacles,
) -> Vec<RefUpdate> {
    let Some(slot) = entries.iter().find(|entry| entry.goes_with_git).map(|entry| entry.slot) else {
        return Vec::new();
    };
    let mut updates = Vec::new();
    for repository in repositories.iter().filter(|repository| !repository.is_new) {
        let Some(update) = RefUpdate::of(repository, direction) else {
            obstacles.add_changed(slot, &repository.folder);
            continue;
        };
        for name in update.changes.conflicts(&update.now) {
            obstacles.add_changed(slot, &repository.folder.join(name));
        }
        for folder in newly_checked_out(repository, &update) {
            obstacles.add_changed(slot, &folder.join("HEAD"));
        }
        let deadline = Instant::now() + LOCK_PATIENCE;
        let locks = update.locks(&update.edits().unwrap_or_default(), entries);
        for lock in locks.iter().filter(|lock| !is_released_by(lock, deadline)) {
            obstacles.add_in_use(slot, lock, Some("git".into()));
        }
        updates.push(update);
    }
    updates
}

/// The git folders whose HEAD the user has put on a branch that is to move or to go.
fn newly_checked_out(repository: &Repository, update: &RefUpdate) -> Vec<PathBuf> {
    let Some(known) = &repository.checked_out_in else { return Vec::new() };
    let is_on_moved_branch = |folder: &PathBuf| {
        let refs = if *folder == repository.folder { Some(update.now.clone()) } else { RefFiles::read(folder).refs() };
        refs.is_some_and(|refs| update.changes.moves().any(|change| Some(change.name.as_str()) == refs.branch()))
    };
    let others = folder::all_of(&repository.folder).into_iter().filter(|folder| !known.0.contains(folder));
    others.filter(is_on_moved_branch).collect()
}

fn is_released_by(lock: &Path, deadline: Instant) -> bool {
    while lock.symlink_metadata().is_ok() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

/// Before anything names them. They stay if the rest is rolled back, as they do when a command of git's fails.
pub fn add_objects(set: &Set, contents: &Contents) -> io::Result<()> {
    contents.repositories.iter().try_for_each(|repository| {
        objects::add(&objects::files_in(&objects_folder(&set.folder, &repository.folder)), &repository.folder)
    })
}

/// Makes each held index whole in itself: git prunes a split one's other half, and the trees that it has cached.
pub fn rewrite_held_indexes(set: &Set, sides: &Sides) -> io::Result<()> {
    for index in sides.all().filter(|&index| sides.is_brought(index)) {
        let entry = &sides.entries[index];
        let digest = sides.next(index).and_then(|next| next.content.as_ref());
        let Some(digest) = digest.filter(|digest| digest.starts_with(index::DIGEST)) else { continue };
        let held = named::held(set, sides, index);
        let read = Index::read_among(&held, &[entry.path.parent().unwrap_or(&entry.path)]);
        let Some(bytes) = read.filter(|read| read.digest() == *digest).map(Index::into_bytes_for_later) else {
            continue;
        };
        if fs::read(&held)? != bytes {
            ash_shared::private::replace(&held, &bytes)?;
        }
    }
    Ok(())
}

/// Once the set is committed. Nothing counts on it.
pub fn tidy(set: &Set, updates: &[RefUpdate], direction: Direction) -> io::Result<()> {
    if updates.is_empty() {
        return Ok(());
    }
    updates.iter().for_each(RefUpdate::remove_empty_folders);
    let contents = set.contents()?;
    if set.held_bytes.is_some() {
        rewrite_held_indexes(set, &Sides::new(&contents.entries, direction.reversed()))?;
    }
    for Repository { folder, superseded, .. } in contents.repositories.iter().filter(|_| direction == Direction::Apply)
    {
        housekeeping::remove(folder, superseded, folder::hash_bytes(&folder.join("config")))?;
    }
    if contents.object_bytes() > MAX_KEPT_OBJECT_BYTES {
        tree::remove(&set.folder.join(OBJECTS))?;
    }
    Ok(())
}

/// Whether git writes it again with each fetch, so that the user's own takes its place.
pub fn is_incidental(entry: &Entry) -> bool {
    entry.class.is_git() && entry.path.ends_with("FETCH_HEAD")
}

/// The repositories as they are stored once these updates are made.
pub fn revised(repositories: &[Repository], updates: &[RefUpdate], direction: Direction) -> Vec<Repository> {
    let revise = |repository: &Repository| match updates.iter().find(|update| update.folder == repository.folder) {
        Some(update) => {
            Repository { changes: update::directed(update.changes.clone(), direction), ..repository.clone() }
        }
        None => repository.clone(),
    };
    repositories.iter().map(revise).collect()
}

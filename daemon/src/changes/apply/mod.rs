//! Applies a set or takes it back, whole or not at all.

mod conflicts;
mod journal;
mod refs;
mod sides;
mod steps;

use std::{collections::BTreeSet, fs, io, path::PathBuf};

use ash_shared::private;
use jiff::Timestamp;
pub(super) use journal::Journal;
pub use sides::Direction;
pub(super) use sides::Sides;
use steps::Depot;

use super::{ChangeError, Set, disk, error::at, git_refs, progress::Progress, set::Contents};
use crate::{domain::ChangeStatus, exec::leftovers};

/// The caller holds the lock on all sets. With `max_bytes` passed, what the set displaces is not kept.
pub fn carry_out(set: &Set, direction: Direction, max_bytes: u64, progress: &Progress) -> Result<Set, ChangeError> {
    let contents = set.contents()?;
    let sides = Sides::new(&contents.entries, direction);
    let released = release_objects(set, &sides, direction);
    let paths = conflicts::find(&sides, &released, set.status == ChangeStatus::Pending, progress);
    let moved = contents.repositories.iter().flat_map(|changes| refs::moved(changes, direction)).collect();
    if let Some(paths) = [&contents.stale, &paths, &moved].into_iter().find(|paths| !paths.is_empty()) {
        return Err(set.conflict(paths));
    }
    let broken = |changes| refs::broken(changes, direction, &sides, &released, &set.held(set.generation));
    let broken: Vec<_> = contents.repositories.iter().flat_map(broken).collect();
    if !broken.is_empty() {
        return Err(ChangeError::MissingCommits(set.relative(&broken)));
    }
    let (status, verb) = (direction.status(), if direction == Direction::Apply { "changes apply" } else { "undo" });
    let next = Set { status, released, generation: set.generation + 1, ..set.clone() };
    let done = transact(set, next, &sides, &contents, max_bytes, progress);
    // An error may come after the commit, so only the disk knows.
    let now = Set::read(&set.folder).map_err(|source| set.stuck(source))?;
    progress.begin("the last copies to be cleared", 0);
    match (Journal::close(&now), done) {
        (closed, _) if now.generation != set.generation => {
            closed.unwrap_or_else(|error| log!(warn, "changes.not_cleared", %error));
            Ok(now)
        }
        (Err(error @ (ChangeError::Stuck { .. } | ChangeError::Overtaken { .. })), _) => Err(error),
        (_, done) => Err(ChangeError::Failed {
            id: set.id.clone(),
            verb,
            source: done.err().unwrap_or(io::ErrorKind::Other.into()),
        }),
    }
}

fn transact(
    set: &Set,
    mut next: Set,
    sides: &Sides,
    contents: &Contents,
    max_bytes: u64,
    progress: &Progress,
) -> io::Result<()> {
    let (held, displaced) = (set.held(set.generation), set.held(next.generation));
    private::create_folder(&displaced).map_err(at(&displaced))?;
    let used: BTreeSet<_> = contents.entries.iter().map(|entry| entry.mount).collect();
    let beside = |(mount, folder): (usize, &PathBuf)| {
        (used.contains(&mount) && !disk::is_same_mount(folder, &held)).then(|| folder.join(format!(".ash-{}", set.id)))
    };
    let beside: Vec<_> = contents.mounts.iter().enumerate().map(beside).collect();
    let depot = |folder: &Option<PathBuf>| match folder {
        Some(folder) => Depot { incoming: folder.join("in"), outgoing: folder.join("out") },
        None => Depot { incoming: held.clone(), outgoing: displaced.clone() },
    };
    let depots: Vec<_> = beside.iter().map(depot).collect();
    let far = || depots.iter().enumerate().filter(|(mount, _)| beside[*mount].is_some());
    let mut journal =
        Journal { generation: next.generation, depots: beside.iter().flatten().cloned().collect(), steps: Vec::new() };
    let mut made = vec![set.folder.join("held")];
    if !journal.depots.is_empty() {
        journal.write(set)?;
        progress.begin("the files to be copied", 0);
    }
    for (mount, depot) in far() {
        [&depot.incoming, &depot.outgoing]
            .into_iter()
            .try_for_each(|folder| private::create_folder(folder).map_err(at(folder)))?;
        for slot in (0..sides.entries.len())
            .filter(|&index| sides.entries[index].mount == mount && sides.carrier(index).is_none())
        {
            let (from, to) = (held.join(slot.to_string()), depot.incoming.join(slot.to_string()));
            from.symlink_metadata().map_or(Ok(()), |_| disk::copy_tree(&from, &to, &mut made))?;
            progress.advance();
        }
        made.extend(depot.incoming.ancestors().take(3).map(PathBuf::from));
    }
    disk::sync(&std::mem::take(&mut made))?;
    journal.steps = steps::plan(sides, &next.released, &depots)?;
    journal.write(set)?;
    journal.run(progress)?;

    let mut bytes = 0;
    let outgoing: BTreeSet<_> = depots.iter().map(|depot| &depot.outgoing).collect();
    outgoing.iter().for_each(|folder| {
        leftovers::visit(folder, |_, status| bytes += if status.is_dir() { 0 } else { status.len() })
    });
    next.held_bytes = Some(bytes).filter(|&bytes| bytes <= max_bytes);
    for (_, depot) in far().filter(|_| next.held_bytes.is_some()) {
        progress.begin("the old files to be kept", 0);
        for slot in fs::read_dir(&depot.outgoing)? {
            slot.and_then(|slot| disk::copy_tree(&slot.path(), &displaced.join(slot.file_name()), &mut made))?;
            progress.advance();
        }
        made.push(displaced.clone());
    }
    disk::sync(&made)?;
    Set { updated: Timestamp::now(), git_state: git_state(sides), ..next }.commit()
}

/// A git object that has come to be there anyway stays, and so does one that later work may have come to use.
fn release_objects(set: &Set, sides: &Sides, direction: Direction) -> BTreeSet<usize> {
    let is_in_use = direction == Direction::Undo && git_state(sides) != set.git_state;
    let shared = sides.entries.iter().enumerate().filter(|(_, entry)| entry.shared_with.is_some());
    let stays = |path: &PathBuf| match direction {
        Direction::Apply => path.symlink_metadata().is_ok(),
        Direction::Undo => {
            let is_stranger = |inner: fs::DirEntry| {
                super::entry::position(sides.entries, &inner.path()).is_none_or(|index| set.released.contains(&index))
            };
            is_in_use
                || path.symlink_metadata().is_err()
                || fs::read_dir(path).into_iter().flatten().flatten().any(is_stranger)
        }
    };
    shared.filter(|(_, entry)| stays(&entry.path)).map(|(index, _)| index).chain(set.released.iter().copied()).collect()
}

fn git_state(sides: &Sides) -> String {
    let repositories: BTreeSet<_> = sides.entries.iter().filter_map(|entry| entry.shared_with.as_ref()).collect();
    repositories.into_iter().map(|folder| git_refs::fingerprint(folder)).collect()
}

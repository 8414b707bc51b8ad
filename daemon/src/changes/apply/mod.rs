//! Applies a set or takes it back, whole or not at all.

mod check;
pub(super) mod git;
mod journal;
mod obstacles;
pub(super) mod part;
pub(super) mod sides;
mod spare_name;
mod step;
mod steps;
mod taken;
pub(super) mod times;
mod transaction;
mod transit;

use std::{io, time::SystemTime};

pub(super) use check::{Checked, Circumstances, check};
use git::RefUpdate;
pub(super) use journal::Journal;
pub use obstacles::Obstacles;
pub use sides::Direction;
pub(super) use sides::Sides;
pub(super) use step::Step;
use transaction::{Stop, Transaction};

use super::{
    ChangeError, Set,
    contents::Contents,
    entry::{self, Entry},
};
use crate::{
    files::progress::Progress,
    view::{node::Node, texts::Texts},
};

/// A set that has been held against the files.
pub struct Examined {
    pub checked: Checked,
    pub updates: Vec<RefUpdate>,
}

pub fn examine(set: &Set, contents: &Contents, direction: Direction, progress: &Progress) -> Examined {
    let entries = git::entries_as_found(contents, direction);
    let sides = Sides::new(&entries, direction);
    let texts = Texts::of(&set.folder);
    let text = |_: &Entry, node: &Node| texts.get(node);
    let since = set.updated.try_into().unwrap_or(SystemTime::UNIX_EPOCH);
    let circumstances = Circumstances { stale: &contents.stale, since, text: &text };
    let mut checked = check(&sides, &circumstances, progress);
    let updates = git::check(&contents.repositories, &entries, direction, &mut checked.obstacles);
    for update in &updates {
        checked.needless.extend(update.done.iter().map(|name| update.folder.join(name)));
    }
    let held = set.held(set.generation);
    let revised = Sides::new(&checked.entries, direction);
    for index in revised.all().filter(|&index| revised.is_brought(index)) {
        let Entry { slot, path, .. } = &checked.entries[index];
        let other = revised.next(index).and_then(|next| next.same_as.as_deref());
        let is_linked = other.is_some_and(|other| entry::find(&checked.entries, other).is_some() || other.is_file());
        let is_had = is_linked || checked.merges.contains_key(slot);
        // A hard link that was undone is not kept. Nor is a file that the user took over after a crash.
        if !is_had && held.join(slot.to_string()).symlink_metadata().is_err() {
            checked.obstacles.add_changed(*slot, other.unwrap_or(path));
        }
    }
    Examined { checked, updates }
}

impl Examined {
    /// Fails if anything stands in the way.
    pub fn verdict(
        mut self,
        set: &Set,
        contents: &Contents,
        direction: Direction,
        progress: &Progress,
    ) -> Result<Self, ChangeError> {
        if !self.checked.obstacles.is_empty() {
            return Err(conflict(set, &contents.entries, direction, std::mem::take(&mut self.checked.obstacles)));
        }
        let sides = Sides::new(&self.checked.entries, direction);
        match git::missing(set, contents, &sides, &mut self.updates, progress) {
            Ok(missing) if missing.is_empty() => Ok(self),
            Ok(missing) => Err(ChangeError::MissingObjects(set.relative(&Vec::from_iter(missing)))),
            Err(source) => Err(ChangeError::Failed { id: set.id.clone(), direction, source }),
        }
    }
}

pub fn conflict(set: &Set, entries: &[Entry], direction: Direction, obstacles: Obstacles) -> ChangeError {
    let rest = part::clear_of(&Sides::new(entries, direction), &obstacles.slots);
    ChangeError::Conflict {
        id: set.id.clone(),
        direction,
        has_rest: entries.iter().any(|entry| rest.contains(&entry.slot) && !entry.stays()),
        obstacles: obstacles.relative_to(&set.project).into(),
    }
}

/// The caller holds the lock on all sets. With `max_bytes` passed, what the set displaces is not kept.
pub fn carry_out(
    set: &Set,
    contents: &Contents,
    Examined { checked, updates }: &Examined,
    direction: Direction,
    max_bytes: u64,
    progress: &Progress,
) -> Result<Set, ChangeError> {
    let next = Set { status: direction.status(), generation: set.generation + 1, ..set.clone() };
    let done = Transaction { set, next, contents, updates, direction, max_bytes, progress }.run(checked);
    // An error may come after the commit, so only the disk knows.
    let now = Set::read(&set.folder).map_err(|source| set.stuck(source))?;
    progress.begin("the last copies to be cleared", 0);
    let failed = |source| ChangeError::Failed { id: set.id.clone(), direction, source };
    match (Journal::close(&now), done) {
        (closed, done) if now.generation != set.generation => {
            closed.unwrap_or_else(|error| log!(warn, "changes.not_cleared", %error));
            git::tidy(&now, updates, direction).unwrap_or_else(|error| log!(warn, "changes.git_not_tidied", %error));
            done.iter().for_each(times::Times::wait);
            Ok(now)
        }
        (Err(error @ (ChangeError::Stuck { .. } | ChangeError::Overtaken { .. })), _) => Err(error),
        (_, Err(Stop::Obstructed(obstacles))) => Err(conflict(set, &contents.entries, direction, obstacles)),
        (_, Err(Stop::Failed(source))) => Err(failed(source)),
        (_, Ok(_)) => Err(failed(io::ErrorKind::Other.into())),
    }
}

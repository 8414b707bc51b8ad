//! Takes the steps of one apply or undo, up to the commit.

use std::{collections::HashMap, io, path::Path};

use ash_shared::private;
use jiff::Timestamp;

use super::{
    Direction, Journal, Obstacles, Sides,
    check::{Checked, Merge},
    git::{self, RefSteps, RefUpdate},
    step::Step,
    steps,
    taken::Taken,
    times::Times,
    transit::Routes,
};
use crate::{
    changes::{
        Set,
        contents::Contents,
        entry::{self, Entry},
    },
    files::{at, disk, in_use::Writers, progress::Progress},
    view::texts::Texts,
};

/// Why it did not get as far as the commit.
pub enum Stop {
    Failed(io::Error),
    Obstructed(Obstacles),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Obstacles> for Stop {
    fn from(obstacles: Obstacles) -> Self {
        Self::Obstructed(obstacles)
    }
}

pub struct Transaction<'a> {
    pub set: &'a Set,
    /// The set as it will be.
    pub next: Set,
    pub contents: &'a Contents,
    pub updates: &'a [RefUpdate],
    pub direction: Direction,
    /// With more than this, what the set displaces is not kept.
    pub max_bytes: u64,
    pub progress: &'a Progress,
}

impl Transaction<'_> {
    /// The caller closes the journal, whatever comes of it.
    pub fn run(mut self, checked: &Checked) -> Result<Times, Stop> {
        let (set, mounts, progress) = (self.set, &self.contents.mounts, self.progress);
        let sides = Sides::new(&checked.entries, self.direction);
        let mut routes = Routes::new(set, &self.next, &sides, mounts);
        let transits = [routes.folders(), RefSteps::transits(self.updates, &set.id)].concat();
        let mut journal = Journal { generation: self.next.generation, transits, steps: Vec::new() };
        journal.write(set)?;
        git::rewrite_held_indexes(set, &sides)?;
        git::add_objects(set, self.contents)?;
        routes.prepare(&sides, &checked.merges, progress)?;
        let RefSteps { locking, changing, edits } = RefSteps::prepare(self.updates, sides.entries, &set.id)?;
        let lock_count = locking.len();
        journal.steps = locking.into_iter().chain(steps::plan(&sides, &routes)?).chain(changing).collect();
        journal.write(set)?;

        let taken = Taken::new(&sides, &routes, &checked.seen);
        let (locking, rest) = journal.steps.split_at(lock_count);
        self.take_steps(locking, &sides, &taken)?;
        if let Some((update, _)) = self.updates.iter().zip(&edits).find(|(update, edits)| !update.still_takes(edits)) {
            return Err(changed(sides.entries, &update.folder).into());
        }
        taken.check_in_place()?;
        self.take_steps(rest, &sides, &taken)?;
        journal.sync()?;

        let mut entries = checked.entries.clone();
        self.next.held_bytes = Some(routes.displaced_bytes(&sides)).filter(|&bytes| bytes <= self.max_bytes);
        if self.next.held_bytes.is_some() {
            routes.keep(&sides, progress)?;
            for (index, other) in routes.remaining_names(&sides, mounts, progress) {
                self.direction
                    .now_mut(&mut entries[index])
                    .iter_mut()
                    .for_each(|now| now.same_as = Some(other.clone()));
            }
        }
        let times = Times::of(&sides, &checked.merges);
        for &(index, time) in &times.of_entries {
            self.direction.next_mut(&mut entries[index]).iter_mut().for_each(|next| next.modified = time);
        }
        self.revise(entries, &checked.merges, &times)?;
        taken.check_all()?;
        self.next.commit()?;
        Ok(times)
    }

    fn take_steps(&self, steps: &[Step], sides: &Sides, taken: &Taken) -> Result<(), Stop> {
        self.progress.begin("the files to be put in place", steps.len());
        let writers = Writers::default();
        let is_the_users = |path: &Path| {
            entry::find(sides.entries, path).is_some() || self.updates.iter().any(|it| path.starts_with(&it.folder))
        };
        for step in steps {
            match step.take() {
                Ok(()) => {}
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound)
                        && is_the_users(step.path()) =>
                {
                    return Err(changed(sides.entries, step.path()).into());
                }
                Err(error) => return Err(at(step.path())(error).into()),
            }
            if let Step::Take { slot, .. } = step {
                taken.check_arrival(slot, &writers)?;
            }
            self.progress.advance();
        }
        Ok(())
    }

    /// Writes what the set is once this is committed.
    fn revise(&mut self, mut entries: Vec<Entry>, merges: &HashMap<usize, Merge>, times: &Times) -> io::Result<()> {
        let texts = Texts::of(&self.set.folder);
        for arriving in 0..entries.len() {
            let Some(Merge { path, edited, result }) = merges.get(&entries[arriving].slot) else { continue };
            let leaving = entry::position(&entries, path).unwrap_or(arriving);
            let (now, next) = (texts.add(edited)?, texts.add(result)?);
            self.direction.now_mut(&mut entries[leaving]).iter_mut().for_each(|node| node.text = now);
            self.direction.next_mut(&mut entries[arriving]).iter_mut().for_each(|node| node.text = next);
        }
        let repositories = git::revised(&self.contents.repositories, self.updates, self.direction);
        let contents = Contents { entries, stale: Vec::new(), repositories, ..self.contents.without_entries() };
        if contents.entries.len() < self.contents.entries.len() {
            self.next.summarise(&contents);
        }
        self.next.updated = Timestamp::now();
        let revision = self.next.revision();
        private::create_folder(&revision).map_err(at(&revision))?;
        disk::sync(&[contents.write_in(&revision)?, times.write(&self.next)?, revision, self.set.folder.clone()])
    }
}

/// A file of refs has no entry, and goes with the rest of git's data.
fn changed(entries: &[Entry], path: &Path) -> Obstacles {
    let entry = entry::find(entries, path).or_else(|| entries.iter().find(|entry| entry.goes_with_git));
    let mut obstacles = Obstacles::default();
    obstacles.add_changed(entry.map_or(0, |entry| entry.slot), path);
    obstacles
}

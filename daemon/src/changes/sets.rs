//! All the change sets of one `ASH_HOME`. A lock on their folder lets one change at a time, in any daemon.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use ash_shared::{home::Home, private, terminal_text::shorten};
use jiff::Timestamp;

use super::{
    ChangeError, Direction, Listing, Set, Stage, Survey,
    apply::{self, Journal},
    progress::Progress,
    review,
};
use crate::{
    config::ChangeLimits,
    domain::{ChangeStatus, size},
    exec::leftovers,
};

/// From this much on, the user is told how to get the room back.
const LARGE_BYTES: u64 = 100 << 20;

#[derive(Clone)]
pub struct Sets {
    folder: PathBuf,
}

impl Sets {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.changes() }
    }

    /// With those of turns that are still going.
    pub fn folders(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    /// The newest, less any that is pruned while it is read.
    pub fn listings(&self, most: usize) -> Result<Vec<Listing>, ChangeError> {
        let listing = |set: &Set| Some(set.listing()).filter(|listing| listing.is_ok() || Set::is_in(&set.folder));
        Ok(self.list().iter().filter_map(listing).take(most).collect::<Result<_, _>>()?)
    }

    /// The newest first. One that cannot be read is left out, and is reported when it is asked for.
    pub fn list(&self) -> Vec<Set> {
        let mut sets: Vec<_> = self.folders().iter().filter_map(|folder| Set::read(folder).ok()).collect();
        sets.sort_by_key(|set| std::cmp::Reverse(set.updated));
        sets
    }

    pub fn get(&self, id: &str) -> Result<Set, ChangeError> {
        let id = id.trim().to_lowercase();
        let folder = Some(self.folder.join(&id))
            .filter(|folder| id.chars().all(|c| c.is_ascii_alphanumeric()) && Set::is_in(folder));
        Ok(Set::read(&folder.ok_or_else(|| ChangeError::Unknown(shorten(&id, 40)))?)?)
    }

    /// The set with this id, or with none the project's newest, if it can be given the `wanted` status.
    pub fn find(&self, id: &str, project: &Path, wanted: Option<ChangeStatus>) -> Result<Set, ChangeError> {
        let (from, word): (&[_], _) = match wanted {
            Some(ChangeStatus::Applied) => (&[ChangeStatus::Pending, ChangeStatus::Undone], "pending or undone "),
            Some(ChangeStatus::Undone) => (&[ChangeStatus::Applied], "applied "),
            Some(ChangeStatus::Discarded) => (&[ChangeStatus::Pending], "pending "),
            Some(ChangeStatus::Pending) | None => (&[], ""),
        };
        let fits = |set: &Set| wanted.is_none() || from.contains(&set.status);
        let set = match id.trim() {
            "" => self
                .list()
                .into_iter()
                .find(|set| set.project == project && fits(set))
                .ok_or(ChangeError::NoneHere(word))?,
            id => self.get(id)?,
        };
        match wanted {
            Some(wanted) if !fits(&set) => Err(ChangeError::WrongStatus { id: set.id, status: set.status, wanted }),
            Some(_) if set.held_bytes.is_none() => Err(ChangeError::NotKept(set.id)),
            _ => Ok(set),
        }
    }

    /// Also returns what the user should know.
    pub fn carry_out(
        &self,
        id: &str,
        direction: Direction,
        limits: ChangeLimits,
        progress: &Progress,
    ) -> Result<(Set, Vec<String>), ChangeError> {
        let (_lock, set) = self.take(id, direction.status())?;
        let set = apply::carry_out(&set, direction, limits.max_bytes, progress)?;
        let mut notices = vec![match (direction, set.held_bytes) {
            (Direction::Apply, Some(_)) => format!("Applied. To take it back: ash undo {}", set.id),
            (Direction::Apply, None) => "Applied. It is too big to undo (changes.max_bytes)".into(),
            (Direction::Undo, Some(_)) => format!("Undone. To apply it again: ash changes apply {}", set.id),
            (Direction::Undo, None) => "Undone".into(),
        }];
        if let Some(bytes) = set.held_bytes.filter(|&bytes| bytes >= LARGE_BYTES) {
            notices.push(format!("{} is kept for that. To free it now: ash changes purge", size(bytes)));
        }
        if Journal::is_open(&set) {
            notices.push("some working copies could not be removed. To try again: ash daemon restart".into());
        }
        match self.make_room(limits) {
            Ok(freed) => notices.extend(
                freed
                    .iter()
                    .map(|id| format!("to make room, the files of set {id} are no longer kept (changes.max_bytes)")),
            ),
            Err(error) => log!(warn, "changes.not_pruned", %error),
        }
        Ok((set, notices))
    }

    pub fn discard(&self, id: &str) -> Result<Set, ChangeError> {
        let (_lock, mut set) = self.take(id, ChangeStatus::Discarded)?;
        (set.status, set.updated) = (ChangeStatus::Discarded, Timestamp::now());
        set.free()?;
        Ok(set)
    }

    /// Frees what is kept for undo. Returns how many sets that was, and their bytes.
    pub fn purge(&self) -> Result<(usize, u64), ChangeError> {
        let _lock = self.lock()?;
        let freed = self.kept().iter_mut().map(Set::free).collect::<Result<Vec<_>, _>>()?;
        Ok((freed.len(), freed.iter().sum()))
    }

    /// Removes the sets that have had their time. A pending one waits for the user.
    pub fn prune(&self, limits: ChangeLimits) -> io::Result<()> {
        let Some(cutoff) = limits.keep.cutoff().filter(|_| self.folder.exists()) else { return Ok(()) };
        let _lock = self.lock()?;
        let mut old = self.list().into_iter().filter(|set| set.updated < cutoff && is_settled(set));
        old.try_for_each(Set::remove)
    }

    /// Puts right what a daemon that died left in this folder: it rolls back, or keeps staged changes as a pending set.
    /// Returns the set if its turn was still going.
    pub fn recover(&self, folder: &Path, limits: ChangeLimits) -> Result<Option<Set>, ChangeError> {
        let (_lock, progress, workshop) = (self.lock()?, Progress::default(), folder.join("stage"));
        if let Some(stage) = Stage::left_in(folder).filter(|_| !Set::is_in(folder)) {
            let mut survey = Survey::of(&stage, &progress).map_err(ChangeError::Unsealed)?;
            if !survey.is_empty() {
                let review = review::write(&mut survey, &review::Commits::default(), limits.max_bytes, &progress);
                survey.seal(Some(&review), &progress)?;
            }
        }
        if !Set::is_in(folder) {
            return Ok(leftovers::remove(folder).map(|()| None)?);
        }
        let (set, was_going) = (Set::read(folder)?, workshop.exists());
        Journal::close(&set)?;
        leftovers::remove(&workshop)?;
        Ok(was_going.then_some(set))
    }

    /// Tries again to roll back those that were interrupted. Returns what stands in the way.
    pub fn faults(&self) -> Vec<ChangeError> {
        let close = |set: Set| {
            let _lock = self.lock()?;
            Journal::close(&Set::read(&set.folder)?)
        };
        self.list().into_iter().filter(Journal::is_open).filter_map(|set| close(set).err()).collect()
    }

    fn take(&self, id: &str, wanted: ChangeStatus) -> Result<(File, Set), ChangeError> {
        let lock = self.lock()?;
        let set = self.find(&self.get(id)?.id, Path::new(""), Some(wanted))?;
        Journal::close(&set)?;
        Ok((lock, set))
    }

    /// Those whose files are kept only for a change of mind, the newest first.
    fn kept(&self) -> Vec<Set> {
        self.list().into_iter().filter(|set| set.held_bytes.is_some() && is_settled(set)).collect()
    }

    /// Returns the sets that it had to free.
    fn make_room(&self, limits: ChangeLimits) -> io::Result<Vec<String>> {
        let (mut room, mut freed) = (limits.max_bytes, Vec::new());
        for mut set in self.kept() {
            match room.checked_sub(set.held_bytes.unwrap_or(0)) {
                Some(left) => room = left,
                None => freed.push(set.free().map(|_| set.id)?),
            }
        }
        Ok(freed)
    }

    fn lock(&self) -> io::Result<File> {
        private::create_folder(&self.folder)?;
        let folder = File::open(&self.folder)?;
        folder.lock().map(|()| folder)
    }
}

fn is_settled(set: &Set) -> bool {
    set.status != ChangeStatus::Pending && !Journal::is_open(set)
}

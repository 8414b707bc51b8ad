//! Keeps the stored sets within their limits, and puts right what a daemon that died left among them.

use std::{io, path::Path};

use super::{ChangeError, Set, Sets, Stored, apply::Journal, set};
use crate::{
    config::ChangeLimits,
    domain::ChangeStatus,
    files::{progress::Progress, tree},
    view::{Snapshot, claim},
};

/// What an earlier daemon left unfinished.
#[derive(Default)]
pub struct Remains {
    /// What became of the rollbacks that did not go smoothly.
    pub faults: Vec<ChangeError>,
    /// The sets of the turns that died. Some may be yet to be surveyed, and may then turn out to change nothing.
    pub sets: Vec<Set>,
}

/// For `ash doctor`.
#[derive(Default)]
pub struct Health {
    pub faults: Vec<ChangeError>,
    pub pending: usize,
    pub pending_bytes: u64,
}

impl Sets {
    /// Frees what is kept for a change of mind. Returns how many sets that was, and their bytes.
    pub fn purge(&self) -> Result<(usize, u64), ChangeError> {
        let _lock = self.lock()?;
        let freed = self.kept().iter_mut().map(Set::free).collect::<Result<Vec<_>, _>>()?;
        Ok((freed.len(), freed.iter().sum()))
    }

    /// Removes the sets that have had their time. A pending one waits for the user.
    pub fn prune(&self, limits: ChangeLimits) -> io::Result<()> {
        let Some(cutoff) = limits.keep.cutoff().filter(|_| self.exist()) else { return Ok(()) };
        let is_old = |set: &Set| set.updated < cutoff && is_settled(set);
        for set in self.sealed().filter(is_old) {
            // One at a time, so that no apply waits for them all.
            let _lock = self.lock()?;
            if Set::read(&set.folder).is_ok_and(|set| is_old(&set)) {
                set::remove(&set.folder)?;
            }
        }
        Ok(())
    }

    /// Returns what the user should know of a set that they have just discarded.
    pub fn after_discard(&self, id: &str, limits: ChangeLimits) -> Vec<String> {
        let freed = self.make_room(limits);
        let is_kept = self.get(id).is_ok_and(|stored| stored.set().is_some_and(|set| set.held_bytes.is_some()));
        let first = if is_kept {
            format!("Discarded. To apply it after all: ash changes apply {id}")
        } else {
            "Discarded".into()
        };
        [first].into_iter().chain(freed).collect()
    }

    /// Frees the oldest sets past the limit, and says so. What was discarded goes before what can be undone.
    pub(super) fn make_room(&self, limits: ChangeLimits) -> Vec<String> {
        let mut notices = Vec::new();
        let mut free = || {
            let _lock = self.lock()?;
            let (mut kept, mut room) = (self.kept(), limits.max_bytes);
            kept.sort_by_key(|set| set.status == ChangeStatus::Discarded);
            for mut set in kept {
                match room.checked_sub(set.held_bytes.unwrap_or(0)) {
                    Some(left) => room = left,
                    None => {
                        set.free()?;
                        notices.push(format!(
                            "to make room, the files of set {} are no longer kept (changes.max_bytes)",
                            set.id
                        ));
                    }
                }
            }
            io::Result::Ok(())
        };
        free().unwrap_or_else(|error| log!(warn, "changes.not_pruned", %error));
        notices
    }

    fn sealed(&self) -> impl Iterator<Item = Set> + use<> {
        self.list().into_iter().filter_map(|stored| if let Stored::Sealed(set) = stored { Some(set) } else { None })
    }

    /// Those whose files are kept only for a change of mind, the newest first.
    fn kept(&self) -> Vec<Set> {
        self.sealed().filter(|set| set.held_bytes.is_some() && is_settled(set)).collect()
    }

    /// The quick part of a recovery: it rolls back what was interrupted, and surveys nothing.
    pub fn remains(&self) -> Remains {
        let folders = self.folders();
        let unreported = folders
            .iter()
            .filter(|folder| Snapshot::is_in(folder) && (!Snapshot::is_left_in(folder) || Set::is_in(folder)));
        let abandoned = unreported.filter(|folder| claim::while_unclaimed(folder).is_some());
        Remains {
            faults: self.close_journals(&folders),
            sets: abandoned.filter_map(|folder| Stored::read(folder)?.set().cloned()).collect(),
        }
    }

    /// The slow part, for one of [`Remains::sets`]. `None` if it changes nothing.
    pub fn recover(&self, id: &str, limits: ChangeLimits) -> Result<Option<Set>, ChangeError> {
        let stored = match self.get(id) {
            Err(ChangeError::Unknown(_)) => return Ok(None),
            stored => stored?,
        };
        let folder = stored.set().map(|set| set.folder.clone());
        match stored.sealed(limits.max_bytes, &Progress::default()) {
            Ok(set) => Ok(set::clear_staged(&set.folder).map(|()| Some(set))?),
            Err(ChangeError::Empty(_)) => Ok(None),
            Err(error) => {
                // From now on it is tried only when it is asked for.
                let _ = folder.map(|folder| Snapshot::read(&folder).and_then(Snapshot::leave));
                Err(error)
            }
        }
    }

    /// Removes the folders that hold neither a set nor staged changes.
    pub fn sweep(&self) -> io::Result<()> {
        for folder in self.folders().iter().filter(|folder| !Set::is_in(folder)) {
            if let Some(_unclaimed) = claim::while_unclaimed(folder)
                && Stored::read(folder).is_none()
            {
                tree::remove(folder)?;
            }
        }
        Ok(())
    }

    /// It also tries again to roll back those that were interrupted.
    pub fn health(&self) -> Health {
        let mut health = Health { faults: self.close_journals(&self.folders()), ..Health::default() };
        for listing in self.listings(usize::MAX) {
            match listing {
                Ok(listing) if listing.set.status == ChangeStatus::Pending => {
                    health.pending += 1;
                    health.pending_bytes += tree::disk_use(&[listing.set.folder]);
                }
                Ok(_) => {}
                Err(damaged) => health.faults.push(damaged.into()),
            }
        }
        health
    }

    fn close_journals(&self, folders: &[impl AsRef<Path>]) -> Vec<ChangeError> {
        let close = |folder: &Path| {
            let _lock = self.lock()?;
            Set::read(folder).map_or(Ok(()), |set| Journal::close(&set))
        };
        folders
            .iter()
            .map(AsRef::as_ref)
            .filter(|folder| Journal::is_open_in(folder))
            .filter_map(|it| close(it).err())
            .collect()
    }
}

fn is_settled(set: &Set) -> bool {
    set.status != ChangeStatus::Pending && !Journal::is_open_in(&set.folder)
}

//! What one folder of `ASH_HOME/changes` holds: a set, what a turn left staged, or a damaged set.

use std::{
    io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::{ChangeError, Set, apply::Journal, contents::Contents, review::Names, set};
use crate::{
    domain::{ChangeStatus, UNFINISHED},
    files::read_json,
    view::{Snapshot, claim},
};

pub enum Stored {
    Sealed(Set),
    /// A pending set that has not been surveyed yet, and so has no entries.
    Staged(Set),
    Damaged(Damaged),
}

#[derive(Debug)]
pub struct Damaged {
    pub id: String,
    /// When it was last written.
    pub time: Timestamp,
    pub cause: io::Error,
    pub(super) folder: PathBuf,
}

impl Damaged {
    pub(super) fn new(folder: &Path, cause: io::Error) -> Self {
        let written = [folder.join(set::RECORD), folder.into()]
            .into_iter()
            .find_map(|path| path.metadata().ok()?.modified().ok());
        Self {
            id: folder.file_name().unwrap_or_default().to_string_lossy().into(),
            time: written.and_then(|time| time.try_into().ok()).unwrap_or_default(),
            cause,
            folder: folder.into(),
        }
    }

    /// Unless its entries show that it is another project's.
    pub(super) fn may_concern(&self, project: &Path) -> bool {
        let is_near = |mount: &PathBuf| mount.starts_with(project) || project.starts_with(mount);
        let is_ours = |contents: Contents| {
            contents.mounts.iter().any(is_near) || contents.entries.iter().any(|it| is_near(&it.path))
        };
        read_json(&self.folder.join(set::ENTRIES)).map_or(true, is_ours)
    }
}

impl From<Damaged> for ChangeError {
    fn from(Damaged { id, cause, folder, .. }: Damaged) -> Self {
        match Journal::is_open_in(&folder) {
            true => Self::DamagedHalfWay { id, kept: folder, source: cause },
            false => Self::Damaged { id, source: cause },
        }
    }
}

impl Stored {
    /// `None` if a turn is still staging there, or if it holds nothing of worth.
    pub(super) fn read(folder: &Path) -> Option<Self> {
        if !Set::is_in(folder) {
            let _unclaimed = claim::while_unclaimed(folder)?;
            if Snapshot::record_in(folder).is_some() {
                match Snapshot::read(folder) {
                    Ok(snapshot) => return Some(Self::Staged(stand_in(&snapshot))),
                    // It may have been sealed meanwhile.
                    Err(_) if Set::is_in(folder) => {}
                    Err(error) => return Some(Self::Damaged(Damaged::new(folder, error))),
                }
            } else if !folder.join(set::ENTRIES).exists() {
                return None;
            }
        }
        match Set::read(folder) {
            Ok(set) => Some(Self::Sealed(set)),
            // It was pruned meanwhile.
            Err(_) if !Set::is_in(folder) && !folder.join(set::ENTRIES).exists() => None,
            Err(error) => Some(Self::Damaged(Damaged::new(folder, error))),
        }
    }

    pub fn set(&self) -> Option<&Set> {
        match self {
            Self::Sealed(set) | Self::Staged(set) => Some(set),
            Self::Damaged(_) => None,
        }
    }

    pub(super) fn time(&self) -> Timestamp {
        match self {
            Self::Sealed(set) | Self::Staged(set) => set.updated,
            Self::Damaged(damaged) => damaged.time,
        }
    }
}

fn stand_in(snapshot: &Snapshot) -> Set {
    let project = snapshot.record().rules.as_ref().map(|rules| rules.project.clone()).unwrap_or_default();
    let home = snapshot.record().rules.as_ref().and_then(|rules| rules.secrets.homes.first());
    let place = Names { project: &project, home: home.map(PathBuf::as_path) }.of_project();
    let saved = Snapshot::record_in(snapshot.folder()).and_then(|record| record.metadata().ok()?.modified().ok());
    let time = saved.unwrap_or(snapshot.record().since).try_into().unwrap_or_default();
    Set {
        format: set::FORMAT,
        id: snapshot.record().id.clone(),
        summary: format!("changes in {place} that are yet to be listed"),
        project,
        conversation: snapshot.record().conversation.clone(),
        created: time,
        updated: time,
        status: ChangeStatus::Pending,
        is_sensitive: false,
        question: snapshot.record().purpose.question.clone(),
        reason: UNFINISHED.into(),
        check: snapshot.record().check_to_pass(),
        is_partial: false,
        is_divided: false,
        is_routine: false,
        includes: Vec::new(),
        generation: 0,
        held_bytes: Some(0),
        folder: snapshot.folder().into(),
    }
}

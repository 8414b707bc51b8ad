//! Makes a set of a view that its turn has left behind.

use std::{io, path::Path};

use super::{ChangeError, Set, Sets, Stored, Survey, review, set};
use crate::{
    domain::{ChangeStatus, UNFINISHED},
    files::progress::Progress,
    view::Snapshot,
};

impl Stored {
    /// Surveys it if that is still to be done.
    pub(super) fn sealed(self, max_bytes: u64, progress: &Progress) -> Result<Set, ChangeError> {
        match self {
            Self::Sealed(set) => Ok(set),
            Self::Damaged(damaged) => Err(damaged.into()),
            Self::Staged(Set { id, folder, .. }) => match seal(&folder, max_bytes, progress) {
                Ok(set) => set.ok_or(ChangeError::Empty(id)),
                Err(source) => Err(ChangeError::Unsealed { id, source }),
            },
        }
    }
}

/// `None` if what is staged changes nothing.
fn seal(folder: &Path, max_bytes: u64, progress: &Progress) -> io::Result<Option<Set>> {
    // Two may want it at once, and the second finds it done.
    let _lock = Snapshot::read(folder).and_then(|snapshot| snapshot.lock_for_sealing());
    if Set::is_in(folder) {
        return Set::read(folder).map(Some);
    }
    if !folder.exists() {
        return Ok(None);
    }
    let snapshot = Snapshot::recover(folder)?;
    let mut survey = Survey::of(&snapshot, progress)?;
    Sets::compare_with_start(&mut survey);
    let mut set = None;
    if survey.is_empty() {
        Sets::retire_start(&survey);
    } else {
        let report = review::write(&mut survey, max_bytes, progress);
        set = Some(survey.seal(&report, ChangeStatus::Pending, UNFINISHED, progress)?.0);
    }
    set::clear_staged(folder).unwrap_or_else(|error| log!(warn, "changes.left_stage_not_cleared", %error));
    Ok(set)
}

//! A conversation's next turn goes on from its pending set, and the two become one set.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

use jiff::Timestamp;

use super::{
    ChangeError, Direction, Set, Sets, Stored, Survey,
    apply::{self, Journal},
    carry::Source,
    entry::Entry,
    repository::objects_folder,
    set,
    sets::contents_of,
    upgrade::upgrade,
};
use crate::{
    config::ChangeLimits,
    domain::ChangeStatus,
    files::progress::Progress,
    git::objects,
    view::{Carried, Continued, Snapshot},
};

impl Sets {
    /// The id of the conversation's newest pending set in this project.
    pub fn pending_of(&self, conversation: &str, project: &Path) -> Option<String> {
        let is_it = |set: &&Set| {
            set.status == ChangeStatus::Pending && set.conversation == conversation && set.project == project
        };
        self.list().iter().filter_map(Stored::set).find(is_it).map(|set| set.id.clone())
    }

    /// Gives `stage` the set, which cannot change meanwhile.
    pub fn lend(
        &self,
        id: &str,
        limits: ChangeLimits,
        progress: &Progress,
        stage: impl FnOnce(Carried) -> io::Result<()>,
    ) -> Result<(), ChangeError> {
        self.get(id)?.sealed(limits.max_bytes, progress)?;
        let (_lock, set) = self.take(id, ChangeStatus::Discarded)?;
        let contents = contents_of(&set)?;
        // The user's edits since are merged in, so that the model sees them.
        let examined = apply::examine(&set, &contents, Direction::Apply, progress);
        let held = set.held(set.generation);
        let loan = File::open(&held)?;
        loan.lock_shared()?;
        let source = Source {
            project: &set.project,
            folder: &set.folder,
            entries: &contents.entries,
            repositories: &contents.repositories,
            content: &|entry| held.join(entry.slot.to_string()),
            objects: &|git_folder| objects::files_in(&objects_folder(&set.folder, git_folder)),
        };
        let carried = source.carry(examined).map_err(ChangeError::NotStaged)?;
        let continued = Continued {
            sets: [std::slice::from_ref(&set.id), &set.includes].concat(),
            remarks: set.report()?.remarks_to_repeat(),
            needs_reading: !set.is_routine,
            is_partial: set.is_partial,
            open_check: set.check.iter().find(|check| !check.has_passed()).map(|check| check.command.clone()),
            ..Continued::default()
        };
        stage(Carried { continued, loan: Some(loan), ..carried }).map_err(ChangeError::NotStaged)
    }

    /// Notes how a survey stands to the set that its view began with.
    pub(super) fn compare_with_start(survey: &mut Survey) {
        let stored = start_of(&survey.snapshot).and_then(|id| Self::around(&survey.snapshot).get(id).ok());
        let Some(Stored::Sealed(set)) = stored else { return };
        survey.revives_discarded = set.status == ChangeStatus::Discarded;
        let is_left_out = |entry: &Entry| survey.left_out.contains_key(&entry.path);
        let has_left_out =
            || !survey.left_out.is_empty() && set.contents().map_or(true, |it| it.entries.iter().any(is_left_out));
        if survey.snapshot.record().findings.has_dropped_work || has_left_out() {
            survey.lacks_some_of = Some(set.id);
        }
    }

    /// Removes the set that a view began with, once the view's own has taken its place, and returns its id. One that
    /// holds work which the view has lost is only discarded.
    pub(super) fn retire_start(survey: &Survey) -> Option<String> {
        let id = start_of(&survey.snapshot)?;
        let sets = Self::around(&survey.snapshot);
        let _lock = sets.lock().ok()?;
        let Stored::Sealed(mut set) = sets.get(id).ok()? else { return None };
        if set.status != ChangeStatus::Pending || Journal::is_open_in(&set.folder) {
            return None;
        }
        let retired = if survey.lacks_some_of.is_some() {
            (set.status, set.updated) = (ChangeStatus::Discarded, Timestamp::now());
            upgrade(set).and_then(|set| set.commit()).map(|()| None)
        } else {
            set::remove(&set.folder).map(|()| Some(set.id))
        };
        retired.inspect_err(|error| log!(warn, "changes.set_not_retired", %error)).ok()?
    }

    /// The set that has taken this one in.
    pub(super) fn heir_of(&self, id: &str) -> Option<String> {
        let sets = self.list();
        sets.iter().filter_map(Stored::set).find(|set| set.includes.iter().any(|it| it == id)).map(|set| set.id.clone())
    }
}

impl Set {
    /// Whether a turn is going on from it now.
    pub(super) fn is_lent(&self) -> bool {
        File::open(self.held(self.generation))
            .is_ok_and(|held| matches!(held.try_lock(), Err(TryLockError::WouldBlock)))
    }
}

fn start_of(snapshot: &Snapshot) -> Option<&String> {
    snapshot.record().continued.as_ref()?.sets.first()
}

//! A conversation's next turn goes on from its pending set, and the two become one set.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

use jiff::Timestamp;

use super::{
    ChangeError, Direction, Set, Sets, Stored, Survey,
    apply::{self, Checked, Examined, Journal},
    entry::{self, Entry},
    repository::objects_folder,
    set,
    sets::contents_of,
    upgrade::upgrade,
};
use crate::{
    config::ChangeLimits,
    domain::ChangeStatus,
    files::progress::Progress,
    git::{logins, objects},
    policy::change::{Class, Danger},
    view::{Carried, CarriedPath, CarriedRepository, Continued, Snapshot, node::Node, texts},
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
        let Examined { checked, updates } = apply::examine(&set, &contents, Direction::Apply, progress);
        let Checked { entries, merges, obstacles, .. } = checked;
        if !obstacles.is_empty() {
            return Err(ChangeError::NotStaged(io::Error::other(obstacles.relative_to(&set.project).to_string())));
        }
        let held = set.held(set.generation);
        let loan = File::open(&held)?;
        loan.lock_shared()?;
        // A file that is only moved or touched must still hold what the model saw. The user's mode and time pass on.
        let after = |entry: &Entry| {
            let examined = entry.after.clone()?;
            let stored = entry::find(&contents.entries, &entry.path).and_then(|stored| stored.after.clone());
            Some(match stored.filter(|_| !merges.contains_key(&entry.slot)) {
                Some(stored) => Node { mode: examined.mode, modified: examined.modified, ..stored },
                None => examined,
            })
        };
        let is_git_settings = |entry: &Entry| {
            let mut names = contents.repositories.iter().filter_map(|git| entry.path.strip_prefix(&git.folder).ok());
            names.any(logins::is_settings_name) || logins::is_settings_file(entry.from.as_ref().unwrap_or(&entry.path))
        };
        let is_covered = |entry: &Entry| {
            let source = entry.from.as_ref().and_then(|from| entry::find(&contents.entries, from));
            let is_hidden = |end: &Entry| {
                matches!(end.class, Class::Sensitive(Danger::Secret | Danger::Unsearched | Danger::Hidden))
            };
            is_hidden(entry) || source.is_some_and(Entry::is_sensitive)
        };
        let carry = |entry: &Entry| CarriedPath {
            path: entry.path.clone(),
            before: entry.before.clone(),
            after: after(entry),
            content: match &entry.from {
                Some(from) => from.clone(),
                None if entry.stays() => entry.path.clone(),
                None => held.join(entry.slot.to_string()),
            },
            merged: merges.get(&entry.slot).map(|merge| (merge.edited.clone(), merge.result.clone())),
            moved_from: entry.from.clone().or(entry.made_from.clone()),
            copy_of: entry.copy_of.clone(),
            is_covered: entry.copy_of.is_some() || is_covered(entry),
            has_filler: entry.class == Class::Sensitive(Danger::StandIn),
            stays: entry.stays(),
            is_time_set: entry.is_time_set,
            is_git_settings: is_git_settings(entry),
        };
        let continued = Continued {
            sets: [std::slice::from_ref(&set.id), &set.includes].concat(),
            remarks: set.report()?.remarks_to_repeat(),
            needs_reading: !set.is_routine,
            is_partial: set.is_partial,
            ..Continued::default()
        };
        let paths = entries.iter().filter(|entry| !entry.changes_nothing()).map(carry).collect();
        let mut repositories = Vec::new();
        for update in &updates {
            let objects = objects::files_in(&objects_folder(&set.folder, &update.folder));
            repositories.push(CarriedRepository { folder: update.folder.clone(), edits: update.edits()?, objects });
        }
        stage(Carried { paths, repositories, texts: set.folder.join(texts::FILE), continued, loan })
            .map_err(ChangeError::NotStaged)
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

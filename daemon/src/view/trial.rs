//! A trial: a view of its own for one run of the user's check. It has the turn's caches on loan, and all else that is
//! written in it is dropped.

use std::io;

use ash_shared::home::Home;

use super::{EndedFor, TemporaryFolder, View, temporary, warm::WarmFolder};
use crate::policy::Scope;

/// What a turn's view has lent to a trial.
pub struct Loan {
    folders: Vec<WarmFolder>,
    shares_builds: bool,
}

impl View {
    /// A trial that shows the real files, until changes are staged in it. Touches no file.
    pub fn new_trial(&self, home: &Home) -> Self {
        let mut trial = Self::new(home, &self.record().conversation, self.kind());
        trial.overlay.folder = TemporaryFolder::new_path(home);
        trial.has_taken_warm = true;
        trial.is_trial = true;
        trial
    }

    /// `shares_builds` is whether both show the same sources, without which one's build would pass for the other's.
    /// `scope` is this view's own.
    pub fn lend_to(&mut self, trial: &mut Self, scope: &Scope, shares_builds: bool) -> io::Result<Loan> {
        self.end_processes(EndedFor::Review)?;
        self.overlay.begin(scope)?;
        self.take_warm_folders();
        self.keep_copies()?;
        let mut folders = self.overlay.folders_to_lend();
        folders.retain(|folder| folder.is_toolchain || shares_builds);
        trial.overlay.add_warm_folders(folders.clone());
        Ok(Loan { folders, shares_builds })
    }

    /// Ends the trial, and takes back any loan with what the check has added to those caches.
    pub fn end_trial(&mut self, trial: &mut Self, loan: Option<Loan>) {
        let ended = trial.end_processes(EndedFor::Review);
        if let Some(Loan { folders, shares_builds }) = loan {
            let is_sound = ended.is_ok() && !trial.record().findings.has_lost_any();
            let mut returned = if is_sound { trial.overlay.folders_to_keep_warm() } else { Vec::new() };
            returned.retain(|folder| folder.is_toolchain || shares_builds);
            self.overlay.take_back(returned, &folders);
        }
        if let Err(error) = ended.and_then(|_| trial.keep_copies()) {
            log!(warn, "view.trial_not_ended", %error);
        }
        temporary::remove_soon(trial.folder().into());
    }
}

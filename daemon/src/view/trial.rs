//! A trial: a view of its own for one run of the user's check. It has copies of the turn's caches, and all that is
//! written in it is dropped.

use std::io;

use ash_shared::home::Home;

use super::{EndedFor, TemporaryFolder, View, temporary};
use crate::policy::Scope;

impl View {
    /// A trial that shows the real files, until changes are staged in it. Touches no file.
    pub fn new_trial(&self, home: &Home) -> Self {
        let mut trial = Self::new(home, &self.record().conversation, self.kind());
        trial.overlay.folder = TemporaryFolder::new_path(home);
        trial.has_taken_warm = true;
        trial.is_trial = true;
        trial
    }

    /// Readies the turn's own view for a trial, which then takes the project's copy, if that is the kind.
    pub fn make_way(&mut self, scope: &Scope) -> io::Result<()> {
        self.end_processes(EndedFor::Review)?;
        self.overlay.begin(scope)?;
        self.take_warm_folders();
        self.keep_copies()
    }

    /// For a trial. `with_builds` is whether the project's build folders in `turn` are of the sources that this one shows.
    pub fn copy_caches_of(&mut self, turn: &Self, scope: &Scope, with_builds: bool) -> io::Result<()> {
        self.overlay.begin(scope)?;
        let mut folders = turn.overlay.warm_folders();
        folders.retain(|folder| folder.is_toolchain || with_builds);
        self.overlay.add_copies_of(folders);
        Ok(())
    }

    pub fn end_trial(&mut self) {
        if let Err(error) = self.end_processes(EndedFor::Review).and_then(|_| self.keep_copies()) {
            log!(warn, "view.trial_not_ended", %error);
        }
        temporary::remove_soon(self.folder().into());
    }
}

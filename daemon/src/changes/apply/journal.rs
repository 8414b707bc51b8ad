//! The steps of one change to a set, which are on the disk before the first is taken.
//!
//! Whatever stops them before the set's record is replaced is rolled back. Whatever is left to do after that is finished.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
};

use ash_shared::private;
use serde::{Deserialize, Serialize};

use super::{
    step::{Rollback, Step},
    times,
};
use crate::{
    changes::{ChangeError, Set},
    domain::stored_path,
    files::{at, disk, in_use::Writers, read_json, tree},
};

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// The set's, once it is committed.
    pub generation: u32,
    /// Folders that files pass through, and that go once it is closed.
    #[serde(rename = "depots", with = "stored_path::many")]
    pub transits: Vec<PathBuf>,
    pub steps: Vec<Step>,
}

impl Journal {
    fn place(folder: &Path) -> PathBuf {
        folder.join("journal.json")
    }

    pub fn is_open_in(set_folder: &Path) -> bool {
        Self::place(set_folder).exists()
    }

    pub fn write(&self, set: &Set) -> io::Result<()> {
        private::replace(&Self::place(&set.folder), &serde_json::to_vec(self)?).map_err(at(&set.folder))
    }

    pub fn sync(&self) -> io::Result<()> {
        let places: BTreeSet<_> = self.steps.iter().flat_map(Step::places).flatten().collect();
        disk::sync(&Vec::from_iter(places.into_iter().map(Path::to_owned)))
    }

    /// Rolls back what the set's record, as it is on the disk, does not own to, or finishes what it does. Then clears up.
    pub fn close(set: &Set) -> Result<(), ChangeError> {
        let mut left = Vec::new();
        if Self::is_open_in(&set.folder) {
            left = Self::end(set).map_err(|source| set.stuck(source))?;
        }
        let tidied = set.tidy();
        if left.is_empty() {
            Ok(tidied?)
        } else {
            Err(ChangeError::Overtaken { id: set.id.clone(), paths: set.relative(&left) })
        }
    }

    fn end(set: &Set) -> io::Result<Vec<PathBuf>> {
        let journal: Self = read_json(&Self::place(&set.folder))?;
        let mut left = Vec::new();
        if journal.generation == set.generation {
            times::set(set)?;
            set.adopt_revision()?;
        } else {
            left = journal.roll_back(set)?;
        }
        journal.transits.iter().try_for_each(|transit| tree::remove(transit))?;
        tree::remove(&Self::place(&set.folder)).map(|()| left)
    }

    /// Takes back every step that it can. Returns the paths that are left as the user has made them.
    fn roll_back(&self, set: &Set) -> io::Result<Vec<PathBuf>> {
        let begun = Self::place(&set.folder).metadata()?.modified()?;
        let rollback = Rollback { set_id: &set.id, begun, writers: Writers::default() };
        let mut left = BTreeSet::new();
        let mut failures = BTreeMap::<&Path, _>::new();
        for step in self.steps.iter().rev() {
            // The next try needs its folders open, and must not take a file that would not leave for the user's.
            let holds_a_failure =
                failures.range(step.path()..).next().is_some_and(|(path, _)| path.starts_with(step.path()));
            if holds_a_failure || (matches!(step, Step::Mode { .. }) && !failures.is_empty()) {
                continue;
            }
            match step.take_back(&rollback) {
                Ok(true) => {}
                Ok(false) => _ = left.insert(step.path().to_owned()),
                Err(error) => _ = failures.insert(step.path(), error),
            }
        }
        self.sync()?;
        failures.pop_first().map_or(Ok(Vec::from_iter(left)), |(path, error)| Err(at(path)(error)))
    }
}

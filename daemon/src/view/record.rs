//! What is known of a view beside its files. It is stored before each call that can write, so that the next daemon can
//! keep the changes if this one dies.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{
    KnownStandIn,
    findings::{Call, Findings},
};
use crate::{
    domain::{CheckVerdict, UNFINISHED, set_id, stored_path},
    exec::in_view::Cover,
    files::time::{self, Time},
    paths::RealDisk,
    policy::change::ChangeRules,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// Of the set that it will become.
    pub id: String,
    pub conversation: String,
    #[serde(default)]
    pub purpose: Purpose,
    /// A real file that changed after this may not be as the model saw it.
    pub since: SystemTime,
    /// By the clock that dates files. Nothing was staged before it.
    pub(super) first_used: Option<Time>,
    /// `None` until it is first used.
    pub rules: Option<ChangeRules>,
    /// In the order of their paths. What has been covered once stays so, until it is opened.
    #[serde(rename = "masks")]
    pub covers: Vec<Cover>,
    /// Every version that it has shown.
    #[serde(default)]
    pub stand_ins: Vec<KnownStandIn>,
    /// Those that its calls have connected to.
    pub hosts: BTreeSet<String>,
    /// The paths that links with a secret's name pass through.
    #[serde(rename = "ways", with = "stored_path::many")]
    pub link_steps: BTreeSet<PathBuf>,
    #[serde(with = "stored_path")]
    pub scratch: PathBuf,
    /// The project's paths that calls have named in `paths`. They are kept even in a by-product.
    #[serde(with = "stored_path::many")]
    pub named: BTreeSet<PathBuf>,
    pub continued: Option<Continued>,
    pub(super) call: Call,
    pub findings: Findings,
    /// Whether a process may have written since the staged files were last looked at.
    pub(super) is_unchecked: bool,
}

/// What a view's turn was asked. No secret is in it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Purpose {
    /// The question's start. Empty if that is not to be kept.
    pub question: String,
    /// The command that its changes must pass.
    pub check: Option<String>,
}

/// The pending set that a view began with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Continued {
    /// Its id, and then those of the sets that it had taken in.
    pub sets: Vec<String>,
    /// From its review.
    pub remarks: Vec<String>,
    /// Whether its own turn had left a doubt that only a person can settle.
    pub needs_reading: bool,
    pub is_partial: bool,
    /// The check that it has not passed.
    #[serde(default)]
    pub open_check: Option<String>,
    /// When its files were written. These are not times that a command has set.
    pub write_times: BTreeSet<Time>,
}

impl Record {
    pub(super) fn new(conversation: &str) -> Self {
        Self {
            id: set_id(),
            conversation: conversation.into(),
            purpose: Purpose::default(),
            since: SystemTime::now(),
            first_used: None,
            rules: None,
            covers: Vec::new(),
            stand_ins: Vec::new(),
            hosts: BTreeSet::new(),
            link_steps: BTreeSet::new(),
            scratch: PathBuf::new(),
            named: BTreeSet::new(),
            continued: None,
            call: Call::default(),
            findings: Findings::default(),
            is_unchecked: false,
        }
    }

    /// The verdict on its changes until a check has run on them.
    pub fn check_to_pass(&self) -> Option<CheckVerdict> {
        if let Some(command) = &self.purpose.check {
            return Some(CheckVerdict::unknown(command, UNFINISHED));
        }
        let command = self.continued.as_ref()?.open_check.as_ref()?;
        Some(CheckVerdict::unknown(command, "the earlier changes did not pass it, and this turn has no --check"))
    }

    /// A folder that is listed counts as any other, since each of its entries has a cover.
    pub fn cover_at(&self, path: &Path) -> Option<&Cover> {
        let at = self.covers.binary_search_by(|cover| cover.path.as_path().cmp(path)).ok()?;
        Some(&self.covers[at]).filter(|cover| !cover.is_listed)
    }

    /// Whether no write in this view can have given a file this time.
    pub fn is_set_time(&self, time: Time) -> bool {
        if self.continued.as_ref().is_some_and(|continued| continued.write_times.contains(&time)) {
            return false;
        }
        time < self.first_used.unwrap_or(time::time_of(self.since)) || time > time::time_of(SystemTime::now())
    }

    pub fn is_git_index(&self, path: &Path) -> bool {
        let place =
            self.rules.as_ref().filter(|_| path.ends_with("index")).and_then(|rules| rules.in_git(path, &RealDisk));
        place.is_some_and(|place| place.names == ["index"])
    }

    /// Whether the model has named or opened this path.
    pub fn is_wanted(&self, path: &Path) -> bool {
        self.named.contains(path) || self.rules.as_ref().is_some_and(|rules| rules.opened.contains(path))
    }

    /// The same, for this path or one beneath it.
    pub fn holds_wanted(&self, path: &Path) -> bool {
        let holds =
            |paths: &BTreeSet<PathBuf>| paths.range(path.to_owned()..).next().is_some_and(|it| it.starts_with(path));
        holds(&self.named) || self.rules.as_ref().is_some_and(|rules| holds(&rules.opened))
    }
}

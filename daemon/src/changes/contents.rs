//! The paths of a change set.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    entry::{self, Entry},
    repository::Repository,
};
use crate::domain::{ChangeStatus, stored_path};

#[derive(Serialize, Deserialize)]
pub struct Contents {
    /// In the order of their paths.
    pub entries: Vec<Entry>,
    #[serde(with = "stored_path::many")]
    pub mounts: Vec<PathBuf>,
    /// In order. Paths that changed during the turn, with nothing to tell that change from the model's.
    #[serde(with = "stored_path::many")]
    pub stale: Vec<PathBuf>,
    pub repositories: Vec<Repository>,
    /// The program that has checked its objects.
    #[serde(default, with = "stored_path::optional", skip_serializing_if = "Option::is_none")]
    pub git: Option<PathBuf>,
    /// What `~` stands for in its review.
    #[serde(with = "stored_path::optional")]
    pub home: Option<PathBuf>,
}

impl Contents {
    pub(super) fn without_entries(&self) -> Self {
        let Self { mounts, stale, repositories, git, home, .. } = self;
        Self {
            entries: Vec::new(),
            mounts: mounts.clone(),
            stale: stale.clone(),
            repositories: repositories.clone(),
            git: git.clone(),
            home: home.clone(),
        }
    }

    pub(super) fn only(&self, is_wanted: impl Fn(&Entry) -> bool) -> Self {
        let mut part = self.without_entries();
        part.entries = self.entries.iter().filter(|entry| is_wanted(entry)).cloned().collect();
        part.stale.retain(|path| entry::find(&part.entries, path).is_some());
        if !part.entries.iter().any(|entry| entry.goes_with_git) {
            part.repositories.clear();
        }
        part
    }

    /// The room that the held files take, for a set with this status.
    pub(super) fn held_bytes(&self, status: ChangeStatus) -> u64 {
        if status == ChangeStatus::Applied {
            return entry::replaced_bytes(&self.entries);
        }
        let brought = self.entries.iter().filter(|entry| entry.from.is_none() && !entry.stays());
        brought.filter_map(|entry| Some(entry.after.as_ref()?.bytes())).sum::<u64>() + self.object_bytes()
    }

    pub(super) fn object_bytes(&self) -> u64 {
        self.repositories.iter().map(|repository| repository.object_bytes).sum()
    }
}

//! A scheduled prompt. The serialised form is what the database holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::{Controls, Effects, RunStatus, Timing, find_zone, stored_path};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub timing: Timing,
    /// A zone's name, or [`Self::MACHINE_ZONE`].
    pub tz: String,
    pub skip_missed: bool,
    #[serde(skip)]
    pub next_run: Option<Timestamp>,
    /// Why it is paused, if it is.
    pub paused: Option<String>,
    /// In a row.
    pub failures: u32,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    Active,
    Paused,
    Done,
}

/// All that a run needs, with no shell around.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    pub prompt: String,
    /// Rendered at each run, before `prompt`.
    pub prompt_file: Option<PromptCall>,
    pub purpose: Option<String>,
    #[serde(with = "stored_path")]
    pub cwd: PathBuf,
    pub umask: u32,
    /// Its creator's settings, with the provider and model pinned. Never a key.
    pub env: BTreeMap<String, String>,
    /// The name of the variable that held its key. `None` if it was made with no key, or with one from a command.
    pub key_variable: Option<String>,
    /// Its provider's table in `config.toml`, whose limits and settings hold even at another address.
    pub provider_table: Option<String>,
    /// Where its provider was when it was chosen.
    pub origin: String,
    pub system: Option<String>,
    pub controls: Controls,
    pub schema: Option<String>,
    /// Read afresh for each run.
    #[serde(with = "stored_path::many")]
    pub attachments: Vec<PathBuf>,
    pub conversation: Option<String>,
    pub no_tools: bool,
    pub no_save: bool,
    pub no_redact: bool,
    pub grants: Effects,
    pub notify_if: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// Present if a model wrote the prompt.
    pub inherited: Option<Inherited>,
}

/// A prompt file and values for its parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PromptCall {
    pub name: String,
    pub set: BTreeMap<String, String>,
}

/// What passes from a conversation to a prompt that its model wrote.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inherited {
    pub tainted: bool,
    /// Those that the user typed. Paths in the model's own words count for nothing.
    #[serde(with = "stored_path::many")]
    pub paths: BTreeSet<PathBuf>,
}

impl Job {
    /// For a machine whose zone has no name.
    pub const MACHINE_ZONE: &str = "local";

    pub fn zone(&self) -> TimeZone {
        // It may read the zone from a file.
        block_in_place(|| find_zone(&self.tz).unwrap_or_else(|_| TimeZone::system()))
    }

    pub fn state(&self) -> JobState {
        match (&self.paused, self.next_run) {
            (Some(_), _) => JobState::Paused,
            (None, Some(_)) => JobState::Active,
            (None, None) => JobState::Done,
        }
    }

    /// Counts a run that has ended. Returns whether that pauses the job.
    pub fn count_run(&mut self, status: RunStatus) -> bool {
        const MAX_FAILURES: u32 = 5;
        self.failures = match status {
            RunStatus::Ok | RunStatus::Quiet => 0,
            RunStatus::Failed | RunStatus::Incomplete | RunStatus::Refused => self.failures.saturating_add(1),
            RunStatus::Interrupted | RunStatus::Skipped | RunStatus::Running => self.failures,
        };
        let pauses = self.failures >= MAX_FAILURES && !self.timing.is_once();
        if pauses {
            (self.paused, self.next_run) = (Some(format!("it failed {} times in a row", self.failures)), None);
        }
        pauses
    }

    /// In RFC 3339, with the job's own offset.
    pub fn local(&self, time: Timestamp) -> String {
        format!("{:.0}", time.display_with_offset(self.zone().to_offset(time)))
    }

    /// What was stored, as its creator is told it.
    pub fn describe(&self) -> String {
        let next = self.next_run.map_or(self.state().to_string(), |time| format!("next run {}", self.local(time)));
        format!("job {}: {} ({}); {next}", self.id, self.timing.describe(), self.tz)
    }
}

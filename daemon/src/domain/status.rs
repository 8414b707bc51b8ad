//! How turns, runs and calls end. These words are stored and shown, so none may change.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// The `finish` of `--json` and of history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Finish {
    /// A whole answer.
    Stop,
    Error,
    Refused,
    Cut,
    Length,
    Filtered,
    Schema,
    Empty,
    Rounds,
    /// The user's check has not passed.
    Check,
    /// The answer is neither yes nor no.
    Undecided,
    Interrupted,
    /// It has no end yet.
    Running,
    /// One of its stored steps cannot be read.
    Damaged,
}

/// Of an inbox item, or of a row in a job's log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum RunStatus {
    Ok,
    #[default]
    Failed,
    Incomplete,
    Refused,
    Interrupted,
    Skipped,
    Running,
    /// The job found nothing to report.
    Quiet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum CallStatus {
    Ok,
    Failed,
    Refused,
}

/// Why a change set is pending, or its check has no result.
pub const UNFINISHED: &str = "the turn did not finish";

/// Of a change set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeStatus {
    Pending,
    Applied,
    Discarded,
    Undone,
}

/// Why a call runs, or does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Decision {
    Allowed,
    /// It would have asked, but for a grant or an earlier `a`.
    Granted,
    Approved,
    ApprovedAlways,
    Refused,
    Declined,
    Unattended,
    Repeated,
}

impl Decision {
    pub fn runs(self) -> bool {
        matches!(self, Self::Allowed | Self::Granted | Self::Approved | Self::ApprovedAlways)
    }
}

//! What the daemon and a supervisor tell each other.

use std::{ffi::OsString, fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Holes, Observed,
    in_view::{Exceeded, Layout},
    tag::Tag,
};
use crate::{domain::stored_path, policy::Confinement};

/// Processes joined by pipes. The first reads the input that comes with the plan, if any does.
#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    #[serde(with = "stored_path")]
    pub cwd: PathBuf,
    pub programs: Vec<Program>,
    pub afterwards: Afterwards,
    pub umask: u32,
    /// With none, they see the real files.
    pub layout: Option<Layout>,
}

impl Plan {
    pub fn new(cwd: PathBuf, programs: Vec<Program>) -> Self {
        Self { cwd, programs, afterwards: Afterwards::End, umask: crate::config::DEFAULT_UMASK, layout: None }
    }

    /// The lowest among its programs.
    pub(super) fn landlock_abi(&self) -> u32 {
        self.programs.iter().filter_map(|program| Some(program.confinement.as_ref()?.abi)).min().unwrap_or(u32::MAX)
    }
}

/// What becomes of the processes that a plan's programs leave behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Afterwards {
    End,
    /// For a server, which may have work to save. However its call ends, it gets time to end by itself, and then SIGTERM.
    EndInOrder,
    /// But for one that has made a session of its own, as the gpg-agent behind a password manager does.
    SpareDaemons,
    /// Until the supervisor ends.
    KeepRunning,
}

/// What a supervisor is sent for one call.
#[derive(Serialize, Deserialize)]
pub(super) struct Order<P> {
    pub plan: P,
    pub tag: Tag,
}

/// A process that was left running, with all that descends from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Running {
    pub pid: i32,
    pub command: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    #[serde(with = "stored_path")]
    pub program: PathBuf,
    pub argv: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(String, OsString)>,
    /// `None` runs it unconfined.
    pub confinement: Option<Confinement>,
    pub holes: Holes,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// One for each program.
    pub exits: Vec<Exit>,
    /// Why the view could not be made. Nothing has run then.
    pub no_view: Option<String>,
    /// Folders that the view could not show.
    #[serde(with = "stored_path::many")]
    pub closed: Vec<PathBuf>,
    /// Whether the current folder is gone from the view, so that the call began above it.
    pub lost_cwd: bool,
    pub exceeded: Option<Exceeded>,
    /// Of this call and of earlier ones.
    pub running: Vec<Running>,
    /// Whether the call would have left any, had its plan let it.
    pub has_ended_others: bool,
    pub observed: Observed,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    NotStarted(String),
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exit {code}"),
            Self::Signal(signal) => write!(formatter, "ended by signal {signal}"),
            Self::NotStarted(cause) => write!(formatter, "could not start: {cause}"),
        }
    }
}

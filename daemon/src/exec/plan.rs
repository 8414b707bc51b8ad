//! What the daemon and a supervisor tell each other.

use std::{ffi::OsString, fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Holes,
    namespace::{Exceeded, Layout},
};
use crate::{domain::stored_path, policy::Confinement};

/// Processes joined by pipes. The first reads nothing, unless the supervisor's stdout is a socket: then it reads that.
#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    #[serde(with = "stored_path")]
    pub cwd: PathBuf,
    pub stages: Vec<Program>,
    /// Leave alone a process that has made a session of its own, as the gpg-agent behind a password manager does.
    pub spare_daemons: bool,
    pub umask: u32,
    /// With none, they see the real files.
    pub view: Option<Layout>,
}

impl Plan {
    pub fn new(cwd: PathBuf, stages: Vec<Program>) -> Self {
        Self { cwd, stages, spare_daemons: false, umask: crate::config::DEFAULT_UMASK, view: None }
    }

    /// If so, the supervisor hands the proxy's listener over before its report.
    pub(super) fn has_own_network(&self) -> bool {
        self.view.as_ref().is_some_and(|view| view.private.is_some())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    #[serde(with = "stored_path")]
    pub program: PathBuf,
    pub argv: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(String, OsString)>,
    /// `None` runs it unconfined.
    pub grants: Option<Confinement>,
    pub holes: Holes,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// One for each stage.
    pub exits: Vec<Exit>,
    /// Why the view could not be made. Nothing has run then.
    pub no_view: Option<String>,
    /// Folders that the view could not show.
    #[serde(with = "stored_path::many")]
    pub closed: Vec<PathBuf>,
    /// Whether the current folder is gone from the view, so that the call began above it.
    pub lost_cwd: bool,
    pub exceeded: Option<Exceeded>,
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

//! What a run is asked to do.

use std::sync::Arc;

use tokio::sync::Mutex;

use crate::{
    config::Caller,
    context::{Continuation, Input},
    domain::{Consent, Controls, Effects, Inherited},
    limit::Priority,
    mask::Masker,
    view::View,
};

pub struct RunRequest {
    pub caller: Caller,
    pub asker: Asker,
    pub input: Input,
    pub conversation: Continuation,
    pub options: Options,
}

pub enum Asker {
    User,
    /// `inherited` is present if a model wrote the words.
    Job {
        id: String,
        inherited: Option<Inherited>,
    },
    /// `job` and `stage` are its parent's.
    SubAgent {
        job: Option<String>,
        inherited: Inherited,
        /// To the paths that its parent has opened.
        opened: Vec<Consent>,
        view: Arc<Mutex<View>>,
    },
}

#[derive(Clone)]
pub struct Options {
    pub model: Option<String>,
    pub controls: Controls,
    pub tools: bool,
    pub grants: Effects,
    pub check: Option<Check>,
    pub wants_yes_or_no: bool,
    pub redact: bool,
    pub priority: Priority,
    pub keeping: Keeping,
}

/// The user's command, which the turn's changes must pass.
#[derive(Clone)]
pub struct Check {
    pub command: String,
    /// Its exit status, if it has just failed in the user's shell. Then it is first run for its output, and is a check
    /// only of changes: the command itself may be what is wrong.
    pub failed_with: Option<i32>,
}

impl Check {
    pub fn is_rerun(&self) -> bool {
        self.failed_with.is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeping {
    Save,
    /// Only usage and the audit are stored.
    Discard,
    /// Nothing is sent or stored.
    DryRun,
}

impl Asker {
    pub fn job(&self) -> Option<&String> {
        match self {
            Self::User => None,
            Self::Job { id, .. } => Some(id),
            Self::SubAgent { job, .. } => job.as_ref(),
        }
    }

    /// Present if a model wrote the words.
    pub fn inherited(&self) -> Option<&Inherited> {
        match self {
            Self::User => None,
            Self::Job { inherited, .. } => inherited.as_ref(),
            Self::SubAgent { inherited, .. } => Some(inherited),
        }
    }
}

impl RunRequest {
    /// Its words, for a list of runs.
    pub fn label(&self) -> String {
        Masker::default().unless(!self.options.redact).stored(&self.input.words).text
    }
}

//! Every way in which a run can end without a whole answer.

use std::{io, path::PathBuf};

use crate::{
    changes::ChangeError,
    config::{ConfigError, Target},
    domain::{Finish, Money},
    limit::Hold,
    local::LocalError,
    policy::EgressRefusal,
    provider::{Class, ProviderError},
    store::StoreError,
};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Local(#[from] LocalError),
    #[error(transparent)]
    Changes(#[from] ChangeError),
    #[error(transparent)]
    Egress(#[from] EgressRefusal),
    #[error("api_key_command gave no key: {0}")]
    KeyCommand(String),
    #[error("the answer could not be saved: {0}")]
    NotSaved(StoreError),
    #[error("the answer was not saved, as its conversation has been removed")]
    Removed,
    #[error("cannot open ASH_LOG_FILE {path}: {source}")]
    LogFile { path: PathBuf, source: io::Error },
    #[error("cannot keep the input in the scratch folder: {0}. Check that its disk has free space")]
    Scratch(io::Error),
    #[error("the schema is not a valid JSON Schema: {0}")]
    BadSchema(String),
    #[error("the answer does not fit the schema, even after a second try: {0}")]
    SchemaNotMet(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("{what} is over the limit of {limit} bytes. Shrink it, or raise ASH_ATTACHMENT_MAX_BYTES")]
    AttachmentTooLarge { what: String, limit: usize },
    #[error("{provider} was not asked, as {hold}, and the wait is longer than limits.max_wait. Try again soon")]
    Rate { provider: String, hold: Hold },
    #[error("today's budget is spent: {spent} tokens of {budget} (tokens_per_day in config.toml). See: ash usage")]
    Budget { budget: u64, spent: u64 },
    #[error("today's budget is spent: {spent} of {budget} (cost_per_day in config.toml). See: ash usage")]
    CostBudget { budget: Money, spent: Money },
    #[error("{0} detached runs are going already. Wait for one, or end one: ash runs list")]
    TooManyDetached(usize),
    #[error(transparent)]
    Prompt(#[from] crate::prompt::PromptError),
    #[error("the question is empty")]
    NoQuestion,
    #[error("{0} is binary data: not text, an image or a PDF. Convert it first, for example with strings or xxd")]
    Binary(String),
    #[error("{what} is over the limit of {limit} bytes")]
    TooLarge { what: String, limit: usize },
    /// The provider was sent nothing.
    #[error("{0}")]
    Unreachable(String),
    #[error("{explanation}")]
    Provider { explanation: String, cut: bool },
    #[error("the answer is incomplete: the model reached its token limit. Ask it to go on: ash -c continue")]
    TokenLimit,
    #[error("the answer is incomplete: the provider stopped it ({0})")]
    Stopped(String),
    #[error("the answer is incomplete: it was cut at {0} characters (limits.max_answer_chars)")]
    TooLong(usize),
    #[error("the model gave an empty answer. Ask again, or try another model")]
    Empty,
    #[error(
        "the work is unfinished after {0} rounds of tool calls. Go on with: ash -c continue, or raise ASH_MAX_TOOL_ITERS"
    )]
    Rounds(usize),
    #[error("--check cannot be used here, as {0}")]
    CannotCheck(String),
    #[error("the check has not passed: {0}")]
    Check(String),
    #[error("the answer is neither yes nor no")]
    Undecided,
    #[error("the run was interrupted before the answer was complete")]
    Interrupted,
}

/// The classes of failure that callers tell apart. Each has its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Failed,
    Invalid,
    Incomplete,
    Refused,
    Interrupted,
}

impl Failure {
    /// `begun` is whether part of the reply has arrived.
    pub fn provider(error: &ProviderError, target: &Target, begun: bool) -> Self {
        match error.class() {
            Class::Unsupported => return Self::Unsupported(error.explain(target)),
            Class::Unreachable => return Self::Unreachable(error.explain(target)),
            _ => {}
        }
        let cut = begun || error.is_mid_reply();
        let prefix = if cut { "the answer is incomplete: " } else { "" };
        Self::Provider { explanation: format!("{prefix}{}", error.explain(target)), cut }
    }

    pub fn severity(&self) -> Severity {
        self.classify().0
    }

    pub fn finish(&self) -> Finish {
        self.classify().1
    }

    fn classify(&self) -> (Severity, Finish) {
        match self {
            Self::Local(error) if error.is_refusal() => (Severity::Refused, Finish::Refused),
            Self::Local(error) if error.is_mistake() => (Severity::Invalid, Finish::Error),
            Self::Changes(error) if error.is_refusal() => (Severity::Refused, Finish::Refused),
            Self::Changes(error) if error.is_mistake() => (Severity::Invalid, Finish::Error),
            Self::Local(_) | Self::Changes(_) => (Severity::Failed, Finish::Error),
            Self::Prompt(crate::prompt::PromptError::Untrusted(_)) => (Severity::Refused, Finish::Refused),
            Self::Prompt(_)
            | Self::Config(_)
            | Self::BadSchema(_)
            | Self::Unsupported(_)
            | Self::KeyCommand(_)
            | Self::LogFile { .. }
            | Self::NoQuestion
            | Self::CannotCheck(_)
            | Self::Binary(_) => (Severity::Invalid, Finish::Error),
            Self::Store(_)
            | Self::NotSaved(_)
            | Self::Removed
            | Self::Scratch(_)
            | Self::Unreachable(_)
            | Self::Provider { cut: false, .. } => (Severity::Failed, Finish::Error),
            Self::TooLarge { .. }
            | Self::Egress(_)
            | Self::TooManyDetached(_)
            | Self::AttachmentTooLarge { .. }
            | Self::Rate { .. }
            | Self::CostBudget { .. }
            | Self::Budget { .. } => (Severity::Refused, Finish::Refused),
            Self::Provider { cut: true, .. } => (Severity::Incomplete, Finish::Cut),
            Self::TokenLimit | Self::TooLong(_) => (Severity::Incomplete, Finish::Length),
            Self::Stopped(_) => (Severity::Incomplete, Finish::Filtered),
            Self::SchemaNotMet(_) => (Severity::Incomplete, Finish::Schema),
            Self::Empty => (Severity::Incomplete, Finish::Empty),
            Self::Rounds(_) => (Severity::Incomplete, Finish::Rounds),
            Self::Check(_) => (Severity::Incomplete, Finish::Check),
            Self::Undecided => (Severity::Incomplete, Finish::Undecided),
            Self::Interrupted => (Severity::Interrupted, Finish::Interrupted),
        }
    }
}

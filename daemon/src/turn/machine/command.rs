//! What the machine tells its driver to do.

use std::time::Duration;

use crate::{
    domain::{Decision, Step, ToolCall},
    failure::Failure,
};

/// A call is named by its position in the last reply.
#[derive(Debug)]
pub enum Command {
    Record(Step),
    Notice(String),
    /// Ends in `Replied`, `ProviderFailed` or `MadeRoom`.
    Ask {
        sending: Sending,
        tries: u32,
    },
    /// Ends in `Waited`.
    Wait(Duration),
    /// Ask whether to go on after this many rounds. Ends in `Extended`.
    OfferMore(usize),
    /// Set the text so far apart from what is to come.
    EndParagraph,
    /// Ends in `Parsed`.
    Parse(Vec<ToolCall>),
    /// Ends in `Judged`.
    Judge(usize),
    /// Ends in `Answered`, or in `Judged` if the call is refused after all.
    AskUser(usize),
    /// Record these decisions, then act on them side by side. Each ends in `CallEnded`.
    Begin(Vec<(usize, Decision)>),
    /// Record these decisions, which the turn ended too soon to act on.
    Abandon(Vec<(usize, Decision)>),
    /// Tell the user how a call ended.
    Report(usize),
    /// Tell the user that the model is being sent their words.
    Acknowledge(u32),
    /// Check and settle what the turn has staged. Ends in `Reviewed`.
    Review,
    /// Show the answer that was held back.
    Release(String),
    /// `None` for a whole answer.
    End(Option<Failure>),
}

/// What goes with the question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sending {
    pub tools: bool,
    /// Not once the rounds are spent.
    pub may_call: bool,
}

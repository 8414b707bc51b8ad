//! What a model sent back for one request.

use crate::domain::{Native, ToolCall, Usage};

/// In one reply. A model that makes more is stuck in a loop, and each call is checked, stored and sent back.
pub const MAX_CALLS: usize = 256;

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    /// As it came, with any `<think>` block.
    pub text: String,
    /// What the stream has not passed on yet.
    pub reasoning: String,
    /// Of all the reasoning that it has passed on, with any `<think>` block.
    pub reasoning_bytes: usize,
    pub calls: Vec<ToolCall>,
    pub native: Option<Native>,
    pub usage: Usage,
    /// The tokens that are charged for, where those are others.
    pub billed: Option<Usage>,
    /// `None` until the provider has said why it stopped.
    pub stop: Option<Stop>,
    /// The provider's token with which to ask for what follows all of this.
    pub continuation: Option<String>,
    /// Set if it has taken more than one call. `usage` is then that of the last alone.
    pub earlier: Option<EarlierCalls>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EarlierCalls {
    /// Of what the model wrote in them.
    pub bytes: usize,
    /// Those of the first, which had no part of the reply to read.
    pub input_tokens: u64,
}

impl Reply {
    /// The provider's count for the request itself.
    pub fn input_tokens(&self) -> u64 {
        self.earlier.map_or(self.usage.input, |earlier| earlier.input_tokens)
    }
}

/// Whether there are calls to run is told by the calls, never by the stop reason: servers get that wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The model had finished.
    End,
    Length,
    /// At a tool call that the provider could not read.
    BadCall,
    /// A filter, a refusal or a fault, with the provider's word for it.
    Other(String),
}

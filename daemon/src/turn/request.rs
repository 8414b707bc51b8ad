//! What a run is asked to do.

use crate::{
    config::Caller,
    context::{Continuation, Input},
    domain::Effects,
    limit::Priority,
};

pub struct Request {
    pub caller: Caller,
    pub input: Input,
    pub redact: bool,
    pub priority: Priority,
    pub conversation: Continuation,
    pub model: Option<String>,
    pub tools: bool,
    pub grants: Effects,
    pub save: bool,
    pub dry_run: bool,
    pub lineage: Lineage,
}

/// Where a request came from, if not straight from the user.
#[derive(Default)]
pub struct Lineage {
    pub job: Option<String>,
    /// Present if a model wrote the words.
    pub inherited: Option<crate::domain::Inherited>,
}

impl Request {
    /// An empty question in a fresh conversation.
    pub fn new(caller: Caller) -> Self {
        Self {
            caller,
            input: Input::default(),
            redact: true,
            priority: Priority::Typed,
            conversation: Continuation::Fresh,
            model: None,
            tools: true,
            grants: Effects::new(),
            save: true,
            dry_run: false,
            lineage: Lineage::default(),
        }
    }

    /// Its words, for a list of runs.
    pub fn label(&self) -> String {
        crate::mask::Masker::default().unless(!self.redact).words(&self.input.words).text
    }
}

//! Tells a model that is stuck from one that waits for something.
//!
//! Only running a call shows whether the world has changed. So a call that looks at the world may go past the limit, and is
//! then judged by its result. Any other would only have its effect again, and is not run.

use std::collections::HashMap;

use crate::domain::ToolResult;

/// How often a call may go past the limit and find nothing new.
pub const MAX_IDLE_POLLS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    WithinLimit,
    /// It runs if that takes nobody's approval.
    Poll,
    TooOften,
}

#[derive(Default)]
pub struct Repeats {
    limit: usize,
    /// By the call's identity, since files last changed.
    calls: HashMap<String, Tally>,
}

#[derive(Default)]
struct Tally {
    /// How often it was asked for, since its result last changed.
    made: usize,
    /// A digest of its last result.
    result: Option<String>,
    /// How many results in a row had that digest.
    alike: usize,
}

impl Repeats {
    pub fn new(limit: usize) -> Self {
        Self { limit, calls: HashMap::new() }
    }

    pub fn count(&mut self, identity: &str, can_poll: bool) -> Repeat {
        let tally = self.calls.entry(identity.into()).or_default();
        tally.made += 1;
        if tally.made <= self.limit {
            Repeat::WithinLimit
        } else if can_poll && tally.made - self.limit <= MAX_IDLE_POLLS {
            Repeat::Poll
        } else {
            Repeat::TooOften
        }
    }

    /// For a call that can poll, and has run. A result that the model has seen too often gives way to a notice.
    pub fn compare(&mut self, identity: &str, result: &mut ToolResult) {
        let Some(tally) = self.calls.get_mut(identity) else { return };
        let digest = ash_shared::sha256(serde_json::to_vec(&(&result.text, &result.images)).unwrap_or_default());
        if tally.result.as_ref().is_some_and(|last| *last != digest) {
            tally.made = 1;
            tally.alike = 0;
        }
        tally.result = Some(digest);
        tally.alike += 1;
        if tally.alike > self.limit {
            result.images.clear();
            result.text = format!(
                "[ash: this call ran, and has now given the same result {} times. If you are waiting for something, sleep \
                 longer before you look again. Otherwise use that result, or try something else]",
                tally.alike
            );
        }
    }

    pub fn forget(&mut self) {
        self.calls.clear();
    }

    pub fn forget_all_but(&mut self, identity: Option<&str>) {
        self.calls.retain(|known, _| Some(known.as_str()) == identity);
    }
}

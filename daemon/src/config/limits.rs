//! `[limits]`. A provider's table may override each.

use std::time::Duration;

use serde::Deserialize;

/// `None` is unset, and zero is off.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub calls_per_minute: Option<u32>,
    pub max_concurrent: Option<u32>,
    #[serde(deserialize_with = "super::value::toml_duration")]
    pub max_wait: Option<Duration>,
    pub tokens_per_day: Option<u64>,
    #[serde(deserialize_with = "super::value::toml_dollars")]
    pub cost_per_day: Option<f64>,
    pub max_input_bytes: Option<usize>,
    pub max_answer_chars: Option<usize>,
}

impl Limits {
    /// The daily budgets are the exception: a shared one binds every provider, so this keeps only the provider's own.
    pub fn overridden_by(self, own: Self) -> Self {
        Self {
            calls_per_minute: own.calls_per_minute.or(self.calls_per_minute),
            max_concurrent: own.max_concurrent.or(self.max_concurrent),
            max_wait: own.max_wait.or(self.max_wait),
            tokens_per_day: own.tokens_per_day,
            cost_per_day: own.cost_per_day,
            max_input_bytes: own.max_input_bytes.or(self.max_input_bytes),
            max_answer_chars: own.max_answer_chars.or(self.max_answer_chars),
        }
    }

    pub fn input_bytes(&self) -> usize {
        size(self.max_input_bytes, 256 << 10)
    }

    pub fn answer_chars(&self) -> usize {
        size(self.max_answer_chars, 1_000_000)
    }
}

fn size(set: Option<usize>, default: usize) -> usize {
    if set == Some(0) { usize::MAX } else { set.unwrap_or(default) }
}

//! Tokens, as the provider counted them, and their cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Money;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Includes `cached` and `cache_written`.
    pub input: u64,
    /// Includes `reasoning`.
    pub output: u64,
    /// Read from the provider's cache.
    pub cached: u64,
    pub cache_written: u64,
    pub reasoning: u64,
    #[serde(default, skip_serializing_if = "Cost::is_unset")]
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cost {
    /// Nothing has been counted.
    #[default]
    Unset,
    Known(Money),
    /// It makes any sum unknown.
    Unknown,
}

impl Cost {
    pub fn known(self) -> Option<Money> {
        if let Self::Known(money) = self { Some(money) } else { None }
    }

    fn is_unset(&self) -> bool {
        *self == Self::Unset
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_written = self.cache_written.saturating_add(other.cache_written);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
        self.cost = match (self.cost, other.cost) {
            (Cost::Unset, cost) | (cost, Cost::Unset) => cost,
            (Cost::Known(one), Cost::Known(other)) => Cost::Known(one + other),
            _ => Cost::Unknown,
        };
    }
}

//! What tokens cost.

use std::{fmt, ops::Add};

use serde::{Deserialize, Serialize};

use super::Usage;

/// In billionths of a dollar, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub u64);

impl Money {
    /// `None` for what is no amount, such as the -1 with which OpenRouter says that it varies.
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (dollars.is_finite() && dollars >= 0.0).then(|| Self((dollars * 1e9).round() as u64))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&ash_shared::dollars(self.dollars()))
    }
}

/// In dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Prices {
    pub input: Option<f64>,
    pub output: Option<f64>,
    /// Of input that is read from the provider's cache. Without one, that costs what other input does.
    pub cached: Option<f64>,
    /// Likewise, of input that is written to it.
    pub cache_write: Option<f64>,
}

impl Prices {
    /// With what is unset taken from `weaker`. Its cache prices belong to its input price, and go with that.
    pub fn or(self, weaker: Self) -> Self {
        let cache = if self.input.is_some() { Self::default() } else { weaker };
        Self {
            input: self.input.or(weaker.input),
            output: self.output.or(weaker.output),
            cached: self.cached.or(cache.cached),
            cache_write: self.cache_write.or(cache.cache_write),
        }
    }

    pub fn are_known(self) -> bool {
        self.input.is_some() && self.output.is_some()
    }

    pub fn cost_of(self, usage: Usage) -> Option<Money> {
        let (input, output) = (self.input?, self.output?);
        let fresh = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_written);
        let parts = [
            (fresh, input),
            (usage.cached, self.cached.unwrap_or(input)),
            (usage.cache_written, self.cache_write.unwrap_or(input)),
            (usage.output, output),
        ];
        Money::from_dollars(parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6)
    }
}

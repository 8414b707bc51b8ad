//! What tokens cost.

use serde::Deserialize;

use super::{Money, Usage};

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

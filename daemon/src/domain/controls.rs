//! How a model is to answer. What is unset is left to the provider.

use serde::{Deserialize, Serialize};

/// The serialised form is part of a stored job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    pub effort: Option<Effort>,
    pub temperature: Option<f64>,
    /// Of one reply, with its reasoning.
    pub max_tokens: Option<u64>,
}

/// How hard a model reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    pub const NAMES: &str = "none, minimal, low, medium, high, xhigh or max";

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The nearest of the three levels that every format with levels has.
    pub fn coarse(self) -> &'static str {
        match self {
            Self::None | Self::Minimal | Self::Low => "low",
            Self::Medium => "medium",
            Self::High | Self::XHigh | Self::Max => "high",
        }
    }
}

impl Controls {
    pub const TEMPERATURES: std::ops::RangeInclusive<f64> = 0.0..=2.0;

    /// With what is unset taken from `weaker`.
    pub fn or(self, weaker: Self) -> Self {
        Self {
            effort: self.effort.or(weaker.effort),
            temperature: self.temperature.or(weaker.temperature),
            max_tokens: self.max_tokens.or(weaker.max_tokens),
        }
    }
}

//! `[retention]`: how long history, the audit and read inbox items are kept.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::value;

const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub history: Kept,
    pub audit: Kept,
    pub inbox: Kept,
}

#[derive(Clone, Copy)]
pub enum Kept {
    Forever,
    For(Duration),
}

impl Default for Retention {
    fn default() -> Self {
        Self { history: Kept::Forever, audit: Kept::Forever, inbox: Kept::For(90 * DAY) }
    }
}

impl Kept {
    /// What is older than this has had its time.
    pub fn cutoff(self) -> Option<Timestamp> {
        match self {
            Self::Forever => None,
            Self::For(span) => Timestamp::now().checked_sub(span).ok(),
        }
    }
}

impl<'de> Deserialize<'de> for Kept {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        value::from_toml(deserializer, |text| match value::duration(text) {
            // Whoever writes "6m" means months, and would lose all but six minutes.
            Ok(span) if span >= DAY => Ok(Self::For(span)),
            _ if text.trim().eq_ignore_ascii_case("forever") => Ok(Self::Forever),
            _ => Err("forever, or a day or more, such as 90d, 6months or 1y".into()),
        })
    }
}

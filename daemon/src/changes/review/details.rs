//! What a review stores for each file.

use serde::{Deserialize, Serialize};

use super::ignored::Ignored;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Details {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub diff: String,
    /// `None` unless it is text whose content changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored: Option<Ignored>,
}

/// How many a change adds and removes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

impl Lines {
    /// For a diff with no header.
    pub fn of_diff(diff: &str) -> Self {
        let count = |sign| diff.split('\n').filter(|line| line.starts_with(sign)).count() as u64;
        Self { added: count('+'), removed: count('-') }
    }

    /// `None` if there are none.
    pub fn total(all: impl Iterator<Item = Self>) -> Option<Self> {
        all.reduce(|sum, lines| Self { added: sum.added + lines.added, removed: sum.removed + lines.removed })
    }
}

impl std::fmt::Display for Lines {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "+{} -{}", self.added, self.removed)
    }
}

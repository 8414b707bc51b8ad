//! The rows of a review that are about git's data.

use std::collections::BTreeSet;

use ash_shared::terminal_text::{reveal_line, shorten};
use serde::{Deserialize, Serialize};

use crate::changes::review::{diff::quote, rows::Row};

/// A deleted ref ranks as a deleted file of this size.
const REF_WEIGHT: u64 = 4 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Described {
    rows: Vec<String>,
    /// The positions of those that delete a ref or drop a stash.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    removals: BTreeSet<usize>,
    /// The same rows, with their diffs.
    pub whole: String,
}

impl Described {
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.rows
            .iter()
            .enumerate()
            .map(|(at, text)| Row { text: text.clone(), removes: self.removals.contains(&at).then_some(REF_WEIGHT) })
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn add_removal(&mut self, label: &str, what: &str) {
        self.removals.insert(self.rows.len());
        self.add(label, what, "");
    }

    pub(super) fn add(&mut self, label: &str, what: &str, diff: &str) {
        let row = format!("  {label:<8} {}\n", shorten(&reveal_line(what), 200));
        self.whole.extend([&*row, &quote(diff.trim_matches('\n'))]);
        self.rows.push(row);
    }
}

//! What a review says that the entries alone do not. It is stored with the set, so that any part of that can be shown.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Names, Review, git::Described, rows::Rows, summary};
use crate::{
    changes::{
        entry::{self, Entry},
        listing::{ChangedFile, Verb, listed},
    },
    domain::{counted, size},
    policy::change::{Class, Danger},
};

/// Diffs past either of these wait for `d`.
const BRIEF_LINES: usize = 50;
const BRIEF_BYTES: usize = 6000;
const BRIEF_ROWS: usize = 24;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    /// By slot.
    pub(super) files: BTreeMap<usize, Details>,
    pub(super) git: Described,
    /// Lines about the turn as a whole.
    pub(super) remarks: Vec<String>,
    /// The most that undo can keep.
    pub(super) max_bytes: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Details {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub diff: String,
}

impl Report {
    /// For a review that is known only as finished text. No part of it can be left out, so all of it follows the rows.
    pub(in crate::changes) fn worded(review: Review) -> Self {
        let lines = ["", "The turn's whole review:"].into_iter().chain(review.whole.lines());
        Self { remarks: lines.map(String::from).collect(), ..Self::default() }
    }

    pub(in crate::changes) fn only(&self, entries: &[Entry]) -> Self {
        let files = entries.iter().filter_map(|entry| Some((entry.slot, self.files.get(&entry.slot)?.clone())));
        let git =
            if entries.iter().any(|entry| entry.class.is_git()) { self.git.clone() } else { Described::default() };
        Self { files: files.collect(), git, remarks: self.remarks.clone(), max_bytes: self.max_bytes }
    }

    pub(in crate::changes) fn render(&self, entries: &[Entry], names: Names) -> Review {
        let (files, rows) = (listed(entries), Rows { entries, names, details: &self.files });
        let sensitive = sensitive(&files);
        let ordinary: Vec<_> =
            files.iter().filter(|file| matches!(file.class, Class::Ordinary | Class::Outside)).collect();
        let with_diff = |file: &&ChangedFile| {
            rows.one(file) + self.files.get(&file.entry.slot).map_or("", |details| details.diff.as_str())
        };
        let mut opening = String::new();
        if !sensitive.is_empty() {
            opening = format!("Sensitive:\n{}\n", sensitive.iter().map(with_diff).collect::<String>());
        }
        opening += &format!("{}\n", summary(entries, names));
        let closing = self.closing(entries, sensitive.len());
        let none = Described::default();
        let git = if entries.iter().any(|entry| entry.class.is_git()) { &self.git } else { &none };
        let detailed = ordinary.iter().map(with_diff).collect::<String>() + &git.whole;
        let whole = format!("{opening}{detailed}{closing}");
        let grouped = rows.grouped(&ordinary);
        if grouped.len() == ordinary.len() && detailed.lines().count() <= BRIEF_LINES && detailed.len() <= BRIEF_BYTES {
            return Review { brief: whole.clone(), whole };
        }
        let all: Vec<_> = git.rows.iter().cloned().chain(grouped).collect();
        let mut shown = all[..all.len().min(BRIEF_ROWS)].concat();
        if all.len() > BRIEF_ROWS {
            shown += &format!("  … and {} more\n", all.len() - BRIEF_ROWS);
        }
        Review { brief: format!("{opening}{shown}{closing}d shows every file and diff.\n"), whole }
    }

    fn closing(&self, entries: &[Entry], sensitive: usize) -> String {
        let mut lines = self.remarks.clone();
        let replaced = entry::replaced_bytes(entries);
        if self.max_bytes.is_some_and(|most| replaced > most) {
            lines.push(format!("This replaces {}, which is too big to undo (changes.max_bytes).", size(replaced)));
        }
        if sensitive > 0 {
            lines.push(format!("Read the {} at the top.", counted(sensitive, "sensitive change")));
        }
        lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

/// In the order in which they are shown.
pub(super) fn sensitive<'a>(files: &'a [ChangedFile<'a>]) -> Vec<&'a ChangedFile<'a>> {
    let mut sensitive: Vec<_> = files.iter().filter(|file| matches!(file.class, Class::Sensitive(_))).collect();
    // A cleared cache has thousands of rows, which must not push a worse one out of sight.
    sensitive.sort_by_key(|file| !(file.verb == Verb::Deleted && file.class == Class::Sensitive(Danger::Hidden)));
    sensitive
}

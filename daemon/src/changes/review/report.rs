//! What a review says that the entries alone do not. It is stored with the set, so that any part of that can be shown.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    Names,
    brief::{Brief, joined},
    details::Details,
    git::Described,
    ignored::Ignored,
    picks::{Pick, picks},
    rows::Rows,
    summary::summary,
};
use crate::{
    changes::{
        apply::sides::Direction,
        entry::{self, Entry},
        listing::{ChangedFile, Verb, listed},
    },
    domain::{counted, size},
    policy::change::{Class, Danger},
};

pub(super) const CACHE: &str = "Not applied, as it is a cache";
/// Starts a remark about an earlier turn.
pub(super) const EARLIER: &str = "From an earlier turn: ";
/// Diffs past either of these wait for `d`.
const BRIEF_LINES: usize = 50;
const BRIEF_BYTES: usize = 6000;
/// A longer diff, such as a lock file's, comes after the short ones.
const LONG_DIFF_BYTES: usize = 16 << 10;
/// A new folder with more files than this, such as one of packages, comes last.
const CROWD: usize = 50;

#[derive(Clone, Debug, Deserialize)]
pub struct Review {
    /// About a screenful, but for what is sensitive.
    pub brief: String,
    /// Every name and every diff.
    pub whole: String,
    #[serde(skip)]
    pub picks: Vec<Pick>,
}

/// What a review depends on beside its entries and their report.
pub struct Setting<'a> {
    pub names: Names<'a>,
    /// In which the user may pick among the entries.
    pub direction: Direction,
    /// The check's.
    pub verdict: Option<String>,
}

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

impl Report {
    /// For a review that is known only as finished text. No part of it can be left out, so all of it follows the rows.
    pub(in crate::changes) fn worded(review: Review) -> Self {
        let lines = ["", "The turn's whole review:"].into_iter().chain(review.whole.lines());
        Self { remarks: lines.map(String::from).collect(), ..Self::default() }
    }

    /// For the review of a set that takes this one in.
    pub(in crate::changes) fn remarks_to_repeat(self) -> Vec<String> {
        // One that is known only as finished text begins with a blank line.
        let remarks = self.remarks.into_iter().take_while(|remark| !remark.is_empty());
        let remarks = remarks.filter(|remark| !remark.starts_with(CACHE));
        remarks.map(|remark| remark.strip_prefix(EARLIER).unwrap_or(&remark).to_owned()).collect()
    }

    pub(in crate::changes) fn only(&self, entries: &[Entry]) -> Self {
        let files = entries.iter().filter_map(|entry| Some((entry.slot, self.files.get(&entry.slot)?.clone())));
        let git =
            if entries.iter().any(|entry| entry.class.is_git()) { self.git.clone() } else { Described::default() };
        Self { files: files.collect(), git, remarks: self.remarks.clone(), max_bytes: self.max_bytes }
    }

    pub(in crate::changes) fn render(&self, entries: &[Entry], setting: &Setting) -> Review {
        let names = setting.names;
        let files = listed(entries);
        let rows = Rows { entries, names, details: &self.files };
        let sensitive = sensitive(&files);
        let ordinary = files.iter().filter(|file| matches!(file.class, Class::Ordinary | Class::Outside));
        let (folded, mut own): (Vec<_>, Vec<_>) =
            ordinary.partition(|file| rows.ignored(file).is_some_and(Ignored::is_folded));
        let new_folders = counts(own.iter().filter_map(|file| rows.top_folder(&file.entry.path)));
        let is_in_a_crowd = |file: &ChangedFile| {
            rows.top_folder(&file.entry.path).is_some_and(|folder| new_folders.get(folder) > Some(&CROWD))
        };
        own.sort_by_cached_key(|file| {
            (is_in_a_crowd(file), rows.ignored(file).is_some(), rows.diff(file).len() > LONG_DIFF_BYTES)
        });

        let none = Described::default();
        let git = if entries.iter().any(|entry| entry.class.is_git()) { &self.git } else { &none };
        let crowded: Vec<_> = own.iter().copied().filter(|file| is_in_a_crowd(file)).collect();
        let picks = picks(&rows, &files, &crowded, git, setting.direction);
        let folded = rows.folded(&folded);
        let verdict = setting.verdict.as_ref().map(|verdict| format!("{verdict}\n")).unwrap_or_default();
        let opening =
            if sensitive.is_empty() { String::new() } else { format!("Sensitive:\n{}\n", rows.with_diffs(&sensitive)) };
        let summary = format!("{}\n", summary(entries, names));
        let detailed = rows.with_diffs(&own) + &joined(&folded) + &git.whole;
        let closing = self.closing(entries, sensitive.len());
        let whole = format!("{verdict}{opening}{summary}{detailed}{closing}");

        let grouped = rows.grouped(&own);
        let is_short =
            grouped.len() == own.len() && detailed.lines().count() <= BRIEF_LINES && detailed.len() <= BRIEF_BYTES;
        let hint =
            if folded.is_empty() { "d shows every file and diff.\n" } else { "d shows the other files and diffs.\n" };
        let (removals, others) = git.rows().chain(grouped).chain(folded).partition(|row| row.removes.is_some());
        let brief = Brief {
            verdict,
            opening,
            summary,
            detailed: Some(detailed).filter(|_| is_short),
            sensitive: sensitive.iter().map(|file| rows.one(file)).collect(),
            removals,
            others,
            closing: if is_short { closing } else { closing + hint },
        };
        Review { brief: brief.render(), whole, picks }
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

fn counts<'a>(folders: impl Iterator<Item = &'a Path>) -> BTreeMap<&'a Path, usize> {
    let mut counts = BTreeMap::new();
    folders.for_each(|folder| *counts.entry(folder).or_default() += 1);
    counts
}

/// In the order in which they are shown.
pub(super) fn sensitive<'a>(files: &'a [ChangedFile<'a>]) -> Vec<&'a ChangedFile<'a>> {
    let mut sensitive: Vec<_> = files.iter().filter(|file| matches!(file.class, Class::Sensitive(_))).collect();
    // A cleared cache has thousands of rows, which must not push a worse one out of sight.
    sensitive.sort_by_key(|file| !(file.verb == Verb::Deleted && file.class == Class::Sensitive(Danger::Hidden)));
    sensitive
}

//! What a review says that the entries alone do not. It is stored with the set, so that any part of that can be shown.

use std::collections::BTreeMap;

use ash_shared::screen;
use serde::{Deserialize, Serialize};

use super::{
    Names, Review,
    git::Described,
    ignored::Ignored,
    rows::{Row, Rows},
    summary,
};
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
/// A longer diff, such as a lock file's, comes after the short ones.
const LONG_DIFF_BYTES: usize = 16 << 10;
/// A blank line and the question take the rest.
const SCREEN_ROWS: usize = screen::ROWS - 2;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored: Option<Ignored>,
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
        let files = listed(entries);
        let rows = Rows { entries, names, details: &self.files };
        let sensitive = sensitive(&files);
        let ordinary = files.iter().filter(|file| matches!(file.class, Class::Ordinary | Class::Outside));
        let (folded, mut own): (Vec<_>, Vec<_>) =
            ordinary.partition(|file| rows.ignored(file).is_some_and(Ignored::is_folded));
        let diff = |file: &ChangedFile| self.files.get(&file.entry.slot).map_or("", |details| details.diff.as_str());
        own.sort_by_key(|file| (rows.ignored(file).is_some(), diff(file).len() > LONG_DIFF_BYTES));
        let with_diffs =
            |files: &[&ChangedFile]| files.iter().map(|it| rows.one(it).text + diff(it)).collect::<String>();

        let none = Described::default();
        let git = if entries.iter().any(|entry| entry.class.is_git()) { &self.git } else { &none };
        let folded = rows.folded(&folded);
        let opening =
            if sensitive.is_empty() { String::new() } else { format!("Sensitive:\n{}\n", with_diffs(&sensitive)) };
        let summary = format!("{}\n", summary(entries, names));
        let detailed = with_diffs(&own) + &joined(&folded) + &git.whole;
        let closing = self.closing(entries, sensitive.len());
        let whole = format!("{opening}{summary}{detailed}{closing}");

        let grouped = rows.grouped(&own);
        let is_short =
            grouped.len() == own.len() && detailed.lines().count() <= BRIEF_LINES && detailed.len() <= BRIEF_BYTES;
        let (removals, others): (Vec<_>, Vec<_>) = git.rows().chain(grouped).chain(folded).partition(|row| row.removes);
        let (body, closing) = match is_short {
            true => (detailed, closing),
            false => (joined(&removals) + &first_rows(&others, BRIEF_ROWS), closing + "d shows every file and diff.\n"),
        };
        let mut brief = format!("{opening}{summary}{body}{closing}");
        if height(&brief) > SCREEN_ROWS {
            // Whatever has scrolled away, what matters most stands above the question.
            let room = SCREEN_ROWS.saturating_sub(height(&summary) + height(&closing)).max(3);
            let mut repeated: Vec<_> = sensitive.iter().map(|file| rows.one(file)).chain(removals).collect();
            repeated.sort_by_key(|row| !row.removes);
            if height(&joined(&repeated)) + height(&joined(&others)) <= room {
                repeated.extend(others);
            }
            let body = if is_short || !joined(&repeated).contains(&body) { body + "\n" } else { String::new() };
            brief = format!("{opening}{body}{summary}{}{closing}", first_rows(&repeated, room - 1));
        }
        Review { brief, whole }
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

fn height(text: &str) -> usize {
    screen::rows(text, screen::COLUMNS)
}

fn joined(rows: &[Row]) -> String {
    rows.iter().map(|row| row.text.as_str()).collect()
}

/// Those that fit in so many rows of a screen, and a line that counts the rest.
fn first_rows(rows: &[Row], room: usize) -> String {
    let mut used = 0;
    let fitting = rows.iter().take_while(|row| {
        used += height(&row.text);
        used <= room
    });
    let count = fitting.count();
    match rows.len() - count {
        0 => joined(rows),
        more => format!("{}  … and {more} more\n", joined(&rows[..count])),
    }
}

/// In the order in which they are shown.
pub(super) fn sensitive<'a>(files: &'a [ChangedFile<'a>]) -> Vec<&'a ChangedFile<'a>> {
    let mut sensitive: Vec<_> = files.iter().filter(|file| matches!(file.class, Class::Sensitive(_))).collect();
    // A cleared cache has thousands of rows, which must not push a worse one out of sight.
    sensitive.sort_by_key(|file| !(file.verb == Verb::Deleted && file.class == Class::Sensitive(Danger::Hidden)));
    sensitive
}

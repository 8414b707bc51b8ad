//! A review in the pieces that the user can take or leave.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{brief::joined, details::Lines, git::Described, ignored::Ignored, rows::Rows};
use crate::{
    changes::{
        apply::{
            part,
            sides::{Direction, Sides},
        },
        listing::ChangedFile,
    },
    domain::counted,
    policy::change::Class,
};

/// A file, or files that go only together.
#[derive(Clone, Debug)]
pub struct Pick {
    pub slots: Vec<usize>,
    pub title: String,
    /// Its rows and diffs.
    pub text: String,
    pub is_sensitive: bool,
    pub lines: Lines,
}

/// Nobody goes through a folder of packages file by file, so the `crowded` and the ignored ones go by their folders.
pub fn picks(
    rows: &Rows,
    files: &[ChangedFile],
    crowded: &[&ChangedFile],
    git: &Described,
    direction: Direction,
) -> Vec<Pick> {
    let crowded: HashSet<_> = crowded.iter().map(|file| file.entry.slot).collect();
    let mut groups = Vec::new();
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        let slot = file.entry.slot;
        if is_folded(rows, file) {
            by_folder.entry(rows.folding(file)).or_default().push(slot);
        } else if crowded.contains(&slot) {
            by_folder.entry(rows.top_folder(&file.entry.path)).or_default().push(slot);
        } else {
            groups.push(vec![slot]);
        }
    }
    groups.extend(by_folder.into_values());
    let by_slot: HashMap<_, _> = files.iter().map(|file| (file.entry.slot, file)).collect();
    let pick = |slots: Vec<usize>| {
        let files: Vec<_> = slots.iter().filter_map(|slot| by_slot.get(slot).copied()).collect();
        pick(rows, slots, &files, git)
    };
    part::independent(&Sides::new(rows.entries, direction), groups).into_iter().map(pick).collect()
}

fn pick(rows: &Rows, slots: Vec<usize>, files: &[&ChangedFile], git: &Described) -> Pick {
    let is_sensitive = |file: &&ChangedFile| matches!(file.class, Class::Sensitive(_));
    let (in_git, plain): (Vec<&ChangedFile>, Vec<_>) = files.iter().partition(|file| file.class.is_git());
    let (folded, mut own): (Vec<&ChangedFile>, Vec<_>) = plain.iter().partition(|file| is_folded(rows, file));
    own.sort_by_key(|file| !is_sensitive(file));
    let folded = rows.folded(&folded);
    let mut text = rows.with_diffs(&own) + &joined(&folded);
    if !in_git.is_empty() {
        text += &git.whole;
    }
    let lines = rows.lines(&plain);
    let listed: Vec<_> = rows.grouped(&own).into_iter().chain(folded).collect();
    let counts = lines.map(|lines| format!("  {lines}")).unwrap_or_default();
    let title = match (&listed[..], in_git.is_empty()) {
        ([row], true) => {
            let (verb, rest) = row.text.trim().split_once(' ').unwrap_or_default();
            format!("{verb} {}", rest.trim_start())
        }
        ([], _) => "git's data".into(),
        (_, true) => format!("{} that go together{counts}", counted(plain.len(), "file")),
        (_, false) => format!("git's data, with the {} that it records{counts}", counted(plain.len(), "file")),
    };
    Pick { slots, title, text, is_sensitive: files.iter().any(is_sensitive), lines: lines.unwrap_or_default() }
}

fn is_folded(rows: &Rows, file: &ChangedFile) -> bool {
    rows.ignored(file).is_some_and(Ignored::is_folded)
}

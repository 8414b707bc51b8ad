//! Keeps the user's own edits during the turn out of the set.
//!
//! The walk compares what is staged with the files as they are. Here each entry gets the file that the model worked
//! from instead, so that applying it merges the two.

use std::collections::HashSet;

use super::{Draft, Survey};
use crate::changes::{
    by_product,
    entry::{self, Entry, Node},
    stage::{Certainty, Original},
    texts::{Texts, read_text},
};

enum Basis {
    /// The file as it is.
    Current,
    /// An earlier state of it.
    Earlier,
    Unknown,
}

pub fn set_apart(survey: &mut Survey, draft: &mut Draft) {
    let sources: HashSet<_> = entry::sources(draft.values()).into_iter().map(ToOwned::to_owned).collect();
    for entry in draft.values_mut().filter(|entry| !sources.contains(&entry.path)) {
        let original = survey.stage.originals.get(&entry.path).cloned();
        let basis = match &original {
            _ if entry.stays() => keep_to_own_changes(survey, entry, original.as_ref()),
            Some(original) => rebase(survey, entry, original),
            // It has come into a folder since that was deleted.
            None if entry.before.is_some() && !entry.path.ancestors().any(by_product::is_named) => Basis::Unknown,
            None => Basis::Current,
        };
        match basis {
            _ if entry.changes_nothing() => {}
            Basis::Current => {}
            Basis::Earlier => survey.edited.push(entry.path.clone()),
            Basis::Unknown => survey.stale.push(entry.path.clone()),
        }
    }
    for entry in draft.values_mut() {
        let Some(after) = &mut entry.after else { continue };
        entry.is_time_set = survey.stage.is_set_time(after.modified);
    }
}

/// A mode or a time that differs only because the user has changed the real one is none of the set's.
fn keep_to_own_changes(survey: &Survey, entry: &mut Entry, original: Option<&Original>) -> Basis {
    let (Some(now), Some(after)) = (&entry.before, &mut entry.after) else { return Basis::Current };
    let is_touched = now.changed > survey.stage.since;
    let was = original.and_then(|original| original.node.as_ref());
    // Git dates its files as it pleases, and a folder's time follows from what is done in it.
    let is_time_moot = survey.rules.in_git(&entry.path).is_some()
        || (now.is_folder() && (is_touched || !survey.stage.is_set_time(after.modified)))
        || (is_touched && was.is_none_or(|was| was.modified == after.modified || !was.is_untouched(now)))
        || (is_touched && original.is_some_and(|original| original.certainty == Certainty::Unknown));
    if is_time_moot {
        after.modified = now.modified;
    }
    match was {
        Some(was) if was.mode == after.mode => after.mode = now.mode,
        Some(was) if was.mode != now.mode && after.mode != now.mode => return Basis::Unknown,
        _ => {}
    }
    Basis::Current
}

fn rebase(survey: &mut Survey, entry: &mut Entry, original: &Original) -> Basis {
    let Some(mut was) = original.node.clone() else {
        // The user has made one of the same name.
        return if entry.before.is_some() { Basis::Unknown } else { Basis::Current };
    };
    // What a folder holds has entries of its own.
    if was.is_folder() && entry.before.as_ref().is_some_and(Node::is_folder) {
        return Basis::Current;
    }
    let now = entry.before.as_ref();
    let is_current =
        now.is_some_and(|now| was.is_untouched(now) || (was.has_same_content(now) && was.mode == now.mode));
    if was.content.is_none()
        && let Some(after) =
            entry.after.as_ref().filter(|it| (it.kind, it.size, it.modified) == (was.kind, was.size, was.modified))
        && !is_current
    {
        // The view copied it, and nothing wrote to the copy.
        was.content.clone_from(&after.content);
    }
    let is_rewritten = entry.after.as_ref().is_none_or(|after| !was.has_same_content(after));
    match original.certainty {
        Certainty::Unknown => return Basis::Unknown,
        Certainty::EditedFirst { typed } if is_rewritten => {
            if !builds_on(survey, entry, &was, typed) {
                return Basis::Unknown;
            }
            survey.built_on_edits.push(entry.path.clone());
        }
        _ => {}
    }
    match &mut entry.before {
        Some(now) if is_current => {
            now.content = now.content.take().or(was.content);
            now.text = was.text;
            Basis::Current
        }
        _ if was.content.is_none() => Basis::Unknown,
        before => {
            *before = Some(was);
            Basis::Earlier
        }
    }
}

/// Whether a call made the new text out of the file, and did not bring it along. Then the user's edit is in it.
fn builds_on(survey: &Survey, entry: &Entry, was: &Node, typed: u64) -> bool {
    let old = Texts::of(&survey.stage.folder).get(was);
    let new = survey.contents.get(&entry.path).and_then(|staged| read_text(staged));
    old.zip(new).is_some_and(|(old, new)| is_made_of(&old, &new, typed))
}

fn is_made_of(old: &[u8], new: &[u8], typed: u64) -> bool {
    let lines = |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n');
    let new_lines: HashSet<_> = lines(new).collect();
    let kept = lines(old).filter(|line| new_lines.contains(line)).count();
    new.starts_with(old) || (kept * 2 >= lines(old).count() && new.len() as u64 > typed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_made_of_a_file_if_it_keeps_most_of_it_and_cannot_have_been_typed() {
        let old = b"one\ntwo\nthree\nmine\n";
        let cases: [(&[u8], u64, bool); 4] = [
            (b"one\ntwo\nthree\nmine\nmore\n", 500, true),
            (b"ONE\ntwo\nthree\nmine\n", 12, true),
            (b"ONE\ntwo\nthree\n", 30, false),
            (b"all\nof it\nis new\nbut\nmine\n", 12, false),
        ];
        for (new, typed, expected) in cases {
            assert_eq!(is_made_of(old, new, typed), expected, "{}", new.escape_ascii());
        }
    }
}

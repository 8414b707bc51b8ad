//! Keeps the user's own edits during the turn out of the set.
//!
//! The walk compares what is staged with the files as they are. Here each entry gets the file that the model worked
//! from instead, so that applying it merges the two.

use std::{
    collections::{HashMap, HashSet},
    fs::Metadata,
    path::{Path, PathBuf},
};

use super::{Draft, Reason, Survey};
use crate::{
    changes::{
        entry::{self, Entry},
        merge,
    },
    paths::RealDisk,
    view::{
        Certainty, EditedFirst, Original, by_product,
        node::Node,
        texts::{Texts, read_text},
    },
};

enum Basis {
    /// The file as it is.
    Current,
    /// An earlier state of it.
    Earlier,
    Unknown,
}

/// Returns the paths to leave out.
pub fn set_apart(survey: &mut Survey, draft: &mut Draft) -> Vec<(PathBuf, Reason)> {
    let mut refused = Vec::new();
    let sources: HashSet<_> = entry::sources(draft.values()).into_iter().map(ToOwned::to_owned).collect();
    let successors: HashMap<_, _> =
        draft.values().filter_map(|entry| Some((entry.made_from.clone()?, entry.path.clone()))).collect();
    for entry in draft.values_mut().filter(|entry| !sources.contains(&entry.path)) {
        let original = survey.snapshot.original(&entry.path).cloned();
        let basis = match &original {
            _ if entry.stays() => keep_to_own_changes(survey, entry, original.as_ref()),
            Some(original) => rebase(survey, entry, original, successors.get(&entry.path).map(PathBuf::as_path)),
            // It has come into a folder since that was deleted.
            None if entry.before.is_some() && !entry.path.ancestors().any(by_product::is_named) => Basis::Unknown,
            None => Basis::Current,
        };
        match basis {
            _ if entry.changes_nothing() => {}
            Basis::Current => {}
            Basis::Earlier => survey.edited.push(entry.path.clone()),
            Basis::Unknown if is_only_opened(survey, entry) => refused.push((entry.path.clone(), Reason::Busy)),
            Basis::Unknown => survey.stale.push(entry.path.clone()),
        }
    }
    for entry in draft.values_mut() {
        let Some(after) = &mut entry.after else { continue };
        entry.is_time_set = survey.snapshot.record().is_set_time(after.modified);
    }
    refused
}

/// As a query opens a database for writing, which has the view copy it. That is not certain, so it is not passed over.
fn is_only_opened(survey: &Survey, entry: &Entry) -> bool {
    // Strictly before, since a write in the tick of the copy must count.
    let is_older =
        |status: Metadata| matches!((status.modified(), status.created()), (Ok(written), Ok(born)) if written < born);
    let is_copy =
        |staged: &PathBuf| survey.snapshot.began_as_real(staged) && staged.symlink_metadata().is_ok_and(is_older);
    entry.from.is_none()
        && entry.made_from.is_none()
        && entry.both().is_some_and(|(before, after)| before.mode == after.mode)
        && survey.contents.get(&entry.path).is_some_and(is_copy)
}

/// A mode or a time that differs only because the user has changed the real one is none of the set's.
fn keep_to_own_changes(survey: &Survey, entry: &mut Entry, original: Option<&Original>) -> Basis {
    let (Some(now), Some(after)) = (&entry.before, &mut entry.after) else { return Basis::Current };
    let is_touched = now.changed > survey.snapshot.record().since;
    let was = original.and_then(|original| original.node.as_ref());
    // Git dates its files as it pleases, and a folder's time follows from what is done in it.
    let is_time_moot = survey.rules.in_git(&entry.path, &RealDisk).is_some()
        || (now.is_folder() && (is_touched || !survey.snapshot.record().is_set_time(after.modified)))
        || (is_touched && was.is_none_or(|was| was.modified == after.modified || !was.is_untouched(now)))
        || (is_touched && original.is_some_and(|original| matches!(original.certainty, Certainty::Unknown)));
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

/// `successor` is where the file was moved to, if it was written to as well.
fn rebase(survey: &mut Survey, entry: &mut Entry, original: &Original, successor: Option<&Path>) -> Basis {
    let Some(mut was) = original.node.clone() else {
        // The user may have made one of the same name, which is in the way for as long as it is there.
        return if entry.before.take().is_some() { Basis::Earlier } else { Basis::Current };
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
    match &original.certainty {
        Certainty::Unknown => return Basis::Unknown,
        Certainty::EditedFirst(first) if is_rewritten => {
            let new_path = successor.or(entry.after.as_ref().map(|_| entry.path.as_path()));
            match (outcome(survey, &was, first, new_path), &first.earlier) {
                (Outcome::BuiltOn, _) => survey.built_on_edits.push(entry.path.clone()),
                (Outcome::Overridden, _) => survey.overridden.push(entry.path.clone()),
                (Outcome::FromEarlier, Some(earlier)) => {
                    entry.before = Some(Node { mode: was.mode, ..earlier.clone() });
                    return Basis::Earlier;
                }
                _ => return Basis::Unknown,
            }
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

/// What a call has made of a file that the user had edited earlier in the turn.
#[derive(Debug, PartialEq, Eq)]
enum Outcome {
    /// The edit is in its version.
    BuiltOn,
    /// Its version is made of the earlier one, so a merge brings the edit back.
    FromEarlier,
    /// Its version lacks the edit, or may. A person must judge.
    Overridden,
    Unknown,
}

struct Rewrite<'a> {
    /// Before the user's edit, if that is known.
    earlier: Option<&'a [u8]>,
    edited: &'a [u8],
    new: &'a [u8],
    /// Whether the call was too short to have brought the new text along.
    is_computed: bool,
    /// Whether the call wrote it beside the file and renamed it, as a tool does that has just read the file.
    is_saved_over: bool,
    /// Whether the model may have read the edit, and meant to change it.
    is_seen: bool,
}

impl Rewrite<'_> {
    fn outcome(&self) -> Outcome {
        let lines = |text| HashSet::<_>::from_iter(<[u8]>::split_inclusive(text, |&byte| byte == b'\n'));
        let (edited, new) = (lines(self.edited), lines(self.new));
        let has_edit = match self.earlier.map(lines) {
            Some(earlier) => {
                edited.difference(&earlier).all(|line| new.contains(line))
                    && earlier.difference(&edited).all(|line| !new.contains(line))
                    && earlier != edited
            }
            None => self.new.starts_with(self.edited),
        };
        let keeps_most = edited.intersection(&new).count() * 2 >= edited.len();
        let can_merge = || self.earlier.and_then(|earlier| merge::three_ways(earlier, self.edited, self.new)).is_some();
        if has_edit {
            Outcome::BuiltOn
        } else if self.is_seen {
            Outcome::Overridden
        } else if can_merge() || (self.earlier.is_some() && !self.is_computed) {
            Outcome::FromEarlier
        } else if self.is_computed && self.is_saved_over && keeps_most && self.earlier.is_none() {
            Outcome::BuiltOn
        } else if self.is_computed && (self.is_saved_over || keeps_most) {
            Outcome::Overridden
        } else {
            Outcome::Unknown
        }
    }
}

/// `new_path` is where the file is in the view, if it is anywhere.
fn outcome(survey: &Survey, edited: &Node, first: &EditedFirst, new_path: Option<&Path>) -> Outcome {
    let (texts, edited_at) = (Texts::of(survey.snapshot.folder()), edited.changed);
    let Some(new_path) = new_path else { return if first.is_seen { Outcome::Overridden } else { Outcome::Unknown } };
    let new = survey.contents.get(new_path).and_then(|staged| read_text(staged));
    let Some((edited, new)) = texts.get(edited).zip(new) else { return Outcome::Unknown };
    let earlier = first.earlier.as_ref().and_then(|earlier| texts.get(earlier));
    let written = survey.contents.get(new_path).and_then(|staged| staged.symlink_metadata().ok()?.modified().ok());
    let is_after_the_edit = written.is_some_and(|written| written >= edited_at);
    let rewrite = Rewrite {
        earlier: earlier.as_deref(),
        edited: &edited,
        new: &new,
        is_computed: new.len() as u64 > first.typed,
        is_saved_over: survey.renames.has_saved_over(new_path) && is_after_the_edit,
        is_seen: first.is_seen,
    };
    rewrite.outcome()
}

#[cfg(test)]
mod tests {
    use super::{Outcome::*, *};

    #[test]
    fn an_edit_is_taken_for_kept_only_on_evidence() {
        let (with, without, other) = ("A\nb\nc\nmine\n", "A\nb\nc\n", "x\ny\n");
        // What is known: the earlier text, that the new one was computed, saved over the old, or the edit seen.
        for (known, new, expected) in [
            ("", "a\nb\nc\nmine\nmore\n", BuiltOn),
            ("", with, Unknown),
            ("computed", with, Overridden),
            ("computed", other, Unknown),
            ("computed saved", with, BuiltOn),
            ("computed saved", other, Overridden),
            ("earlier", with, BuiltOn),
            ("earlier", without, FromEarlier),
            ("earlier computed", without, FromEarlier),
            ("earlier seen", without, Overridden),
            ("earlier seen computed", without, Overridden),
            ("earlier computed saved", without, FromEarlier),
            ("earlier computed saved", other, Overridden),
        ] {
            let rewrite = Rewrite {
                earlier: known.contains("earlier").then_some(b"a\nb\nc\n"),
                edited: b"a\nb\nc\nmine\n",
                new: new.as_bytes(),
                is_computed: known.contains("computed"),
                is_saved_over: known.contains("saved"),
                is_seen: known.contains("seen"),
            };
            assert_eq!(rewrite.outcome(), expected, "{known}: {new:?}");
        }
    }
}

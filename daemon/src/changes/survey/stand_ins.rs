//! What becomes of a stand-in that was moved, copied or put into another file.
//!
//! Under a secret's name it is the secret itself, moved or copied. Anywhere else it is filler where the user expects the
//! real thing.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use super::{
    Draft, Reason, Survey,
    compare::{Displaced, Found},
    covers::stays_hidden,
    which_stand_in::identify,
};
use crate::{
    changes::entry::Entry,
    domain::change_time,
    files::{progress::Progress, time::time_of},
    paths::RealDisk,
    view::node::Node,
};

/// Notes the other files that hold filler.
pub fn find_filler(survey: &mut Survey, draft: &Draft, found: &Found, progress: &Progress) {
    let Some(filler) = survey.snapshot.filler() else { return };
    let earlier = survey.snapshot.record().findings.earlier_filler.clone();
    let is_from_an_earlier_turn =
        |entry: &Entry| entry.after.iter().flat_map(|it| &it.content).any(|it| earlier.contains(it));
    let exact: HashSet<_> = found.stand_ins.iter().map(|it| &it.staged_as).collect();
    for entry in draft.values().filter(|entry| !entry.stays() && !exact.contains(&entry.path)) {
        let has_content = entry.after.as_ref().is_some_and(|after| after.content.is_some());
        if let Some(staged) = survey.contents.get(&entry.path).filter(|_| has_content)
            && !entry.path.iter().any(|name| name == ".git")
            && survey.rules.in_git(&entry.path, &RealDisk).is_none()
            && (is_from_an_earlier_turn(entry)
                || survey.snapshot.holds_a_stand_in(&filler, staged, &entry.path, progress))
        {
            survey.with_filler.push(entry.path.clone());
        }
    }
}

/// Makes moves and copies of secrets. Adds the paths that a secret has left to `vacated`, and returns those to leave out.
pub fn settle(
    survey: &mut Survey,
    draft: &mut Draft,
    found: &Found,
    vacated: &mut BTreeSet<PathBuf>,
) -> Vec<(PathBuf, Reason)> {
    let mut refused = Vec::new();
    let taken: HashSet<_> = found.stand_ins.iter().chain(&found.covers).map(|it| &it.staged_as).collect();
    let mut all: Vec<_> = found.stand_ins.iter().collect();
    all.sort_by_cached_key(|it| (survey.renames.origin(&it.staged_as) != it.real, &it.staged_as));
    for Displaced { real, staged_as } in all {
        let (Some(cover), Some(new)) = (survey.cover(real), draft.get(staged_as)) else { continue };
        let is_renamed = survey.renames.origin(staged_as) == *real;
        let old = draft.get(real).filter(|old| old.before.is_some() && !vacated.contains(real));
        let left = old.filter(|old| {
            let is_new_file = is_renamed && !old.stays() && !survey.with_filler.contains(real);
            old.after.is_none() || taken.contains(real) || is_new_file
        });
        let is_hidden = stays_hidden(survey, draft, cover, staged_as);
        let now = real.symlink_metadata().ok().filter(|_| survey.rules.keeps(real));
        let is_as_shown = |now: &std::fs::Metadata| {
            let shown = new.after.as_ref().and_then(|after| identify(survey, staged_as, after.content.as_ref()?));
            shown.is_some_and(|shown| shown.stand_in.as_of == change_time(now))
        };
        match (left, now) {
            (Some(old), Some(now)) if is_hidden && old.mount == new.mount => {
                let has_own_time = new.after.as_ref().is_some_and(|it| it.modified != time_of(cover.modified));
                vacated.insert(real.clone());
                draft.entry(real.clone()).and_modify(|old| old.is_replaced = old.after.is_some());
                become_secret(draft, staged_as, Node::of(&now), has_own_time);
                draft.entry(staged_as.clone()).and_modify(|new| new.from = Some(real.clone()));
            }
            (_, Some(now)) if is_hidden && is_as_shown(&now) => {
                become_secret(draft, staged_as, Node::of(&now), true);
                draft.entry(staged_as.clone()).and_modify(|new| new.copy_of = Some(real.clone()));
            }
            (Some(_), _) if !is_hidden => {
                refused.extend([staged_as, real].map(|end| (end.clone(), Reason::SecretRenamed)))
            }
            _ if is_renamed => refused.extend([staged_as, real].map(|end| (end.clone(), Reason::SecretRewritten))),
            _ => survey.with_filler.push(staged_as.clone()),
        }
    }
    refused.extend(moved_and_changed(survey, draft, found, vacated));
    refused.extend(unsaved(survey, draft, vacated));
    refused
}

/// It keeps its staged mode, and has no digest.
fn become_secret(draft: &mut Draft, path: &Path, real: Node, has_own_time: bool) {
    if let Some(after) = draft.get_mut(path).and_then(|entry| entry.after.as_mut()) {
        let modified = if has_own_time { after.modified } else { real.modified };
        *after = Node { mode: after.mode, modified, ..real };
    }
}

/// Both ends of each move whose stand-in has been written to since. That would take the real secret's place.
fn moved_and_changed(
    survey: &Survey,
    draft: &Draft,
    found: &Found,
    moved: &BTreeSet<PathBuf>,
) -> Vec<(PathBuf, Reason)> {
    let is_changed = |place: &PathBuf| {
        draft.get(place).is_some_and(|entry| entry.after.as_ref().is_some_and(|after| !after.is_folder()))
            && !found.stand_ins.iter().any(|whole| whole.staged_as == *place)
    };
    let mut refused = Vec::new();
    for real in survey.snapshot.record().stand_ins.iter().map(|known| &known.real) {
        let has_left = !moved.contains(real) && draft.get(real).is_some_and(|old| !old.stays());
        for place in survey.renames.places_of(real).filter(|place| has_left && place != real).filter(is_changed) {
            refused.extend([place, real.clone()].map(|end| (end, Reason::SecretRewritten)));
        }
    }
    refused
}

/// The secrets that are deleted or replaced, when an archive or a stash that was meant to save them has not.
fn unsaved(survey: &Survey, draft: &Draft, moved: &BTreeSet<PathBuf>) -> Vec<(PathBuf, Reason)> {
    let record = survey.snapshot.record();
    let findings = &record.findings;
    let is_unsaved = |path: &Path| {
        // What an earlier turn has read is not known.
        let may_be_read = findings.stand_ins_read.contains(path) || !findings.earlier_filler.is_empty();
        findings.left_out_of_git.contains(path)
            || findings.backed_up_as_filler.contains(path)
            || survey.has_refused_a_commit
            || (may_be_read && survey.with_filler.iter().any(|file| file != path))
    };
    let is_copied = |path: &Path| draft.values().any(|entry| entry.copy_of.as_deref() == Some(path));
    let is_gone = |path: &Path| draft.get(path).is_some_and(|entry| !entry.stays()) && !moved.contains(path);
    let secrets = record.stand_ins.iter().filter(|known| !known.stand_in.is_exact).map(|known| &known.real);
    let lost = secrets.filter(|path| is_gone(path) && is_unsaved(path) && !is_copied(path));
    lost.map(|path| (path.clone(), Reason::SecretUnsaved)).collect()
}

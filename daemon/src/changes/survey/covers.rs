//! Tells a closed cover that was moved from one that was copied. It holds only zeroes, so it must never be applied.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    Draft, Reason, Survey,
    compare::{Displaced, Found},
};
use crate::{
    changes::entry::Entry,
    exec::in_view::Cover,
    paths::{RealDisk, secrets::is_in_a_package},
    view::node::Kind,
};

/// Makes moves of the covers that were found away from their places. `vacated` are the paths that stand-ins have left.
/// Returns the paths to leave out.
pub fn moves(
    survey: &Survey,
    draft: &mut Draft,
    found: &Found,
    mut vacated: BTreeSet<PathBuf>,
) -> Vec<(PathBuf, Reason)> {
    let mut refused = Vec::new();
    let taken_by_covers: HashSet<_> = found.covers.iter().map(|cover| &cover.staged_as).collect();
    for Displaced { real, staged_as } in &found.covers {
        let Some(cover) = survey.cover(real) else { continue };
        let mount = |path| draft.get(path).map(|entry| entry.mount);
        // Anything else in its old place may be the cover still, or have been made of that.
        let is_new_file = |old: &Entry| {
            found.renamed_covers.contains(staged_as)
                && !is_like(draft, old, cover)
                && survey.contents.get(real).is_some_and(|staged| !survey.snapshot.began_as_real(staged))
        };
        let has_left = draft.get(real).is_some_and(|old| {
            old.before.is_some() && (old.after.is_none() || taken_by_covers.contains(real) || is_new_file(old))
        });
        let reason = if !survey.rules.keeps(real) {
            Reason::Unopened
        } else if !stays_hidden(survey, draft, cover, staged_as) || (has_left && mount(real) != mount(staged_as)) {
            Reason::SecretRenamed
        } else if !has_left || !vacated.insert(real.clone()) {
            Reason::SecretCopied
        } else {
            draft.entry(staged_as.clone()).and_modify(|entry| entry.from = Some(real.clone()));
            continue;
        };
        refused.push((staged_as.clone(), reason));
        if reason != Reason::SecretCopied || has_left {
            refused.push((real.clone(), reason));
        }
    }
    let is_a_secret = |entry: &Entry| {
        entry.copy_of.is_some() || (entry.from.is_some() && found.stand_ins.iter().any(|it| it.staged_as == entry.path))
    };
    for cover in survey.snapshot.record().covers.iter().filter(|cover| !cover.is_listed) {
        let is_rewritten = draft.get(&cover.path).is_some_and(|entry| entry.both().is_some() && !is_a_secret(entry));
        if is_rewritten && !vacated.contains(&cover.path) && !survey.checked_out_secrets.contains(&cover.path) {
            let is_unsearched = cover.is_folder && !cover.is_secret;
            refused
                .push((cover.path.clone(), if is_unsearched { Reason::Unsearched } else { Reason::SecretRewritten }));
        }
    }
    refused.extend(copied_and_deleted(survey, draft, &vacated));
    refused
}

/// A plain copy of a cover has not its time, but has its size and its name. With the secret deleted, that was a move.
fn copied_and_deleted(survey: &Survey, draft: &Draft, moved: &BTreeSet<PathBuf>) -> Vec<(PathBuf, Reason)> {
    let mut deleted = HashMap::<_, Vec<_>>::new();
    for cover in
        survey.snapshot.record().covers.iter().filter(|cover| cover.is_closed() && !moved.contains(&cover.path))
    {
        if draft.get(&cover.path).is_some_and(|entry| entry.after.is_none()) {
            deleted.entry(cover.path.file_name()).or_default().push(cover);
        }
    }
    let mut refused = Vec::new();
    for entry in draft.values().filter(|entry| entry.from.is_none() && !entry.stays()) {
        let Some((covers, after)) = deleted.get(&entry.path.file_name()).zip(entry.after.as_ref()) else { continue };
        for cover in covers.iter().filter(|cover| is_like(draft, entry, cover) && cover.is_folder == after.is_folder())
        {
            refused.extend([&entry.path, &cover.path].map(|end| (end.clone(), Reason::SecretCopied)));
        }
    }
    refused
}

fn is_like(draft: &Draft, entry: &Entry, cover: &Cover) -> bool {
    match &entry.after {
        Some(after) if after.is_folder() => super::within(draft, &entry.path).all(|inner| inner.after.is_none()),
        Some(after) => after.kind == Kind::File && after.size == cover.size,
        None => false,
    }
}

/// Whether what a cover stands for would be as hard to read at `path` as it is now.
pub fn stays_hidden(survey: &Survey, draft: &Draft, cover: &Cover, path: &Path) -> bool {
    let (rules, secrets) = (&survey.rules, &survey.rules.secrets);
    // Some secrets are known only by their place.
    let holds_a_secret = secrets.paths.iter().any(|secret| secret.starts_with(&cover.path));
    let is_only_private = secrets.is_private(&cover.path) && !secrets.is_secret(&cover.path, cover.is_folder);
    // A new repository ends a folder of secrets above it.
    let may_exist = |path: &Path| draft.contains_key(path) || path.exists();
    let is_hidden_there = (secrets.is_secret(path, cover.is_folder)
        && secrets.is_secret_given(path, cover.is_folder, &may_exist))
        || (is_only_private && !holds_a_secret && secrets.hides_as(path, cover.is_folder));
    // The search for secrets passes over git's store, and over packages.
    let is_searched = !is_in_a_package(path)
        && rules.in_git(path, &RealDisk).is_none()
        && !rules.may_be_read_unasked(path, &RealDisk);
    !(cover.is_secret || holds_a_secret) || (is_hidden_there && is_searched)
}

//! What is never applied, and what must stay behind with it.

use std::{
    collections::{BTreeMap, HashMap},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access, geteuid};

use super::{Draft, Reason, Survey, within};
use crate::{
    changes::entry::Entry,
    exec::in_view::MOVING,
    files::in_use,
    view::node::{Kind, Node},
};

pub fn never_applied(survey: &Survey, draft: &Draft) -> Vec<(PathBuf, Reason)> {
    let own = survey.snapshot.own_folder();
    // The view gives some folders of other owners to this user, or nothing could be staged in them.
    let is_ours =
        |path: &Path| geteuid().is_root() || path.symlink_metadata().is_ok_and(|it| it.uid() == geteuid().as_raw());
    let mut writable = HashMap::new();
    let mut may_write = |folder: &Path| {
        let is_new = draft.get(folder).is_some_and(|entry| !entry.before.as_ref().is_some_and(Node::is_folder));
        is_new
            || *writable
                .entry(folder.to_owned())
                .or_insert_with(|| is_ours(folder) || access(folder, AccessFlags::W_OK).is_ok())
    };
    let targets = targets(draft);
    let reason = |entry: &Entry| {
        let after = entry.after.as_ref();
        let origin = entry.from.as_ref().and_then(|from| draft.get(from)).or(entry.stays().then_some(entry));
        let had_mode = |mode| origin.and_then(|origin| origin.before.as_ref()).is_some_and(|it| it.mode == mode);
        // A program goes on writing to a file that is only renamed. But SQLite finds its logs by the name.
        let is_renamed = |new: &&Entry| is_carried(draft, new) || !in_use::is_database(&entry.path);
        let keeps_its_file = || entry.stays() || targets.get(&*entry.path).is_some_and(is_renamed);
        let principal = in_use::principal(&entry.path);
        let findings = &survey.snapshot.record().findings;
        let is_in_use =
            findings.in_use.contains(principal) || (principal != entry.path && findings.given_up.contains(principal));
        let reason = if entry.path.starts_with(own) || (own.starts_with(&entry.path) && !entry.stays()) {
            Reason::Own
        } else if entry.before.is_none() && entry.path.file_name()?.to_string_lossy().starts_with(MOVING) {
            Reason::HalfMoved
        } else if is_in_use && !keeps_its_file() {
            Reason::InUse
        } else if after.is_some_and(|after| after.kind == Kind::Special) && origin.is_none() {
            Reason::Special
        } else if after
            .is_some_and(|after| after.kind == Kind::File && after.mode & 0o6000 != 0 && !had_mode(after.mode))
        {
            Reason::Setuid
        } else if if entry.stays() { !is_ours(&entry.path) } else { !may_write(entry.path.parent()?) } {
            Reason::NotPermitted
        } else {
            return None;
        };
        Some((entry.path.clone(), reason))
    };
    draft.values().filter_map(reason).chain(subvolumes(survey, draft)).collect()
}

/// Where each moved path goes.
fn targets(draft: &Draft) -> HashMap<&Path, &Entry> {
    draft.values().filter_map(|entry| Some((entry.from.as_deref()?, entry))).collect()
}

/// Whether the rename of its folder is all that moves it.
fn is_carried(draft: &Draft, new: &Entry) -> bool {
    let folder = new.path.parent().and_then(|folder| draft.get(folder)?.from.as_ref());
    folder.zip(new.path.file_name()).is_some_and(|(folder, name)| new.from == Some(folder.join(name)))
}

/// A subvolume's files pass through a folder inside it, so it must stay where it is while they do.
fn subvolumes(survey: &Survey, draft: &Draft) -> Vec<(PathBuf, Reason)> {
    let targets = targets(draft);
    let passes = |entry: &Entry| {
        let leaves = entry.before.is_some() && !targets.get(&*entry.path).is_some_and(|new| is_carried(draft, new));
        leaves || (entry.after.is_some() && !is_carried(draft, entry))
    };
    let is_busy = |(mount, folder): &(usize, &PathBuf)| {
        draft.get(*folder).is_some_and(|entry| !entry.stays())
            && draft.values().any(|entry| entry.mount == *mount && passes(entry))
    };
    survey.mounts.iter().enumerate().filter(is_busy).map(|(_, folder)| (folder.clone(), Reason::Subvolume)).collect()
}

/// Takes these out of the draft, with the other end of each move, each link to them, what was to be made in them, the
/// deletion or renaming of any folder that holds them, and a new folder that held nothing else.
pub fn with_dependants(draft: &mut Draft, mut refused: Vec<(PathBuf, Reason)>) -> BTreeMap<PathBuf, Reason> {
    let mut left_out: BTreeMap<_, _> = refused.iter().rev().cloned().collect();
    let mut followers = HashMap::<_, Vec<_>>::new();
    for entry in draft.values() {
        for leader in
            entry.from.iter().chain(&entry.made_from).chain(entry.after.iter().flat_map(|after| &after.same_as))
        {
            followers.entry(leader.clone()).or_default().push(entry.path.clone());
        }
    }
    while let Some((path, reason)) = refused.pop() {
        let Some(entry) = draft.remove(&path) else { continue };
        left_out.entry(path.clone()).or_insert(reason);
        let mut others: Vec<_> = entry
            .from
            .iter()
            .chain(&entry.made_from)
            .cloned()
            .chain(followers.remove(&path).into_iter().flatten())
            .collect();
        if entry.after.as_ref().is_some_and(Node::is_folder) && !entry.stays() {
            others.extend(within(draft, &path).map(|inner| inner.path.clone()));
        }
        if let Some(folder) = path.parent().and_then(|folder| draft.get(folder)) {
            // In a renamed folder, a file that was rewritten has one entry under each name of the folder.
            if let Some((old, name)) = folder.from.as_ref().zip(path.file_name()) {
                others.push(old.join(name));
            }
            let is_left_empty =
                folder.before.is_none() && folder.from.is_none() && within(draft, &folder.path).next().is_none();
            if is_left_empty || (entry.before.is_some() && !folder.stays()) {
                others.push(folder.path.clone());
            }
        }
        if entry.from.is_some() && entry.after.as_ref().is_some_and(Node::is_folder) {
            let old = entry.from.iter().flat_map(|old| within(draft, old));
            others.extend(old.map(|inner| inner.path.clone()));
        }
        refused.extend(others.into_iter().map(|other| (other, Reason::Dependant)));
    }
    left_out
}

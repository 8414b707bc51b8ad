//! What is never applied, and what must stay behind with it.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access, geteuid};

use super::{Draft, Survey};
use crate::{
    changes::entry::{Entry, Kind, Node},
    exec::view::MOVING,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Reason {
    #[strum(to_string = "it is setuid or setgid")]
    Setuid,
    #[strum(to_string = "it is a device, a FIFO or a socket")]
    Special,
    #[strum(to_string = "it holds ash's own files")]
    Own,
    #[strum(to_string = "what is masked is never rewritten")]
    SecretRewritten,
    #[strum(to_string = "a secret may be moved only to a secret's name")]
    SecretRenamed,
    #[strum(to_string = "it was moved from a path that was not opened")]
    Unopened,
    #[strum(to_string = "you may not change it")]
    NotPermitted,
    #[strum(to_string = "its move was cut short")]
    HalfMoved,
    #[strum(to_string = "it goes with another that is left out")]
    Dependant,
}

pub fn never_applied(survey: &Survey, draft: &Draft) -> Vec<(PathBuf, Reason)> {
    // ASH_HOME is the folder above the sets.
    let own = survey.stage.folder.ancestors().nth(2).unwrap_or(Path::new("/"));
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
    let reason = |entry: &Entry| {
        let after = entry.after.as_ref();
        let had_mode = |mode| {
            entry.from.as_ref().and_then(|from| draft.get(from)?.before.as_ref()).is_some_and(|it| it.mode == mode)
        };
        let reason = if entry.path.starts_with(own) || (own.starts_with(&entry.path) && !entry.is_mode_change()) {
            Reason::Own
        } else if entry.before.is_none() && entry.path.file_name()?.to_string_lossy().starts_with(MOVING) {
            Reason::HalfMoved
        } else if after.is_some_and(|after| after.kind == Kind::Special && entry.from.is_none()) {
            Reason::Special
        } else if after
            .is_some_and(|after| after.kind == Kind::File && after.mode & 0o6000 != 0 && !had_mode(after.mode))
        {
            Reason::Setuid
        } else if if entry.is_mode_change() { !is_ours(&entry.path) } else { !may_write(entry.path.parent()?) } {
            Reason::NotPermitted
        } else {
            return None;
        };
        Some((entry.path.clone(), reason))
    };
    draft.values().filter_map(reason).collect()
}

/// Takes these out of the draft, with the other end of each move, what was to be made in them, the deletion of any
/// folder that holds them, and a new folder that held nothing else.
pub fn with_dependants(draft: &mut Draft, mut refused: Vec<(PathBuf, Reason)>) -> BTreeMap<PathBuf, Reason> {
    let mut left_out: BTreeMap<_, _> = refused.iter().rev().cloned().collect();
    let targets: HashMap<_, _> =
        draft.values().filter_map(|entry| Some((entry.from.clone()?, entry.path.clone()))).collect();
    while let Some((path, reason)) = refused.pop() {
        let Some(entry) = draft.remove(&path) else { continue };
        left_out.entry(path.clone()).or_insert(reason);
        let mut others: Vec<_> = entry.from.iter().chain(targets.get(&path)).cloned().collect();
        if entry.after.as_ref().is_some_and(Node::is_folder) && !entry.is_mode_change() {
            others.extend(
                draft
                    .range(path.clone()..)
                    .map(|(inner, _)| inner)
                    .take_while(|inner| inner.starts_with(&path))
                    .cloned(),
            );
        }
        let is_removed = |folder: &&Path| draft.get(*folder).is_some_and(|entry| !entry.is_mode_change());
        others.extend(path.parent().filter(|folder| entry.before.is_some() && is_removed(folder)).map(Path::to_owned));
        let is_left_empty = |folder: &&Path| {
            let next = draft.range::<Path, _>((Bound::Excluded(*folder), Bound::Unbounded)).next();
            draft.get(*folder).is_some_and(|it| it.before.is_none())
                && next.is_none_or(|(inner, _)| !inner.starts_with(folder))
        };
        others.extend(path.parent().filter(is_left_empty).map(Path::to_owned));
        refused.extend(others.into_iter().map(|other| (other, Reason::Dependant)));
    }
    left_out
}

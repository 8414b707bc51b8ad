//! Works out which names are to be of one file. A view has its own copy of a file for each name that is written to.

use std::{
    collections::{HashMap, HashSet},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Draft, Survey};
use crate::{
    changes::entry::{self, Entry},
    files::{disk, progress::Progress},
    paths::RealDisk,
    view::node::Node,
};

type FileId = (u64, u64);

fn real_id(path: &Path) -> Option<FileId> {
    path.symlink_metadata().ok().map(|status| (status.dev(), status.ino()))
}

/// Of the names of each staged file, one is the file and the others are links to it.
pub fn among_staged(survey: &Survey, draft: &mut Draft, linked: &mut HashMap<u64, Vec<PathBuf>>) {
    for names in linked.values_mut() {
        names.retain(|name| draft.contains_key(name));
        // Best of all a real file that the view copied for the link, and did not write to.
        let rank = |name: &PathBuf| {
            let entry = &draft[name];
            let original = survey.snapshot.original(name).and_then(|original| original.node.as_ref());
            let was_so =
                |was: &Node| entry.after.as_ref().is_some_and(|it| (it.size, it.modified) == (was.size, was.modified));
            (!entry.before.iter().chain(original).any(was_so), !entry.stays(), entry.before.is_none(), name.clone())
        };
        names.sort_by_cached_key(rank);
        let Some((first, others)) = names.split_first() else { continue };
        let kept = draft[first].stays().then(|| real_id(first)).flatten();
        for name in others {
            let Some(entry) = draft.get_mut(name) else { continue };
            if entry.stays() && kept.is_some() && real_id(name) == kept {
                continue;
            }
            entry.is_replaced = entry.before.is_some();
            if let Some(after) = &mut entry.after {
                after.same_as = Some(first.clone());
            }
        }
    }
}

/// A write in place reaches a file under all its names. It is applied to those in the project, each as a change of its own.
pub fn to_other_names(survey: &mut Survey, draft: &mut Draft, progress: &Progress) {
    let written = written_in_place(survey, draft);
    let files: HashSet<_> = written.keys().copied().collect();
    let moved: HashMap<_, _> = draft.values().filter_map(|it| Some((it.from.clone()?, it.path.clone()))).collect();
    for (id, names) in disk::names_of(&files, &survey.rules.project, progress) {
        let first = &written[&id];
        for name in names {
            let place = moved.get(&name).unwrap_or(&name).clone();
            let is_closed = |path| survey.rules.secrets.hides(path) || survey.rules.in_git(path, &RealDisk).is_some();
            if is_closed(&name) || is_closed(&place) {
                continue;
            }
            let mut entry = match draft.get(&place) {
                Some(entry) if place != name => Entry { from: None, made_from: Some(name), ..entry.clone() },
                Some(_) => continue,
                None => {
                    let Ok(Some(mut before)) = Node::at(&name, false) else { continue };
                    before.content = survey.digest_of_real(&name, &before, progress);
                    Entry::new(name, Some(before), None, first.mount)
                }
            };
            entry.is_replaced = entry.before.is_some();
            entry.after.clone_from(&first.after);
            if let Some(after) = &mut entry.after {
                after.same_as.get_or_insert_with(|| first.path.clone());
            }
            if let Some(staged) = survey.contents.get(&first.path).cloned() {
                survey.contents.insert(place.clone(), staged);
            }
            survey.other_names.push(place.clone());
            if survey.contents.get(&first.path).is_none_or(|staged| may_be_a_new_file(staged)) {
                survey.guessed_names.push(place.clone());
            }
            draft.insert(place, entry);
        }
    }
}

/// The entry that has the new content of each real file with several names, wherever that has been moved to.
fn written_in_place(survey: &Survey, draft: &Draft) -> HashMap<FileId, Entry> {
    let sources = entry::sources(draft.values());
    let mut written = HashMap::new();
    for entry in draft.values().filter(|entry| entry.from.is_none() && !entry.stays()) {
        let Some(staged) = survey.contents.get(&entry.path).and_then(|it| it.symlink_metadata().ok()) else { continue };
        if entry.after.is_none() || !survey.snapshot.record().findings.is_written_in_place(&staged) {
            continue;
        }
        let origin = survey.renames.origin(&entry.path);
        let Ok(real) = origin.symlink_metadata() else { continue };
        let is_written =
            origin == entry.path || (real.len(), real.modified().ok()) != (staged.len(), staged.modified().ok());
        // A copy made by `cp -p` has the same time of access.
        if is_written && !sources.contains(&*origin) && !survey.renames.is_made_anew(&entry.path) {
            written.insert((real.dev(), real.ino()), entry.clone());
        }
    }
    written
}

/// `rm f; cp -p twin f` leaves the same traces as a write in place, but for the time of its folder. Other work there
/// moves that too.
fn may_be_a_new_file(staged: &Path) -> bool {
    let born = staged.symlink_metadata().and_then(|status| status.created()).ok();
    let folder = staged.parent().and_then(|folder| folder.symlink_metadata().ok()?.modified().ok());
    born.zip(folder).is_none_or(|(born, folder)| folder >= born)
}

/// The changed files that have another name, which would keep the old content.
pub fn split(entries: &[Entry]) -> HashSet<PathBuf> {
    let mut names = HashMap::<_, (u64, Vec<_>)>::new();
    let is_changed = |entry: &&Entry| entry.both().is_some() && entry.from.is_none() && !entry.stays();
    for entry in entries.iter().filter(|entry| is_changed(entry) || entry.made_from.is_some()) {
        if let Some(real) = entry
            .made_from
            .as_ref()
            .unwrap_or(&entry.path)
            .symlink_metadata()
            .ok()
            .filter(|real| real.is_file() && real.nlink() > 1)
        {
            names.entry((real.dev(), real.ino())).or_insert((real.nlink(), Vec::new())).1.push(entry.path.clone());
        }
    }
    names
        .into_values()
        .filter(|(all, changed)| (changed.len() as u64) < *all)
        .flat_map(|(_, changed)| changed)
        .collect()
}

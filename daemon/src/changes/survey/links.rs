//! Works out which names are to be of one file. A view has its own copy of a file for each name that is written to.

use std::{
    collections::{HashMap, HashSet},
    fs::Metadata,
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
    for (id, names) in disk::names_of(&files, &survey.rules.project, progress) {
        let first = &written[&id];
        for name in names {
            let Some(mut entry) = follower(survey, draft, name, first.mount, progress) else { continue };
            let place = entry.path.clone();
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

/// The entry for a name that is still one of its file, wherever it was moved, and that has no write of its own.
fn follower(survey: &Survey, draft: &Draft, name: PathBuf, mount: usize, progress: &Progress) -> Option<Entry> {
    let renames = &survey.renames;
    let is_there = |place: &PathBuf| draft.get(place).is_some_and(|entry| entry.after.is_some());
    let moved =
        renames.places_of(&name).find(|place| *place != name && renames.origin(place) == name && is_there(place));
    let place = moved.as_ref().unwrap_or(&name);
    let is_closed = |path| survey.rules.secrets.hides(path) || survey.rules.in_git(path, &RealDisk).is_some();
    if is_closed(&name) || is_closed(place) || renames.is_made_anew(place) {
        return None;
    }
    let Some(entry) = draft.get(place) else {
        let mut before = Node::at(&name, false).ok()??;
        before.content = survey.digest_of_real(&name, &before, progress);
        return Some(Entry::new(name, Some(before), None, mount));
    };
    // With the same content back at the old name, the move looks like a new file.
    let is_unwritten = || copy_in_place(survey, entry).is_some_and(|copy| is_as_real(&copy, &name));
    let is_only_moved = moved.is_some() && (entry.from.as_ref() == Some(&name) || is_unwritten());
    is_only_moved.then(|| Entry { from: None, made_from: entry.from.clone(), ..entry.clone() })
}

/// The staged file, if the view made it of a real one with several names.
fn copy_in_place(survey: &Survey, entry: &Entry) -> Option<Metadata> {
    let staged = survey.contents.get(&entry.path).filter(|_| entry.after.is_some())?.symlink_metadata().ok()?;
    // A copy made by `cp -p` has the same time of access.
    let is_it =
        survey.snapshot.record().findings.is_written_in_place(&staged) && !survey.renames.is_made_anew(&entry.path);
    is_it.then_some(staged)
}

fn is_as_real(staged: &Metadata, real: &Path) -> bool {
    real.symlink_metadata()
        .is_ok_and(|real| (real.len(), real.modified().ok()) == (staged.len(), staged.modified().ok()))
}

/// The entry that has the new content of each real file with several names, wherever that has been moved to.
fn written_in_place(survey: &mut Survey, draft: &Draft) -> HashMap<FileId, Entry> {
    let sources = entry::sources(draft.values());
    let content = |entry: &Entry| entry.after.as_ref().and_then(|after| after.content.clone());
    let mut written = HashMap::new();
    for entry in draft.values().filter(|entry| entry.from.is_none() && !entry.stays()) {
        let Some(staged) = copy_in_place(survey, entry) else { continue };
        let origin = survey.renames.origin(&entry.path);
        if sources.contains(&*origin) || (origin != entry.path && is_as_real(&staged, &origin)) {
            continue;
        }
        let other = real_id(&origin).and_then(|id| written.insert(id, entry.clone()));
        if let Some(other) = other.filter(|other| content(other) != content(entry)) {
            survey.written_apart.extend([other.path, entry.path.clone()]);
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

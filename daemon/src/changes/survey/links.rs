//! Works out which names are to be of one file. A view has its own copy of a file for each name that is written to.

use std::{
    collections::{HashMap, HashSet},
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use super::{Draft, Survey};
use crate::{
    changes::entry::Entry,
    files::disk::{file_id, file_id_at, has_several_names},
    view::node::Node,
};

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
        let kept = draft[first].stays().then(|| file_id_at(first)).flatten();
        for name in others {
            let Some(entry) = draft.get_mut(name) else { continue };
            if entry.stays() && kept.is_some() && file_id_at(name) == kept {
                continue;
            }
            entry.is_replaced = entry.before.is_some();
            if let Some(after) = &mut entry.after {
                after.same_as = Some(first.clone());
            }
        }
    }
}

/// The changed files that have another name, which would keep the old content.
pub fn split(entries: &[Entry]) -> HashSet<PathBuf> {
    let mut names = HashMap::<_, (u64, Vec<_>)>::new();
    let is_changed = |entry: &&Entry| entry.both().is_some() && entry.from.is_none() && !entry.stays();
    for entry in entries.iter().filter(|entry| is_changed(entry) || entry.made_from.is_some()) {
        if let Some(real) =
            entry.made_from.as_ref().unwrap_or(&entry.path).symlink_metadata().ok().filter(has_several_names)
        {
            names.entry(file_id(&real)).or_insert((real.nlink(), Vec::new())).1.push(entry.path.clone());
        }
    }
    names
        .into_values()
        .filter(|(all, changed)| (changed.len() as u64) < *all)
        .flat_map(|(_, changed)| changed)
        .collect()
}

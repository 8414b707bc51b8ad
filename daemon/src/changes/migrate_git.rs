//! Gives the git data of a format 1 set its present form.
//!
//! Format 1 held refs and objects as files. It also recorded the values of the refs, which are now all that counts.

use std::{collections::BTreeSet, path::PathBuf};

use super::{contents::Contents, entry::Entry};
use crate::{
    git::names::{Part, part_of},
    view::node::{Kind, Node},
};

/// An object that the set may hold under this slot.
pub struct HeldObject {
    pub slot: usize,
    pub git_folder: PathBuf,
    pub name: PathBuf,
}

/// Returns the objects that are no longer entries. It also takes its own result.
pub fn take_refs_and_objects(contents: &mut Contents) -> Vec<HeldObject> {
    let mut objects = Vec::new();
    let mut next_slot = contents.entries.iter().map(|entry| entry.slot + 1).max().unwrap_or_default();
    for repository in &mut contents.repositories {
        let folder = &repository.folder;
        let name = |entry: &Entry| entry.path.strip_prefix(folder).ok().map(PathBuf::from);
        let holds_values = |name: &PathBuf| name.starts_with("refs") || name.ends_with("packed-refs") || name == "HEAD";
        let refs: Vec<_> =
            contents.entries.iter().filter(|entry| name(entry).is_some_and(|it| holds_values(&it))).collect();
        // Refs that are oddly written were read as files, and stay so.
        let are_values = refs.iter().all(|entry| entry.class.is_git());
        let mut taken: BTreeSet<_> = refs.iter().filter(|_| are_values).map(|entry| entry.slot).collect();
        if !are_values {
            repository.changes.refs.clear();
        }
        for (entry, name) in contents.entries.iter().filter_map(|entry| Some((entry, name(entry)?))) {
            let part = part_of(&name);
            let is_derived =
                matches!(part, Part::Scrap | Part::Shortcut) && !name.to_string_lossy().starts_with("sharedindex");
            if entry.class.is_git() && (part.is_object() || is_derived) {
                taken.insert(entry.slot);
                if part.is_object() && part != Part::ObjectFolder {
                    objects.push(HeldObject { slot: entry.slot, git_folder: folder.clone(), name });
                }
            }
        }
        let Some(first) = contents.entries.iter().find(|entry| taken.contains(&entry.slot)).cloned() else { continue };
        contents.entries.retain(|entry| !taken.contains(&entry.slot));
        if let Err(at) = contents.entries.binary_search_by(|entry| entry.path.cmp(folder)) {
            contents.entries.insert(at, entry_for(folder.clone(), &first, next_slot));
            next_slot += 1;
        }
    }
    objects
}

/// The git folder itself stands in the set for the changes that are no files.
fn entry_for(folder: PathBuf, like: &Entry, slot: usize) -> Entry {
    let node = like.before.clone().or(like.after.clone());
    let node = node.map(|node| Node { kind: Kind::Folder, mode: 0o755, size: 0, content: None, ..node });
    Entry { slot, class: like.class, goes_with_git: true, ..Entry::new(folder, node.clone(), node, like.mount) }
}

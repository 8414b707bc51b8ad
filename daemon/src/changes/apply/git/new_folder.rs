//! A repository or a worktree that a set has made is taken back as it is by then, if its refs still have their values.
//! Git's housekeeping may have put its refs and objects in quite other files.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    path::Path,
};

use crate::{
    changes::{apply::sides::Direction, contents::Contents, entry::Entry, repository::Repository},
    files::tree,
    git::{
        names::{Part, part_of},
        refs::{LogChange, RefChanges, RefFiles, Refs},
    },
    view::node::Node,
};

pub fn entries_as_found(contents: &Contents, direction: Direction) -> Cow<'_, [Entry]> {
    let is_due =
        |repository: &&Repository| direction == Direction::Undo && repository.is_new && has_its_refs(repository);
    let folders: Vec<_> = contents.repositories.iter().filter(is_due).map(|repository| &repository.folder).collect();
    if folders.is_empty() {
        return Cow::Borrowed(&contents.entries);
    }
    let mut entries: BTreeMap<_, _> =
        contents.entries.iter().map(|entry| (entry.path.clone(), entry.clone())).collect();
    let mut slot = contents.entries.iter().map(|entry| entry.slot).max().unwrap_or_default();
    for folder in folders {
        let Some(top) = entries.get(folder).cloned() else { continue };
        let is_storage = |path: &Path| {
            let part = path.strip_prefix(folder).map(part_of);
            path == folder.join("FETCH_HEAD")
                || part.is_ok_and(|part| part.is_object() || matches!(part, Part::Refs | Part::Shortcut | Part::Scrap))
        };
        entries.retain(|path, _| !is_storage(path) || path.symlink_metadata().is_ok());
        tree::visit(folder, |path, status| {
            let found = Node::of(status);
            let is_holder = status.is_dir() && path.ends_with("info");
            if !is_storage(path) && !is_holder {
                return;
            }
            let entry = entries.entry(path.into()).or_insert_with(|| {
                slot += 1;
                Entry { path: path.into(), slot, ..top.clone() }
            });
            entry.after = Some(found);
        });
    }
    Cow::Owned(entries.into_values().collect())
}

/// Whether it has no work of the user's. What they have fetched into it is elsewhere too.
fn has_its_refs(repository: &Repository) -> bool {
    let made = repository.changes.applied_to(&Refs::default(), |_| true);
    let Some(now) = RefFiles::read(&repository.folder).refs() else { return false };
    let changes = RefChanges::between(&made, &now);
    let is_local = |name: &str| !name.starts_with("refs/remotes/");
    let known: HashSet<_> = repository.changes.named().collect();
    let mut logged = changes.logs.iter().filter(|log| is_local(&log.name)).flat_map(LogChange::added);
    !changes.moves().any(|change| is_local(&change.name))
        && !changes.changes_the_stashes()
        && logged.all(|entry| known.contains(entry.new.as_str()))
}

//! Tells moves from deletions and additions. A view copies a file to move it, but keeps its size and its time.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs::Metadata,
    path::{Path, PathBuf},
};

use super::{Draft, Reason, Survey};
use crate::{
    changes::{
        by_product,
        entry::{Entry, Kind, Node, digest},
    },
    exec::{leftovers, view::Mask},
};

/// Files of one size and time are compared with at most this many others.
const MAX_TRIES: usize = 8;

/// `moved` holds the place of each mask that was found elsewhere, and where. Returns the paths to leave out.
pub fn of_masks(survey: &Survey, draft: &mut Draft, moved: &[(PathBuf, PathBuf)]) -> Vec<(PathBuf, Reason)> {
    let (mut refused, mut vacated) = (Vec::new(), BTreeSet::new());
    for (origin, path) in moved {
        let Some(mask) = survey.mask(origin) else { continue };
        let mount = |path| draft.get(path).map(|entry| entry.mount);
        let has_left = draft.get(origin).is_some_and(|entry| entry.before.is_some()) && mount(origin) == mount(path);
        if has_left && stays_hidden(survey, mask, path) && vacated.insert(origin) {
            draft.entry(path.clone()).and_modify(|entry| entry.from = Some(origin.clone()));
        } else {
            let reason = if survey.rules.keeps(origin) { Reason::SecretRenamed } else { Reason::Unopened };
            refused.extend([origin, path].map(|end| (end.clone(), reason)));
        }
    }
    let is_rewritten =
        |entry: &&Entry| entry.before.is_some() && entry.after.is_some() && !vacated.contains(&entry.path);
    let masked = survey.stage.masks.iter().filter_map(|mask| draft.get(&mask.path));
    refused.extend(masked.filter(is_rewritten).map(|entry| (entry.path.clone(), Reason::SecretRewritten)));
    refused
}

/// Whether what a mask stands for would be as hard to read at `path` as it is now.
fn stays_hidden(survey: &Survey, mask: &Mask, path: &Path) -> bool {
    let (rules, secrets) = (&survey.rules, &survey.rules.secrets);
    // Some secrets are known only by their place.
    let holds_a_secret = secrets.paths.iter().any(|secret| secret.starts_with(&mask.path));
    let is_only_private = secrets.is_private(&mask.path) && !secrets.is_secret(&mask.path, mask.is_folder);
    let is_hidden_there = secrets.is_secret(path, mask.is_folder)
        || (is_only_private && !holds_a_secret && secrets.hides_as(path, mask.is_folder));
    // The search for secrets passes over git's store, and over a toolchain's packages.
    let is_searched = rules.in_git(path).is_none() && !rules.may_be_read_unasked(path);
    !(mask.is_secret || holds_a_secret) || (is_hidden_there && is_searched)
}

pub fn of_files(survey: &Survey, draft: &mut Draft) {
    let key = |entry: &Entry, node: &Node| (entry.mount, node.kind == Kind::Link, node.size, node.modified);
    let is_movable = |node: &&Node| matches!(node.kind, Kind::File | Kind::Link);
    // By name too, as the files of one archive or checkout may all have one time.
    let mut sources = HashMap::<_, HashMap<OsString, Vec<PathBuf>>>::new();
    for entry in draft.values().filter(|entry| !entry.is_mode_change() && survey.mask(&entry.path).is_none()) {
        if let Some(before) = entry.before.as_ref().filter(is_movable) {
            let name = entry.path.file_name().unwrap_or_default().into();
            sources.entry(key(entry, before)).or_default().entry(name).or_default().push(entry.path.clone());
        }
    }
    sources.values_mut().flat_map(HashMap::values_mut).for_each(|paths| paths.reverse());
    let mut found = Vec::new();
    for entry in draft.values().filter(|entry| entry.from.is_none() && !entry.is_mode_change()) {
        let Some(after) = entry.after.as_ref().filter(is_movable) else { continue };
        let Some(by_name) = sources.get_mut(&key(entry, after)) else { continue };
        let own = entry.path.file_name().unwrap_or_default();
        let names = by_name.get_key_value(own).into_iter().chain(by_name.iter());
        let candidates =
            names.flat_map(|(name, paths)| paths.iter().enumerate().rev().map(move |(at, path)| (name, at, path)));
        let is_source =
            |(.., path): &(_, _, &PathBuf)| **path != entry.path && digest(path, after.kind).ok() == after.content;
        let Some((name, at)) = candidates.take(MAX_TRIES).find(is_source).map(|(name, at, _)| (name.clone(), at))
        else {
            continue;
        };
        let paths = by_name.entry(name.clone()).or_default();
        found.push((paths.remove(at), entry.path.clone(), after.content.clone()));
        if paths.is_empty() {
            by_name.remove(&name);
        }
    }
    for (source, path, content) in found {
        if let Some(before) = draft.get_mut(&source).and_then(|entry| entry.before.as_mut()) {
            before.content = content;
        }
        draft.entry(path).and_modify(|entry| entry.from = Some(source));
    }
}

/// A folder is moved as its files are. The new one takes after the old, and so does each folder in it.
pub fn of_folders(draft: &mut Draft) {
    let is_new = |draft: &Draft, path: &Path| {
        draft.get(path).is_some_and(|it| !it.is_mode_change() && it.after.as_ref().is_some_and(Node::is_folder))
    };
    let is_gone = |draft: &Draft, path: &Path| {
        draft.get(path).is_some_and(|it| !it.is_mode_change() && it.before.as_ref().is_some_and(Node::is_folder))
    };
    let mut origins = HashMap::new();
    for (path, from) in draft.values().filter_map(|entry| Some((&entry.path, entry.from.as_ref()?))) {
        let pairs = path.ancestors().zip(from.ancestors()).skip(1);
        origins.extend(
            pairs
                .take_while(|(new, old)| is_new(draft, new) && is_gone(draft, old))
                .map(|(new, old)| (new.to_owned(), old.to_owned())),
        );
    }
    for path in draft.keys().filter(|path| is_new(draft, path)).cloned().collect::<Vec<_>>() {
        let within = || {
            Some(draft.get(path.parent()?)?.heir_of.as_ref()?.join(path.file_name()?)).filter(|old| is_gone(draft, old))
        };
        let origin = origins.remove(&path).or_else(within);
        draft.entry(path).and_modify(|entry| entry.heir_of = origin);
    }
}

/// The files that look deleted, but that the model took for moved: to `/tmp`, to scratch or into a by-product.
pub fn to_dropped_places(survey: &Survey, draft: &Draft) -> Vec<PathBuf> {
    let sources: HashSet<_> = draft.values().filter_map(|entry| entry.from.as_deref()).collect();
    let is_cache = |path: &Path| path.ancestors().any(by_product::is_named);
    let gone = draft
        .values()
        .filter(|entry| entry.after.is_none() && !sources.contains(&*entry.path) && !is_cache(&entry.path));
    let gone: Vec<_> =
        gone.filter_map(|entry| Some((&entry.path, entry.before.as_ref().filter(|it| !it.is_folder())?))).collect();
    if gone.is_empty() {
        return Vec::new();
    }
    let (mut dropped, stage) = (HashSet::new(), &survey.stage);
    let places = survey.dropped.iter().map(|(_, staged)| staged.clone()).chain([stage.tmp(), stage.scratch.clone()]);
    let mut times = HashSet::new();
    for place in places {
        let mut see = |status: &Metadata| {
            let node = Node::of(status);
            dropped.extend((!node.is_folder()).then_some((node.size, node.modified)));
            times.extend(status.modified().ok().filter(|_| node.size == 0));
        };
        place.symlink_metadata().iter().for_each(&mut see);
        leftovers::visit(&place, |_, status| see(status));
    }
    let is_lost = |(path, node): &(&PathBuf, &Node)| {
        dropped.contains(&(node.size, node.modified))
            || survey.mask(path).is_some_and(|mask| times.contains(&mask.modified))
    };
    gone.into_iter().filter(is_lost).map(|(path, _)| path.clone()).collect()
}

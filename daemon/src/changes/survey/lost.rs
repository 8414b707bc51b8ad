//! Finds what counts on a place that is not kept: the files that were moved there, and the links that lead there.

use std::{
    collections::{BTreeSet, HashSet},
    fs::Metadata,
    path::{Path, PathBuf},
};

use super::{Draft, Survey};
use crate::{
    changes::entry::{self, Entry},
    files::tree,
    view::{
        by_product,
        node::{Kind, Node},
    },
};

/// The files that look deleted, but that the model took for moved: to `/tmp`, to scratch or into a by-product.
pub fn find(survey: &Survey, draft: &Draft) -> Vec<PathBuf> {
    let sources = entry::sources(draft.values());
    let is_cache = |path: &Path| path.ancestors().any(by_product::is_named);
    let gone = draft
        .values()
        .filter(|entry| entry.after.is_none() && !sources.contains(&*entry.path) && !is_cache(&entry.path));
    let gone: Vec<_> =
        gone.filter_map(|entry| Some((&entry.path, entry.before.as_ref().filter(|it| !it.is_folder())?))).collect();
    if gone.is_empty() {
        return Vec::new();
    }
    let (mut dropped, snapshot) = (HashSet::new(), &survey.snapshot);
    let places = survey
        .dropped
        .iter()
        .map(|(_, staged)| staged.clone())
        .chain([snapshot.tmp(), snapshot.record().scratch.clone()]);
    let mut times = HashSet::new();
    for place in places {
        let mut see = |status: &Metadata| {
            let node = Node::of(status);
            dropped.extend((!node.is_folder()).then_some((node.size, node.modified)));
            times.extend(status.modified().ok().filter(|_| node.bytes() == 0));
        };
        place.symlink_metadata().iter().for_each(&mut see);
        tree::visit(&place, |_, status| see(status));
    }
    let is_lost = |(path, node): &(&PathBuf, &Node)| {
        dropped.contains(&(node.size, node.modified))
            || survey.cover(path).is_some_and(|cover| times.contains(&cover.modified))
    };
    gone.into_iter().filter(is_lost).map(|(path, _)| path.clone()).collect()
}

/// What the new links lead to, where that is not kept.
pub fn targets(survey: &Survey, draft: &Draft) -> Vec<PathBuf> {
    let is_link = |entry: &&Entry| entry.after.as_ref().is_some_and(|after| after.kind == Kind::Link);
    let links = draft.values().filter(is_link).filter_map(|entry| survey.contents.get(&entry.path));
    BTreeSet::from_iter(links.filter_map(|link| survey.snapshot.dropped_target_of(link))).into_iter().collect()
}

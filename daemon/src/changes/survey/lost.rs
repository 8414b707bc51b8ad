//! Finds the files that would be deleted only because the place that they were moved to is not kept.

use std::{
    collections::HashSet,
    fs::Metadata,
    path::{Path, PathBuf},
};

use super::{Draft, Survey};
use crate::{
    changes::entry,
    files::tree,
    view::{by_product, node::Node},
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
            times.extend(status.modified().ok().filter(|_| node.size == 0));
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

//! Finds the paths that are no longer as a set expects them.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

use super::Sides;
use crate::changes::{
    by_product,
    entry::{self, Node},
    progress::Progress,
};

/// `untouched` is for a set that was never applied. Entries in `released` are not the set's to check.
pub fn find(sides: &Sides, released: &BTreeSet<usize>, untouched: bool, progress: &Progress) -> Vec<PathBuf> {
    progress.begin("the files to be checked", sides.entries.len());
    let (mut conflicts, mut folders) = (BTreeSet::new(), HashMap::new());
    for (index, entry) in sides.entries.iter().enumerate().filter(|(index, _)| !released.contains(index)) {
        progress.advance();
        let (path, folder) = (&entry.path, entry.path.parent().unwrap_or(Path::new("/")));
        match sides.parent(index).filter(|parent| !released.contains(parent)) {
            // Its folder is yet to be made.
            Some(parent) if !sides.now(parent).is_some_and(Node::is_folder) => continue,
            Some(_) => {}
            // A link in place of a folder would send the change elsewhere.
            None if *folders
                .entry(folder)
                .or_insert_with(|| folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == folder)) => {}
            None => {
                conflicts.insert(folder.to_owned());
                continue;
            }
        }
        match sides.now(index) {
            None if path.symlink_metadata().is_err() => {}
            Some(node) if node.is_at(path, untouched) => {
                if node.is_folder() && !entry.is_mode_change() {
                    conflicts.extend(strangers(sides, path));
                }
            }
            _ => _ = conflicts.insert(path.clone()),
        }
    }
    conflicts.into_iter().collect()
}

/// What has come into a folder that is to go. A by-product may go with it.
fn strangers(sides: &Sides, folder: &Path) -> Vec<PathBuf> {
    let is_known = |path: &Path| entry::position(sides.entries, path).is_some_and(|index| sides.now(index).is_some());
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| !is_known(path) && !by_product::is_one(path)).collect()
}

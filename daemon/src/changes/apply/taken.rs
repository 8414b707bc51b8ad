//! Checks again each file that a set takes away, since it may have been opened or written to after the first check.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use super::{Sides, obstacles::Obstacles, spare_name::is_spare_name, transit::Routes};
use crate::{
    files::{in_use::Writers, time::Version},
    view::{by_product, node::Node},
};

struct Expected<'a> {
    slot: usize,
    path: &'a Path,
    /// `None` for a folder, which must be empty by the time it goes.
    version: Option<Version>,
    may_be_in_use: bool,
}

/// By where each goes to.
pub struct Taken<'a>(HashMap<PathBuf, Expected<'a>>);

impl<'a> Taken<'a> {
    pub fn new(sides: &Sides<'a>, routes: &Routes, seen: &HashMap<usize, Version>) -> Self {
        let mut all = HashMap::new();
        for index in sides.all().filter(|&index| sides.is_removed(index)) {
            let slot = sides.entries[index].slot;
            let version = seen.get(&slot).copied();
            if version.is_some() || sides.now(index).is_some_and(Node::is_folder) {
                let expected =
                    Expected { slot, path: sides.path(index), version, may_be_in_use: is_spare_name(sides, index) };
                all.insert(routes.outgoing(sides, index), expected);
            }
        }
        Self(all)
    }

    /// Before the first step, when giving up costs nothing.
    pub fn check_in_place(&self) -> Result<(), Obstacles> {
        let files = self.0.values().filter(|expected| expected.version.is_some());
        check(files.map(|expected| (expected.path, expected)), &Writers::default())
    }

    /// Just after a step has moved something here.
    pub fn check_arrival(&self, place: &Path, writers: &Writers) -> Result<(), Obstacles> {
        check(self.0.get(place).map(|expected| (place, expected)), writers)
    }

    /// Just before the commit. A program that had found a file's name before it was taken has opened it by now.
    pub fn check_all(&self) -> Result<(), Obstacles> {
        check(self.0.iter().map(|(place, expected)| (place.as_path(), expected)), &Writers::default())
    }
}

fn check<'a>(all: impl IntoIterator<Item = (&'a Path, &'a Expected<'a>)>, writers: &Writers) -> Result<(), Obstacles> {
    let mut obstacles = Obstacles::default();
    for (place, &Expected { slot, path, version, may_be_in_use }) in all {
        match version {
            None => {
                let inner = fs::read_dir(place).into_iter().flatten().flatten();
                for stranger in inner.filter(|inner| !by_product::is_one(&inner.path())) {
                    obstacles.add_changed(slot, &path.join(stranger.file_name()));
                }
            }
            Some(_) if may_be_in_use => {}
            // In this order, so that a program cannot write and close between the two.
            Some(_) if writers.has_one(place) => obstacles.add_in_use(slot, path, writers.name(place)),
            Some(version) if !place.symlink_metadata().is_ok_and(|status| Version::of(&status) == version) => {
                obstacles.add_changed(slot, path);
            }
            Some(_) => {}
        }
    }
    if obstacles.is_empty() { Ok(()) } else { Err(obstacles) }
}

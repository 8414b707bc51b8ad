//! Orders the renames and changes of mode that turn one side of a set into the other.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    Sides,
    journal::{PARKED, Step},
};
use crate::changes::{
    entry::{self, Kind},
    error::at,
};

/// Where files come from and go to, on one mount.
pub struct Depot {
    pub incoming: PathBuf,
    pub outgoing: PathBuf,
}

pub fn plan(sides: &Sides, released: &BTreeSet<usize>, depots: &[Depot]) -> io::Result<Vec<Step>> {
    let status = |path: &Path| path.symlink_metadata().map_err(at(path));
    // Files that move are parked first and put back last, so that no order of moves can get in its own way.
    let [mut parks, mut takes, mut puts, mut unparks]: [Vec<Step>; 4] = Default::default();
    // What must be open for the renames, and each path's inode, mode and wanted mode once they are done.
    let (mut to_open, mut modes) = (BTreeSet::new(), BTreeMap::new());
    for (index, entry) in sides.entries.iter().enumerate().filter(|(index, _)| !released.contains(index)) {
        let (path, depot, alone) = (entry.path.clone(), &depots[entry.mount], sides.carrier(index).is_none());
        let parking = |index: usize| depot.outgoing.join(format!("{PARKED}{index}"));
        let is_in_old_folder =
            sides.parent(index).filter(|it| !released.contains(it)).is_none_or(|it| sides.entries[it].is_mode_change());
        let mut origin = path.clone();
        if !entry.is_mode_change() {
            let leaves = sides.now(index).filter(|_| alone || sides.is_source(index));
            if let Some(node) = leaves {
                let (steps, slot) = if sides.is_source(index) {
                    (&mut parks, parking(index))
                } else {
                    (&mut takes, depot.outgoing.join(index.to_string()))
                };
                steps.push(Step::Take { path: path.clone(), slot });
                to_open.extend(matches!(node.kind, Kind::Folder | Kind::Closed).then(|| path.clone()));
            }
            to_open.extend(entry.path.parent().filter(|_| leaves.is_some() || is_in_old_folder).map(Path::to_owned));
            let source = sides.source(index);
            origin = source.map_or_else(
                || depot.incoming.join(sides.incoming_slot(index)),
                |from| sides.entries[from].path.clone(),
            );
            if sides.next(index).is_some() && (alone || source.is_some()) {
                let (steps, slot) =
                    source.map_or_else(|| (&mut puts, origin.clone()), |from| (&mut unparks, parking(from)));
                steps.push(Step::Put { path: path.clone(), slot, inode: status(&origin)?.ino() });
            }
        }
        // A file that comes from the depot has its mode already.
        let needs_mode = |node: &&entry::Node| {
            node.kind != Kind::Link
                && (node.is_folder() || node.kind == Kind::Closed || !origin.starts_with(&depot.incoming))
        };
        if let Some(next) = sides.next(index).filter(needs_mode) {
            // One that lies in a folder closed to its owner is as it was when it left.
            let Ok(now) = origin.symlink_metadata() else { continue };
            modes.insert(path, (now.ino(), now.mode() & 0o7777, next.mode));
        }
    }
    let (mut steps, mut opened) = (Vec::new(), BTreeSet::new());
    for folder in to_open {
        let now = status(&folder)?;
        let (inode, old) = (now.ino(), now.mode() & 0o7777);
        if old & 0o700 != 0o700 && now.uid() == nix::unistd::geteuid().as_raw() {
            if entry::position(sides.entries, &folder).is_none_or(|index| released.contains(&index)) {
                modes.insert(folder.clone(), (inode, old, old));
            }
            opened.insert(inode);
            steps.push(Step::Mode { path: folder, inode, old, new: old | 0o700 });
        }
    }
    // The innermost first: a git object leaves before its folder, and a folder is closed after what it holds.
    steps.extend(parks.into_iter().chain(takes.into_iter().rev()).chain(puts).chain(unparks));
    for (path, (inode, old, new)) in modes.into_iter().rev() {
        let old = if opened.contains(&inode) { old | 0o700 } else { old };
        steps.extend((old != new).then_some(Step::Mode { path, inode, old, new }));
    }
    Ok(steps)
}

//! Orders the renames and changes of mode that turn one side of a set into the other.
//!
//! All that leaves its place goes first, from the innermost outwards. Then all that arrives, from the outermost inwards.
//! A file that moves waits outside in between, so that no order of moves can get in its own way.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Direction, Sides, step::Step, transit::Routes};
use crate::{
    changes::entry,
    files::{
        at,
        disk::{FileId, file_id},
        time::Version,
    },
    view::node::{Kind, Node},
};

const OWNER: u32 = 0o700;

fn status(path: &Path) -> io::Result<Metadata> {
    path.symlink_metadata().map_err(at(path))
}

pub fn plan(sides: &Sides, routes: &Routes) -> io::Result<Vec<Step>> {
    let (mut steps, opened) = open_folders(sides, routes)?;
    for index in sides.all().rev().filter(|&index| sides.leaves(index) && !is_swapped(sides, routes, index)) {
        let slot = if sides.is_removed(index) { routes.outgoing(sides, index) } else { routes.parking(sides, index) };
        steps.push(Step::Take { path: sides.path(index).into(), slot });
    }
    let returning = returning_names(sides, routes)?;
    for index in sides.all().filter(|&index| sides.arrives(index)) {
        steps.extend(arrival(sides, routes, index, &returning)?);
    }
    steps.extend(set_modes(sides, routes, opened)?);
    Ok(steps)
}

fn is_swapped(sides: &Sides, routes: &Routes, index: usize) -> bool {
    let is_file = |node: Option<&Node>| node.is_some_and(|node| matches!(node.kind, Kind::File | Kind::Link));
    sides.is_removed(index)
        && sides.is_brought(index)
        && is_file(sides.now(index))
        && is_file(sides.next(index))
        && sides.changing_parent(index).is_none()
        && routes.can_swap(sides, index)
}

/// How many names of each file an undo brings back.
fn returning_names(sides: &Sides, routes: &Routes) -> io::Result<HashMap<FileId, u64>> {
    let mut names = HashMap::new();
    for index in sides.all().filter(|&index| sides.direction == Direction::Undo && sides.is_brought(index)) {
        *names.entry(file_id(&status(&routes.incoming(sides, index))?)).or_default() += 1;
    }
    Ok(names)
}

fn arrival(sides: &Sides, routes: &Routes, index: usize, returning: &HashMap<FileId, u64>) -> io::Result<Vec<Step>> {
    let path = sides.path(index).to_owned();
    if let Some(source) = sides.source(index) {
        let inode = status(sides.path(source))?.ino();
        return Ok(vec![Step::Put { path, slot: routes.parking(sides, source), inode, brought: None }]);
    }
    let slot = routes.incoming(sides, index);
    let status = status(&slot)?;
    let brought = Version::of(&status);
    let mut steps = Vec::new();
    // Before it is in place, where others could read it. A folder must stay open until it is filled.
    let has_names_elsewhere = returning.get(&file_id(&status)).is_some_and(|&names| names < status.nlink());
    let is_shared = |next: &Node| has_names_elsewhere || (status.nlink() > 1 && next.same_as.is_some());
    let needs_mode = |next: &&Node| next.kind == Kind::File && next.mode != status.mode() & 0o7777;
    // Another name of a file must leave the mode of that alone.
    if let Some(next) = sides.next(index).filter(needs_mode).filter(|next| !is_shared(next)) {
        steps.push(Step::Mode {
            path: slot.clone(),
            inode: brought.inode,
            old: status.mode() & 0o7777,
            new: next.mode,
        });
    }
    if is_swapped(sides, routes, index) {
        steps.push(Step::Swap { path, slot: slot.clone(), brought });
        steps.push(Step::Take { path: slot, slot: routes.outgoing(sides, index) });
    } else {
        let is_whole_tree = sides.next(index).is_some_and(|next| next.kind == Kind::Closed);
        steps.push(Step::Put { path, slot, inode: brought.inode, brought: (!is_whole_tree).then_some(brought) });
    }
    Ok(steps)
}

/// Where what is to be at an entry's path is before the first step.
fn origin(sides: &Sides, routes: &Routes, index: usize) -> PathBuf {
    sides.origin(index).map_or_else(|| routes.incoming(sides, index), |origin| sides.path(origin).into())
}

/// Opens to their owner the folders that are renamed, or whose entries are. Returns the steps, and each folder's status.
fn open_folders(sides: &Sides, routes: &Routes) -> io::Result<(Vec<Step>, BTreeMap<PathBuf, Metadata>)> {
    let is_folder = |node: Option<&Node>| node.is_some_and(|node| matches!(node.kind, Kind::Folder | Kind::Closed));
    let mut folders = BTreeSet::new();
    for index in sides.all() {
        let path = sides.path(index);
        if sides.leaves(index) {
            folders.extend(path.parent().map(Path::to_owned));
            if is_folder(sides.now(index)) {
                folders.insert(path.into());
            }
        }
        if sides.arrives(index) {
            match sides.changing_parent(index) {
                Some(parent) => folders.extend([origin(sides, routes, parent)]),
                None => folders.extend(path.parent().map(Path::to_owned)),
            }
            if is_folder(sides.next(index)) {
                folders.insert(origin(sides, routes, index));
            }
        }
    }
    let (mut steps, mut opened) = (Vec::new(), BTreeMap::new());
    for folder in folders {
        let now = status(&folder)?;
        let old = now.mode() & 0o7777;
        if old & OWNER != OWNER && now.uid() == nix::unistd::geteuid().as_raw() {
            steps.push(Step::Mode { path: folder.clone(), inode: now.ino(), old, new: old | OWNER });
            opened.insert(folder, now);
        }
    }
    Ok((steps, opened))
}

/// The innermost first, as a folder may end closed.
fn set_modes(sides: &Sides, routes: &Routes, opened: BTreeMap<PathBuf, Metadata>) -> io::Result<Vec<Step>> {
    let mut wanted = BTreeMap::new();
    let opened_inodes: HashSet<_> = opened.values().map(file_id).collect();
    for (folder, status) in opened {
        let has_entry = entry::position(sides.entries, &folder).is_some();
        if !has_entry && !routes.holds(&folder) {
            wanted.insert(folder, (status.mode() & 0o7777, status));
        }
    }
    for index in sides.all() {
        let Some(next) = sides.next(index).filter(|next| next.kind != Kind::Link) else { continue };
        if next.kind != Kind::File || !sides.is_brought(index) {
            wanted.insert(sides.path(index).into(), (next.mode, status(&origin(sides, routes, index))?));
        }
    }
    let step = |(path, (new, status)): (PathBuf, (u32, Metadata))| {
        let added = if opened_inodes.contains(&file_id(&status)) { OWNER } else { 0 };
        let old = status.mode() & 0o7777 | added;
        (old != new).then_some(Step::Mode { path, inode: status.ino(), old, new })
    };
    Ok(wanted.into_iter().rev().filter_map(step).collect())
}

//! The ways by which files come into the project and leave it.
//!
//! Only a rename is whole or not at all, and it stays on one mount. So each mount has a transit folder: in the set's
//! own folder if the held files are on that mount, and else in the project. Files are copied to and from one of those.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use ash_shared::private;

use super::{Direction, Sides, check::Merge, spare_name::is_spare_name, step::PARKED};
use crate::{
    changes::{
        Set,
        entry::{self, Entry},
    },
    files::{
        at,
        copy::{self, Copier},
        disk,
        progress::Progress,
        tree::{self, set_mode},
    },
    view::node::{Kind, Node},
};

struct Transit {
    folder: PathBuf,
    /// Whether the held files are on its mount.
    is_near: bool,
    can_swap: bool,
}

pub struct Routes {
    /// What is held now, and what will be.
    held: PathBuf,
    displaced: PathBuf,
    /// By mount.
    transits: BTreeMap<usize, Transit>,
    /// The slots of files that were made for this occasion, in a transit.
    prepared: HashSet<usize>,
    /// The slots of hard links that need not be kept, as they can be made again.
    spare: HashSet<usize>,
}

impl Routes {
    /// Touches no file. `next` is the set as it will be.
    pub fn new(set: &Set, next: &Set, sides: &Sides, mounts: &[PathBuf]) -> Self {
        let mut routes = Self {
            held: set.held(set.generation),
            displaced: set.held(next.generation),
            transits: BTreeMap::new(),
            prepared: HashSet::new(),
            spare: HashSet::new(),
        };
        let passes = |&index: &usize| sides.is_removed(index) || sides.arrives(index);
        let used: BTreeSet<_> = sides.all().filter(passes).map(|index| sides.entries[index].mount).collect();
        for (mount, root) in mounts.iter().enumerate().filter(|(mount, _)| used.contains(mount)) {
            let is_near = disk::is_same_mount(root, &set.folder);
            let folder = if is_near {
                set.folder.join(format!("transit-{mount}"))
            } else {
                root.join(format!(".ash-{}", set.id))
            };
            routes.transits.insert(mount, Transit { folder, is_near, can_swap: false });
        }
        let spare = sides.all().filter(|&index| sides.direction == Direction::Undo && is_spare_name(sides, index));
        routes.spare = spare.map(|index| sides.entries[index].slot).collect();
        routes
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.transits.values().map(|transit| transit.folder.clone()).collect()
    }

    /// Whether it is among the held files or in a transit.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.held) || self.transits.values().any(|transit| path.starts_with(&transit.folder))
    }

    fn transit(&self, entry: &Entry) -> Option<&Transit> {
        self.transits.get(&entry.mount)
    }

    fn in_transit(&self, entry: &Entry, way: &str, prefix: &str) -> PathBuf {
        let folder = self.transit(entry).map_or(&self.displaced, |transit| &transit.folder);
        folder.join(way).join(format!("{prefix}{}", entry.slot))
    }

    pub fn can_swap(&self, sides: &Sides, index: usize) -> bool {
        self.transit(&sides.entries[index]).is_some_and(|transit| transit.can_swap)
    }

    pub fn incoming(&self, sides: &Sides, index: usize) -> PathBuf {
        let entry = &sides.entries[index];
        if self.prepared.contains(&entry.slot) {
            self.in_transit(entry, "in", "")
        } else {
            self.held.join(entry.slot.to_string())
        }
    }

    pub fn parking(&self, sides: &Sides, index: usize) -> PathBuf {
        self.in_transit(&sides.entries[index], "out", PARKED)
    }

    pub fn outgoing(&self, sides: &Sides, index: usize) -> PathBuf {
        let entry = &sides.entries[index];
        // Only a copy of a folder is kept. A shell that was in the folder itself would go on working among the held files.
        let is_kept_itself = self.transit(entry).is_some_and(|transit| transit.is_near)
            && !sides.now(index).is_some_and(Node::is_folder)
            && !self.spare.contains(&entry.slot);
        if is_kept_itself { self.displaced.join(entry.slot.to_string()) } else { self.in_transit(entry, "out", "") }
    }

    /// Makes the transits, and in them each file that cannot come straight from the held ones.
    pub fn prepare(&mut self, sides: &Sides, merges: &HashMap<usize, Merge>, progress: &Progress) -> io::Result<()> {
        let mut copier = Copier::default();
        private::create_folder(&self.displaced).map_err(at(&self.displaced))?;
        copier.made.extend(self.displaced.ancestors().take(3).map(PathBuf::from));
        for transit in self.transits.values_mut() {
            let ways = ["in", "out"].map(|way| transit.folder.join(way));
            ways.iter().try_for_each(|way| private::create_folder(way).map_err(at(way)))?;
            transit.can_swap = disk::exchange(&ways[0], &ways[1]).is_ok();
            copier.made.extend(ways[0].ancestors().take(3).map(PathBuf::from));
        }
        let mut brought: Vec<_> = sides.all().filter(|&index| sides.is_brought(index)).collect();
        // A link needs its file first.
        brought.sort_by_key(|&index| sides.next(index).is_some_and(|next| next.same_as.is_some()));
        progress.begin("the files to be made ready", brought.len());
        for index in brought {
            progress.advance();
            let entry = &sides.entries[index];
            let (held, fresh) = (self.held.join(entry.slot.to_string()), self.in_transit(entry, "in", ""));
            if let Some(merge) = merges.get(&entry.slot) {
                write_like(&fresh, &merge.result, &merge.path).map_err(at(&entry.path))?;
                copier.made.push(fresh);
            } else if let Some(other) = self.file_to_link(sides, index, progress) {
                match fs::hard_link(&other, &fresh) {
                    // As where only a file's owner may link it.
                    Err(error) if error.kind() == io::ErrorKind::PermissionDenied => copy::file(&other, &fresh),
                    linked => linked,
                }
                .map_err(at(&entry.path))?;
            } else if self.transit(entry).is_some_and(|transit| !transit.is_near) {
                copier.tree(&held, &fresh)?;
            } else {
                continue;
            }
            self.prepared.insert(entry.slot);
        }
        disk::sync(&copier.made)
    }

    /// Where the file is now of which this entry is to be another name.
    fn file_to_link(&self, sides: &Sides, index: usize, progress: &Progress) -> Option<PathBuf> {
        let next = sides.next(index)?;
        let other = next.same_as.as_ref()?;
        let place = match entry::position(sides.entries, other) {
            Some(other) if sides.is_brought(other) => return Some(self.incoming(sides, other)),
            Some(other) => sides.path(sides.origin(other)?),
            None => other,
        };
        let real = Node::at(place, false).ok()??;
        // A new link shows whatever its file holds by now. An old name comes back with what it held.
        let fits =
            real.kind == Kind::File && (sides.direction == Direction::Apply || next.is_held_by(&real, place, progress));
        Some(place.to_owned()).filter(|place| fits && place.canonicalize().is_ok_and(|real| real == *place))
    }

    /// The room that all that has left the project takes.
    pub fn displaced_bytes(&self, sides: &Sides) -> u64 {
        let mut counted = HashSet::new();
        let is_counted = |&index: &usize| {
            let status = self.outgoing(sides, index).symlink_metadata();
            !self.spare.contains(&sides.entries[index].slot)
                && status.is_ok_and(|it| counted.insert(disk::file_id(&it)))
        };
        let removed = sides.all().filter(|&index| sides.is_removed(index));
        removed.filter(is_counted).filter_map(|index| Some(sides.now(index)?.bytes())).sum()
    }

    /// Copies to the held files what has left the project and is not there yet.
    pub fn keep(&self, sides: &Sides, progress: &Progress) -> io::Result<()> {
        progress.begin("the old files to be kept", 0);
        let mut copier = Copier::default();
        for index in self.copied_out(sides) {
            let (from, to) = (self.outgoing(sides, index), self.displaced.join(sides.entries[index].slot.to_string()));
            if sides.now(index).is_some_and(Node::is_folder) {
                copier.empty_folder(&from, &to)
            } else {
                copier.tree(&from, &to)
            }?;
            progress.advance();
        }
        copier.made.push(self.displaced.clone());
        disk::sync(&copier.made)
    }

    fn copied_out<'a>(&'a self, sides: &'a Sides) -> impl Iterator<Item = usize> + 'a {
        sides.all().filter(|&index| {
            sides.is_removed(index)
                && !self.spare.contains(&sides.entries[index].slot)
                && !self.outgoing(sides, index).starts_with(&self.displaced)
        })
    }

    /// For each file that leaves as a copy, another name of it that is still in the project, as that was before the steps.
    pub fn remaining_names(&self, sides: &Sides, mounts: &[PathBuf], progress: &Progress) -> Vec<(usize, PathBuf)> {
        let mut linked = HashMap::<_, (u64, Vec<usize>)>::new();
        for index in self.copied_out(sides) {
            if let Some(status) = self.outgoing(sides, index).symlink_metadata().ok().filter(disk::has_several_names) {
                linked.entry(disk::file_id(&status)).or_insert((status.nlink(), Vec::new())).1.push(index);
            }
        }
        linked.retain(|_, (names, leaving)| *names > leaving.len() as u64);
        let files: HashSet<_> = linked.keys().copied().collect();
        let mut found = Vec::new();
        for (file, names) in self.transits.keys().flat_map(|&mount| disk::names_of(&files, &mounts[mount], progress)) {
            let earlier_name = |name: &PathBuf| match entry::position(sides.entries, name) {
                Some(index) => sides.origin(index).map(|origin| sides.path(origin).to_owned()),
                None => Some(name.clone()),
            };
            if let Some(name) = names.iter().filter(|name| !self.holds(name)).find_map(earlier_name) {
                found.extend(linked[&file].1.iter().map(|&index| (index, name.clone())));
            }
        }
        found
    }
}

/// With the owner and the attributes of `like`. Its mode is set later.
fn write_like(path: &Path, content: &[u8], like: &Path) -> io::Result<()> {
    tree::remove(path)?;
    fs::write(path, content)?;
    disk::inherit(like, path);
    set_mode(path, 0o600)
}

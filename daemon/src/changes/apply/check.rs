//! Holds a set against the files as they are now. The user's edits are merged into it, or stand in its way.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Direction, Sides, git, obstacles::Obstacles, spare_name::is_spare_name};
use crate::{
    changes::{
        entry::{self, Entry},
        merge,
    },
    domain::change_time,
    files::{
        content, disk,
        in_use::{self, Writers},
        progress::Progress,
        time::Version,
        tree,
    },
    view::{
        by_product,
        node::{Kind, Node},
        texts::read_text,
    },
};

/// What is known of a set beside its entries.
pub struct Circumstances<'a> {
    /// Paths of which nobody knows what the model saw.
    pub stale: &'a [PathBuf],
    /// When the files were last as the set has them.
    pub since: SystemTime,
    /// The text that a node of an entry stands for.
    pub text: &'a dyn Fn(&Entry, &Node) -> Option<Vec<u8>>,
}

/// The set as it must be to fit the files.
#[derive(Default)]
pub struct Checked {
    pub entries: Vec<Entry>,
    /// By the slot of the entry that gets the result.
    pub merges: HashMap<usize, Merge>,
    /// Each file that is to be taken away, as it was checked. By slot.
    pub seen: HashMap<usize, Version>,
    /// Where the user's edits are kept together with the set's.
    pub merged: Vec<PathBuf>,
    /// Paths that the user has already made as the set would. They are no part of it any more.
    pub needless: Vec<PathBuf>,
    pub obstacles: Obstacles,
}

pub struct Merge {
    /// The file as the user has it.
    pub path: PathBuf,
    pub edited: Vec<u8>,
    pub result: Vec<u8>,
}

pub fn check(sides: &Sides, circumstances: &Circumstances, progress: &Progress) -> Checked {
    progress.begin("the files to be checked", sides.entries.len());
    let mut checker = Checker {
        sides,
        circumstances,
        progress,
        checked: Checked { entries: sides.entries.into(), ..Checked::default() },
        needless: BTreeSet::new(),
        folders: HashMap::new(),
        writers: Writers::default(),
    };
    let mut all: Vec<_> = sides.all().collect();
    all.sort_by_key(|&index| first_name(sides, index).is_some());
    for index in all {
        progress.advance();
        checker.entry(index);
    }
    let Checker { mut checked, needless, .. } = checker;
    let files = needless.iter().filter(|&&index| !sides.now(index).or(sides.next(index)).is_some_and(Node::is_folder));
    checked.needless = files.map(|&index| sides.path(index).into()).collect();
    let slots: BTreeSet<_> = needless.iter().map(|&index| sides.entries[index].slot).collect();
    checked.entries.retain(|entry| !slots.contains(&entry.slot));
    checked
}

struct Checker<'a> {
    sides: &'a Sides<'a>,
    circumstances: &'a Circumstances<'a>,
    progress: &'a Progress,
    checked: Checked,
    needless: BTreeSet<usize>,
    /// Whether each is still a folder at its own path.
    folders: HashMap<&'a Path, bool>,
    writers: Writers,
}

impl Checker<'_> {
    fn conflict(&mut self, index: usize, path: &Path) {
        self.checked.obstacles.add_changed(self.sides.entries[index].slot, path);
    }

    fn revise(&mut self, index: usize, now: Node) {
        *self.sides.direction.now_mut(&mut self.checked.entries[index]) = Some(now);
    }

    fn next_mut(&mut self, index: usize) -> Option<&mut Node> {
        self.sides.direction.next_mut(&mut self.checked.entries[index]).as_mut()
    }

    fn entry(&mut self, index: usize) {
        let (sides, path) = (self.sides, self.sides.path(index));
        let is_stale = self.circumstances.stale.binary_search_by(|stale| stale.as_path().cmp(path)).is_ok();
        if !self.is_in_reach(index) {
            if is_stale {
                self.conflict(index, path);
            }
            return;
        }
        let is_covered = sides.now(index).is_some_and(|now| now.kind == Kind::Closed);
        let Ok(real) = Node::at(path, is_covered) else { return self.conflict(index, path) };
        match (sides.now(index), real) {
            (None, None) if !is_stale => {}
            (Some(now), Some(real)) if now.kind == real.kind && !is_stale && !sides.is_removed(index) => {
                self.carry(index, now, real);
            }
            (Some(now), Some(real)) if !is_stale && now.is_held_by(&real, path, self.progress) => {
                self.remove(index, now, real);
            }
            (_, real) if self.is_needless(index, real.as_ref()) && sides.successor(index) == index => {
                self.needless.extend([index].into_iter().chain(sides.target(index)));
            }
            (Some(now), Some(real)) if !is_stale && self.merge(index, now, &real).is_some() => {}
            _ => {
                self.conflict(index, path);
                self.check_not_in_use(index, path);
            }
        }
    }

    /// Whether its path leads where the set expects. If not, that is a conflict, or its folder is yet to come.
    fn is_in_reach(&mut self, index: usize) -> bool {
        let (sides, path) = (self.sides, self.sides.path(index));
        let Some(parent) = sides.changing_parent(index) else {
            // A link in place of a folder would send the change elsewhere.
            let folder = path.parent().unwrap_or(Path::new("/"));
            let is_real = || folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == folder);
            let is_real = *self.folders.entry(folder).or_insert_with(is_real);
            if !is_real {
                self.conflict(index, folder);
            }
            return is_real;
        };
        if let Some(arriving) = sides.source(parent).filter(|_| sides.next(index).is_some()).zip(path.file_name()) {
            self.check_no_stranger_at(index, &sides.path(arriving.0).join(arriving.1));
        }
        sides.now(index).is_some() || self.needless.contains(&parent)
    }

    fn is_stranger(&self, path: &Path) -> bool {
        entry::position(self.sides.entries, path).is_none_or(|index| self.sides.now(index).is_none())
    }

    fn check_no_stranger_at(&mut self, index: usize, path: &Path) {
        if self.is_stranger(path) && path.symlink_metadata().is_ok() {
            self.conflict(index, path);
        }
    }

    /// What has come into a folder that is to go. A by-product may go with it.
    fn check_no_strangers_in(&mut self, index: usize) {
        for path in fs::read_dir(self.sides.path(index)).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if self.is_stranger(&path) && !by_product::is_one(&path) {
                self.conflict(index, &path);
            }
        }
    }

    /// For a file that stays or is moved. It takes along whatever the user has done to it.
    fn carry(&mut self, index: usize, now: &Node, mut real: Node) {
        let (sides, path) = (self.sides, self.sides.path(index));
        let target = sides.target(index).unwrap_or(index);
        let Some(next) = sides.next(target) else { return };
        // What was read in a review, or judged for git, must be what is put in place.
        let is_strict =
            [index, target].iter().any(|&end| sides.entries[end].is_sensitive() || sides.entries[end].is_in_git());
        let is_edited = !now.is_held_by(&real, path, self.progress);
        let Some(mode) = merged_mode(now.mode, real.mode, next.mode).filter(|_| !(is_strict && is_edited)) else {
            return self.conflict(index, path);
        };
        if is_strict && now.is_folder() && target != index {
            self.check_no_strangers_in(index);
        }
        // SQLite finds its logs by the database's name.
        if target != index && !sides.is_carried(target) && now.kind == Kind::File && in_use::is_database(path) {
            self.check_not_in_use(index, path);
        }
        real.content.clone_from(&now.content);
        if is_edited {
            real.content = Some(content::digest(path, self.progress).unwrap_or_default());
            self.checked.merged.push(path.into());
        }
        let is_users_time =
            is_edited || now.modified == next.modified || (!now.is_folder() && real.modified != now.modified);
        let modified = if is_users_time { real.modified } else { next.modified };
        if let Some(next) = self.next_mut(target) {
            *next = Node { mode, modified, ..real.clone() };
        }
        self.revise(index, real);
    }

    /// For a file that is deleted or replaced, and holds what the set expects.
    fn remove(&mut self, index: usize, now: &Node, real: Node) {
        let path = self.sides.path(index);
        if !self.merge_mode(index, now, &real) || self.is_unlinked_by_user(index, now, &real) {
            return self.conflict(index, path);
        }
        match now.kind {
            Kind::Folder => self.check_no_strangers_in(index),
            Kind::Closed => {
                let mut files = Vec::new();
                tree::visit(path, |file, _| files.push(file.to_owned()));
                files.iter().for_each(|file| self.check_not_in_use(index, file));
            }
            _ => self.check_can_be_taken(index, &real),
        }
        self.revise(index, Node { content: now.content.clone(), text: now.text, same_as: now.same_as.clone(), ..real });
    }

    /// Whether a name that shares a write with another has become a file of its own. The set would link it again.
    fn is_unlinked_by_user(&self, index: usize, now: &Node, real: &Node) -> bool {
        let sides = self.sides;
        let Some(first) = sharing_a_write(sides, index) else { return false };
        let id = |index| disk::file_id_at(sides.path(index));
        sides.is_removed(first) && !now.is_untouched(real) && id(index) != id(first)
    }

    /// A mode that the user has given a file passes to the one that replaces it.
    fn merge_mode(&mut self, index: usize, now: &Node, real: &Node) -> bool {
        let is_brought = self.sides.is_brought(index);
        match self.next_mut(index).filter(|next| is_brought && next.kind == now.kind && now.kind != Kind::Link) {
            Some(next) => merged_mode(now.mode, real.mode, next.mode).map(|mode| next.mode = mode).is_some(),
            None => true,
        }
    }

    fn check_can_be_taken(&mut self, index: usize, real: &Node) {
        let path = self.sides.path(index);
        match path.symlink_metadata() {
            Ok(status) if real.is_untouched(&Node::of(&status)) => {
                self.checked.seen.insert(self.sides.entries[index].slot, Version::of(&status));
            }
            _ => self.conflict(index, path),
        }
        if !is_spare_name(self.sides, index) {
            self.check_not_in_use(index, path);
        }
        // A log that the set knows nothing of would be played into the wrong database.
        for log in in_use::COMPANIONS[..2].iter().map(|suffix| in_use::with_suffix(path, suffix)) {
            let is_news = |log: fs::Metadata| log.len() > 0 && change_time(&log) > self.circumstances.since;
            if log.symlink_metadata().is_ok_and(is_news) && self.is_stranger(&log) {
                self.conflict(index, &log);
            }
        }
    }

    fn check_not_in_use(&mut self, index: usize, path: &Path) {
        let principal = in_use::principal(path);
        let mut files = [path].into_iter().chain((principal != path).then_some(principal));
        if let Some(file) = files.find(|file| self.writers.has_one(file)) {
            self.checked.obstacles.add_in_use(self.sides.entries[index].slot, file, self.writers.name(file));
        }
    }

    /// Whether the user has done the same.
    fn is_needless(&self, index: usize, real: Option<&Node>) -> bool {
        let (sides, path) = (self.sides, self.sides.path(index));
        if sides.entries[index].is_in_git() || sides.source(index).is_some() {
            return git::is_incidental(&sides.entries[index]);
        }
        match (sides.next(index), real, sides.target(index)) {
            (None, None, None) => true,
            // It is gone from a folder that is renamed, and nothing new was to go into it.
            (None, None, Some(target)) => {
                let mut within =
                    (target..sides.entries.len()).take_while(|&it| sides.path(it).starts_with(sides.path(target)));
                within.all(|inner| sides.is_carried(inner) && sides.now(inner).is_none())
            }
            (Some(_), None, None) => sides.entries[index].is_only_touched(),
            (Some(next), Some(real), None) => {
                let can_tell = next.is_folder() || next.content.is_some();
                can_tell && next.mode == real.mode && next.is_held_by(real, path, self.progress)
            }
            _ => false,
        }
    }

    /// For a file that both have changed. `None` unless that is text, and in different places.
    fn merge(&mut self, index: usize, now: &Node, real: &Node) -> Option<()> {
        let (sides, path) = (self.sides, self.sides.path(index));
        if is_spare_name(sides, index) && sides.next(index).is_none() {
            self.remove(index, now, real.clone());
            return Some(());
        }
        if let Some(first) = first_name(sides, index) {
            return self.follow_merge(index, first, real);
        }
        let arriving = sides.successor(index);
        let next = sides.next(arriving).filter(|next| next.kind == Kind::File && next.same_as.is_none())?;
        let is_git = [index, arriving].iter().any(|&end| sides.entries[end].is_in_git());
        // A file that is sensitive only in its new place gets no text that was not read as such.
        let is_unread =
            arriving != index && sides.direction == Direction::Apply && sides.entries[arriving].is_sensitive();
        let slot = sides.entries[arriving].slot;
        if is_git
            || is_unread
            || !sides.is_brought(arriving)
            || !sides.is_removed(index)
            || self.checked.merges.contains_key(&slot)
        {
            return None;
        }
        let text = |index: usize, node| (self.circumstances.text)(&sides.entries[index], node);
        let edited = read_text(path)?;
        let result = merge::three_ways(&text(index, now)?, &edited, &text(arriving, next)?)?;
        let mode = merged_mode(now.mode, real.mode, next.mode)?;
        if arriving == index && result == edited && mode == real.mode {
            self.needless.insert(index);
            return Some(());
        }
        self.check_can_be_taken(index, real);
        let content = Some(ash_shared::sha256(&result));
        *self.next_mut(arriving)? =
            Node { mode, size: result.len() as u64, holes: 0, content, text: None, ..next.clone() };
        self.revise(index, Node { content: Some(ash_shared::sha256(&edited)), ..real.clone() });
        let entry = &mut self.checked.entries[arriving];
        (entry.is_replaced, entry.is_time_set) = (entry.both().is_some(), false);
        self.checked.merges.insert(slot, Merge { path: path.into(), edited, result });
        self.checked.merged.push(path.into());
        Some(())
    }

    /// For another name of a file that has been merged.
    fn follow_merge(&mut self, index: usize, first: usize, real: &Node) -> Option<()> {
        let (sides, slot) = (self.sides, self.sides.entries[first].slot);
        let status = sides.path(index).symlink_metadata().ok()?;
        if !self.checked.merges.contains_key(&slot) || self.checked.seen.get(&slot) != Some(&Version::of(&status)) {
            return None;
        }
        let link = |node: &Option<Node>| Some(Node { same_as: Some(sides.path(first).into()), ..node.clone()? });
        let first = &self.checked.entries[first];
        (self.checked.entries[index].before, self.checked.entries[index].after) =
            (link(&first.before), link(&first.after));
        self.check_can_be_taken(index, real);
        Some(())
    }
}

/// For a changed file with several names, the entry of the one that the others are linked to.
fn first_name(sides: &Sides, index: usize) -> Option<usize> {
    let (before, after) = sides.entries[index].both()?;
    entry::position(sides.entries, after.same_as.as_ref().or(before.same_as.as_ref())?)
}

/// The entry that has another name of this one's file now, if the two are one file both before and after the set.
fn sharing_a_write(sides: &Sides, index: usize) -> Option<usize> {
    let is_applying = sides.direction == Direction::Apply;
    let written = &sides.entries[if is_applying { sides.successor(index) } else { index }];
    let first = entry::position(sides.entries, written.after.as_ref()?.same_as.as_ref()?)?;
    let old = |new: &Entry| entry::position(sides.entries, new.made_from.as_ref().unwrap_or(&new.path));
    let old_first = old(&sides.entries[first])?;
    let old_own = if is_applying { index } else { old(written)? };
    let was_one_file = sides.entries[old_first].before.as_ref()?.is_untouched(sides.entries[old_own].before.as_ref()?);
    was_one_file.then_some(if is_applying { old_first } else { first })
}

/// `None` if the user and the set have each made it another.
fn merged_mode(was: u32, users: u32, sets: u32) -> Option<u32> {
    if users == was { Some(sets) } else { Some(users).filter(|_| sets == was || sets == users) }
}

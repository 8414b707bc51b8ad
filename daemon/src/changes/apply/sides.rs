//! A set's entries as what is there now and what is to be. Undoing is applying with the two sides swapped.

use std::{collections::HashMap, path::PathBuf};

use crate::{
    changes::entry::{self, Entry, Node},
    domain::ChangeStatus,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Apply,
    Undo,
}

impl Direction {
    /// Of a set that has been taken this way.
    pub fn status(self) -> ChangeStatus {
        if self == Self::Apply { ChangeStatus::Applied } else { ChangeStatus::Undone }
    }
}

/// An entry is named by its position.
pub struct Sides<'a> {
    pub entries: &'a [Entry],
    direction: Direction,
    /// Where each moved file comes from, and where each goes to.
    sources: HashMap<usize, usize>,
    targets: HashMap<usize, usize>,
    parents: Vec<Option<usize>>,
}

impl<'a> Sides<'a> {
    pub fn new(entries: &'a [Entry], direction: Direction) -> Self {
        let moves = entries
            .iter()
            .enumerate()
            .filter_map(|(to, entry)| Some((entry::position(entries, entry.from.as_ref()?)?, to)));
        let targets: HashMap<_, _> =
            moves.map(|(from, to)| if direction == Direction::Apply { (from, to) } else { (to, from) }).collect();
        let sources = targets.iter().map(|(&from, &to)| (to, from)).collect();
        // The entries are in the order of their paths, so those above each are the ones still open.
        let mut above: Vec<usize> = Vec::new();
        let parent = |(index, entry): (usize, &Entry)| {
            while above.pop_if(|outer| !entry.path.starts_with(&entries[*outer].path)).is_some() {}
            let parent = above.last().copied().filter(|&outer| entry.path.parent() == Some(&entries[outer].path));
            above.push(index);
            parent
        };
        Self { entries, direction, sources, targets, parents: entries.iter().enumerate().map(parent).collect() }
    }

    pub fn now(&self, index: usize) -> Option<&'a Node> {
        let Entry { before, after, .. } = &self.entries[index];
        if self.direction == Direction::Apply { before } else { after }.as_ref()
    }

    pub fn next(&self, index: usize) -> Option<&'a Node> {
        let Entry { before, after, .. } = &self.entries[index];
        if self.direction == Direction::Apply { after } else { before }.as_ref()
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.parents[index]
    }

    pub fn source(&self, index: usize) -> Option<usize> {
        self.sources.get(&index).copied()
    }

    pub fn is_source(&self, index: usize) -> bool {
        self.targets.contains_key(&index)
    }

    /// The folder that it comes or goes with, in one rename. Each git object does so alone.
    pub fn carrier(&self, index: usize) -> Option<usize> {
        self.parents[index]
            .filter(|&parent| !self.entries[parent].is_mode_change() && self.entries[parent].shared_with.is_none())
    }

    /// Where it is among the held files.
    pub fn incoming_slot(&self, index: usize) -> PathBuf {
        let top = std::iter::successors(Some(index), |&inner| self.carrier(inner)).last().unwrap_or(index);
        let inner = self.entries[index].path.strip_prefix(&self.entries[top].path).into_iter().flatten();
        PathBuf::from(top.to_string()).iter().chain(inner).collect()
    }
}

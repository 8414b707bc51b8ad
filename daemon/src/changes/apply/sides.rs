//! A set's entries as what is there now and what is to be. Undoing is applying with the two sides swapped.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use crate::{
    changes::entry::{self, Entry},
    domain::ChangeStatus,
    view::node::Node,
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

    pub(in crate::changes) fn reversed(self) -> Self {
        if self == Self::Apply { Self::Undo } else { Self::Apply }
    }

    /// The words that follow `ash`.
    pub fn command(self) -> &'static str {
        if self == Self::Apply { "changes apply" } else { "undo" }
    }

    pub(in crate::changes) fn now_mut(self, entry: &mut Entry) -> &mut Option<Node> {
        if self == Self::Apply { &mut entry.before } else { &mut entry.after }
    }

    pub(in crate::changes) fn next_mut(self, entry: &mut Entry) -> &mut Option<Node> {
        if self == Self::Apply { &mut entry.after } else { &mut entry.before }
    }
}

/// An entry is named by its position.
pub struct Sides<'a> {
    pub entries: &'a [Entry],
    pub direction: Direction,
    /// Where each moved file comes from, and where each goes to.
    sources: HashMap<usize, usize>,
    targets: HashMap<usize, usize>,
    /// Where the next version of each file is, if it is moved as well as written to.
    successors: HashMap<usize, usize>,
    parents: Vec<Option<usize>>,
}

impl<'a> Sides<'a> {
    pub fn new(entries: &'a [Entry], direction: Direction) -> Self {
        let pairs = |earlier: fn(&Entry) -> Option<&PathBuf>| -> HashMap<_, _> {
            let pairs =
                entries.iter().enumerate().filter_map(|(to, it)| Some((entry::position(entries, earlier(it)?)?, to)));
            pairs.map(|(from, to)| if direction == Direction::Apply { (from, to) } else { (to, from) }).collect()
        };
        let targets = pairs(|entry| entry.from.as_ref());
        let sources = targets.iter().map(|(&from, &to)| (to, from)).collect();
        let successors = pairs(|entry| entry.made_from.as_ref());
        // The entries are in the order of their paths, so those above each are the ones still open.
        let mut above: Vec<usize> = Vec::new();
        let parent = |(index, entry): (usize, &Entry)| {
            while above.pop_if(|outer| !entry.path.starts_with(&entries[*outer].path)).is_some() {}
            let parent = above.last().copied().filter(|&outer| entry.path.parent() == Some(&entries[outer].path));
            above.push(index);
            parent
        };
        Self {
            entries,
            direction,
            sources,
            targets,
            successors,
            parents: entries.iter().enumerate().map(parent).collect(),
        }
    }

    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.entries.len()
    }

    pub fn path(&self, index: usize) -> &'a Path {
        &self.entries[index].path
    }

    pub fn now(&self, index: usize) -> Option<&'a Node> {
        let Entry { before, after, .. } = &self.entries[index];
        if self.direction == Direction::Apply { before } else { after }.as_ref()
    }

    pub fn next(&self, index: usize) -> Option<&'a Node> {
        let Entry { before, after, .. } = &self.entries[index];
        if self.direction == Direction::Apply { after } else { before }.as_ref()
    }

    pub fn stays(&self, index: usize) -> bool {
        self.entries[index].stays()
    }

    /// The entry of its folder, if that comes, goes or moves.
    pub fn changing_parent(&self, index: usize) -> Option<usize> {
        self.parents[index].filter(|&parent| !self.stays(parent))
    }

    pub fn source(&self, index: usize) -> Option<usize> {
        self.sources.get(&index).copied()
    }

    pub fn target(&self, index: usize) -> Option<usize> {
        self.targets.get(&index).copied()
    }

    /// The entry that gets the next version of the file that this one has now.
    pub fn successor(&self, index: usize) -> usize {
        self.successors.get(&index).copied().unwrap_or(index)
    }

    /// The entry that has now what this one is to have. `None` if that comes from the held files.
    pub fn origin(&self, index: usize) -> Option<usize> {
        self.source(index).or(self.stays(index).then_some(index))
    }

    /// Whether what is there now is taken out of the project.
    pub fn is_removed(&self, index: usize) -> bool {
        self.now(index).is_some() && !self.stays(index) && self.target(index).is_none()
    }

    /// Whether what is to be there comes from outside the project.
    pub fn is_brought(&self, index: usize) -> bool {
        self.next(index).is_some() && self.origin(index).is_none()
    }

    /// Whether a step must take what is there now from its place.
    pub fn leaves(&self, index: usize) -> bool {
        self.now(index).is_some() && !self.stays(index) && !self.target(index).is_some_and(|to| self.is_carried(to))
    }

    /// Whether a step must put something there.
    pub fn arrives(&self, index: usize) -> bool {
        self.next(index).is_some() && !self.stays(index) && !self.is_carried(index)
    }

    /// Whether the rename of its folder is all that moves it here.
    pub fn is_carried(&self, index: usize) -> bool {
        let folder = self.parents[index].and_then(|parent| self.source(parent));
        self.source(index).is_some_and(|source| {
            folder.is_some()
                && self.parents[source] == folder
                && self.path(source).file_name() == self.path(index).file_name()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::sketch::entries;

    fn roles(sides: &Sides, index: usize) -> String {
        let all = [
            ("leaves", sides.leaves(index)),
            ("removed", sides.is_removed(index)),
            ("arrives", sides.arrives(index)),
            ("brought", sides.is_brought(index)),
            ("carried", sides.is_carried(index)),
        ];
        Vec::from_iter(all.into_iter().filter(|(_, holds)| *holds).map(|(role, _)| role)).join(" ")
    }

    #[test]
    fn undoing_is_applying_with_the_sides_swapped() {
        let rows = [
            ("added - f", "arrives brought", "leaves removed"),
            ("changed f f", "leaves removed arrives brought", "leaves removed arrives brought"),
            ("deleted f -", "leaves removed", "arrives brought"),
            ("mode f,text=x f,text=x,mode=755", "", ""),
            ("new - d old", "arrives", "leaves"),
            ("new/kept - f old/kept", "carried", ""),
            ("new/renamed - f old/named", "arrives", "leaves"),
            ("old d -", "leaves", "arrives"),
            ("old/kept f -", "", "carried"),
            ("old/named f -", "leaves", "arrives"),
        ];
        let entries = entries(&rows.map(|(line, ..)| line));
        let apply = Sides::new(&entries, Direction::Apply);
        let undo = Sides::new(&entries, Direction::Undo);
        for (index, (line, applying, undoing)) in rows.into_iter().enumerate() {
            assert_eq!([roles(&apply, index), roles(&undo, index)], [applying, undoing], "{line}");
        }
    }

    #[test]
    fn a_changing_parent_is_the_folder_directly_above_if_that_does_not_stay() {
        let entries = entries(&["a - d", "a/b - d", "a/b/c - f", "a/d - f", "a/e/f - f", "ab - f", "s d d", "s/t - f"]);
        let sides = Sides::new(&entries, Direction::Apply);
        let parents = Vec::from_iter(sides.all().map(|index| sides.changing_parent(index)));
        assert_eq!(parents, [None, Some(0), Some(1), Some(0), None, None, None, None]);
    }
}

//! Which entries of a set go together, when the user wants only some of them.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::sides::Sides;
use crate::{changes::entry, files::in_use, view::node::Node};

/// What each entry cannot be carried out without. All by position.
struct Needs(Vec<Vec<usize>>);

impl Needs {
    fn of(sides: &Sides) -> Self {
        let mut needs = Self(vec![Vec::new(); sides.entries.len()]);
        let mut git = None;
        let mut databases = HashMap::new();
        for (index, entry) in sides.entries.iter().enumerate() {
            let links = entry.before.iter().chain(&entry.after).filter_map(|node| node.same_as.as_ref());
            for other in links
                .chain(&entry.from)
                .chain(&entry.made_from)
                .filter_map(|other| entry::position(sides.entries, other))
            {
                needs.tie(index, other);
            }
            if entry.goes_with_git {
                needs.tie(index, *git.get_or_insert(index));
            }
            needs.tie(index, *databases.entry(in_use::principal(&entry.path)).or_insert(index));
            let Some(parent) = sides.changing_parent(index) else { continue };
            let [was_folder, is_folder] =
                [sides.now(parent), sides.next(parent)].map(|it| it.is_some_and(Node::is_folder));
            let is_renamed = sides.source(parent).or(sides.target(parent)).is_some();
            // A file needs the folder that is made for it, and a folder that goes needs its files to go.
            if is_folder || is_renamed {
                needs.0[index].push(parent);
            }
            if was_folder || is_renamed {
                needs.0[parent].push(index);
            }
        }
        needs
    }

    fn tie(&mut self, one: usize, other: usize) {
        if one != other {
            self.0[one].push(other);
            self.0[other].push(one);
        }
    }

    fn reversed(&self) -> Self {
        let mut reversed = Self(vec![Vec::new(); self.0.len()]);
        for (index, needed) in self.0.iter().enumerate() {
            needed.iter().for_each(|&other| reversed.0[other].push(index));
        }
        reversed
    }

    fn reach(&self, start: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let mut waiting = Vec::from_iter(start);
        let mut reached = BTreeSet::from_iter(waiting.iter().copied());
        while let Some(index) = waiting.pop() {
            waiting.extend(self.0[index].iter().filter(|&&other| reached.insert(other)));
        }
        reached
    }
}

/// The slots of the entries at or beneath these paths, and of all that they need.
pub fn with_paths(sides: &Sides, paths: &HashSet<PathBuf>) -> BTreeSet<usize> {
    let named = sides.all().filter(|&index| is_beneath(sides.path(index), paths));
    Needs::of(sides).reach(named).into_iter().map(|index| sides.entries[index].slot).collect()
}

pub fn is_beneath(path: &Path, folders: &HashSet<PathBuf>) -> bool {
    path.ancestors().any(|folder| folders.contains(folder))
}

/// The slots of the entries that need none of those in `blocked`.
pub fn clear_of(sides: &Sides, blocked: &BTreeSet<usize>) -> BTreeSet<usize> {
    let start = sides.all().filter(|&index| blocked.contains(&sides.entries[index].slot));
    let needed_by = Needs::of(sides).reversed();
    let mut held_up = needed_by.reach(start);
    // A new file may be what has become of one that is deleted, as when that is packed or converted.
    let is_file = |node: Option<&Node>| node.is_some_and(|node| !node.is_folder());
    if held_up.iter().any(|&index| sides.now(index).is_none() && sides.is_brought(index) && is_file(sides.next(index)))
    {
        let deleted = sides.all().filter(|&index| sides.is_removed(index) && sides.next(index).is_none());
        held_up = needed_by.reach(deleted.filter(|&index| !sides.entries[index].is_in_git()).chain(held_up));
    }
    sides.all().filter(|index| !held_up.contains(index)).map(|index| sides.entries[index].slot).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::{apply::sides::Direction, entry::Entry, sketch::entries};

    const SET: &[&str] = &[
        ".git/index f f git",
        "a f -",
        "app.db f f",
        "app.db-wal f -",
        "b - f a",
        "code f f git",
        "gone d -",
        "gone/1 f -",
        "gone/2 f -",
        "lib - d src",
        "lib/added - f",
        "lib/kept - f src/kept",
        "made - d",
        "made/1 - f",
        "made/2 - f",
        "src d -",
        "src/kept f -",
    ];

    fn named(entries: &[Entry], is_wanted: impl Fn(&usize) -> bool) -> String {
        let names = entries.iter().filter(|entry| is_wanted(&entry.slot)).map(|entry| entry.path.to_str().unwrap());
        names.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_path_takes_along_what_it_needs() {
        let entries = entries(SET);
        for (direction, path, part) in [
            (Direction::Apply, "a", "a b"),
            (Direction::Apply, "b", "a b"),
            (Direction::Apply, "code", ".git/index code"),
            (Direction::Apply, "app.db", "app.db app.db-wal"),
            (Direction::Apply, "gone/1", "gone/1"),
            (Direction::Apply, "gone", "gone gone/1 gone/2"),
            (Direction::Apply, "made/1", "made made/1"),
            (Direction::Apply, "lib/added", "lib lib/added lib/kept src src/kept"),
            (Direction::Undo, "gone/1", "gone gone/1"),
            (Direction::Undo, "made/1", "made/1"),
            (Direction::Undo, "made", "made made/1 made/2"),
            (Direction::Apply, "mad", ""),
        ] {
            let slots = with_paths(&Sides::new(&entries, direction), &[path.into()].into());
            assert_eq!(named(&entries, |slot| slots.contains(slot)), part, "{direction:?} {path}");
        }
    }

    #[test]
    fn a_conflict_holds_up_only_what_needs_it() {
        let entries = entries(SET);
        for (path, held_up) in [
            ("gone/1", "gone gone/1"),
            ("made/1", "app.db app.db-wal gone gone/1 gone/2 made/1"),
            ("made", "app.db app.db-wal gone gone/1 gone/2 made made/1 made/2"),
            ("code", ".git/index code"),
        ] {
            let blocked = [entry::position(&entries, path.as_ref()).unwrap()].into();
            let clear = clear_of(&Sides::new(&entries, Direction::Apply), &blocked);
            assert_eq!(named(&entries, |slot| !clear.contains(slot)), held_up);
        }
    }
}

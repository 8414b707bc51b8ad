//! Which entries of a set go together, when the user wants only some of them.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::sides::Sides;
use crate::{
    changes::{entry, listing::listed},
    files::in_use,
    view::node::Node,
};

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

/// The slots of these entries, of all that they need, and of each folder that has no row and holds nothing else.
pub fn with_picked(sides: &Sides, picked: &BTreeSet<usize>) -> BTreeSet<usize> {
    let slot = |index: usize| sides.entries[index].slot;
    let needs = Needs::of(sides);
    let mut slots: BTreeSet<_> =
        needs.reach(sides.all().filter(|&it| picked.contains(&slot(it)))).into_iter().map(slot).collect();
    let with_rows: HashSet<_> = listed(sides.entries).iter().map(|file| file.entry.slot).collect();
    for folder in sides.entries.iter().rev().filter(|entry| !with_rows.contains(&entry.slot)) {
        let within = entry::within(sides.entries, &folder.path);
        if !within.is_empty() && within.iter().all(|entry| slots.contains(&entry.slot)) {
            slots.insert(folder.slot);
        }
    }
    needs.reach(sides.all().filter(|&it| slots.contains(&slot(it)))).into_iter().map(slot).collect()
}

/// Joins the groups of slots of which one needs another, so that taking a group takes nothing of any other. They keep
/// their order.
pub fn independent(sides: &Sides, groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let needs = Needs::of(sides);
    let index_of: HashMap<_, _> = sides.all().map(|index| (sides.entries[index].slot, index)).collect();
    let mut group_of = HashMap::new();
    for (group, slots) in groups.iter().enumerate() {
        group_of.extend(slots.iter().filter_map(|slot| Some((*index_of.get(slot)?, group))));
    }
    // Each group points to an earlier one that it is joined to, or to itself.
    let mut joined_to = Vec::from_iter(0..groups.len());
    let first = |joined_to: &[usize], mut group: usize| {
        while joined_to[group] != group {
            group = joined_to[group];
        }
        group
    };
    // What such an entry needs has been joined already. Without this, a commit of many files would take quadratic time.
    let mut reached = HashSet::new();
    for (group, slots) in groups.iter().enumerate() {
        let start: Vec<_> =
            slots.iter().filter_map(|slot| index_of.get(slot).copied()).filter(|it| !reached.contains(it)).collect();
        for index in needs.reach(start.into_iter()) {
            let Some(&other) = group_of.get(&index) else { continue };
            reached.insert(index);
            let [one, other] = [group, other].map(|group| first(&joined_to, group));
            joined_to[one.max(other)] = one.min(other);
        }
    }
    let mut joined = vec![Vec::new(); groups.len()];
    for (group, slots) in groups.into_iter().enumerate() {
        joined[first(&joined_to, group)].extend(slots);
    }
    joined.retain(|slots| !slots.is_empty());
    joined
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
    fn no_pick_takes_a_file_of_another_and_all_picks_are_the_whole() {
        let entries = entries(SET);
        let sides = Sides::new(&entries, Direction::Apply);
        let groups = independent(&sides, listed(&entries).iter().map(|file| vec![file.entry.slot]).collect());
        let taken = |slots: BTreeSet<usize>| {
            let slots = with_picked(&sides, &slots);
            named(&entries, |slot| slots.contains(slot))
        };
        let each: Vec<_> = groups.iter().map(|group| taken(group.iter().copied().collect())).collect();
        let renamed = "lib lib/added lib/kept src src/kept";
        assert_eq!(
            each,
            [".git/index code", "app.db app.db-wal", "a b", "gone/1", "gone/2", renamed, "made made/1", "made made/2"]
        );
        assert_eq!(taken(groups.concat().into_iter().collect()), named(&entries, |_| true));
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

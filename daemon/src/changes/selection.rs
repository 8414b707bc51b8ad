//! The set that the user means, and the part of it.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Component, Path, PathBuf},
};

use super::{
    ChangeError, Direction, Set,
    apply::{self, Sides, part},
    contents::Contents,
    listing::listed,
};
use crate::files::progress::Progress;

/// Which of a set's changes to carry out. By default, all.
#[derive(Clone, Default)]
pub struct Selection {
    /// As they were typed.
    pub paths: Vec<PathBuf>,
    /// Where they were typed.
    pub cwd: PathBuf,
    /// Whether to leave out what cannot be carried out.
    pub skips_conflicts: bool,
    /// The slots that the user has picked at a review of the above. Empty means all.
    pub picked: BTreeSet<usize>,
    /// What it came to when the user was shown it, if they were.
    pub fingerprint: Option<String>,
}

/// What a selection comes to.
pub struct Selected {
    pub contents: Contents,
    /// `None` for the whole set.
    pub slots: Option<BTreeSet<usize>>,
    /// The same for the same entries of the same set.
    pub fingerprint: String,
    /// Files that the user did not name.
    pub taken_along: Vec<PathBuf>,
}

impl Selection {
    /// Each path as the set has it, or an error with those that it does not.
    pub(super) fn paths_in(&self, set: &Set, contents: &Contents) -> Result<HashSet<PathBuf>, ChangeError> {
        let is_in_set = |path: &PathBuf| {
            let first = contents.entries.partition_point(|entry| entry.path < *path);
            contents.entries.get(first).is_some_and(|entry| entry.path.starts_with(path))
        };
        let (mut found, mut missing) = (HashSet::new(), Vec::new());
        for typed in &self.paths {
            // A review names files from the project's root, which need not be the current folder.
            let meanings = [&self.cwd, &set.project].into_iter().flat_map(|base| meanings(&base.join(typed)));
            match meanings.filter(|path| path.is_absolute() && !typed.as_os_str().is_empty()).find(is_in_set) {
                Some(path) => _ = found.insert(path),
                None => missing.push(typed.clone()),
            }
        }
        if missing.is_empty() { Ok(found) } else { Err(ChangeError::NotInSet { id: set.id.clone(), paths: missing }) }
    }

    pub(super) fn of(
        &self,
        set: &Set,
        whole: &Contents,
        direction: Direction,
        progress: &Progress,
    ) -> Result<Selected, ChangeError> {
        let paths = self.paths_in(set, whole)?;
        let mut contents = whole.only(|_| true);
        if !paths.is_empty() {
            let slots = part::with_paths(&Sides::new(&whole.entries, direction), &paths);
            contents = whole.only(|entry| slots.contains(&entry.slot));
        }
        if self.skips_conflicts {
            let obstacles = apply::examine(set, &contents, direction, progress).checked.obstacles;
            let clear = part::clear_of(&Sides::new(&contents.entries, direction), &obstacles.slots);
            if clear.is_empty() {
                return Err(apply::conflict(set, &contents.entries, direction, obstacles));
            }
            contents = contents.only(|entry| clear.contains(&entry.slot));
        }
        let mut slots: BTreeSet<_> = contents.entries.iter().map(|entry| entry.slot).collect();
        let fingerprint = ash_shared::sha256(format!("{} {slots:?}", set.id));
        if self.fingerprint.as_ref().is_some_and(|shown| *shown != fingerprint) || !self.picked.is_subset(&slots) {
            return Err(ChangeError::NotAsShown);
        }
        if !self.picked.is_empty() {
            slots = part::with_picked(&Sides::new(&contents.entries, direction), &self.picked);
            contents = contents.only(|entry| slots.contains(&entry.slot));
        }
        Ok(Selected {
            fingerprint,
            taken_along: if paths.is_empty() || !self.picked.is_empty() {
                Vec::new()
            } else {
                set.relative(&taken_along(&contents, &paths))
            },
            slots: Some(slots).filter(|slots| slots.len() < whole.entries.len()),
            contents,
        })
    }
}

/// Git's data counts as one.
fn taken_along(contents: &Contents, named: &HashSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths = BTreeSet::new();
    for file in listed(&contents.entries) {
        for end in [file.entry].into_iter().chain(file.source).filter(|end| !part::is_beneath(&end.path, named)) {
            let git_folder = end.path.ancestors().filter(|folder| folder.ends_with(".git")).last();
            paths.insert(git_folder.unwrap_or(&end.path).to_owned());
        }
    }
    Vec::from_iter(paths)
}

/// As it is written, and with the links on the way to it followed. The set may have removed it, or be yet to make it.
fn meanings(path: &Path) -> Vec<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    let resolved = plain
        .ancestors()
        .skip(1)
        .find_map(|above| Some(above.canonicalize().ok()?.join(plain.strip_prefix(above).ok()?)));
    let followed = plain.canonicalize().ok();
    [Some(plain), resolved, followed].into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::sketch::entries;

    #[test]
    fn what_was_not_named_is_reported_with_gits_data_as_one() {
        let entries = entries(&[".git/HEAD f f", ".git/index f f", "a f -", "b - f a", "d - d", "d/1 - f", "d/2 - f"]);
        let contents = Contents {
            entries,
            mounts: Vec::new(),
            stale: Vec::new(),
            repositories: Vec::new(),
            git: None,
            home: None,
        };
        let cases: [(&[&str], &[&str]); 3] =
            [(&["b", "d"], &[".git", "a"]), (&[".git", "a", "d/1"], &["b", "d/2"]), (&[".git", "a", "b", "d"], &[])];
        for (named, expected) in cases {
            let named = named.iter().map(PathBuf::from).collect();
            assert_eq!(taken_along(&contents, &named), Vec::from_iter(expected.iter().map(PathBuf::from)));
        }
    }

    #[test]
    fn a_path_means_itself_first_and_then_where_its_links_lead() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::fs::create_dir(top.join("real")).unwrap();
        std::os::unix::fs::symlink("real", top.join("link")).unwrap();
        let cases: [(&str, &[&str]); 3] = [
            ("link", &["link", "real"]),
            ("link/not/yet", &["link/not/yet", "real/not/yet"]),
            ("gone/../real/./file", &["real/file"]),
        ];
        for (typed, expected) in cases {
            let mut found = meanings(&top.join(typed));
            found.dedup();
            assert_eq!(found, Vec::from_iter(expected.iter().map(|path| top.join(path))), "{typed}");
        }
    }
}

//! Takes the secrets of this moment out of a confinement. This runs in the daemon, just before a process starts.
//!
//! A decision may be minutes old, so it says only which trees may be read. Holes can narrow that, and never widen it.

use std::{
    collections::BTreeSet,
    ops::Deref,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    domain::stored_path,
    paths::{
        search::{self, Extent, Found},
        secrets::Secrets,
    },
    policy::Confinement,
};

/// A path, with what must stay closed at or beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    #[serde(with = "stored_path")]
    pub root: PathBuf,
    #[serde(with = "stored_path::many")]
    pub holes: Vec<PathBuf>,
}

/// A tree for each path of a confinement's lists. A path with none stays closed, so the default opens nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Holes {
    pub trusted: Vec<Tree>,
    pub searched: Vec<Tree>,
    pub programs: Vec<Tree>,
    pub writable: Option<Tree>,
    /// What neither its name nor the confinement shows to be secret. Seatbelt needs no other holes.
    #[serde(with = "stored_path::many")]
    pub unlisted: Vec<PathBuf>,
    /// Those, and all that the search has found.
    #[serde(skip)]
    pub secrets: Vec<PathBuf>,
    /// Those in the searched trees.
    #[serde(skip)]
    pub git_folders: Vec<PathBuf>,
    /// Whether part of a tree was too big to search, and so stays closed.
    pub ran_out: bool,
}

impl Holes {
    /// Without any tree that the confinement does not open.
    pub(super) fn within(mut self, confinement: &Confinement) -> Self {
        let is_git_copy = |path: &Path| confinement.git_copies.as_ref().is_some_and(|folder| path.starts_with(folder));
        self.trusted.retain(|tree| confinement.trusted.contains(&tree.root) || is_git_copy(&tree.root));
        self.searched.retain(|tree| confinement.searched.contains(&tree.root));
        self.programs.retain(|tree| confinement.programs.contains(&tree.root));
        self.writable.take_if(|tree| confinement.writable.as_ref() != Some(&tree.root));
        self
    }

    /// For a process that starts as soon as it is decided, with no view.
    pub fn find(confinement: &Confinement) -> Self {
        StillOpen::of(confinement, &confinement.secrets).holes(&[])
    }
}

/// What is left of a confinement without the paths that have turned out to be secret. A view is laid out from it.
pub struct StillOpen {
    left: Confinement,
    /// Those that the decision did not know of.
    unlisted: Vec<PathBuf>,
    /// What the links with a secret's name lead to.
    pub linked: Vec<PathBuf>,
}

impl Deref for StillOpen {
    type Target = Confinement;

    fn deref(&self) -> &Confinement {
        &self.left
    }
}

impl StillOpen {
    pub fn of(decided: &Confinement, now: &Secrets) -> Self {
        let mut left = decided.clone();
        left.secrets.add_new(now);
        let known: BTreeSet<_> = decided.secrets.listed().map(|path| path.as_os_str()).collect();
        let unlisted: Vec<_> =
            left.secrets.listed().filter(|path| !known.contains(path.as_os_str())).cloned().collect();
        for paths in [&mut left.trusted, &mut left.searched, &mut left.programs, &mut left.opened] {
            paths.retain(|path| !lies_in_any(path, &unlisted));
        }
        let linked = search::linked_secrets(&left.link_roots, &left.secrets);
        let mut open = Self { left, unlisted, linked: linked.clone() };
        open.close(linked);
        open
    }

    /// For git's settings, when the originals hold a credential.
    pub fn use_git_copies(&mut self, originals: &[PathBuf], copies: &[PathBuf]) {
        let Some(folder) = &self.left.git_copies else { return };
        self.left.trusted.retain(|path| !originals.contains(path));
        self.left.trusted.extend(beneath(folder, copies));
    }

    /// `linked` are the targets of links that a view has found in what else it shows.
    pub fn holes(mut self, linked: &[PathBuf]) -> Holes {
        let mut found = Found::default();
        let mut searched: Vec<Tree> = Vec::new();
        // Sorted, so that each comes after those that may hold it.
        for root in BTreeSet::from_iter(&self.searched) {
            let outer = searched.iter().find(|tree| root.starts_with(&tree.root) && !lies_in_any(root, &tree.holes));
            searched.push(match outer {
                Some(outer) => Tree { root: root.clone(), holes: beneath(root, &outer.holes) },
                None => search_tree(root, Extent::WHOLE, &self.secrets, &mut found),
            });
        }
        let roots: Vec<_> = searched.iter().map(|tree| tree.root.clone()).collect();
        let mut in_programs = Found::default();
        let mut programs = Vec::new();
        for root in &self.programs {
            programs.push(search_tree(root, Extent::TOP, &self.secrets, &mut in_programs));
        }
        self.close([linked, &found.linked, &in_programs.linked].concat());
        found.secrets.append(&mut in_programs.secrets);
        self.close(search::hard_links(&roots, &self.secrets, &found));

        searched.retain(|tree| self.searched.contains(&tree.root));
        for tree in searched.iter_mut().chain(&mut programs) {
            tree.holes.extend(beneath(&tree.root, &self.unlisted));
        }
        let mut holes = Holes {
            searched,
            programs,
            git_folders: found.git_folders().collect(),
            ran_out: found.ran_out,
            ..Holes::default()
        };
        holes.trusted = self.trusted_trees();
        if let Some(root) = self.writable.as_ref().filter(|root| !lies_in_any(root, &self.unlisted)) {
            let unwritable = search::unwritable(root, &self.secrets);
            holes.ran_out |= unwritable.missed.ran_out;
            let closed = [unwritable.protected, unwritable.special, unwritable.missed.folders].concat();
            holes.writable = Some(Tree { root: root.clone(), holes: closed });
        }
        holes.secrets = [&found.secrets[..], &self.unlisted].concat();
        holes.unlisted = self.unlisted;
        holes
    }

    /// For paths that are secret for their other names. Programs stay, so that no planted link can stop them.
    fn close(&mut self, mut paths: Vec<PathBuf>) {
        let left = &mut self.left;
        paths.sort();
        paths.dedup();
        paths.retain(|path| !left.secrets.is_secret(path, path.is_dir()));
        for open in [&mut left.searched, &mut left.opened] {
            open.retain(|path| !lies_in_any(path, &paths));
        }
        left.secrets.paths.extend_from_slice(&paths);
        self.unlisted.append(&mut paths);
    }

    /// What is searched is a hole in these, as it has a tree of its own.
    fn trusted_trees(&self) -> Vec<Tree> {
        let closed = || self.secrets.listed().chain(&self.secrets.homes).chain(&self.searched);
        self.trusted.iter().map(|root| Tree { root: root.clone(), holes: beneath(root, closed()) }).collect()
    }
}

/// Adds to `all` what it finds.
fn search_tree(root: &Path, extent: Extent, secrets: &Secrets, all: &mut Found) -> Tree {
    let mut found = Found::default();
    if root.is_dir() {
        search::search(root, extent, secrets, &mut found);
    }
    let mut holes = beneath(root, secrets.listed());
    holes.extend(found.secrets.iter().chain(&found.unreached).chain(&found.special).cloned());
    all.secrets.append(&mut found.secrets);
    all.unreached.append(&mut found.unreached);
    all.linked.append(&mut found.linked);
    all.work_trees.append(&mut found.work_trees);
    all.other_git_folders.append(&mut found.other_git_folders);
    all.ran_out |= found.ran_out;
    Tree { root: root.into(), holes }
}

fn beneath<'a>(root: &Path, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    // Comparing bytes is much faster than comparing names, and rules out nearly all.
    let prefix = root.as_os_str().as_encoded_bytes();
    let near = paths.into_iter().filter(|path| path.as_os_str().as_encoded_bytes().starts_with(prefix));
    near.filter(|path| path.starts_with(root) && *path != root).cloned().collect()
}

fn lies_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn what_became_secret_after_the_decision_is_a_hole_or_loses_its_tree() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let all = |names: &[&str]| Vec::from_iter(names.iter().map(|name| top.join(name)));
        let tree = |root: &str, holes: &[&str]| Tree { root: top.join(root), holes: all(holes) };
        all(&["project/a", "project/keys", "tools"]).iter().for_each(|path| fs::create_dir_all(path).unwrap());
        let decided = Confinement {
            trusted: all(&["tools", "toolrc", "gitconfig"]),
            searched: all(&["project/a", "project", "project/keys"]),
            link_roots: all(&["project"]),
            git_copies: Some(top.join("copies")),
            ..Confinement::default()
        };

        fs::write(top.join("project/a/.env"), "").unwrap();
        symlink("keys", top.join("project/.aws")).unwrap();
        let now = Secrets { paths: all(&["tools/login", "toolrc"]), ..Secrets::default() };
        let mut open = StillOpen::of(&decided, &now);
        open.use_git_copies(&all(&["gitconfig"]), &all(&["copies/one", "elsewhere"]));
        let mut holes = open.holes(&[]);

        holes.searched[0].holes.sort();
        holes.searched[0].holes.dedup();
        assert_eq!(holes.trusted, [tree("tools", &["tools/login"]), tree("copies/one", &[])]);
        assert_eq!(
            holes.searched,
            [tree("project", &["project/a/.env", "project/keys"]), tree("project/a", &["project/a/.env"])]
        );
    }
}

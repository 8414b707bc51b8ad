//! What running processes can read, and which secrets in that are hidden from them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::{Instant, SystemTime},
};

use crate::{
    exec::Holes,
    paths::{
        search::{self, Extent, Found},
        secrets::Secrets,
    },
};

pub struct Hidden {
    /// The folders that can be read at any depth.
    pub roots: BTreeSet<PathBuf>,
    /// Folders of programs, of which only the top can be.
    pub tops: BTreeSet<PathBuf>,
    /// The system's folders and the toolchains. Their secrets are listed among the facts.
    pub trusted: BTreeSet<PathBuf>,
    pub secrets: Secrets,
    /// The paths that have a cover in the mounted overlays.
    pub covered: BTreeSet<PathBuf>,
    /// The roots of those overlays. Each shows over any cover above it.
    pub layers: BTreeSet<PathBuf>,
    /// The paths that the sandbox closes, where there is no overlay.
    pub holes: BTreeSet<PathBuf>,
    /// When the search began.
    pub as_of: SystemTime,
}

impl Hidden {
    /// Adds what the sandbox opens to one process beside the overlays.
    pub fn add_sandbox(&mut self, holes: &Holes) {
        let overlaid = self.layers.clone();
        let is_overlaid = |path: &Path| path.ancestors().any(|above| overlaid.contains(above));
        self.roots.extend(holes.searched.iter().map(|tree| tree.root.clone()).filter(|root| root.is_dir()));
        self.tops.extend(holes.programs.iter().map(|tree| tree.root.clone()));
        self.trusted.extend(holes.trusted.iter().map(|tree| tree.root.clone()));
        for tree in holes.searched.iter().chain(&holes.programs) {
            self.holes.extend(tree.holes.iter().filter(|hole| !is_overlaid(hole)).cloned());
        }
    }

    /// For the processes of earlier calls, which may read other paths.
    pub fn add_earlier(&mut self, earlier: &Self) {
        self.roots.extend(earlier.roots.iter().cloned());
        self.tops.extend(earlier.tops.iter().cloned());
        self.trusted.extend(earlier.trusted.iter().cloned());
        self.layers.extend(earlier.layers.iter().cloned());
        self.holes.extend(earlier.holes.iter().cloned());
    }

    /// Whether a process could read a secret at this path.
    pub fn exposes(&self, path: &Path) -> bool {
        let is_in = |folders: &BTreeSet<PathBuf>| path.ancestors().skip(1).any(|above| folders.contains(above));
        let is_at_a_top = path.parent().is_some_and(|folder| self.tops.contains(folder));
        let mut within_layer = path.ancestors().take_while(|above| !self.layers.contains(*above));
        // A toolchain in the home has a cover like any hidden entry, and is shown over that on purpose.
        let is_known = self.covered.contains(path);
        (is_in(&self.roots) || is_in(&self.trusted) || is_at_a_top)
            && !is_known
            && !within_layer.any(|above| self.covered.contains(above) || self.holes.contains(above))
    }

    /// The secrets in the searched folders, under every name, with those that have come and gone since that moment.
    pub fn search(&self, since: Instant) -> Vec<PathBuf> {
        let mut found = Found::default();
        for top in &self.tops {
            search::search(top, Extent::TOP, &self.secrets, &mut found);
        }
        found.unreached.clear();
        let is_inner = |root: &&PathBuf| !self.layers.contains(*root) && self.exposes(root) && self.is_in_a_root(root);
        let roots: Vec<_> = self.roots.iter().filter(|root| !is_inner(root)).cloned().collect();
        for root in roots.iter().filter(|root| root.is_dir()) {
            search::search(root, Extent { since: Some(since), ..Extent::WHOLE }, &self.secrets, &mut found);
        }
        let other_names = search::hard_links(&roots, &self.secrets, &found);
        found.linked.retain(|target| self.is_in_a_root(target));
        [found.secrets, found.appeared, found.linked, other_names].concat()
    }

    pub fn is_in_a_root(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|above| self.roots.contains(above))
    }
}

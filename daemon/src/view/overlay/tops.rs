//! Which folders a view puts an overlay on.
//!
//! To replace, make or remove a path takes its parent. So that is overlaid, with all else in it closed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access};

use crate::{
    exec::StillOpen,
    paths::{anchored, is_kernel, secrets::Secrets},
    policy::Scope,
};

pub const TMP: &str = "/tmp";
/// Each takes a cover. Beside more than this, a path can only be read.
pub const MAX_SIBLINGS: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Top {
    /// The project, or its git folder. A call cannot do without it.
    Project,
    Opened,
    Toolchain,
    Parent,
    /// A parent in which other programs keep making private files, so the view must not look through to it.
    BusyParent,
}

pub struct Tops {
    pub kinds: BTreeMap<PathBuf, Top>,
    /// What shows whole, but for the secrets in it.
    pub whole: BTreeSet<PathBuf>,
    /// The toolchains that are in nothing of that.
    pub caches: BTreeSet<PathBuf>,
}

impl Tops {
    pub fn of(
        scope: &Scope,
        secrets: &Secrets,
        opened: &BTreeSet<PathBuf>,
        open: &[StillOpen],
        has_every_toolchain: bool,
    ) -> Self {
        let linked = scope.repository.iter().map(|repository| &repository.common).filter(|common| {
            !common.starts_with(&scope.project) && open.iter().any(|open| open.searched.contains(common))
        });
        let whole: BTreeSet<_> = linked.chain([&scope.project]).filter(|it| !secrets.hides(it)).cloned().collect();
        let kinds = whole.iter().map(|root| (root.clone(), Top::Project)).collect();
        let mut tops = Self { kinds, whole, caches: BTreeSet::new() };
        let stands =
            |path: &&PathBuf| !secrets.hides(path) && path.parent().is_some() && anchored(path).as_ref() == Some(path);
        let mut added = Vec::new();
        for path in opened.iter().filter(stands) {
            if !tops.shows(path, secrets) {
                tops.whole.insert(path.clone());
                added.push(path);
            }
        }
        tops.caches = scope.toolchains.iter().filter(|it| it.is_dir() && !tops.shows(it, secrets)).cloned().collect();
        for cache in &tops.caches {
            if has_every_toolchain || added.iter().any(|path| path.starts_with(cache)) {
                tops.kinds.insert(cache.clone(), Top::Toolchain);
            }
        }
        for path in added.into_iter().filter(|path| !tops.caches.iter().any(|cache| path.starts_with(cache))) {
            tops.kinds.extend(top_for(path, scope).filter(|(top, _)| !tops.kinds.contains_key(top)));
        }
        // One that can only be read is left to the sandbox.
        tops.whole.retain(|path| tops.kinds.keys().any(|top| path.starts_with(top)));
        tops
    }

    /// Whether it lies in what shows whole, and behind no cover there.
    pub fn shows(&self, path: &Path, secrets: &Secrets) -> bool {
        self.whole.iter().filter(|root| path.starts_with(root)).any(|root| {
            let mut steps = path.ancestors().take_while(|step| step != root);
            steps.all(|step| !secrets.hides(step))
        })
    }

    /// Whether an overlay for an open path would lie on this one, or in it.
    pub fn would_overlay(&self, path: &Path) -> bool {
        let mut opened = self.kinds.iter().filter(|(_, top)| !matches!(top, Top::Project | Top::Toolchain));
        opened.any(|(root, _)| path.starts_with(root) || root.starts_with(path))
    }

    pub fn parents(&self) -> impl Iterator<Item = &PathBuf> {
        self.kinds.iter().filter(|(_, top)| matches!(top, Top::Parent | Top::BusyParent)).map(|(root, _)| root)
    }
}

fn top_for(path: &Path, scope: &Scope) -> Option<(PathBuf, Top)> {
    let parent = path.ancestors().skip(1).find(|folder| folder.exists())?;
    let is_shared = parent.metadata().ok()?.mode() & 0o1000 != 0;
    let is_busy = is_shared || parent == Path::new(TMP) || scope.secrets.holds_a_home(parent);
    let can_overlay = parent.parent().is_some()
        && !is_kernel(parent)
        && access(parent, AccessFlags::W_OK).is_ok()
        && (parent == Path::new(TMP) || fs::read_dir(parent).is_ok_and(|mut all| all.nth(MAX_SIBLINGS).is_none()));
    if path.is_dir() && (is_busy || !can_overlay || scope.is_system(parent) || path == Path::new(TMP)) {
        return Some((path.into(), Top::Opened));
    }
    can_overlay.then(|| (parent.into(), if is_busy { Top::BusyParent } else { Top::Parent }))
}

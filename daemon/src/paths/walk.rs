//! The one walk of a tree: its order, how far it goes, and its budget.

use std::{
    collections::{BTreeSet, VecDeque},
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    index::{self, Budget, Folder, NotListed},
    kernel::is_kernel,
};

const MAX_FOLDERS: usize = 100_000;

/// How far a search goes.
#[derive(Clone, Copy)]
pub struct Extent {
    /// With 0, every folder in the root counts as unreached.
    pub depth: usize,
    /// If set, it stops after so many, and does not list those that it has not reached.
    pub folders: Option<usize>,
    pub packages: Packages,
    /// Those that it may list, beside what is remembered.
    pub entries: usize,
    pub time: Duration,
    /// Whether it is repeated often enough to be worth the user's watches.
    pub is_watched: bool,
    /// If set, it also looks back to this moment, for secrets that came and went.
    pub since: Option<Instant>,
}

impl Extent {
    pub const WHOLE: Self = Self {
        depth: 100,
        folders: None,
        packages: Packages::Last,
        entries: 1_000_000,
        time: Duration::from_secs(3),
        is_watched: true,
        since: None,
    };
    pub const TOP: Self = Self { depth: 0, ..Self::WHOLE };
}

/// What a search does with folders that the user has not laid out, which may be huge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packages {
    /// `node_modules`, virtual environments and build caches get what is left of the budget after all else.
    Last,
    /// The same, and git's objects are searched too.
    LastWithGitObjects,
    /// Those are left out, as is `.git`.
    Skipped,
    /// Only the top is searched of each that `places.toml` lists in `packages`.
    TopsInToolchain,
    /// The same for `system_packages`.
    TopsInSystem,
}

/// What a walk did not get to.
#[derive(Default)]
pub struct Missed {
    pub folders: Vec<PathBuf>,
    /// Whether any is left out for the size of the tree.
    pub ran_out: bool,
}

/// What to do with the folders in one that has been visited.
pub enum Next {
    EnterAllBut(Vec<OsString>),
    /// The visit could not be finished, so the folder counts as missed.
    OutOfBudget,
}

/// Visits `root` and each folder beneath it, but for what is at or beneath one of `passed_over`.
pub fn walk<'a>(
    root: &Path,
    extent: Extent,
    passed_over: impl Iterator<Item = &'a PathBuf>,
    mut visit: impl FnMut(&Folder, &Budget) -> Next,
) -> Missed {
    let prefix = root.as_os_str().as_encoded_bytes();
    let passed_over = passed_over.map(|path| path.as_os_str());
    let passed_over: BTreeSet<_> = passed_over.filter(|path| path.as_encoded_bytes().starts_with(prefix)).collect();
    let mut missed = Missed::default();
    index::with_tree(root, extent.depth == 0, |top| {
        top.check_identity();
        let mut budget = Budget { entries: extent.entries, deadline: Instant::now() + extent.time };
        let mut waiting = Waiting { extent, passed_over, own: VecDeque::new(), packages: Vec::new(), met: 0 };
        waiting.own.push_back(Step { folder: top, depth: 0, is_package: false });
        while let Some(step) = waiting.next() {
            let folder = &mut *step.folder;
            let next = if step.depth > extent.depth || (step.depth <= 1 && is_kernel(&folder.path)) {
                Err(NotListed::Unreadable)
            } else if waiting.met > MAX_FOLDERS {
                Err(NotListed::OverBudget)
            } else {
                folder.refresh(extent.is_watched, &mut budget).map(|()| visit(folder, &budget))
            };
            match next {
                Ok(Next::EnterAllBut(closed)) => missed.ran_out |= !waiting.add_those_in(step, &closed),
                Err(NotListed::Gone) => {}
                Err(NotListed::Unreadable) => missed.folders.push(folder.path.clone()),
                Err(NotListed::OverBudget) | Ok(Next::OutOfBudget) => {
                    missed.ran_out = true;
                    missed.folders.push(folder.path.clone());
                }
            }
        }
        waiting.met.min(MAX_FOLDERS)
    });
    missed
}

struct Step<'a> {
    folder: &'a mut Folder,
    depth: usize,
    is_package: bool,
}

struct Waiting<'a> {
    extent: Extent,
    passed_over: BTreeSet<&'a OsStr>,
    /// Taken level by level, so that in a tree too big to finish it is the deep folders that stay closed.
    own: VecDeque<Step<'a>>,
    /// Taken one whole package at a time, so that few folders must be closed, and the others are of use.
    packages: Vec<Step<'a>>,
    met: usize,
}

impl<'a> Waiting<'a> {
    fn next(&mut self) -> Option<Step<'a>> {
        let step = self.own.pop_front().or_else(|| self.packages.pop())?;
        self.met += 1;
        Some(step)
    }

    /// `false` if the extent has no room for them all.
    fn add_those_in(&mut self, step: Step<'a>, closed: &[OsString]) -> bool {
        let Extent { packages, depth: max_depth, folders: max_folders, .. } = self.extent;
        let holds_packages = step.is_package || (step.folder.is_generated && step.depth > 0);
        for folder in &mut step.folder.folders {
            // Git's own store has no secret names, and may have very many.
            if (folder.role.is_git_store && packages != Packages::LastWithGitObjects)
                || self.passed_over.contains(folder.path.as_os_str())
                || closed.iter().any(|name| name == folder.name())
            {
                continue;
            }
            if max_folders.is_some_and(|most| self.met + self.own.len() >= most) {
                return false;
            }
            let is_package = holds_packages || folder.role.is_node_modules || folder.role.is_git_store;
            let depth = step.depth + 1;
            match packages {
                Packages::Last | Packages::LastWithGitObjects if is_package => {
                    self.packages.push(Step { folder, depth, is_package });
                }
                Packages::Skipped if is_package || folder.role.is_git_folder => {}
                Packages::TopsInToolchain if folder.role.holds_toolchain_packages => {
                    self.own.push_back(Step { folder, depth: depth.max(max_depth), is_package });
                }
                Packages::TopsInSystem if folder.role.holds_system_packages => {
                    self.own.push_back(Step { folder, depth: depth.max(max_depth), is_package });
                }
                _ => self.own.push_back(Step { folder, depth, is_package }),
            }
        }
        true
    }
}

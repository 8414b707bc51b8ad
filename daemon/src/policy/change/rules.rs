//! The facts by which a turn's changes are judged.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsString,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::in_git::{InGit, innermost};
use crate::{
    domain::stored_path,
    paths::{Disk, Repository, instructions, is_kernel, places, secrets::Secrets, skills},
    policy::Scope,
};

/// What the user's git settings mean for a change.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GitRules {
    /// What git runs or obeys in any repository. A relative path is in each work tree.
    #[serde(with = "stored_path::many")]
    pub obeyed: Vec<PathBuf>,
    #[serde(with = "stored_path::optional")]
    pub ignore_file: Option<PathBuf>,
    pub signs_commits: bool,
    pub has_hooks: bool,
}

/// It is stored with what a turn has staged, so that the next daemon can judge that if this one dies.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChangeRules {
    #[serde(with = "stored_path")]
    pub project: PathBuf,
    pub repository: Option<Repository>,
    pub secrets: Secrets,
    /// Beside the project.
    #[serde(with = "stored_path::many")]
    pub(super) readable: Vec<PathBuf>,
    #[serde(with = "stored_path::many")]
    toolchains: Vec<PathBuf>,
    /// Where a toolchain or git's settings would be, whether or not they are.
    #[serde(with = "stored_path::many")]
    usual_places: Vec<PathBuf>,
    /// What the links in `~/.config` lead to. That can be read, but programs obey it.
    #[serde(with = "stored_path::many")]
    pub(super) linked_settings: Vec<PathBuf>,
    /// The user's skills, and what those and the instructions for the current folder link to.
    #[serde(default, with = "stored_path::many")]
    pub(super) instructions: Vec<PathBuf>,
    /// Where else changes are kept.
    #[serde(with = "stored_path::many")]
    pub opened: BTreeSet<PathBuf>,
    /// The toolchains that nothing has opened whole. What is written to them is dropped.
    #[serde(with = "stored_path::many")]
    pub caches: BTreeSet<PathBuf>,
    /// As written, since one that is not there yet can be made.
    #[serde(with = "stored_path::many")]
    pub search_path: Vec<PathBuf>,
    #[serde(default)]
    pub git: GitRules,
}

impl ChangeRules {
    pub fn of(scope: &Scope) -> Self {
        // Most are missing, and lie in the same few folders.
        let mut resolved = HashMap::new();
        let mut anchored = |path: PathBuf| anchor(&path, scope.disk, &mut resolved);
        let caller = &scope.settings.caller;
        Self {
            project: scope.project.clone(),
            repository: scope.repository.clone(),
            secrets: scope.secrets.clone(),
            readable: scope.system.iter().chain(&scope.also_project).filter(|it| !is_kernel(it)).cloned().collect(),
            search_path: caller
                .search_path()
                .into_iter()
                .chain(caller.library_path())
                .filter_map(&mut anchored)
                .collect(),
            toolchains: scope.toolchains.clone(),
            usual_places: places::usual_toolchains(caller)
                .chain(scope.git.global.iter().chain(&scope.git.readable).chain(&scope.git.ignore_file).cloned())
                .chain(scope.git.obeyed.iter().filter(|path| path.is_absolute()).cloned())
                .filter_map(anchored)
                .collect(),
            linked_settings: scope.disk.link_targets_in(&caller.expand_home("~/.config")),
            instructions: instructions_of(scope),
            opened: BTreeSet::new(),
            caches: BTreeSet::new(),
            git: GitRules {
                obeyed: scope.git.obeyed.clone(),
                ignore_file: scope.git.ignore_file.clone(),
                has_hooks: scope.git.has_hooks,
                signs_commits: scope.git.signs_commits,
            },
        }
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.opened.iter().chain([&self.project]).chain(self.repository.iter().map(|repository| &repository.common))
    }

    /// Whether a later call could read it, or something in it, with no question.
    pub fn may_be_read_unasked(&self, path: &Path, disk: &dyn Disk) -> bool {
        let is_near = |place: &PathBuf| path.starts_with(place) || place.starts_with(path);
        self.usual_places.iter().chain(&self.toolchains).any(is_near)
            || (!disk.is_secret_as(&self.secrets, path, true) && self.search_path.iter().any(is_near))
    }

    pub fn toolchain_of(&self, path: &Path) -> Option<&PathBuf> {
        self.toolchains.iter().find(|folder| path.starts_with(folder))
    }

    pub(super) fn is_toolchain(&self, path: &Path) -> bool {
        self.toolchain_of(path).is_some()
    }

    /// Whether a change to the path counts. If not, it is dropped.
    pub fn keeps(&self, path: &Path) -> bool {
        let cache = self.caches.iter().find(|cache| path.starts_with(cache));
        self.roots().any(|root| path.starts_with(root) && cache.is_none_or(|cache| root.starts_with(cache)))
    }

    /// Whether a change to the path, or to one beneath it, can count.
    pub fn keeps_any_in(&self, path: &Path) -> bool {
        self.keeps(path) || self.roots().any(|root| root.starts_with(path))
    }

    /// The git folder that holds the path, going by names and by the real files alone.
    pub fn in_git(&self, path: &Path, disk: &dyn Disk) -> Option<InGit> {
        let linked = self.repository.as_ref().map(|repository| repository.common.as_path()).filter(|common| {
            path.starts_with(common) && (common.starts_with(&self.project) || !path.starts_with(&self.project))
        });
        let within = path.ancestors().take_while(|folder| *folder != self.project);
        let named = || within.filter(|folder| folder.file_name().is_some_and(|name| name == ".git")).last();
        Some(innermost(linked.or_else(named)?, path, disk))
    }
}

/// With the links resolved in the part of it that exists. `resolved` remembers what the disk has said.
fn anchor(path: &Path, disk: &dyn Disk, resolved: &mut HashMap<OsString, Option<PathBuf>>) -> Option<PathBuf> {
    let mut deepest = None;
    for above in Vec::from_iter(path.ancestors()).into_iter().rev() {
        let Some(real) = resolved.entry(above.into()).or_insert_with(|| disk.resolve(above)) else { break };
        deepest = Some((above, real.clone()));
    }
    let (above, real) = deepest?;
    Some(real.join(path.strip_prefix(above).ok()?))
}

fn instructions_of(scope: &Scope) -> Vec<PathBuf> {
    let mut places = scope.skills.clone();
    for folder in skills::own_folders(scope.settings) {
        places.extend(instructions::linked_from_skills(&folder, scope.disk));
    }
    for folder in scope.cwd.ancestors().take_while(|folder| folder.starts_with(&scope.project)) {
        places.extend(instructions::linked_from(folder, scope.disk));
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::fake::FakeDisk;

    #[test]
    fn a_path_is_resolved_as_far_as_it_exists() {
        let disk = FakeDisk::with(&["/h/real/bin/tool", "/h/link -> real"]);
        let mut known = HashMap::new();
        for (path, expected) in [
            ("/h/link/bin", "/h/real/bin"),
            ("/h/link/bin/new/deeper", "/h/real/bin/new/deeper"),
            ("/h/link/missing/bin", "/h/real/missing/bin"),
            ("/h/link/missing/other", "/h/real/missing/other"),
            ("/h/link/../elsewhere", "/h/elsewhere"),
        ] {
            assert_eq!(anchor(path.as_ref(), &disk, &mut known).unwrap(), Path::new(expected));
        }
    }
}

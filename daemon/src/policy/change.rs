//! What it takes to apply one change: a grant, a review, or a review that is answered with `yes`.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::Scope;
use crate::{
    domain::stored_path,
    git::{
        inert::Written,
        names::{Part, part},
    },
    paths::{
        Disk, Repository, is_kernel, links, places,
        secrets::{Secrets, has_secret_name, is_protected_name},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Ordinary,
    Git,
    /// An ordinary file outside the project.
    Outside,
    /// Git's data, in a repository that is not the project's or does not point back to it.
    GitOutside,
    Sensitive(Danger),
}

impl Class {
    pub fn is_git(self) -> bool {
        matches!(self, Self::Git | Self::GitOutside)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Danger {
    #[strum(to_string = "git may run or obey this")]
    GitSettings,
    #[strum(to_string = "it may rewrite what git has stored")]
    GitObject,
    #[strum(to_string = "ash cannot read it, so it may hide changes from git")]
    GitIndex,
    #[strum(to_string = "a start-up file, or on your PATH")]
    Run,
    #[strum(to_string = "a secret")]
    Secret,
    #[strum(to_string = "hidden in your home")]
    Hidden,
    #[strum(to_string = "it was not searched for secrets")]
    Unsearched,
    #[strum(to_string = "it leads to a place that the model may not read")]
    Link,
    #[strum(to_string = "it gains a marker in place of text that the model was not shown")]
    Marker,
    #[strum(to_string = "it is text or a script, and becomes binary or too large to show")]
    Opaque,
}

/// The files as they would be once a set is applied.
pub trait FilesAfter {
    fn will_exist(&self, path: &Path) -> bool;
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// Only of a file in the set.
    fn text(&self, path: &Path) -> Option<String>;
}

/// One path of a set.
pub struct Change<'a> {
    pub path: &'a Path,
    /// Before or after.
    pub is_folder: bool,
    /// Whether a file is there before and after.
    pub is_rewrite: bool,
    pub ends_as_file: bool,
}

/// A path within a git folder.
pub struct InGit {
    pub folder: PathBuf,
    pub names: Vec<String>,
}

impl InGit {
    pub fn names(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }

    pub fn part(&self) -> Part {
        part(&self.names())
    }

    pub fn is_in_worktree_folder(&self) -> bool {
        self.folder.parent().is_some_and(|above| above.ends_with("worktrees"))
    }
}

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
    readable: Vec<PathBuf>,
    #[serde(with = "stored_path::many")]
    toolchains: Vec<PathBuf>,
    /// Where a toolchain or git's settings would be, whether or not they are.
    #[serde(with = "stored_path::many")]
    usual_places: Vec<PathBuf>,
    /// What the links in `~/.config` lead to. That can be read, but programs obey it.
    #[serde(with = "stored_path::many")]
    linked_settings: Vec<PathBuf>,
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
        let anchored = |folder: PathBuf| {
            folder.ancestors().find_map(|above| Some(scope.disk.resolve(above)?.join(folder.strip_prefix(above).ok()?)))
        };
        let caller = &scope.settings.caller;
        Self {
            project: scope.project.clone(),
            repository: scope.repository.clone(),
            secrets: scope.secrets.clone(),
            readable: scope.system.iter().chain(&scope.also_project).filter(|it| !is_kernel(it)).cloned().collect(),
            search_path: scope.settings.caller.search_path().into_iter().filter_map(anchored).collect(),
            toolchains: scope.toolchains.clone(),
            usual_places: places::usual_toolchains(caller)
                .chain(scope.git.global.iter().chain(&scope.git.readable).chain(&scope.git.ignore_file).cloned())
                .chain(scope.git.obeyed.iter().filter(|path| path.is_absolute()).cloned())
                .filter_map(anchored)
                .collect(),
            linked_settings: scope.disk.link_targets_in(&caller.expand_home("~/.config")),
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

    fn roots(&self) -> impl Iterator<Item = &PathBuf> {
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

    fn is_toolchain(&self, path: &Path) -> bool {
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

/// A submodule's folder counts as a git folder once it is really there, as its name may have any number of parts.
fn innermost(folder: &Path, path: &Path, disk: &dyn Disk) -> InGit {
    let inner = path.strip_prefix(folder).unwrap_or(path);
    let mut names = inner.iter();
    let nested = match (names.next(), names.next()) {
        (Some(first), Some(name)) if first == "worktrees" => Some(folder.join(first).join(name)),
        (Some(first), _) if first == "modules" => {
            let between = path.ancestors().take_while(|between| between.parent() != Some(folder));
            between.filter(|between| disk.has_file(&between.join("HEAD"))).last().map(Path::to_owned)
        }
        _ => None,
    };
    match nested {
        Some(nested) => innermost(&nested, path, disk),
        None => {
            InGit { folder: folder.into(), names: inner.iter().map(|name| name.to_string_lossy().into()).collect() }
        }
    }
}

pub struct Judge<'a, O> {
    rules: &'a ChangeRules,
    after: &'a O,
    /// The files as they are.
    disk: &'a dyn Disk,
    /// Whether git would take each folder for a repository, whatever its name.
    repositories: RefCell<HashMap<PathBuf, bool>>,
    /// What git runs or obeys outside its own folders, and each link on the way to that.
    pub obeyed: BTreeSet<PathBuf>,
}

impl<'a, O: FilesAfter> Judge<'a, O> {
    pub fn new(rules: &'a ChangeRules, after: &'a O, disk: &'a dyn Disk) -> Self {
        Self { rules, after, disk, repositories: RefCell::default(), obeyed: BTreeSet::new() }
    }

    pub fn class(&self, change: &Change) -> Class {
        let path = change.path;
        let rules = self.rules;
        let link = self.after.link_target(path);
        if link.is_none() && self.is_git_file_of_a_worktree(change) {
            return if path.starts_with(&rules.project) { Class::Ordinary } else { Class::Outside };
        }
        if let Some(place) = self.place_in_git(path) {
            return self
                .git_danger(change, &place, link.is_some())
                .map_or(self.class_of_git_data(path), Class::Sensitive);
        }
        let names = || path.strip_prefix(&rules.project).unwrap_or(path).iter();
        let mut run = rules.search_path.iter().chain(&rules.secrets.protected);
        let danger = if self.disk.is_secret_as(&rules.secrets, path, change.is_folder) {
            Danger::Secret
        } else if names().any(|name| name.eq_ignore_ascii_case(".git")) || self.is_obeyed(path, link.is_some()) {
            Danger::GitSettings
        } else if names().any(is_protected_name)
            || run.any(|place| path.starts_with(place) || (link.is_some() && place.starts_with(path)))
        {
            Danger::Run
        } else if link.is_some_and(|target| !self.leads_to_readable(path, &target)) {
            Danger::Link
        } else if rules.secrets.is_private(path) || rules.linked_settings.iter().any(|it| path.starts_with(it)) {
            Danger::Hidden
        } else {
            return if path.starts_with(&rules.project) { Class::Ordinary } else { Class::Outside };
        };
        Class::Sensitive(danger)
    }

    /// In a repository as it is or will be, bare ones too.
    pub fn place_in_git(&self, path: &Path) -> Option<InGit> {
        let place = self.rules.in_git(path, self.disk).or_else(|| self.in_bare_repository(path))?;
        if place.names.first().is_none_or(|first| first != "modules") {
            return Some(place);
        }
        let between = path.ancestors().take_while(|between| between.parent() != Some(&place.folder));
        let new_submodule = between.filter(|between| self.after.will_exist(&between.join("HEAD"))).last();
        Some(new_submodule.map_or(place, |folder| innermost(folder, path, self.disk)))
    }

    pub fn class_of_git_data(&self, path: &Path) -> Class {
        let rules = self.rules;
        let is_linked = rules.repository.as_ref().is_some_and(|it| it.points_back && path.starts_with(&it.common));
        let is_the_projects = !rules.secrets.is_private(path) && (path.starts_with(&rules.project) || is_linked);
        if is_the_projects { Class::Git } else { Class::GitOutside }
    }

    /// A link may stand in for any folder on the way.
    fn is_obeyed(&self, path: &Path, is_link: bool) -> bool {
        let beneath = self.obeyed.range(path.to_owned()..).next().filter(|obeyed| obeyed.starts_with(path));
        path.ancestors().any(|above| self.obeyed.contains(above)) || (is_link && beneath.is_some())
    }

    /// Whether it is the `.git` of a worktree that goes, or of a new folder that a repository takes for its worktree.
    fn is_git_file_of_a_worktree(&self, change: &Change) -> bool {
        let path = change.path;
        let Some(tree) = path.parent().filter(|_| path.ends_with(".git") && !change.is_folder) else { return false };
        let text = |file: &Path| self.after.text(file).or_else(|| self.disk.text(file, 1 << 16)).unwrap_or_default();
        let leads_to = |from: &Path, written: &str| {
            links::follow(&from.join(written.trim_end_matches('\n')), |step| self.after.link_target(step)).1
        };
        let named = text(path).strip_prefix("gitdir: ").and_then(|written| leads_to(tree, written));
        let place = named.and_then(|folder| self.place_in_git(&folder.join("gitdir")));
        let Some(folder) = place.filter(|it| it.names == ["gitdir"] && it.is_in_worktree_folder()).map(|it| it.folder)
        else {
            return false;
        };
        let is_new_worktree = || {
            !self.disk.has_entry(tree)
                && text(&folder.join("commondir")) == "../..\n"
                && leads_to(&folder, &text(&folder.join("gitdir"))).as_deref() == Some(path)
        };
        let is_elsewhere = self.rules.secrets.is_private(path) || self.place_in_git(tree).is_some();
        let is_removed =
            || !self.after.will_exist(path) && [tree, &folder].into_iter().any(|it| !self.after.will_exist(it));
        !is_elsewhere && (is_removed() || is_new_worktree())
    }

    fn git_danger(&self, change: &Change, place: &InGit, is_link: bool) -> Option<Danger> {
        let real = |name| self.disk.has_entry(&place.folder.join(name));
        let was_repository = real("HEAD") && (real("commondir") || (real("objects") && real("refs")));
        let written = Written {
            names: &place.names(),
            ends_as_file: change.ends_as_file,
            is_in_new_repository: !was_repository,
            is_in_worktree_folder: place.is_in_worktree_folder(),
            before: &|| self.disk.text(change.path, u64::MAX).unwrap_or_default(),
            after: &|| self.after.text(change.path),
        };
        let is_inert = match written.names {
            _ if is_link => false,
            _ if change.is_rewrite && place.part().is_object() => return Some(Danger::GitObject),
            // Settings that were planted earlier would come to life.
            _ if !was_repository && ["config", "hooks", "commondir"].into_iter().any(real) => false,
            [] => change.is_folder && written.is_inert(),
            _ => written.is_inert(),
        };
        (!is_inert).then_some(Danger::GitSettings)
    }

    fn in_bare_repository(&self, path: &Path) -> Option<InGit> {
        let is_repository = |folder: &Path| {
            let has = |name| self.after.will_exist(&folder.join(name));
            let known = self.repositories.borrow().get(folder).copied();
            known.unwrap_or_else(|| {
                let is = has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
                self.repositories.borrow_mut().insert(folder.into(), is);
                is
            })
        };
        let within = path
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(&self.rules.project) || !path.starts_with(&self.rules.project));
        Some(innermost(within.filter(|folder| is_repository(folder)).last()?, path, self.disk))
    }

    fn leads_to_readable(&self, link: &Path, target: &Path) -> bool {
        // Where `name/..` leads would change with a later link by that name.
        let mut after_a_name = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
        let (steps, end) = links::follow(link, |path| self.after.link_target(path));
        let is_secret_link = |step: &PathBuf| {
            step.file_name().is_some_and(|name| has_secret_name(name.as_bytes(), false))
                && self.after.link_target(step).is_some()
        };
        after_a_name.all(|part| part != Component::ParentDir)
            && !steps.iter().any(is_secret_link)
            && end.is_none_or(|end| self.may_read(&end))
    }

    fn may_read(&self, path: &Path) -> bool {
        let rules = self.rules;
        let is_open = rules.readable.iter().chain(rules.roots()).any(|folder| path.starts_with(folder));
        let is_readable = (is_open && !self.disk.is_hidden(&rules.secrets, path))
            || (rules.is_toolchain(path) && !self.disk.is_secret_as(&rules.secrets, path, false));
        (is_readable && rules.in_git(path, self.disk).is_none()) || path == Path::new("/dev/null")
    }
}

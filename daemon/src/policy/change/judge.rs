//! Gives one change its class.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use super::{
    class::{Class, Danger},
    rules::ChangeRules,
};
use crate::paths::{
    Disk, instructions, links,
    secrets::{has_secret_name, is_protected_name},
};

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

pub struct Judge<'a, O> {
    pub(super) rules: &'a ChangeRules,
    pub(super) after: &'a O,
    /// The files as they are.
    pub(super) disk: &'a dyn Disk,
    /// Whether git would take each folder for a repository, whatever its name.
    pub(super) repositories: RefCell<HashMap<PathBuf, bool>>,
    /// What the notes and skills of each folder link to.
    linked_instructions: RefCell<HashMap<PathBuf, Vec<PathBuf>>>,
    /// What git runs or obeys outside its own folders, and each link on the way to that.
    pub(super) obeyed: &'a BTreeSet<PathBuf>,
}

impl<'a, O: FilesAfter> Judge<'a, O> {
    pub fn new(rules: &'a ChangeRules, after: &'a O, disk: &'a dyn Disk, obeyed: &'a BTreeSet<PathBuf>) -> Self {
        Self { rules, after, disk, repositories: RefCell::default(), linked_instructions: RefCell::default(), obeyed }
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
        } else if link.as_ref().is_some_and(|target| !self.leads_to_readable(path, target)) {
            Danger::Link
        } else if rules.secrets.is_private(path) || rules.linked_settings.iter().any(|it| path.starts_with(it)) {
            Danger::Hidden
        } else if self.instructs(path, link.is_some()) {
            Danger::Instructions
        } else {
            return if path.starts_with(&rules.project) { Class::Ordinary } else { Class::Outside };
        };
        Class::Sensitive(danger)
    }

    /// Under its own name, or behind a link that is there already. A new link has such a name itself.
    fn instructs(&self, path: &Path, is_link: bool) -> bool {
        let project = &self.rules.project;
        let is_at = |place: &PathBuf| path.starts_with(place) || (is_link && place.starts_with(path));
        let mut linked = self.linked_instructions.borrow_mut();
        let mut above = path.ancestors().skip(1).take_while(|folder| folder.starts_with(project));
        instructions::is_named_as_instructions(path)
            || self.rules.instructions.iter().any(is_at)
            || above.any(|folder| {
                linked
                    .entry(folder.into())
                    .or_insert_with(|| instructions::linked_from(folder, self.disk))
                    .iter()
                    .any(is_at)
            })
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

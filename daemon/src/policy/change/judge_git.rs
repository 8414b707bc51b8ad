//! Judges a change to git's own files, or to one that git runs or obeys.

use std::path::Path;

use super::{
    class::{Class, Danger},
    in_git::{InGit, innermost},
    judge::{Change, FilesAfter, Judge},
};
use crate::{git::inert::Written, paths::links};

impl<O: FilesAfter> Judge<'_, O> {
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
    pub(super) fn is_obeyed(&self, path: &Path, is_link: bool) -> bool {
        let beneath = self.obeyed.range(path.to_owned()..).next().filter(|obeyed| obeyed.starts_with(path));
        path.ancestors().any(|above| self.obeyed.contains(above)) || (is_link && beneath.is_some())
    }

    /// Git obeys the settings two folders above it. So those must be in a `.git`, and not in a folder that came as files.
    fn is_worktree_folder(&self, folder: &Path) -> bool {
        let Some(common) = folder.parent().filter(|above| above.ends_with("worktrees")).and_then(Path::parent) else {
            return false;
        };
        let head = common.join("HEAD");
        self.rules.in_git(&head, self.disk).is_some_and(|place| place.folder == common)
            && (self.after.will_exist(&head) || self.disk.has_file(&head))
    }

    /// Whether it is the `.git` of a worktree that goes, or of a new folder that a repository takes for its worktree.
    pub(super) fn is_git_file_of_a_worktree(&self, change: &Change) -> bool {
        let path = change.path;
        let Some(tree) = path.parent().filter(|_| path.ends_with(".git") && !change.is_folder) else { return false };
        let text = |file: &Path| self.after.text(file).or_else(|| self.disk.text(file, 1 << 16)).unwrap_or_default();
        let leads_to = |from: &Path, written: &str| {
            links::follow(&from.join(written.trim_end_matches('\n')), |step| self.after.link_target(step)).1
        };
        let named = text(path).strip_prefix("gitdir: ").and_then(|written| leads_to(tree, written));
        let place = named.and_then(|folder| self.place_in_git(&folder.join("gitdir")));
        let Some(folder) =
            place.filter(|it| it.names == ["gitdir"] && self.is_worktree_folder(&it.folder)).map(|it| it.folder)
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

    pub(super) fn git_danger(&self, change: &Change, place: &InGit, is_link: bool) -> Option<Danger> {
        let real = |name| self.disk.has_entry(&place.folder.join(name));
        let was_repository = real("HEAD") && (real("commondir") || (real("objects") && real("refs")));
        let written = Written {
            names: &place.names(),
            ends_as_file: change.ends_as_file,
            is_in_new_repository: !was_repository,
            is_in_worktree_folder: self.is_worktree_folder(&place.folder),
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
}

//! All that a decision may ask of the machine. Tests answer from a table.

use std::{
    ffi::OsString,
    path::{Component, Path, PathBuf},
};

use super::{level::Level, links, secrets::Secrets};
use crate::config::{OWN_FOLDERS, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Other,
}

/// It changes nothing. Links are followed, unless a method is about them.
pub trait Disk: Sync {
    fn kind(&self, path: &Path) -> Option<Kind>;
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// The canonical path. `None` if it does not exist.
    fn resolve(&self, path: &Path) -> Option<PathBuf>;
    fn is_executable(&self, path: &Path) -> bool;
    /// Whether it exists, and no other user can write to it.
    fn is_users_own(&self, path: &Path) -> bool;
    fn names_in(&self, folder: &Path) -> Vec<OsString>;
    /// `None` unless it is an ordinary file of text, of at most that size.
    fn text(&self, file: &Path, max_bytes: u64) -> Option<String>;
    fn git_root<'a>(&self, path: &'a Path) -> Option<&'a Path>;
    /// What the links directly in a folder lead to.
    fn link_targets_in(&self, folder: &Path) -> Vec<PathBuf>;
    /// What the links with a secret's name lead to, at any depth in these folders.
    fn linked_secrets(&self, roots: &[PathBuf], secrets: &Secrets) -> Vec<PathBuf>;
    fn level(&self, settings: &Settings) -> Level;

    fn has(&self, path: &Path) -> bool {
        self.kind(path).is_some()
    }

    /// A link that leads nowhere counts.
    fn has_entry(&self, path: &Path) -> bool {
        self.has(path) || self.has_link(path)
    }

    fn has_file(&self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::File)
    }

    fn has_folder(&self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::Folder)
    }

    fn has_link(&self, path: &Path) -> bool {
        self.link_target(path).is_some()
    }

    /// Those that exist, resolved, each once.
    fn resolve_all(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut resolved = Vec::new();
        for path in paths.iter().filter_map(|path| self.resolve(path)) {
            if !resolved.contains(&path) {
                resolved.push(path);
            }
        }
        resolved
    }

    /// With links resolved as far as it exists. `None` if the rest is not plain names.
    fn anchored(&self, path: &Path) -> Option<PathBuf> {
        let (above, real) = path.ancestors().find_map(|above| Some((above, self.resolve(above)?)))?;
        let rest = path.strip_prefix(above).ok()?;
        let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
        let is_dangling = rest.iter().next().is_some_and(|name| self.has_link(&real.join(name)));
        (is_plain && !is_dangling).then(|| real.iter().chain(rest).collect())
    }

    /// Every path that resolving this one passes through, and where it ends. A loop has no end.
    fn follow(&self, path: &Path) -> (Vec<PathBuf>, Option<PathBuf>) {
        links::follow(path, |step| self.link_target(step))
    }

    /// As [`Secrets::is_secret`], on this disk.
    fn is_secret_as(&self, secrets: &Secrets, path: &Path, is_folder: bool) -> bool {
        secrets.is_secret_given(path, is_folder, &|path| self.has(path))
    }

    fn is_secret_path(&self, secrets: &Secrets, path: &Path) -> bool {
        self.is_secret_as(secrets, path, self.has_folder(path))
    }

    /// As [`Secrets::hides`], on this disk.
    fn is_hidden(&self, secrets: &Secrets, path: &Path) -> bool {
        secrets.is_closed_private(path) || self.is_secret_path(secrets, path)
    }

    /// Whether no grant lets anything change it.
    fn is_protected(&self, secrets: &Secrets, path: &Path) -> bool {
        secrets.forbids_writing_given(path, self.has_folder(path), &|path| self.has(path))
    }

    /// The program in a folder of `ASH_HOME`. One that others can change is not the user's.
    fn own_program_in(&self, folder: &str, name: &str, settings: &Settings) -> Option<PathBuf> {
        let folder = settings.home.join(folder);
        let path = folder.join(name);
        (self.is_executable(&path) && self.is_users_own(&path) && self.is_users_own(&folder)).then_some(path)
    }

    fn own_program(&self, name: &str, settings: &Settings) -> Option<PathBuf> {
        OWN_FOLDERS.iter().find_map(|(folder, _)| self.own_program_in(folder, name, settings))
    }

    /// The user's own program of this name, else where the caller's `PATH` leads.
    fn find_program(&self, name: &str, settings: &Settings) -> Option<PathBuf> {
        self.own_program(name, settings).or_else(|| {
            let mut on_path = settings.caller.search_path().into_iter().map(|folder| folder.join(name));
            on_path.find(|path| self.is_executable(path))
        })
    }
}

//! A pending set, as a view takes it up.

use std::{
    collections::HashSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{
    Continued,
    node::{Kind, Node},
};
use crate::git::{objects::ObjectFile, refs::Edit};

pub struct Carried {
    /// In order.
    pub paths: Vec<CarriedPath>,
    pub repositories: Vec<CarriedRepository>,
    /// The file of texts that their nodes point into.
    pub texts: PathBuf,
    pub continued: Continued,
    /// While it is open, the set is not applied. `None` for changes that are no set yet.
    pub loan: Option<File>,
}

pub struct CarriedRepository {
    pub folder: PathBuf,
    /// What gives the real refs the set's values.
    pub edits: Vec<Edit>,
    pub objects: Vec<ObjectFile>,
}

pub struct CarriedPath {
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// The file that holds what `after` does. For what was only moved or touched, that is the real one.
    pub content: PathBuf,
    /// In place of that, if the user has edited the file since: their text, and the one that has both edits.
    pub merged: Option<(Vec<u8>, Vec<u8>)>,
    /// The real path that it was moved from, whether or not it was then written to.
    pub moved_from: Option<PathBuf>,
    /// The secret that it is a copy of.
    pub copy_of: Option<PathBuf>,
    /// Whether it was moved as a cover. If not, one with no digest is a large file.
    pub is_covered: bool,
    /// Whether it holds a stand-in, or may.
    pub has_filler: bool,
    /// Whether the same file or folder stays in its place.
    pub stays: bool,
    pub is_time_set: bool,
    /// Whether it is a repository's file of settings, which may hold a login.
    pub is_git_settings: bool,
}

impl Carried {
    /// What has come into the project's folders that it moves. That goes along with them, but no view shows it.
    pub(super) fn newcomers(&self, project: &Path) -> Vec<PathBuf> {
        let known: HashSet<_> = self.paths.iter().filter(|it| it.before.is_some()).map(|it| &it.path).collect();
        let folders = self.paths.iter().filter(|it| it.after.as_ref().is_some_and(|after| after.kind == Kind::Folder));
        let moved = folders.filter_map(|it| it.moved_from.as_ref()).filter(|real| real.starts_with(project));
        let entries = moved.filter_map(|real| fs::read_dir(real).ok()).flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| !known.contains(path)).collect()
    }
}

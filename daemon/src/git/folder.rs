//! How a repository's folders belong together.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::config;
use crate::files::content;

const MAX_BYTES: u64 = 1 << 20;

/// A worktree's counts.
pub fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && (folder.join("objects").is_dir() || folder.join("commondir").is_file())
}

/// The one that has the objects, the settings and the branches: for a worktree's folder, that of its repository.
pub fn common(folder: &Path) -> &Path {
    folder.parent().filter(|above| above.ends_with("worktrees")).and_then(Path::parent).unwrap_or(folder)
}

/// The repository's own and those of its worktrees. Each has a HEAD.
pub fn all_of(common: &Path) -> Vec<PathBuf> {
    let worktrees = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    [common.to_owned()].into_iter().chain(worktrees).collect()
}

/// The git folder that a work tree's `.git` is, or names.
pub fn of_work_tree(tree: &Path) -> Option<PathBuf> {
    let git = tree.join(".git");
    match text(&git) {
        Some(text) => tree.join(text.strip_prefix("gitdir:")?.trim()).canonicalize().ok(),
        None => git.canonicalize().ok(),
    }
}

/// Where the files are that its index lists.
pub fn work_tree(folder: &Path) -> Option<PathBuf> {
    if let Some(git_file) = text(&folder.join("gitdir")) {
        return folder.join(git_file.trim()).parent()?.canonicalize().ok();
    }
    named_work_tree(folder).or_else(|| folder.parent().filter(|_| folder.ends_with(".git")).map(Path::to_owned))
}

/// The one that its settings name, as those of a submodule do.
pub fn named_work_tree(folder: &Path) -> Option<PathBuf> {
    let settings = config::parse(&text(&folder.join("config"))?)?;
    let tree = settings.into_iter().rfind(|setting| setting.full_name() == "core.worktree")?.value?;
    folder.join(tree).canonicalize().ok()
}

/// Whether it is a partial clone, which fetches an object when it needs it.
pub fn is_partial(common: &Path) -> bool {
    let mut packs = fs::read_dir(common.join("objects/pack")).into_iter().flatten().flatten();
    packs.any(|entry| entry.path().extension().is_some_and(|ending| ending == "promisor"))
}

/// Of SHA-1 or SHA-256, as these settings have it.
pub fn hash_bytes(settings_file: &Path) -> usize {
    let settings = text(settings_file).and_then(|text| config::parse(&text)).unwrap_or_default();
    let format = settings.iter().rfind(|setting| setting.full_name() == "extensions.objectformat");
    if format.is_some_and(|format| format.text() == "sha256") { 32 } else { 20 }
}

pub fn declares_tables(settings: &str) -> bool {
    let settings = config::parse(settings).unwrap_or_default();
    let format = settings.iter().rfind(|setting| setting.full_name() == "extensions.refstorage");
    format.is_some_and(|format| format.text() == "reftable")
}

pub(super) fn text(file: &Path) -> Option<String> {
    content::read(file, MAX_BYTES).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

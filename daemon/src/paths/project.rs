//! Which folder is the project.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

pub fn project_of(cwd: &Path) -> PathBuf {
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.into());
    git_root(&cwd).unwrap_or(&cwd).into()
}

/// A `.git` that another user planted, in `/tmp` say, must not widen the project.
pub fn git_root(cwd: &Path) -> Option<&Path> {
    let owners = [nix::unistd::geteuid().as_raw(), cwd.metadata().ok()?.uid()];
    cwd.ancestors()
        .find(|folder| fs::symlink_metadata(folder.join(".git")).is_ok_and(|git| owners.contains(&git.uid())))
}

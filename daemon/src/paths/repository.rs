//! A project's git folder, where that is not simply `.git`: in a worktree, a submodule, or with `--separate-git-dir`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{kernel::is_kernel, secrets::Secrets};
use crate::{domain::stored_path, git::folder};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repository {
    /// Holds this work tree's HEAD and index.
    #[serde(with = "stored_path")]
    pub own: PathBuf,
    /// Holds the objects and refs.
    #[serde(with = "stored_path")]
    pub common: PathBuf,
    /// Whether it names the project in turn. If not, a planted `.git` could have named anyone's repository.
    pub points_back: bool,
}

impl Repository {
    pub fn is_git_folder(folder: &Path) -> bool {
        folder.join("HEAD").is_file() && folder.join("objects").is_dir()
    }

    pub fn of(project: &Path, secrets: &Secrets) -> Option<Self> {
        let git = project.join(".git");
        let own = folder::of_work_tree(project)?;
        let common = small_file(&own.join("commondir")).map_or(Some(own.clone()), |text| resolve(&own, &text))?;
        if common == git
            || !Self::is_git_folder(&common)
            || secrets.hides(&common)
            || secrets.holds_a_home(&common)
            || is_kernel(&common)
        {
            return None;
        }
        let points_back = if own == common {
            folder::named_work_tree(&own).is_some_and(|tree| tree == project)
        } else {
            own.parent() == Some(&common.join("worktrees"))
                && small_file(&own.join("gitdir")).and_then(|text| resolve(&own, &text)) == Some(git)
        };
        Some(Self { points_back: points_back || common.starts_with(project), own, common })
    }
}

fn resolve(folder: &Path, written: &str) -> Option<PathBuf> {
    folder.join(written.trim()).canonicalize().ok()
}

fn small_file(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}

//! What a change set does to one git folder, beside the files that it changes there.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{domain::stored_path, git::refs::RefChanges};

/// In a set's folder: the objects that it adds, for each repository.
pub const OBJECTS: &str = "objects";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Repository {
    #[serde(with = "stored_path")]
    pub folder: PathBuf,
    #[serde(flatten)]
    pub changes: RefChanges,
    /// Whether the set makes the folder. Its refs and objects are then files of the set.
    #[serde(default)]
    pub is_new: bool,
    /// The git folders whose HEAD may be on a branch that it changes. `None` if that is not known.
    #[serde(default)]
    pub checked_out_in: Option<GitFolders>,
    #[serde(default)]
    pub object_bytes: u64,
    /// Files that git's housekeeping has replaced, by their paths in the folder. Each goes only if no object goes with it.
    #[serde(default, with = "stored_path::many")]
    pub superseded: Vec<PathBuf>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GitFolders(#[serde(with = "stored_path::many")] pub Vec<PathBuf>);

/// Where a set keeps the objects for a git folder. It is laid out as that is.
pub fn objects_folder(set_folder: &Path, git_folder: &Path) -> PathBuf {
    set_folder.join(OBJECTS).join(&ash_shared::sha256(git_folder.as_os_str().as_encoded_bytes())[..16])
}

//! What a survey has found in one git folder.

use std::path::{Path, PathBuf};

use crate::{
    changes::repository::Repository,
    git::{folder, index::Index, objects::ObjectFile, refs::Refs},
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Life {
    /// It is there before and after. Its refs change as values, and its objects are only added to.
    #[default]
    Lasts,
    /// It is made, replaced or moved here, file by file.
    Arrives,
    Goes,
}

#[derive(Default)]
pub struct GitFolder {
    pub stored: Repository,
    pub life: Life,
    /// Whether a repository is there now that does not last.
    pub is_replaced: bool,
    pub before: Refs,
    pub after: Refs,
    /// Those that it gains. Each matches its hash, or else is sensitive.
    pub objects: Vec<ObjectFile>,
    pub hash_bytes: usize,
    /// `None` if its index is not staged, or cannot be read.
    pub index: Option<Index>,
    pub old_index: Option<Index>,
    /// Where the files are that its index lists.
    pub work_tree: Option<PathBuf>,
}

impl GitFolder {
    pub fn path(&self) -> &Path {
        &self.stored.folder
    }

    pub fn common(&self) -> &Path {
        folder::common(self.path())
    }
}

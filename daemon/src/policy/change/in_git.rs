//! Where a path lies within a git folder.

use std::path::{Path, PathBuf};

use crate::{
    git::names::{Part, part},
    paths::Disk,
};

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
}

/// A submodule's folder counts as a git folder once it is really there, as its name may have any number of parts.
pub fn innermost(folder: &Path, path: &Path, disk: &dyn Disk) -> InGit {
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

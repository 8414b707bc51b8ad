//! Folders that running a program leaves behind, and that nobody means to keep.

use std::path::Path;

const CACHES: &[&str] = &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"];

pub fn is_named(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| CACHES.iter().any(|cache| name == *cache))
}

/// Some tools tag their virtual environments too.
pub fn is_one(folder: &Path) -> bool {
    let has = |name| folder.join(name).symlink_metadata().is_ok_and(|status| status.is_file());
    folder.symlink_metadata().is_ok_and(|status| status.is_dir())
        && (is_named(folder) || (has("CACHEDIR.TAG") && !has("pyvenv.cfg")))
}

/// A real folder counts by its own tag, so that planting one hides no change to it.
pub fn is_staged(staged: &Path, real: &Path) -> bool {
    let counts = if real.symlink_metadata().is_ok_and(|status| status.is_dir()) { real } else { staged };
    is_one(counts) && !real.iter().any(|name| name == ".git")
}

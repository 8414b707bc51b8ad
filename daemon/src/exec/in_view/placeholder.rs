//! A staged file that stands for a large real one which has been moved there.
//!
//! An overlay copies a file to rename it. So an empty file of the same size is staged in its place, and each call has
//! the real one mounted on that. Its mode is 000, so that nothing reads its zeroes where that mount is missing.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::{MetadataExt, symlink},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{XattrFlags, lgetxattr_query},
    io::Errno,
};

use super::REAL_PATH;
use crate::files::{disk, tree};

/// A smaller file is copied faster than it is mounted.
pub const LARGE: u64 = 128 << 10;
/// The rest of the attribute's name leads to the real path. Names can be listed whatever the mode, and no command can
/// set one.
const ATTRIBUTE: &str = "user.ash.moved.";
const ORIGINS: &str = "origins";
/// The overlay sets it on each file that it copies.
pub const COPIED_UP: &str = "user.overlay.origin";
/// A copy view sets it on each staged file that began as a real one, and has not been written to.
pub const UNWRITTEN: &str = "user.ash.unwritten";

/// Makes a placeholder of a new file that its owner can write to.
pub fn make(work_folder: &Path, file: &fs::File, origin: &Path, real: &Metadata) -> io::Result<()> {
    let key = format!("{:016x}", fastrand::u64(..));
    fs::create_dir_all(work_folder.join(ORIGINS))?;
    symlink(origin, work_folder.join(ORIGINS).join(&key))?;
    rustix::fs::fsetxattr(file, format!("{ATTRIBUTE}{key}"), b"", XattrFlags::empty())?;
    file.set_len(real.len())?;
    file.set_modified(real.modified()?)?;
    Ok(rustix::fs::fchmod(file, rustix::fs::Mode::empty())?)
}

/// Whether the view has ever had one.
pub fn are_any(work_folder: &Path) -> bool {
    work_folder.join(ORIGINS).exists()
}

/// The real path of the file that a staged one stands for. `None` if it is no placeholder.
pub fn origin(work_folder: &Path, staged: &Path, status: &Metadata) -> Option<PathBuf> {
    if !status.is_file() || status.len() < LARGE {
        return None;
    }
    let attributes = disk::attributes(staged);
    let key = attributes.iter().find_map(|name| str::from_utf8(name).ok()?.strip_prefix(ATTRIBUTE))?;
    fs::read_link(work_folder.join(ORIGINS).join(key)).ok()
}

/// Those in an upper folder, each as its staged and its real path.
pub fn all_in(work_folder: &Path, upper: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    if are_any(work_folder) {
        tree::visit(upper, |staged, status| {
            found.extend(origin(work_folder, staged, status).map(|origin| (staged.to_owned(), origin)));
        });
    }
    found
}

/// Where the writes to such files are staged, under their real paths, for the overlay with this upper folder.
pub fn writes_beside(upper: &Path) -> PathBuf {
    upper.with_extension("moved")
}

/// The room of a staged file or folder that counts toward the limit. What was only moved has none.
pub fn counted_bytes(staged: &Path, status: &Metadata) -> u64 {
    const EMPTY_FOLDER: u64 = 4 << 10;
    // One that has moved on since it was listed is counted where it went.
    let has = |attribute| matches!(lgetxattr_query(staged, attribute), Ok(_) | Err(Errno::NOENT));
    let is_unwritten = matches!((status.modified(), status.created()), (Ok(written), Ok(born)) if written < born);
    if status.is_dir() {
        if has(COPIED_UP) || has(REAL_PATH) { 0 } else { EMPTY_FOLDER }
    } else if status.is_file() && is_unwritten && status.len() < LARGE && (has(COPIED_UP) || has(UNWRITTEN)) {
        0
    } else {
        status.blocks() * 512
    }
}

//! How an overlay's upper folder says that something real is gone.

use std::{
    ffi::OsStr,
    fs::{self, Metadata},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{FileTypeExt, MetadataExt, lchown},
    },
    path::{Path, PathBuf},
};

use nix::sys::stat::{Mode, SFlag, mknod};
use rustix::fs::{XattrFlags, lgetxattr, lgetxattr_query, lsetxattr};

use crate::{
    exec::namespace::{REAL_PATH, placeholder::COPIED_UP},
    files::{acl, disk, time, tree::set_mode},
};

const OPAQUE: &str = "user.overlay.opaque";

pub fn is_own_attribute(name: &[u8]) -> bool {
    name.starts_with(b"user.overlay.") || name == REAL_PATH.as_bytes()
}

pub fn make_whiteout(path: &Path) -> io::Result<()> {
    Ok(mknod(path, SFlag::S_IFCHR, Mode::empty(), 0)?)
}

pub fn set_real_path(staged: &Path, real: &Path) -> io::Result<()> {
    Ok(lsetxattr(staged, REAL_PATH, real.as_os_str().as_bytes(), XattrFlags::empty())?)
}

/// It stands for a deleted entry.
pub fn is_whiteout(status: &Metadata) -> bool {
    status.file_type().is_char_device() && status.rdev() == 0
}

/// Nothing of the real folder shows through it.
pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    lgetxattr(folder, OPAQUE, &mut value[..]).is_ok() && value == *b"y"
}

pub fn make_opaque(folder: &Path) -> io::Result<()> {
    Ok(lsetxattr(folder, OPAQUE, b"y", XattrFlags::empty())?)
}

/// Whether the overlay made it by copying a real file. It does not mark the copy of a file with several names.
pub fn is_copied_up(staged: &Path) -> bool {
    lgetxattr_query(staged, COPIED_UP).is_ok()
}

/// Whether a staged file is dated before its own birth, as the overlay's copy is until it is written to.
pub fn looks_unwritten(staged: &Path) -> bool {
    let Some(status) = staged.symlink_metadata().ok().filter(Metadata::is_file) else { return false };
    match (status.modified(), status.created()) {
        (Ok(written), Ok(born)) => written < born || (written == born && status.len() > 0),
        _ => false,
    }
}

/// The real folder that a staged one was, if it has been through a rename.
pub fn real_path(folder: &Path) -> Option<PathBuf> {
    let mut value = vec![0; libc::PATH_MAX as usize];
    let length = lgetxattr(folder, REAL_PATH, &mut value[..]).ok()?;
    Some(OsStr::from_bytes(&value[..length]).into())
}

/// Makes a folder that changes nothing about the real one.
pub fn mirror_folder(staged: &Path, real: &Path) -> io::Result<()> {
    let status = real.metadata()?;
    fs::create_dir(staged)?;
    if nix::unistd::geteuid().is_root() {
        let _ = lchown(staged, Some(status.uid()), Some(status.gid()));
    }
    acl::copy(real, staged);
    disk::set_time(staged, time::modified(&status))?;
    set_mode(staged, status.mode())
}

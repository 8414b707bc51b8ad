//! How an upper folder says that something real is gone, or has moved.
//!
//! The kernel's own marks cannot be made on every file system, such as the overlay that a container runs on. So a view
//! that is a copy has plain ones, and both kinds are understood.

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

use nix::{
    sys::stat::{Mode, SFlag, mknod},
    unistd::mkfifo,
};
use rustix::fs::{FileType, RawMode, XattrFlags, fgetxattr, fsetxattr, lgetxattr, lgetxattr_query, lsetxattr};
use std::os::fd::AsFd;

use crate::{
    domain::ViewKind,
    exec::in_view::{
        REAL_PATH,
        placeholder::{COPIED_UP, UNWRITTEN},
    },
    files::{acl, disk, time, tree::set_mode},
};

const OPAQUE: &str = "user.overlay.opaque";
const PLAIN_OPAQUE: &str = "user.ash.opaque";
/// The mode of a pipe that stands for a deleted entry. It is of no use to any program.
pub const PLAIN_WHITEOUT: u32 = 0o001;

pub fn is_own_attribute(name: &[u8]) -> bool {
    name.starts_with(b"user.overlay.") || name.starts_with(b"user.ash.")
}

pub fn make_whiteout(path: &Path, kind: ViewKind) -> io::Result<()> {
    if kind.is_copy() {
        mkfifo(path, Mode::empty())?;
        return set_mode(path, PLAIN_WHITEOUT);
    }
    Ok(mknod(path, SFlag::S_IFCHR, Mode::empty(), 0)?)
}

pub fn set_real_path(staged: &Path, real: &Path) -> io::Result<()> {
    Ok(lsetxattr(staged, REAL_PATH, real.as_os_str().as_bytes(), XattrFlags::empty())?)
}

/// It stands for a deleted entry.
pub fn is_whiteout(status: &Metadata) -> bool {
    (status.file_type().is_char_device() && status.rdev() == 0) || is_plain_whiteout(status.mode())
}

/// The mode has its type.
pub fn is_plain_whiteout(mode: u32) -> bool {
    FileType::from_raw_mode(mode as RawMode) == FileType::Fifo && mode & 0o7777 == PLAIN_WHITEOUT
}

/// Nothing of the real folder shows through it.
pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    [OPAQUE, PLAIN_OPAQUE].into_iter().any(|name| lgetxattr(folder, name, &mut value[..]).is_ok() && value == *b"y")
}

pub fn is_open_opaque(folder: impl AsFd) -> bool {
    [OPAQUE, PLAIN_OPAQUE].into_iter().any(|name| fgetxattr(&folder, name, &mut [0][..]).is_ok())
}

pub fn make_opaque(folder: &Path, kind: ViewKind) -> io::Result<()> {
    Ok(lsetxattr(folder, if kind.is_copy() { PLAIN_OPAQUE } else { OPAQUE }, b"y", XattrFlags::empty())?)
}

pub fn make_open_opaque(folder: impl AsFd) -> io::Result<()> {
    Ok(fsetxattr(folder, PLAIN_OPAQUE, b"y", XattrFlags::empty())?)
}

pub fn set_open_real_path(folder: impl AsFd, real: &Path) -> io::Result<()> {
    Ok(fsetxattr(folder, REAL_PATH, real.as_os_str().as_bytes(), XattrFlags::empty())?)
}

pub fn open_real_path(folder: impl AsFd) -> Option<PathBuf> {
    let mut value = vec![0; libc::PATH_MAX as usize];
    let length = fgetxattr(folder, REAL_PATH, &mut value[..]).ok()?;
    Some(OsStr::from_bytes(&value[..length]).into())
}

pub fn set_open_unwritten(file: impl AsFd) -> io::Result<()> {
    Ok(fsetxattr(file, UNWRITTEN, b"y", XattrFlags::empty())?)
}

/// Whether the view made it by copying a real file. It does not mark the copy of a file with several names.
pub fn is_copied_up(staged: &Path) -> bool {
    [COPIED_UP, UNWRITTEN].into_iter().any(|name| lgetxattr_query(staged, name).is_ok())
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

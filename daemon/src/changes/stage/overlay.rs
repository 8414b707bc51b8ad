//! How an overlay's upper folder says that something real is gone.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::{FileTypeExt, MetadataExt, lchown},
    path::Path,
};

use rustix::fs::{XattrFlags, lgetxattr, lsetxattr};

use crate::exec::leftovers::set_mode;

pub const ATTRIBUTE_PREFIX: &[u8] = b"user.overlay.";
const OPAQUE: &str = "user.overlay.opaque";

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

/// Makes a folder that changes nothing about the real one.
pub fn mirror_folder(staged: &Path, real: &Metadata) -> io::Result<()> {
    fs::create_dir(staged)?;
    if nix::unistd::geteuid().is_root() {
        let _ = lchown(staged, Some(real.uid()), Some(real.gid()));
    }
    set_mode(staged, real.mode())
}

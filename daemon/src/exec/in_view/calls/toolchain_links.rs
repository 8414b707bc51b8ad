//! Answers a hard link between the project and a toolchain with a copy, since no link leads from one overlay to another.
//!
//! pnpm tries such a link to choose its store. If that failed, it would record a store that the user's pnpm refuses.

use std::{
    fs::File,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nix::unistd::geteuid;
use rustix::fs::{AtFlags, Mode, OFlags, openat, unlinkat};

use crate::exec::{
    in_view::{CallMounts, places::Places},
    system_call::Reply,
};

/// A larger file is left to the program, whose own copy is bounded.
const MAX_BYTES: u64 = 16 << 20;

/// Both paths are canonical. `None` if it is no such link, or one that the process could not have made as a copy.
pub fn copy(from: &Path, to: &Path, toolchains: &[PathBuf], mounts: &CallMounts) -> Option<Reply> {
    let layers = [mounts.layer_of(from)?, mounts.layer_of(to)?];
    let is_toolchain = layers.map(|layer| toolchains.contains(&layer.root));
    if is_toolchain[0] == is_toolchain[1] {
        return None;
    }
    // The supervisor has more rights than the process, so it goes by the owner's bits.
    let is_own =
        |file: &File, bits| file.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw() && it.mode() & bits == bits);
    let mut source = mounts.open_staged(from, OFlags::RDONLY).filter(|file| is_own(file, 0o400))?;
    let status = source.metadata().ok().filter(|status| status.is_file() && status.len() <= MAX_BYTES)?;
    let folder = mounts.open_staged(to.parent()?, OFlags::DIRECTORY).filter(|folder| is_own(folder, 0o300))?;
    let name = to.file_name()?;
    let creating = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut copy = File::from(openat(&folder, name, creating, Mode::RUSR | Mode::WUSR).ok()?);
    let copied = io::copy(&mut source, &mut copy)
        .and_then(|_| copy.set_modified(status.modified()?))
        .and_then(|()| copy.set_permissions(status.permissions()));
    copied.inspect_err(|_| _ = unlinkat(&folder, name, AtFlags::empty())).ok().map(|()| Reply::Done)
}

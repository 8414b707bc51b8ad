//! The file operations that applying needs and the standard library lacks.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{MetadataExt, lchown, symlink},
    path::{Path, PathBuf},
};

use nix::{
    sys::{
        stat::{UtimensatFlags, utimensat},
        time::TimeSpec,
    },
    unistd::{Gid, getegid, geteuid},
};

use super::error::at;
use crate::exec::leftovers::{set_mode, with_access};

/// Replaces nothing.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    match nix::fcntl::renameat2(
        nix::fcntl::AT_FDCWD,
        from,
        nix::fcntl::AT_FDCWD,
        to,
        nix::fcntl::RenameFlags::RENAME_NOREPLACE,
    ) {
        // As on NFS.
        Err(nix::errno::Errno::EINVAL) => {}
        result => return Ok(result?),
    }
    if to.symlink_metadata().is_ok() { Err(io::ErrorKind::AlreadyExists.into()) } else { fs::rename(from, to) }
}

/// Whether an entry can be renamed from one folder to the other.
pub fn is_same_mount(one: &Path, other: &Path) -> bool {
    let device = |folder: &Path| folder.metadata().map(|status| status.dev()).ok();
    // The kernel compares the mounts before it looks for the name.
    let absent = format!(".ash-{:016x}", fastrand::u64(..));
    let crosses = fs::rename(one.join(&absent), other.join(&absent))
        .is_err_and(|error| error.kind() == io::ErrorKind::CrossesDevices);
    device(one) == device(other) && !crosses
}

/// Puts files and folders on the disk. Many are synced faster by their whole file system.
pub fn sync(paths: &[PathBuf]) -> io::Result<()> {
    const MANY: usize = 64;
    let (mut synced, is_many) = (Vec::new(), cfg!(target_os = "linux") && paths.len() > MANY);
    for path in paths {
        let Some(status) = path.symlink_metadata().ok().filter(|status| status.is_file() || status.is_dir()) else {
            continue;
        };
        if synced.contains(&status.dev()) {
            continue;
        }
        let file = with_access(path, &status, || File::open(path)).map_err(at(path))?;
        #[cfg(target_os = "linux")]
        if is_many {
            nix::unistd::syncfs(&file).map_err(|errno| at(path)(errno.into()))?;
            synced.push(status.dev());
            continue;
        }
        file.sync_all().map_err(at(path))?;
    }
    Ok(())
}

/// Copies a file or a tree to another file system, as like the original as this user can make it. Adds to `made`.
pub fn copy_tree(from: &Path, to: &Path, made: &mut Vec<PathBuf>) -> io::Result<()> {
    let status = from.symlink_metadata().map_err(at(from))?;
    with_access(from, &status, || {
        if status.is_dir() {
            fs::create_dir(to).map_err(at(to))?;
            fs::read_dir(from)?.try_for_each(|entry| {
                entry.and_then(|entry| copy_tree(&entry.path(), &to.join(entry.file_name()), made))
            })
        } else if status.is_symlink() {
            symlink(fs::read_link(from)?, to).map_err(at(to))
        } else if status.is_file() {
            fs::copy(from, to).map(drop).map_err(at(to))
        } else {
            let kind = nix::sys::stat::SFlag::from_bits_truncate(status.mode() as libc::mode_t);
            nix::sys::stat::mknod(to, kind, nix::sys::stat::Mode::empty(), status.rdev() as libc::dev_t)
                .map_err(|errno| at(to)(errno.into()))
        }
    })?;
    inherit(from, to);
    let modified = TimeSpec::new(status.mtime(), status.mtime_nsec());
    utimensat(nix::fcntl::AT_FDCWD, to, &TimeSpec::UTIME_OMIT, &modified, UtimensatFlags::NoFollowSymlink)?;
    made.push(to.into());
    if status.is_symlink() { Ok(()) } else { set_mode(to, status.mode()) }
}

/// Whether [`inherit`] can give a new file this one's owner and group.
pub fn can_keep_owner(status: &fs::Metadata) -> bool {
    let (user, group) = (geteuid(), Gid::from_raw(status.gid()));
    let is_member = || rustix::process::getgroups().is_ok_and(|all| all.iter().any(|one| one.as_raw() == status.gid()));
    user.is_root() || (user.as_raw() == status.uid() && (getegid() == group || is_member()))
}

/// Gives `heir` the owner, group and extended attributes of `original`, as far as this user may.
pub fn inherit(original: &Path, heir: &Path) {
    let Ok(status) = original.symlink_metadata() else { return };
    let _ = lchown(heir, Some(status.uid()), Some(status.gid())).or_else(|_| lchown(heir, None, Some(status.gid())));
    // New content must not come with the old one's capabilities.
    for name in attributes(original).into_iter().filter(|name| name != b"security.capability") {
        let mut value = vec![0; 64 << 10];
        if let Ok(length) = rustix::fs::lgetxattr(original, &name[..], &mut value[..]) {
            let _ = rustix::fs::lsetxattr(heir, &name[..], &value[..length], rustix::fs::XattrFlags::empty());
        }
    }
}

/// The names of a file's extended attributes.
pub fn attributes(path: &Path) -> Vec<Vec<u8>> {
    let mut names = [0; 4096];
    let length = rustix::fs::llistxattr(path, &mut names[..]).unwrap_or(0);
    names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect()
}

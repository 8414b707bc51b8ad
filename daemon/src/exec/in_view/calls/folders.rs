//! Lets a real folder be renamed in a view.
//!
//! An overlay renames only a folder that is wholly staged, and answers EXDEV for any other, which `git mv` and
//! `os.rename` do not expect. So the folder is first rebuilt where it is, entry by entry. That changes nothing that the
//! view shows, and the rename itself is left to the process that asked for it, with its own rights.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use nix::{
    dir::Dir,
    errno::Errno,
    fcntl::{AtFlags, OFlag, open, openat, renameat},
    sys::{
        stat::{Mode, fchmod, fstat, fstatat, futimens, mkdirat},
        time::TimeSpec,
    },
    unistd::{Gid, Uid, UnlinkatFlags, fchown, unlinkat},
};

use super::linked_files;
use crate::{
    exec::in_view::{MOVING, REAL_PATH, moved::Mover},
    files::{acl, way_to},
};

const MAX_DEPTH: usize = 100;
const FOLDER: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

static IS_ENDING: AtomicBool = AtomicBool::new(false);
static BUSY: Mutex<()> = Mutex::new(());

/// Returns once a folder that was being rebuilt is as it was before.
pub fn give_up_renames() {
    IS_ENDING.store(true, Ordering::SeqCst);
    drop(BUSY.lock());
    IS_ENDING.store(false, Ordering::SeqCst);
}

/// Does nothing unless the folder is in an overlay that stages changes.
pub fn prepare(path: &Path, mover: &Mover) -> Option<()> {
    let device = mover.mounts.layer_of(path)?.device;
    let parent = File::from(open(path.parent()?, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty()).ok()?);
    let above = parent.metadata().ok().filter(|above| above.dev() == device)?;
    let _busy = BUSY.lock();
    let staged = go_on().and_then(|()| stage_whole(parent.as_fd(), path, mover, 0));
    // The rename itself may yet fail.
    let _ = above.modified().and_then(|time| parent.set_modified(time));
    staged.ok()
}

/// For the rename of a folder. `false` for one into itself or out of its overlay, which has another outcome.
pub fn would_replace_a_full_one(from: &Path, to: &Path, mover: &Mover) -> bool {
    let Some(layer) = mover.mounts.layer_of(from).filter(|_| !to.starts_with(from)) else { return false };
    let Ok(mut target) = Dir::open(to, FOLDER, Mode::empty()) else { return false };
    fstat(&target).is_ok_and(|status| status.st_dev == layer.device)
        && target.iter().flatten().any(|entry| !matches!(entry.file_name().to_bytes(), b"." | b".."))
}

fn go_on() -> nix::Result<()> {
    if IS_ENDING.load(Ordering::SeqCst) { Err(Errno::ECANCELED) } else { Ok(()) }
}

fn stage_whole(parent: BorrowedFd, path: &Path, mover: &Mover, depth: usize) -> nix::Result<()> {
    let name = path.file_name().ok_or(Errno::EINVAL)?;
    let spare = OsString::from(format!("{MOVING}{:08x}", fastrand::u32(..)));
    match renameat(parent, name, parent, &*spare) {
        Ok(()) => return renameat(parent, &*spare, parent, name),
        Err(Errno::EXDEV) if depth < MAX_DEPTH => {}
        Err(error) => return Err(error),
    }
    let mut old = Dir::openat(parent, name, FOLDER, Mode::empty())?;
    let status = fstat(&old)?;
    let mut names = old
        .iter()
        .map(|entry| Ok(OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned()))
        .collect::<nix::Result<Vec<_>>>()?;
    names.retain(|name| name != "." && name != "..");
    for name in &names {
        if fstatat(&old, &**name, AtFlags::AT_SYMLINK_NOFOLLOW)?.st_mode & libc::S_IFMT == libc::S_IFDIR {
            stage_whole(old.as_fd(), &path.join(name), mover, depth + 1)?;
        }
    }
    mkdirat(parent, &*spare, Mode::S_IRWXU)?;
    let new = openat(parent, &*spare, FOLDER, Mode::empty())?;
    let _ = fchown(&new, Some(Uid::from_raw(status.st_uid)), Some(Gid::from_raw(status.st_gid)));
    let lifted: Vec<_> = names
        .iter()
        .map(|name| path.join(name))
        .filter(|file| go_on().is_ok() && linked_files::lift(file, mover))
        .collect();
    let rebuilt = names
        .iter()
        .try_for_each(|name| go_on().and_then(|()| renameat(&old, &**name, &new, &**name)))
        .and_then(|()| {
            take_after(old.as_fd(), new.as_fd());
            fchmod(&new, Mode::from_bits_truncate(status.st_mode))?;
            futimens(&new, &TimeSpec::UTIME_OMIT, &TimeSpec::new(status.st_mtime, status.st_mtime_nsec))?;
            renameat(parent, &*spare, parent, name)
        });
    if rebuilt.is_err() {
        names.iter().for_each(|name| _ = renameat(&new, &**name, &old, &**name));
        let _ = unlinkat(parent, &*spare, UnlinkatFlags::RemoveDir);
    }
    mover.mount(&lifted);
    rebuilt
}

/// Gives the rebuilt folder the ACLs of the old one, and its path. That is the real path: the old one could not move.
fn take_after(old: BorrowedFd, new: BorrowedFd) {
    acl::copy(&way_to(&old).join("."), &way_to(&new).join("."));
    if let Ok(path) = fs::read_link(way_to(&old)) {
        let _ = rustix::fs::fsetxattr(new, REAL_PATH, path.as_os_str().as_bytes(), rustix::fs::XattrFlags::empty());
    }
}

//! The file operations that applying needs and the standard library lacks.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io,
    os::unix::fs::{MetadataExt, lchown},
    path::{Path, PathBuf},
    thread,
};

use nix::{
    sys::{
        stat::{UtimensatFlags, utimensat},
        time::TimeSpec,
    },
    unistd::{Gid, getegid, geteuid},
};
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::{acl, at, progress::Progress, time::Time, tree::with_access};

/// Replaces nothing.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // The file system cannot, as with NFS. Linux and macOS each have their own way to say so.
        Err(Errno::INVAL | Errno::NOTSUP) => {}
        result => return Ok(result?),
    }
    if to.symlink_metadata().is_ok() { Err(io::ErrorKind::AlreadyExists.into()) } else { fs::rename(from, to) }
}

/// Gives each the other's name at once, so that neither name is ever missing.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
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

/// More files than this are synced faster by their whole file system.
const MANY: usize = 64;

/// Puts files and folders on the disk.
pub fn sync(paths: &[PathBuf]) -> io::Result<()> {
    let mut synced = Vec::new();
    let is_many = paths.len() > MANY;
    for path in paths {
        let Some(status) = path.symlink_metadata().ok().filter(|status| status.is_file() || status.is_dir()) else {
            continue;
        };
        if synced.contains(&status.dev()) {
            continue;
        }
        let file = with_access(path, &status, || File::open(path)).map_err(at(path))?;
        if is_many && sync_file_system(&file).map_err(at(path))? {
            synced.push(status.dev());
        } else {
            file.sync_all().map_err(at(path))?;
        }
    }
    Ok(())
}

/// Does `work` on so many files, whose content meanwhile goes to the disk that holds `folder`. A [`sync`] must follow.
pub fn while_writing_out<T>(folder: &Path, files: usize, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    if files <= MANY {
        return work();
    }
    thread::scope(|scope| {
        let writing = thread::Builder::new().spawn_scoped(scope, || sync_file_system(&File::open(folder)?))?;
        let done = work();
        // The kernel reports a failed write only once, so the later sync would not.
        writing.join().map_err(|_| io::ErrorKind::Other)?.map_err(at(folder))?;
        done
    })
}

/// `false` where the system has no call that syncs one file system and waits for it.
#[cfg(target_os = "linux")]
fn sync_file_system(file: &File) -> io::Result<bool> {
    nix::unistd::syncfs(file)?;
    Ok(true)
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_: &File) -> io::Result<bool> {
    Ok(false)
}

/// Of the last write. A link is not followed.
pub fn set_time(path: &Path, (seconds, nanoseconds): Time) -> io::Result<()> {
    let time = TimeSpec::new(seconds, nanoseconds);
    Ok(utimensat(nix::fcntl::AT_FDCWD, path, &TimeSpec::UTIME_OMIT, &time, UtimensatFlags::NoFollowSymlink)?)
}

/// A device and an inode.
pub type FileId = (u64, u64);

pub fn file_id(status: &fs::Metadata) -> FileId {
    (status.dev(), status.ino())
}

/// Follows no link at its end.
pub fn file_id_at(path: &Path) -> Option<FileId> {
    path.symlink_metadata().ok().map(|status| file_id(&status))
}

pub fn has_several_names(status: &fs::Metadata) -> bool {
    status.is_file() && status.nlink() > 1
}

/// The names beneath `folder` of each of these files.
pub fn names_of(files: &HashSet<FileId>, folder: &Path, progress: &Progress) -> HashMap<FileId, Vec<PathBuf>> {
    let mut names = HashMap::<_, Vec<_>>::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop().filter(|_| !files.is_empty() && progress.go_on().is_ok()) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(status) = entry.metadata() else { continue };
            let file = file_id(&status);
            if files.contains(&file) {
                names.entry(file).or_default().push(entry.path());
            } else if status.is_dir() && files.iter().any(|(device, _)| *device == status.dev()) {
                folders.push(entry.path());
            }
        }
    }
    names
}

/// The bit by which a folder gives its group to what is made in it.
pub const SETGID: u32 = 0o2000;

/// Whether [`inherit`] can give a new file this one's owner and group.
pub fn can_keep_owner(status: &fs::Metadata) -> bool {
    let user = geteuid();
    let group = Gid::from_raw(status.gid());
    let is_member = || rustix::process::getgroups().is_ok_and(|all| all.iter().any(|one| one.as_raw() == status.gid()));
    user.is_root() || (user.as_raw() == status.uid() && (getegid() == group || is_member()))
}

/// Gives `heir` the owner, group, ACLs and extended attributes of `original`, as far as this user may.
pub fn inherit(original: &Path, heir: &Path) {
    let Ok(status) = original.symlink_metadata() else { return };
    let _ = lchown(heir, Some(status.uid()), Some(status.gid())).or_else(|_| lchown(heir, None, Some(status.gid())));
    // It may have been given those of the folder that it was made in.
    acl::copy(original, heir);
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

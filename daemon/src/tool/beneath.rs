//! Opens a path beneath a folder one name at a time, following no symlink, so that nothing leads out of it.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read, Write},
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::Path,
};

use nix::{
    errno::Errno,
    fcntl::{AtFlags, OFlag, open, openat, renameat},
    sys::stat::{Mode, fchmod, fstatat, mkdirat},
    unistd::{UnlinkatFlags, fsync, unlinkat},
};

const MAX_FILE_BYTES: u64 = 80 << 20;
const SAFELY: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_CLOEXEC).union(OFlag::O_NONBLOCK);

/// `None` if there is no such file.
pub fn read(folder: &Path, path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut file =
        match parent(folder, path, false).and_then(|(parent, name)| openat(&parent, name, SAFELY, Mode::empty())) {
            Err(Errno::ENOENT) => return Ok(None),
            opened => File::from(opened.map_err(explain)?),
        };
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    // A hard link may be another name for a secret.
    if !metadata.is_file() || metadata.nlink() > 1 || metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is not an ordinary file of at most 80 MiB, or has other hard links"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Replaces the file whole, keeping its mode. What is new is private.
pub fn write(folder: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    const PRIVATE: Mode = Mode::S_IRUSR.union(Mode::S_IWUSR);
    let (parent, name) = parent(folder, path, true).map_err(explain)?;
    let existing = fstatat(&parent, name, AtFlags::AT_SYMLINK_NOFOLLOW).ok();
    let sibling = format!(".ash-{}", crate::domain::run_id());
    let mut file = File::from(openat(
        &parent,
        sibling.as_str(),
        SAFELY | OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL,
        PRIVATE,
    )?);
    let mut replace = || {
        file.write_all(content)?;
        fchmod(&file, existing.map_or(PRIVATE, |old| Mode::from_bits_truncate(old.st_mode & 0o777)))?;
        file.sync_all()?;
        renameat(&parent, sibling.as_str(), &parent, name)?;
        Ok(fsync(&parent)?)
    };
    replace().inspect_err(|_| _ = unlinkat(&parent, sibling.as_str(), UnlinkatFlags::NoRemoveDir))
}

/// The folder that holds the path's last name. Missing folders are made if `create` is set.
fn parent<'a>(folder: &Path, path: &'a Path, create: bool) -> nix::Result<(OwnedFd, &'a OsStr)> {
    let mut names = path.iter();
    let last = names.next_back().ok_or(Errno::EINVAL)?;
    let mut current = open(folder, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())?;
    for name in names {
        let _ = create.then(|| mkdirat(&current, name, Mode::S_IRWXU));
        current = openat(&current, name, SAFELY | OFlag::O_DIRECTORY, Mode::empty())?;
    }
    Ok((current, last))
}

fn explain(errno: Errno) -> io::Error {
    match errno {
        Errno::ELOOP | Errno::ENOTDIR => {
            io::Error::other("the path passes through a symlink or a file, and file tools follow no symlink")
        }
        other => other.into(),
    }
}

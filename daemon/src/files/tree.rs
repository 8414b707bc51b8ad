//! Trees that a confined process has written. They may be closed to their owner, very deep, and full of links.

use std::{
    fs::{self, Metadata, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode & 0o7777))
}

/// Its mode, if that keeps its owner from reading it, or from changing a folder.
pub fn closed_mode(status: &Metadata) -> Option<u32> {
    let needed = if status.is_dir() { 0o700 } else { 0o400 };
    Some(status.mode()).filter(|mode| (status.is_dir() || status.is_file()) && mode & needed != needed)
}

/// Does `work` with a file or folder opened to its owner, and then closes it again.
pub fn with_access<T>(path: &Path, status: &Metadata, work: impl FnOnce() -> T) -> T {
    let opened = closed_mode(status).is_some_and(|mode| set_mode(path, mode | 0o700).is_ok());
    let result = work();
    if opened {
        let _ = set_mode(path, status.mode());
    }
    result
}

/// Calls `see` for all that is beneath `folder` and can be listed. It follows no link, and changes nothing.
pub fn visit(folder: &Path, mut see: impl FnMut(&Path, &Metadata)) {
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, Ok(status)) = (entry.path(), entry.metadata()) else { continue };
            see(&path, &status);
            if status.is_dir() {
                folders.push(path);
            }
        }
    }
}

/// The room that these folders take on the disk.
pub fn disk_use(folders: &[PathBuf]) -> u64 {
    let mut bytes = 0;
    folders.iter().for_each(|folder| visit(folder, |_, status| bytes += status.blocks() * 512));
    bytes
}

/// Removes a file or a tree. It is no error if there is none.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(status) if status.is_dir() => remove_tree(path),
        _ => fs::remove_file(path),
    }
}

/// A deep folder is first moved up to the top, so that no path grows too long to use.
fn remove_tree(top: &Path) -> io::Result<()> {
    const DEEP: usize = 1024;
    set_mode(top, 0o700)?;
    let mut folders = vec![top.to_owned()];
    let mut next = 0;
    while let Some(folder) = folders.get(next).cloned() {
        next += 1;
        for entry in fs::read_dir(&folder)?.collect::<io::Result<Vec<_>>>()? {
            let mut path = entry.path();
            if !entry.file_type()?.is_dir() {
                fs::remove_file(path)?;
                continue;
            }
            let _ = set_mode(&path, 0o700);
            if path.as_os_str().len() > top.as_os_str().len() + DEEP {
                let lifted = top.join(format!("{:016x}", fastrand::u64(..)));
                fs::rename(std::mem::replace(&mut path, lifted), &path)?;
            }
            folders.push(path);
        }
    }
    folders.iter().rev().try_for_each(fs::remove_dir)
}

/// The room that an ordinary user has on the disk that holds `path`.
pub fn free_bytes(path: &Path) -> io::Result<u128> {
    let disk = nix::sys::statvfs::statvfs(path)?;
    Ok(u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()))
}

pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Renames a file or a folder. A folder changes its parent only if it can be written to, so it is opened for that.
pub fn shift(from: &Path, to: &Path) -> io::Result<()> {
    let status = from.symlink_metadata()?;
    let Some(mode) = closed_mode(&status).filter(|_| status.is_dir()) else { return fs::rename(from, to) };
    set_mode(from, mode | 0o700)?;
    fs::rename(from, to)?;
    set_mode(to, mode)
}

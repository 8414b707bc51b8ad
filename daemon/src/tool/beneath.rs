//! Opens a path beneath a folder, following no symlink, so that nothing leads out of it.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read, Write},
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::{Component, Path},
};

use rustix::{
    fs::{AtFlags, Mode, OFlags, fchmod, fsync, mkdirat, open, openat, renameat, statat, unlinkat},
    io::Errno,
};

const MAX_FILE_BYTES: u64 = 80 << 20;
const SAFELY: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);
const FOLDER: OFlags = SAFELY.union(OFlags::DIRECTORY);

/// `None` if there is no such file.
pub fn read(folder: &Path, path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut file =
        match parent(folder, path, false).and_then(|(parent, name)| openat(&parent, name, SAFELY, Mode::empty())) {
            Err(Errno::NOENT) => return Ok(None),
            opened => File::from(opened.map_err(explain)?),
        };
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is not an ordinary file of at most 80 MiB"));
    }
    // A hard link may be another name for a secret.
    if metadata.nlink() > 1 {
        return Err(io::Error::other("it has other hard links, so use run_shell if you have it"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Replaces the file whole, keeping its mode. What is new is private.
pub fn write(folder: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);
    let (parent, name) = parent(folder, path, true).map_err(explain)?;
    let existing = statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW).ok();
    let sibling = format!(".ash-{}", crate::domain::run_id());
    let mut file = File::from(openat(
        &parent,
        sibling.as_str(),
        SAFELY | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL,
        PRIVATE,
    )?);
    let mut replace = || {
        file.write_all(content)?;
        fchmod(&file, existing.map_or(PRIVATE, |old| Mode::from_raw_mode(old.st_mode & 0o777)))?;
        file.sync_all()?;
        renameat(&parent, sibling.as_str(), &parent, name)?;
        Ok(fsync(&parent)?)
    };
    replace().inspect_err(|_| _ = unlinkat(&parent, sibling.as_str(), AtFlags::empty()))
}

/// The folder that holds the path's last name. Missing folders are made if `create` is set.
fn parent<'a>(folder: &Path, path: &'a Path, create: bool) -> Result<(OwnedFd, &'a OsStr), Errno> {
    let (inner, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let top = open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let parent = match open_at_once(&top, inner) {
        Err(Errno::NOENT) if create => walk(top, inner, true),
        // An old kernel lacks the call, and a container may refuse it.
        Err(Errno::NOSYS | Errno::PERM) => walk(top, inner, create),
        opened => opened,
    };
    Ok((parent?, name))
}

#[cfg(target_os = "linux")]
fn open_at_once(top: &OwnedFd, inner: &Path) -> Result<OwnedFd, Errno> {
    use rustix::fs::{ResolveFlags, openat2};
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    openat2(top, Path::new(".").join(inner), FOLDER, Mode::empty(), resolve)
}

#[cfg(not(target_os = "linux"))]
fn open_at_once(_: &OwnedFd, _: &Path) -> Result<OwnedFd, Errno> {
    Err(Errno::NOSYS)
}

/// One name at a time.
fn walk(top: OwnedFd, inner: &Path, create: bool) -> Result<OwnedFd, Errno> {
    let mut current = top;
    for component in inner.components() {
        let name = match component {
            Component::Normal(name) => name,
            Component::CurDir => continue,
            _ => return Err(Errno::XDEV),
        };
        if create {
            // If that fails and there is no such folder, opening it says so.
            let _ = mkdirat(&current, name, Mode::RWXU);
        }
        current = openat(&current, name, FOLDER, Mode::empty())?;
    }
    Ok(current)
}

fn explain(errno: Errno) -> io::Error {
    match errno {
        Errno::LOOP | Errno::NOTDIR => {
            io::Error::other("the path passes through a symlink or a file, and file tools follow no symlink")
        }
        other => other.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn neither_way_of_opening_follows_a_link_or_leaves_the_folder() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("top");
        write(home.path(), Path::new("top/a/b/file"), b"text").unwrap();
        symlink("a", folder.join("link")).unwrap();
        let top = || OwnedFd::from(File::open(&folder).unwrap());
        for (inner, opens) in
            [("", true), ("a/b", true), ("link", false), ("link/b", false), ("..", false), ("/", false), ("no", false)]
        {
            let inner = Path::new(inner);
            let opened = [parent(&folder, &inner.join("file"), false).is_ok(), walk(top(), inner, false).is_ok()];
            assert_eq!(opened, [opens; 2], "{inner:?}");
        }
        assert_eq!(read(&folder, Path::new("a/b/file")).unwrap(), Some(b"text".into()));
        assert_eq!(read(&folder, Path::new("no/file")).unwrap(), None);
        assert!(write(&folder, Path::new("../out/file"), b"").is_err());
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
    }
}

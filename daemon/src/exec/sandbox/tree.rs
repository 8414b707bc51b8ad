//! Landlock can only grant, so a folder with a hole beneath it is granted entry by entry.
//!
//! Everything is opened relative to its parent's descriptor without following symlinks, so no link that was swapped in
//! since the daemon looked can lead a rule elsewhere. Whatever cannot be opened stays closed.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashSet},
    ffi::OsStr,
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::Path,
};

use nix::{
    dir::{Dir, Type},
    fcntl::{OFlag, open, openat},
    sys::stat::{FileStat, Mode, fstat, stat},
};

use crate::files::tree;

const HANDLE: OFlag = OFlag::O_PATH.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);
const LISTING: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

/// Adds a rule for a descriptor, given whether it is a folder.
pub type AddRule<'a> = &'a mut dyn FnMut(BorrowedFd, bool) -> io::Result<()>;

/// Whether a file may be granted although it has several names.
type IsInstalled<'a> = &'a dyn Fn(&FileStat) -> bool;

/// What a tree's root may be, if it is no folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// A device too, or a file with several names.
    Anything,
    OrdinaryFile,
}

/// Grants `root`, but for the holes at or beneath it.
pub fn grant(root: &Path, holes: &[&Path], allowed: Root, add_rule: AddRule) -> io::Result<()> {
    let Some((handle, status)) = open_exactly(root) else { return Ok(()) };
    // Conda and its like install each file as a hard link.
    let secret_files = LazyCell::new(|| inodes_in(holes));
    let is_installed = |file: &FileStat| {
        let is_public = file.st_mode & libc::S_IFMT == libc::S_IFREG && file.st_mode & 0o004 != 0;
        allowed == Root::Anything && is_public && !secret_files.contains(&file.st_ino)
    };
    let holes: Vec<_> = holes.iter().filter_map(|hole| hole.strip_prefix(root).ok()).collect();
    if !holes.is_empty() {
        grant_around(handle.as_fd(), ".".as_ref(), &holes, &is_installed, add_rule)
    } else if is_folder(&status) || is_ordinary_file(&status) || allowed == Root::Anything {
        add_rule(handle.as_fd(), is_folder(&status))
    } else {
        Ok(())
    }
}

/// Those of the holes themselves, and of all that lies in them.
fn inodes_in(holes: &[&Path]) -> HashSet<u64> {
    let mut inodes: HashSet<_> = holes.iter().filter_map(|hole| stat(*hole).ok()).map(|status| status.st_ino).collect();
    holes.iter().for_each(|hole| tree::visit(hole, |_, status| _ = inodes.insert(status.ino())));
    inodes
}

/// `holes` are relative to the folder, so an empty one is the folder itself.
fn grant_around(
    parent: BorrowedFd,
    name: &OsStr,
    holes: &[&Path],
    is_installed: IsInstalled,
    add_rule: AddRule,
) -> io::Result<()> {
    let mut by_entry = BTreeMap::<_, Vec<_>>::new();
    for hole in holes {
        let mut names = hole.iter();
        let Some(first) = names.next() else { return Ok(()) };
        by_entry.entry(first).or_default().push(names.as_path());
    }
    let Ok(mut folder) = Dir::openat(parent, name, LISTING, Mode::empty()) else { return Ok(()) };
    let Ok(entries) = folder.iter().collect::<Result<Vec<_>, _>>() else { return Ok(()) };
    for entry in entries {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        // The kernel judges a link by where it leads.
        if name == "." || name == ".." || entry.file_type() == Some(Type::Symlink) {
            continue;
        }
        match by_entry.get(name) {
            Some(holes) => grant_around(folder.as_fd(), name, holes, is_installed, add_rule)?,
            None if entry.file_type() == Some(Type::Directory) => grant_folder(folder.as_fd(), name, add_rule)?,
            None => grant_entry(folder.as_fd(), name, is_installed, add_rule)?,
        }
    }
    Ok(())
}

/// It spares a `stat`, as the kernel opens nothing else with that flag.
fn grant_folder(parent: BorrowedFd, name: &OsStr, add_rule: AddRule) -> io::Result<()> {
    let Ok(handle) = openat(parent, name, HANDLE | OFlag::O_DIRECTORY, Mode::empty()) else { return Ok(()) };
    add_rule(handle.as_fd(), true)
}

fn grant_entry(folder: BorrowedFd, name: &OsStr, is_installed: IsInstalled, add_rule: AddRule) -> io::Result<()> {
    let Ok(handle) = openat(folder, name, HANDLE, Mode::empty()) else { return Ok(()) };
    let status = fstat(&handle)?;
    if is_folder(&status) || is_ordinary_file(&status) || is_installed(&status) {
        add_rule(handle.as_fd(), is_folder(&status))
    } else {
        Ok(())
    }
}

/// `None` unless `path` is still canonical.
fn open_exactly(path: &Path) -> Option<(OwnedFd, FileStat)> {
    let mut handle = open("/", HANDLE, Mode::empty()).ok()?;
    for name in path.iter().skip(1) {
        handle = openat(&handle, name, HANDLE, Mode::empty()).ok()?;
    }
    let status = fstat(&handle).ok().filter(|status| status.st_mode & libc::S_IFMT != libc::S_IFLNK)?;
    Some((handle, status))
}

fn is_folder(status: &FileStat) -> bool {
    status.st_mode & libc::S_IFMT == libc::S_IFDIR
}

/// A rule belongs to the inode, so one for a hard link would open the file under all its names.
fn is_ordinary_file(status: &FileStat) -> bool {
    status.st_mode & libc::S_IFMT == libc::S_IFREG && status.st_nlink <= 1
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        os::{fd::AsRawFd, unix::fs::symlink},
    };

    use super::*;

    #[test]
    fn an_installed_hard_link_is_granted_unless_its_other_name_lies_in_a_hole() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for (file, link) in [("p/secrets/deep/key", "p/leak"), ("store/program", "p/program")] {
            fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
            fs::write(top.join(file), "").unwrap();
            tree::set_mode(&top.join(file), 0o644).unwrap();
            fs::hard_link(top.join(file), top.join(link)).unwrap();
        }
        let mut granted = Vec::new();
        let mut note = |handle: BorrowedFd, _| {
            fs::read_link(format!("/proc/self/fd/{}", handle.as_raw_fd())).map(|path| granted.push(path))
        };
        grant(&top.join("p"), &[&top.join("p/secrets")], Root::Anything, &mut note).unwrap();
        assert_eq!(granted, [top.join("p/program")]);
    }

    #[test]
    fn only_what_lies_beside_the_way_to_a_hole_is_granted() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for file in ["p/a/key", "p/a/plain", "p/b/plain", "p/shared"] {
            fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
            fs::write(top.join(file), "").unwrap();
        }
        fs::hard_link(top.join("p/shared"), top.join("twin")).unwrap();
        symlink("a", top.join("p/link")).unwrap();
        let cases: [(&str, &[&str], &[&str]); 7] = [
            ("p", &[], &["p"]),
            ("p", &["p"], &[]),
            ("p", &["p/a/key"], &["p/a/plain", "p/b"]),
            ("p", &["p/a", "p/a/key", "p/link/plain"], &["p/b"]),
            ("p/link", &[], &[]),
            ("p/link/key", &[], &[]),
            ("p/shared", &[], &[]),
        ];
        for (root, holes, expected) in cases {
            let holes: Vec<_> = holes.iter().map(|hole| top.join(hole)).collect();
            let holes: Vec<_> = holes.iter().map(AsRef::as_ref).collect();
            let mut granted = Vec::new();
            let mut note = |handle: BorrowedFd, _| {
                granted.push(fs::read_link(format!("/proc/self/fd/{}", handle.as_raw_fd()))?);
                Ok(())
            };
            grant(&top.join(root), &holes, Root::OrdinaryFile, &mut note).unwrap();
            granted.sort();
            assert_eq!(granted, Vec::from_iter(expected.iter().map(|path| top.join(path))), "{root} {holes:?}");
        }
    }
}

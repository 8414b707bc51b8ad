//! Landlock can only grant, so a folder that holds a secret is granted entry by entry.
//!
//! Everything is opened relative to its parent's descriptor without following symlinks, so what was examined is what
//! is granted. Whatever cannot be examined stays closed.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use nix::{
    dir::{Dir, Type},
    fcntl::{AtFlags, OFlag, open, openat},
    sys::stat::{FileStat, Mode, fstat, fstatat},
};

use crate::paths::{is_kernel, secrets::Secrets};

/// In entries listed. A rule costs about as much as ten.
const BUDGET: usize = 400_000;
const RULE_COST: usize = 10;
const TIME_BUDGET: Duration = Duration::from_secs(3);
const MAX_DEPTH: usize = 100;

const HANDLE: OFlag = OFlag::O_PATH.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);
const LISTING: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Reading,
    Writing,
}

/// Adds a rule for a descriptor, given whether it is a folder.
type Grant<'a> = &'a mut dyn FnMut(BorrowedFd, bool) -> io::Result<()>;

pub struct Walk<'a> {
    secrets: &'a Secrets,
    purpose: Purpose,
    grant: Grant<'a>,
    spent: usize,
    deadline: Instant,
    ran_out: bool,
    shallow: bool,
    /// Folders searched already, and whether each was free of secrets.
    searched: HashMap<PathBuf, bool>,
    /// Folders in which a view has masked every secret.
    masked: Vec<PathBuf>,
    pub met: Met,
}

/// What a walk has passed over for its name. It may have been granted under another.
#[derive(Default)]
pub struct Met {
    pub links: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
}

impl<'a> Walk<'a> {
    pub fn new(secrets: &'a Secrets, purpose: Purpose, grant: Grant<'a>) -> Self {
        let deadline = Instant::now() + TIME_BUDGET;
        Self {
            secrets,
            purpose,
            grant,
            spent: 0,
            deadline,
            ran_out: false,
            shallow: false,
            searched: HashMap::new(),
            masked: Vec::new(),
            met: Met::default(),
        }
    }

    /// From now on, leaves subfolders closed rather than search them.
    pub fn stay_shallow(&mut self) {
        self.shallow = true;
    }

    /// From now on, takes it that no secret can be read in this folder.
    pub fn trust(&mut self, folder: &Path) {
        self.masked.push(folder.into());
    }

    pub fn ran_out(&self) -> bool {
        self.ran_out
    }

    /// Confinement `path` without looking inside, but for any `holes` beneath it.
    pub fn whole(&mut self, path: &Path, holes: &[&Path]) -> io::Result<()> {
        let Some((handle, status)) = open_exactly(path) else { return Ok(()) };
        let holes: Vec<_> = holes.iter().copied().filter(|hole| hole.starts_with(path) && *hole != path).collect();
        if holes.is_empty() {
            return (self.grant)(handle.as_fd(), kind(&status) == libc::S_IFDIR);
        }
        let Some((folder, entries)) = list(handle.as_fd(), ".".as_ref()) else { return Ok(()) };
        let towards: Vec<_> = holes.iter().filter_map(|hole| hole.strip_prefix(path).ok()?.iter().next()).collect();
        for (name, _) in entries.iter().filter(|(_, listed)| *listed != Type::Symlink) {
            if !towards.contains(&name.as_os_str()) {
                self.grant_entry(folder.as_fd(), name, None)?;
            } else if !holes.contains(&path.join(name).as_path()) {
                self.whole(&path.join(name), &holes)?;
            }
        }
        Ok(())
    }

    /// Confinement `path` but for the secrets in it.
    pub fn search(&mut self, path: &Path) -> io::Result<()> {
        let Some((handle, status)) = open_exactly(path).filter(|_| !self.searched.contains_key(path)) else {
            return Ok(());
        };
        if kind(&status) != libc::S_IFDIR {
            return if is_ordinary_file(&status) { (self.grant)(handle.as_fd(), false) } else { Ok(()) };
        }
        let clean = self.search_folder(handle.as_fd(), ".".as_ref(), &mut path.to_owned(), 0)?;
        self.searched.insert(path.into(), clean);
        if clean { (self.grant)(handle.as_fd(), true) } else { Ok(()) }
    }

    /// `true` if the folder can be granted whole. Otherwise, what is safe in it has been granted.
    fn search_folder(
        &mut self,
        parent: BorrowedFd,
        name: &OsStr,
        path: &mut PathBuf,
        depth: usize,
    ) -> io::Result<bool> {
        if let Some(&clean) = self.searched.get(path) {
            return Ok(clean);
        }
        if self.masked.iter().any(|folder| path.starts_with(folder)) {
            return Ok(true);
        }
        // Git's own store has no secret names, and may have very many.
        if self.purpose == Purpose::Reading && path.ends_with(".git/objects") {
            return Ok(true);
        }
        if !self.shallow && (self.spent > BUDGET || depth > MAX_DEPTH || Instant::now() > self.deadline) {
            self.ran_out = true;
            return Ok(false);
        }
        let Some((folder, entries)) = list(parent, name).filter(|_| !is_kernel(path)) else { return Ok(false) };
        self.spent += entries.len();
        let rules = self.secrets.in_folder(path);
        let (mut clean, mut safe) = (true, Vec::new());
        for (name, listed) in &entries {
            let is_folder = *listed == Type::Directory;
            let is_safe = match listed {
                _ if self.purpose == Purpose::Writing && rules.forbids_writing(name, is_folder) => false,
                // The kernel judges a link by where it leads, and seccomp keeps sockets closed.
                Type::Symlink | Type::Socket => {
                    self.met.links.extend(rules.hides(name, false).then(|| path.join(name)));
                    continue;
                }
                _ if rules.hides(name, is_folder) => {
                    self.met.secrets.push(path.join(name));
                    false
                }
                Type::Directory if self.shallow => false,
                Type::Directory => {
                    path.push(name);
                    let clean = self.search_folder(folder.as_fd(), name, path, depth + 1)?;
                    path.pop();
                    clean
                }
                // Writing to a hard link would change a file that may be anywhere.
                Type::File => {
                    self.purpose == Purpose::Reading
                        || stat(folder.as_fd(), name).is_some_and(|file| is_ordinary_file(&file))
                }
                Type::Fifo | Type::BlockDevice | Type::CharacterDevice => false,
            };
            clean &= is_safe;
            safe.extend(is_safe.then_some((name, is_folder)));
        }
        for (name, is_folder) in safe.into_iter().filter(|_| !clean) {
            // What a walk that ran out had already searched is still worth granting, within reason.
            if self.spent > BUDGET * 3 / 2 {
                self.ran_out = true;
                break;
            }
            self.spent += RULE_COST;
            self.grant_entry(folder.as_fd(), name, Some(is_folder))?;
        }
        Ok(clean)
    }

    /// A rule belongs to the inode, so one for a hard link would open the file under all its names.
    fn grant_entry(&mut self, folder: BorrowedFd, name: &OsStr, listed_as_folder: Option<bool>) -> io::Result<()> {
        let Ok(handle) = openat(folder, name, HANDLE, Mode::empty()) else { return Ok(()) };
        let status = fstat(&handle)?;
        let is_folder = kind(&status) == libc::S_IFDIR;
        let as_listed = listed_as_folder.is_none_or(|listed| listed == is_folder);
        if as_listed && (is_folder || is_ordinary_file(&status)) {
            (self.grant)(handle.as_fd(), is_folder)
        } else {
            Ok(())
        }
    }
}

/// `None` unless `path` is still canonical: a symlink swapped in since the policy looked must not be followed.
fn open_exactly(path: &Path) -> Option<(OwnedFd, FileStat)> {
    let mut handle = open("/", HANDLE, Mode::empty()).ok()?;
    for name in path.iter().skip(1) {
        handle = openat(&handle, name, HANDLE, Mode::empty()).ok()?;
    }
    let status = fstat(&handle).ok().filter(|status| kind(status) != libc::S_IFLNK)?;
    Some((handle, status))
}

fn list(parent: BorrowedFd, name: &OsStr) -> Option<(Dir, Vec<(OsString, Type)>)> {
    let mut folder = Dir::openat(parent, name, LISTING, Mode::empty()).ok()?;
    let mut entries = Vec::new();
    for entry in folder.iter() {
        let entry = entry.ok().filter(|_| entries.len() <= BUDGET)?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." {
            entries.push((name.to_owned(), entry.file_type()));
        }
    }
    // Some file systems do not give types in a listing.
    let typed = entries.into_iter().map(|(name, listed)| {
        let listed = listed.unwrap_or_else(|| match stat(folder.as_fd(), &name).as_ref().map(kind) {
            Some(libc::S_IFDIR) => Type::Directory,
            Some(libc::S_IFREG) => Type::File,
            Some(libc::S_IFLNK) => Type::Symlink,
            _ => Type::BlockDevice,
        });
        (name, listed)
    });
    let typed = typed.collect();
    Some((folder, typed))
}

fn stat(folder: BorrowedFd, name: &OsStr) -> Option<FileStat> {
    fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW).ok()
}

fn kind(status: &FileStat) -> libc::mode_t {
    status.st_mode & libc::S_IFMT
}

fn is_ordinary_file(status: &FileStat) -> bool {
    kind(status) == libc::S_IFREG && status.st_nlink == 1
}

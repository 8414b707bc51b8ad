//! One folder's listing, cut down to what a search needs.
//!
//! It holds while the folder's watch is quiet. With no watch it holds while the folder's change time stays, which any
//! new name moves and no user can set.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, File, FileType, Metadata},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirEntryExt, MetadataExt, OpenOptionsExt},
    },
    path::PathBuf,
    time::{Instant, SystemTime},
};

use nix::unistd::{AccessFlags, access, getegid, geteuid};

use super::watch::{self, Watch};
use crate::{
    domain::change_time,
    mask::secret_folder,
    paths::{
        by_content::is_settled,
        places,
        secrets::{has_secret_name, is_protected_name},
    },
};

/// These mark a build cache and a virtual environment.
const MARKS_OF_GENERATED: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// What one search may spend. What is remembered costs nothing, so the next search gets further.
pub struct Budget {
    pub entries: usize,
    pub deadline: Instant,
}

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.entries == 0 || Instant::now() > self.deadline
    }
}

pub enum NotListed {
    Gone,
    /// It is no folder, or the system refuses.
    Unreadable,
    OverBudget,
}

/// What a folder's name says of it, worked out once.
pub struct Role {
    pub is_git_folder: bool,
    pub is_git_store: bool,
    /// Any git folder has one, whatever its own name.
    pub is_refs: bool,
    pub is_node_modules: bool,
    pub holds_toolchain_packages: bool,
    pub holds_system_packages: bool,
}

pub struct Folder {
    pub path: PathBuf,
    pub role: Role,
    /// The entries that are secret or protected by their names, or could be, and pipes and devices.
    pub suspects: Vec<(OsString, FileType)>,
    /// The other hidden entries, which matter only in a home.
    pub dotted: Vec<(OsString, FileType)>,
    pub folders: Vec<Folder>,
    /// Whether it is writable, and of another owner or group.
    pub is_foreign: bool,
    /// Whether it is a build cache or a virtual environment.
    pub is_generated: bool,
    /// The low halves of its files' inode numbers.
    inodes: Vec<u32>,
    /// Its own, as its parent lists it.
    inode_in_parent: u64,
    /// The device and inode that were listed.
    identity: Option<(u64, u64)>,
    /// Its change time then. `None` if that proves nothing.
    changed: Option<SystemTime>,
    watch: Option<Watch>,
    is_unwatchable: bool,
}

impl Folder {
    pub(super) fn new(path: PathBuf, inode_in_parent: u64) -> Self {
        let name = path.file_name().unwrap_or_default();
        let role = Role {
            is_git_folder: name == ".git",
            is_git_store: name == "objects" && path.ends_with(".git/objects"),
            is_refs: name == "refs",
            is_node_modules: name == "node_modules",
            holds_toolchain_packages: places::holds_packages(name),
            holds_system_packages: places::holds_system_packages(name),
        };
        Self {
            path,
            role,
            suspects: Vec::new(),
            dotted: Vec::new(),
            folders: Vec::new(),
            is_foreign: false,
            is_generated: false,
            inodes: Vec::new(),
            inode_in_parent,
            identity: None,
            changed: None,
            watch: None,
            is_unwatchable: false,
        }
    }

    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    /// It may say yes in error, but never no.
    pub fn may_hold_inode(&self, inode: u64) -> bool {
        self.inodes.contains(&(inode as u32))
    }

    /// Nothing watches the way to the top of a tree, so its path may have come to name another folder.
    pub fn check_identity(&mut self) {
        if self.path.symlink_metadata().ok().as_ref().map(identity) != self.identity {
            *self = Self::new(std::mem::take(&mut self.path), 0);
        }
    }

    /// Makes the listing true of now. Its parent must have been refreshed first, or else its identity checked.
    pub fn refresh(&mut self, should_watch: bool, budget: &mut Budget) -> Result<(), NotListed> {
        if self.watch.as_ref().is_some_and(Watch::is_quiet) {
            return Ok(());
        }
        if self.changed.is_none() && budget.is_spent() {
            return Err(NotListed::OverBudget);
        }
        // The watch begins before the look, so that no change can fall between them.
        let (watch, status) = self.look(should_watch)?;
        if self.identity != Some(identity(&status)) {
            self.folders.clear();
            self.changed = None;
        }
        if self.changed != Some(change_time(&status)) {
            if budget.is_spent() {
                return Err(NotListed::OverBudget);
            }
            self.list(&status, budget)?;
        }
        self.watch = watch;
        Ok(())
    }

    fn look(&mut self, should_watch: bool) -> Result<(Option<Watch>, Metadata), NotListed> {
        if !should_watch || self.is_unwatchable || !watch::has_room() {
            let status = self.path.symlink_metadata()?;
            return if status.is_dir() { Ok((None, status)) } else { Err(NotListed::Unreadable) };
        }
        let opened = File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW).open(&self.path)?;
        let watch = Watch::on(&opened, &self.path);
        self.is_unwatchable = watch.is_none() && watch::has_room();
        Ok((watch, opened.metadata()?))
    }

    fn list(&mut self, status: &Metadata, budget: &mut Budget) -> io::Result<()> {
        let is_settled = is_settled(status);
        let mut earlier: HashMap<_, _> = self.folders.drain(..).map(|inner| (inner.name().to_owned(), inner)).collect();
        self.changed = None;
        self.suspects.clear();
        self.dotted.clear();
        self.inodes.clear();
        self.is_generated = false;
        let is_for_secrets = secret_folder::is_one(&self.path);
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            let name = entry.file_name();
            let kind = match entry.file_type() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                kind => kind?,
            };
            budget.entries = budget.entries.saturating_sub(1);
            if kind.is_dir() {
                let known = earlier.remove(&name).filter(|known| known.inode_in_parent == entry.ino());
                self.folders.push(known.unwrap_or_else(|| Self::new(entry.path(), entry.ino())));
            } else {
                self.inodes.push(entry.ino() as u32);
                self.is_generated |= MARKS_OF_GENERATED.iter().any(|mark| name == *mark);
            }
            let is_special = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
            if is_for_secrets || is_special || has_secret_name(name.as_bytes(), false) || is_protected_name(&name) {
                self.suspects.push((name, kind));
            } else if name.as_bytes().starts_with(b".") {
                self.dotted.push((name, kind));
            }
        }
        self.folders.sort_unstable_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
        self.folders.shrink_to_fit();
        self.inodes.shrink_to_fit();
        self.is_foreign = !geteuid().is_root()
            && (status.uid() != geteuid().as_raw() || status.gid() != getegid().as_raw())
            && access(&self.path, AccessFlags::W_OK).is_ok();
        self.identity = Some(identity(status));
        if is_settled {
            self.changed = Some(change_time(status));
        }
        Ok(())
    }
}

impl From<io::Error> for NotListed {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Gone } else { Self::Unreadable }
    }
}

fn identity(status: &Metadata) -> (u64, u64) {
    (status.dev(), status.ino())
}

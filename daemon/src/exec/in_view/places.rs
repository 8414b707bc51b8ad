//! The supervisor's way to what a view's processes may change.

use std::{fs::File, os::fd::OwnedFd, path::Path};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

pub trait Places {
    /// The folder that holds a path of the view, if what is changed there is not real: as the view has it, and as the
    /// supervisor does.
    fn staged_root<'a>(&'a self, path: &Path) -> Option<(&'a Path, &'a Path)>;

    /// Opens what a process has named, which another may be swapping for a link. The supervisor has more rights than
    /// they have, so it follows no link, and stays in one such folder.
    fn open_staged(&self, path: &Path, mut flags: OFlags) -> Option<File> {
        let (root, host) = self.staged_root(path)?;
        let inner = Path::new(".").join(path.strip_prefix(root).ok()?);
        let within = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
        flags |= OFlags::CLOEXEC;
        flags.set(OFlags::NONBLOCK, !flags.contains(OFlags::PATH));
        openat2(open_exactly(host).ok()?, inner, flags, Mode::empty(), within).ok().map(File::from)
    }
}

/// Fails if a link has been put anywhere in the path.
pub fn open_exactly(path: &Path) -> std::io::Result<OwnedFd> {
    Ok(openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

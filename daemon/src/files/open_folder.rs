//! Work in a folder by its descriptor. A process that swaps a folder for a link meanwhile cannot lead it elsewhere.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::{OsStrExt, OsStringExt},
    },
    path::{Path, PathBuf},
};

use nix::sys::{
    stat::{FchmodatFlags, UtimensatFlags, fchmodat, utimensat},
    time::TimeSpec,
};
use rustix::fs::{
    AtFlags, CWD, Dir, Mode, OFlags, RawMode, fchmod, fstat, linkat, mkdirat, openat, readlinkat, symlinkat, unlinkat,
};

use super::{acl, status::Status, time::Time};

const ALWAYS: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

pub struct OpenFolder(OwnedFd);

impl AsFd for OpenFolder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(openat(CWD, path, ALWAYS | OFlags::DIRECTORY, Mode::empty())?))
    }

    pub fn enter(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self(openat(self, name, ALWAYS | OFlags::DIRECTORY, Mode::empty())?))
    }

    /// The folder at a relative path.
    pub fn descend(&self, inner: &Path) -> io::Result<Self> {
        inner.iter().try_fold(self.enter(".".as_ref())?, |folder, name| folder.enter(name))
    }

    /// Does `work` with an entry given these bits of its owner's, and then takes them back.
    pub fn with_bits<T>(&self, name: &OsStr, status: &Status, bits: u32, work: impl FnOnce() -> T) -> T {
        let is_lent = status.mode & bits != bits && self.set_mode(name, status.mode | bits).is_ok();
        let result = work();
        if is_lent {
            let _ = self.set_mode(name, status.mode);
        }
        result
    }

    pub fn status(&self, name: &OsStr) -> io::Result<Status> {
        Status::at(self, name)
    }

    /// In no order, and without those that go meanwhile.
    pub fn list(&self) -> io::Result<Vec<(OsString, Status)>> {
        let mut entries = Vec::new();
        for entry in Dir::read_from(self)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name == "." || name == ".." {
                continue;
            }
            match self.status(name) {
                Ok(status) => entries.push((name.to_owned(), status)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(entries)
    }

    pub fn read(&self, name: &OsStr) -> io::Result<File> {
        let file = File::from(openat(self, name, ALWAYS, Mode::empty())?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    pub fn read_link(&self, name: &OsStr) -> io::Result<PathBuf> {
        Ok(OsString::from_vec(readlinkat(self, name, Vec::new())?.into_bytes()).into())
    }

    pub fn create(&self, name: &OsStr) -> io::Result<File> {
        let creating = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
        Ok(openat(self, name, ALWAYS | creating, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub fn create_folder(&self, name: &OsStr) -> io::Result<Self> {
        mkdirat(self, name, Mode::RWXU)?;
        // A default ACL may have taken some of those rights.
        let folder = self.enter(name).or_else(|_| self.set_mode(name, 0o700).and_then(|()| self.enter(name)))?;
        folder.open_to_owner().map(|()| folder)
    }

    /// It stays open to its owner, whatever they say.
    pub fn copy_acls_of(&self, original: &Self) -> io::Result<()> {
        acl::copy_open(original, self);
        self.open_to_owner()
    }

    fn open_to_owner(&self) -> io::Result<()> {
        let mode = Mode::from_raw_mode(fstat(self)?.st_mode);
        if !mode.contains(Mode::RWXU) {
            fchmod(self, mode | Mode::RWXU)?;
        }
        Ok(())
    }

    /// The room that all beneath it takes, closed folders too. `None` if it is deeper than so many levels.
    #[cfg(target_os = "linux")]
    pub fn bytes(&self, levels: usize) -> Option<u64> {
        let mut bytes = 0;
        for (name, status) in self.list().unwrap_or_default() {
            bytes += status.room();
            if status.is_folder() {
                let deeper = levels.checked_sub(1)?;
                bytes +=
                    self.with_bits(&name, &status, 0o500, || self.enter(&name).map_or(Some(0), |it| it.bytes(deeper)))?;
            }
        }
        Some(bytes)
    }

    pub fn create_link(&self, name: &OsStr, target: &Path) -> io::Result<()> {
        Ok(symlinkat(target, self, name)?)
    }

    pub fn create_pipe(&self, name: &OsStr, mode: u32) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        nix::unistd::mkfifoat(self, name, nix::sys::stat::Mode::empty())?;
        // Older versions of macOS can make one only by its path.
        #[cfg(not(target_os = "linux"))]
        nix::unistd::mkfifo(
            &Path::new(OsStr::from_bytes(rustix::fs::getpath(self)?.as_bytes())).join(name),
            nix::sys::stat::Mode::empty(),
        )?;
        self.set_mode(name, mode)
    }

    #[cfg(target_os = "linux")]
    pub fn create_dead_socket(&self, name: &OsStr, mode: u32) -> io::Result<()> {
        rustix::fs::mknodat(self, name, rustix::fs::FileType::Socket, Mode::empty(), 0)?;
        self.set_mode(name, mode)
    }

    /// Gives the file at a path within `top` another name.
    pub fn create_hard_link(&self, name: &OsStr, top: &Self, inner: &Path) -> io::Result<()> {
        let (above, first) = inner.parent().zip(inner.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(linkat(top.descend(above)?, first, self, name, AtFlags::empty())?)
    }

    pub fn set_mode(&self, name: &OsStr, mode: u32) -> io::Result<()> {
        let mode = nix::sys::stat::Mode::from_bits_truncate(mode as RawMode & 0o7777);
        Ok(fchmodat(self, name, mode, FchmodatFlags::NoFollowSymlink)?)
    }

    pub fn set_time(&self, name: &OsStr, (seconds, nanoseconds): Time) -> io::Result<()> {
        let time = TimeSpec::new(seconds, nanoseconds);
        Ok(utimensat(self, name, &TimeSpec::UTIME_OMIT, &time, UtimensatFlags::NoFollowSymlink)?)
    }

    /// A file or a tree. It is no error if there is none.
    pub fn remove(&self, name: &OsStr) -> io::Result<()> {
        match self.status(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Ok(status) if status.is_folder() => self.remove_tree(name),
            _ => Ok(unlinkat(self, name, AtFlags::empty())?),
        }
    }

    /// Each inner folder is moved up to the top before it is emptied, so that no depth is too great.
    fn remove_tree(&self, name: &OsStr) -> io::Result<()> {
        self.set_mode(name, 0o700)?;
        let top = self.enter(name)?;
        let mut waiting = vec![OsString::from(".")];
        while let Some(lifted) = waiting.pop() {
            let folder = top.enter(&lifted)?;
            for (inner, status) in folder.list()? {
                if status.is_folder() {
                    let spare = OsString::from(format!("{:016x}", fastrand::u64(..)));
                    folder.set_mode(&inner, 0o700)?;
                    rustix::fs::renameat(&folder, &inner, &top, &spare)?;
                    waiting.push(spare);
                } else {
                    unlinkat(&folder, &inner, AtFlags::empty())?;
                }
            }
            if lifted != "." {
                unlinkat(&top, &lifted, AtFlags::REMOVEDIR)?;
            }
        }
        Ok(unlinkat(self, name, AtFlags::REMOVEDIR)?)
    }

    /// A new file with the content of `source`. The two share their blocks if the file system can do that.
    pub fn create_copy(&self, name: &OsStr, source: &File) -> io::Result<File> {
        #[cfg(target_os = "macos")]
        if rustix::fs::fclonefileat(source, self, name, rustix::fs::CloneFlags::NOOWNERCOPY).is_ok() {
            self.set_mode(name, 0o600)?;
            return Ok(openat(self, name, ALWAYS | OFlags::RDWR, Mode::empty())?.into());
        }
        let copy = self.create(name)?;
        super::copy::content(source, &copy).inspect_err(|_| _ = self.remove(name))?;
        Ok(copy)
    }
}

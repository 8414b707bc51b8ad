//! What the kernel says of a file, in a form that can be stored.

use std::{ffi::OsStr, io, os::fd::AsFd};

use rustix::fs::{AtFlags, FileType, RawMode};
use serde::{Deserialize, Serialize};

use super::time::Time;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub identity: Identity,
    /// With its type.
    pub mode: u32,
    pub names: u32,
    pub size: u64,
    /// The room that it takes.
    pub bytes: u64,
    pub modified: Time,
    pub changed: Time,
}

/// The time of birth tells a file from a later one that is given the same inode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    inode: u64,
    born: Time,
}

impl Status {
    /// A link is not followed.
    #[cfg(target_os = "linux")]
    pub fn at(folder: impl AsFd, name: &OsStr) -> io::Result<Self> {
        use rustix::fs::{StatxFlags, StatxTimestamp, statx};

        let it = statx(folder, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BASIC_STATS | StatxFlags::BTIME)?;
        let time = |time: StatxTimestamp| (time.tv_sec, time.tv_nsec.into());
        Ok(Self {
            identity: Identity { inode: it.stx_ino, born: time(it.stx_btime) },
            mode: it.stx_mode.into(),
            names: it.stx_nlink,
            size: it.stx_size,
            bytes: it.stx_blocks * 512,
            modified: time(it.stx_mtime),
            changed: time(it.stx_ctime),
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn at(folder: impl AsFd, name: &OsStr) -> io::Result<Self> {
        let it = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(Self {
            // Here the time of birth follows an older time of writing, and no inode is given twice.
            identity: Identity { inode: it.st_ino, born: (0, 0) },
            mode: it.st_mode.into(),
            names: it.st_nlink.into(),
            size: it.st_size.unsigned_abs(),
            bytes: it.st_blocks.unsigned_abs() * 512,
            modified: (it.st_mtime, it.st_mtime_nsec),
            changed: (it.st_ctime, it.st_ctime_nsec),
        })
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as RawMode)
    }

    pub fn is_folder(&self) -> bool {
        self.kind() == FileType::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind() == FileType::RegularFile
    }

    /// As limits count it, alike on every file system.
    pub fn room(&self) -> u64 {
        if self.is_folder() { 4 << 10 } else { self.bytes }
    }

    pub fn has_several_names(&self) -> bool {
        self.is_file() && self.names > 1
    }

    /// For a folder, this says nothing of its entries.
    pub fn is_as(&self, earlier: &Self) -> bool {
        (self.identity, self.mode, self.modified) == (earlier.identity, earlier.mode, earlier.modified)
            && (self.is_folder() || (self.size, self.changed) == (earlier.size, earlier.changed))
    }
}

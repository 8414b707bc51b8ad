//! A system call that waits for the supervisor's word.

use std::{
    ffi::OsStr,
    io::IoSliceMut,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use libc::c_long;
use nix::{
    sys::uio::{RemoteIoVec, process_vm_readv},
    unistd::Pid,
};

pub struct SystemCall {
    /// That of the thread.
    pub pid: i32,
    pub number: c_long,
    pub args: [u64; 6],
}

pub enum Reply {
    /// The process can change what an argument points to meanwhile, so this must not rest on that.
    GoOn,
    /// The supervisor has done it.
    Done,
    Fail(i32),
}

impl SystemCall {
    /// At most a page. It reads less if the memory ends before that.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Option<usize> {
        const PAGE: usize = 4096;
        let base = usize::try_from(address).ok()?;
        let first = bytes.len().min(PAGE - base % PAGE);
        let pages = [
            RemoteIoVec { base, len: first },
            RemoteIoVec { base: base.checked_add(first)?, len: bytes.len() - first },
        ];
        process_vm_readv(Pid::from_raw(self.pid), &mut [IoSliceMut::new(bytes)], &pages).ok()
    }

    /// As the supervisor must write it. With no `address`, it is the descriptor's own.
    pub fn path(&self, folder: i32, address: Option<u64>) -> Option<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        address.map_or(Some(0), |address| self.read(address, &mut bytes))?;
        Some(self.resolve(folder, Path::new(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next()?))))
    }

    /// The same, for a path that has been read.
    pub fn resolve(&self, folder: i32, written: &Path) -> PathBuf {
        let own = PathBuf::from(format!("/proc/{}", self.pid));
        let base = own.join(if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") });
        let path = written.strip_prefix("/proc/self").map_or_else(|_| base.join(written), |inner| own.join(inner));
        path.components().collect()
    }
}

//! A system call that waits for the supervisor's word.

use std::{
    ffi::OsStr,
    io::{IoSlice, IoSliceMut},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use libc::c_long;
use nix::{
    sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev},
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
    /// The same, with this result.
    Value(i64),
    Fail(i32),
}

impl Reply {
    pub fn of(done: rustix::io::Result<()>) -> Self {
        done.map_or_else(|error| Self::Fail(error.raw_os_error()), |()| Self::Done)
    }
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

    pub fn write(&self, address: u64, bytes: &[u8]) -> Option<()> {
        let place = [RemoteIoVec { base: usize::try_from(address).ok()?, len: bytes.len() }];
        let written = process_vm_writev(Pid::from_raw(self.pid), &[IoSlice::new(bytes)], &place).ok()?;
        (written == bytes.len()).then_some(())
    }

    /// For a call that fills a buffer, and returns how much it has put there.
    pub fn give(&self, buffer: u64, bytes: &[u8]) -> Reply {
        self.write(buffer, bytes).map_or(Reply::Fail(libc::EFAULT), |()| Reply::Value(bytes.len() as i64))
    }

    /// Up to its NUL, and no longer than a path may be.
    pub fn text(&self, address: u64) -> Option<Vec<u8>> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = self.read(address, &mut bytes)?;
        Some(bytes[..bytes[..length].iter().position(|&byte| byte == 0)?].into())
    }

    /// Up to the null one.
    pub fn pointers(&self, mut address: u64, most: usize) -> Option<Vec<u64>> {
        let mut pointers = Vec::new();
        while pointers.len() < most {
            let mut some = [[0; 8]; 256];
            let count = Some(self.read(address, some.as_flattened_mut())? / 8).filter(|&count| count > 0)?;
            for pointer in some[..count].iter().copied().map(u64::from_ne_bytes) {
                if pointer == 0 {
                    return Some(pointers);
                }
                pointers.push(pointer);
            }
            address += 8 * count as u64;
        }
        None
    }

    /// As the supervisor must write it. With no `address`, it is the descriptor's own.
    pub fn path(&self, folder: i32, address: Option<u64>) -> Option<PathBuf> {
        let written = address.map_or(Some(Vec::new()), |address| self.text(address))?;
        Some(self.resolve(folder, Path::new(OsStr::from_bytes(&written))))
    }

    /// The same, for a path that has been read.
    pub fn resolve(&self, folder: i32, written: &Path) -> PathBuf {
        let own = PathBuf::from(format!("/proc/{}", self.pid));
        let base = own.join(if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") });
        let path = written.strip_prefix("/proc/self").map_or_else(|_| base.join(written), |inner| own.join(inner));
        path.components().collect()
    }
}

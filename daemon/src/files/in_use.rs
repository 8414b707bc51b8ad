//! Whether another program has a file open for writing, or mapped.
//!
//! Replacing such a file would leave the program writing to one that nobody will read again.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{self, File, Metadata},
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use nix::fcntl::{FcntlArg, fcntl};

use super::content;

/// SQLite keeps part of a database in these.
pub const COMPANIONS: [&str; 3] = ["-wal", "-journal", "-shm"];

/// A link in `/proc` to each file that the process has open for writing.
pub fn open_for_writing(pid: i32) -> Vec<PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let writes = |link: &fs::DirEntry| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
    descriptors.filter(writes).map(|link| link.path()).collect()
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The database that `path` is a companion of, or else `path` itself.
pub fn principal(path: &Path) -> &Path {
    let bytes = path.as_os_str().as_bytes();
    let stripped = COMPANIONS.iter().find_map(|suffix| bytes.strip_suffix(suffix.as_bytes()));
    stripped.filter(|name| !name.ends_with(b"/")).map_or(path, |name| Path::new(OsStr::from_bytes(name)))
}

pub fn is_database(path: &Path) -> bool {
    const HEADER: &[u8; 16] = b"SQLite format 3\0";
    let mut start = [0; HEADER.len()];
    let principal = principal(path);
    principal.is_file()
        && content::open(principal).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *HEADER
}

/// For one round of questions. It lists the machine's processes at most once, and only if it must.
#[derive(Default)]
pub struct Writers {
    /// A process that writes to each device and inode.
    listed: OnceLock<HashMap<(u64, u64), u32>>,
}

impl Writers {
    pub fn has_one(&self, path: &Path) -> bool {
        let Some(status) = path.symlink_metadata().ok().filter(Metadata::is_file) else { return false };
        content::open(path).map_or_else(|_| self.process(&status).is_some(), |file| self.has_one_for(&file))
    }

    /// The same, for a file that is open for reading.
    pub fn has_one_for(&self, file: &File) -> bool {
        // Another user's process is in no list that this one can read, but a database shows by its locks.
        let is_listed = || file.metadata().is_ok_and(|status| self.process(&status).is_some());
        refuses_a_lease(file).unwrap_or_else(|| is_listed() || is_locked(file))
    }

    /// Such as `postgres, process 812`.
    pub fn name(&self, path: &Path) -> Option<String> {
        let process = self.process(&path.symlink_metadata().ok()?)?;
        let name = fs::read(format!("/proc/{process}/comm")).ok()?;
        Some(format!("{}, process {process}", String::from_utf8_lossy(&name).trim_end()))
    }

    fn process(&self, status: &Metadata) -> Option<u32> {
        self.listed.get_or_init(list).get(&(status.dev(), status.ino())).copied()
    }
}

fn list() -> HashMap<(u64, u64), u32> {
    let mut writers = HashMap::new();
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    for process in names.filter_map(|name| name.to_str()?.parse::<u32>().ok()) {
        let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
        let mapped = maps.split(|&byte| byte == b'\n').filter_map(shared_mapping).map(Path::to_owned);
        for path in open_for_writing(process.cast_signed()).into_iter().chain(mapped) {
            writers.extend(path.metadata().ok().map(|status| ((status.dev(), status.ino()), process)));
        }
    }
    writers
}

/// The file in a line of `/proc/PID/maps`, if what is written there reaches it.
fn shared_mapping(line: &[u8]) -> Option<&Path> {
    let rights = line.split(|&byte| byte == b' ').nth(1)?;
    let start = line.iter().position(|&byte| byte == b'/').filter(|_| matches!(rights, [_, b'w', _, b's']))?;
    Some(Path::new(OsStr::from_bytes(&line[start..])))
}

/// The kernel grants a read lease only while nobody can write to the file. `None` where it cannot be asked.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "neither std, nix nor rustix wraps leases")]
fn refuses_a_lease(file: &File) -> Option<bool> {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    /// NFS and SMB also refuse one whenever their server has not delegated the file.
    const REMOTE: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];

    let set = |command, value: libc::c_int| {
        // SAFETY: each of these commands takes a number, and touches no memory.
        nix::errno::Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), command, value) })
    };
    // A program that opens the file meanwhile has its holder signalled, and the usual signal would end the daemon.
    set(F_SETSIG, libc::SIGURG).ok()?;
    match set(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(_) => {
            // Closing it is not enough, as a process that is being started has a copy.
            let _ = set(libc::F_SETLEASE, libc::F_UNLCK);
            Some(false)
        }
        Err(nix::errno::Errno::EAGAIN) => {
            rustix::fs::fstatfs(file).ok().filter(|system| !REMOTE.contains(&(system.f_type as u32))).map(|_| true)
        }
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn refuses_a_lease(_: &File) -> Option<bool> {
    None
}

fn is_locked(file: &File) -> bool {
    let mut lock = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl(file, FcntlArg::F_GETLK(&mut lock)).is_ok() && lock.l_type != libc::F_UNLCK as libc::c_short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_companion_belongs_to_its_database() {
        for (path, database) in
            [("/a/b.db-wal", "/a/b.db"), ("/a/b-shm", "/a/b"), ("/a/b", "/a/b"), ("/a/-wal", "/a/-wal")]
        {
            assert_eq!(principal(Path::new(path)), Path::new(database));
        }
    }

    #[test]
    fn only_a_shared_mapping_that_can_be_written_to_counts() {
        let line = |rights: &str| format!("7f00-7f10 {rights} 00000000 fe:00 12     /a/b c");
        assert_eq!(shared_mapping(line("rw-s").as_bytes()), Some(Path::new("/a/b c")));
        assert_eq!(shared_mapping(line("rw-p").as_bytes()), None);
        assert_eq!(shared_mapping(line("r--s").as_bytes()), None);
    }
}

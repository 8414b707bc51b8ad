//! The paths of one call's processes.

use std::{
    fs::{self, File},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use rustix::fs::OFlags;

use super::{
    numbers::PathArgument,
    resolve::{LastLink, Resolved, resolve},
};
use crate::exec::{
    in_view::{Copies, Target, places::Places},
    system_call::{Reply, SystemCall},
};

pub struct Paths {
    pub copies: Copies,
    /// Whether the call may change the copies.
    pub is_writable: bool,
}

impl Places for Paths {
    fn staged_root<'a>(&'a self, path: &Path) -> Option<(&'a Path, &'a Path)> {
        let redirect = self.copies.holding(path)?;
        let is_staged = redirect.target == Target::Temporary || (redirect.target == Target::Copy && self.is_writable);
        is_staged.then_some((&redirect.seen, &redirect.host))
    }
}

/// The same places for reading, which any call may do.
struct Readable<'a>(&'a Copies);

impl Places for Readable<'_> {
    fn staged_root<'a>(&'a self, path: &Path) -> Option<(&'a Path, &'a Path)> {
        let redirect = self.0.holding(path).filter(|it| matches!(it.target, Target::Copy | Target::Temporary))?;
        Some((&redirect.seen, &redirect.host))
    }
}

impl Paths {
    pub fn open_own(&self, seen: &Path) -> Option<File> {
        Readable(&self.copies).open_staged(seen, OFlags::RDONLY)
    }

    /// `None` if the kernel will find no path there either.
    pub fn of(&self, call: &SystemCall, argument: PathArgument) -> Option<Resolved> {
        self.resolve(call.pid, argument.folder, &call.text(call.args[argument.position])?, argument.last_link)
    }

    pub fn resolve(&self, pid: i32, folder: i32, written: &[u8], last_link: LastLink) -> Option<Resolved> {
        let start = match (written.first()?, folder) {
            (b'/', _) => "/".into(),
            (_, libc::AT_FDCWD) => fs::read_link(format!("/proc/{pid}/cwd")).ok()?,
            _ => fs::read_link(format!("/proc/{pid}/fd/{folder}")).ok()?,
        };
        start.is_absolute().then(|| resolve(&self.copies, pid, &start, written, last_link))
    }

    pub fn current_folder(&self, call: &SystemCall) -> Option<Reply> {
        let [buffer, room, ..] = call.args;
        let mut seen = self.seen_behind(format!("/proc/{}/cwd", call.pid).as_ref())?;
        seen.push(0);
        Some(if seen.len() as u64 > room { Reply::Fail(libc::ERANGE) } else { call.give(buffer, &seen) })
    }

    /// For the kernel's own links, such as that to a process's program.
    pub fn read_link(&self, call: &SystemCall, argument: PathArgument) -> Option<Reply> {
        let link = self.of(call, argument).filter(|link| link.host.starts_with("/proc"))?;
        let seen = self.seen_behind(&link.host)?;
        let room = usize::try_from(call.args[argument.position + 2] as i32).ok().filter(|&room| room > 0)?;
        Some(call.give(call.args[argument.position + 1], &seen[..seen.len().min(room)]))
    }

    /// `None` unless it leads to something in a host.
    fn seen_behind(&self, link: &Path) -> Option<Vec<u8>> {
        let host = fs::read_link(link).ok()?;
        let seen = self.copies.seen(&host);
        let is_deleted = host.as_os_str().as_bytes().ends_with(b" (deleted)") && !host.exists();
        (seen != host && !(is_deleted && link.ends_with("cwd"))).then(|| seen.as_os_str().as_bytes().into())
    }
}

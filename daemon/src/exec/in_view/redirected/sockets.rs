//! The Unix sockets of a copy. A host is too long for an address, so the supervisor goes by a descriptor of its folder.

use std::{
    collections::BTreeMap,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::Path,
    sync::Mutex,
};

use rustix::{
    fs::{OFlags, fstat},
    net::SocketAddrUnix,
};

use super::{
    paths::Paths,
    resolve::{LastLink, Resolved},
};
use crate::{
    domain::locked,
    exec::{
        in_view::{
            calls::own_sockets::{Connection, RawAddress, borrow},
            places::Places,
            records::Records,
        },
        intercept::Answer,
        observed::MOST,
        system_call::{Reply, SystemCall},
    },
    files::way_to,
};

const MAX_NAMES: usize = 4096;

/// The address that each socket was to be bound to, by its inode.
static NAMES: Mutex<BTreeMap<u64, Vec<u8>>> = Mutex::new(BTreeMap::new());

fn resolve(call: &SystemCall, path: &Path, last_link: LastLink, paths: &Paths) -> Option<Resolved> {
    paths.resolve(call.pid, libc::AT_FDCWD, path.as_os_str().as_bytes(), last_link)
}

/// An abstract name may be one of the machine's, so it is refused.
pub fn connect(call: &SystemCall, paths: &Paths, records: &Records) -> Answer {
    let target = RawAddress::of(call).and_then(|address| resolve(call, address.path()?, LastLink::Followed, paths));
    let Some(target) = target else { return Answer::Now(Reply::Fail(libc::ECONNREFUSED)) };
    match Connection::to_file(call, &target.seen, &target.host, paths) {
        Connection::Refused(error) => {
            let sockets = &mut records.observed().sockets;
            if sockets.len() < MOST {
                sockets.insert(target.seen);
            }
            Answer::Now(Reply::Fail(error))
        }
        connection => Answer::Later(Box::new(|| connection.make())),
    }
}

pub fn bind(call: &SystemCall, paths: &Paths) -> Reply {
    let Some((socket, address)) = borrow(call).zip(RawAddress::of(call)) else { return Reply::Fail(libc::EINVAL) };
    let bound = match address.path() {
        Some(path) => bind_to_file(call, &socket, path, paths),
        None if address.family().is_some_and(|(family, _)| family == libc::AF_NETLINK) => Some(address.bind(&socket)),
        None => None,
    };
    bound.unwrap_or(Reply::Fail(libc::EACCES))
}

fn bind_to_file(call: &SystemCall, socket: &OwnedFd, path: &Path, paths: &Paths) -> Option<Reply> {
    let target = resolve(call, path, LastLink::Meant, paths)?;
    let Some(folder) = paths.open_staged(target.seen.parent()?, OFlags::PATH | OFlags::DIRECTORY) else {
        return Some(Reply::Fail(libc::ENOENT)).filter(|_| target.host.parent().is_some_and(|it| !it.exists()));
    };
    let address = SocketAddrUnix::new(way_to(&folder).join(target.seen.file_name()?));
    let bound = address.and_then(|address| rustix::net::bind(socket, &address));
    if bound.is_ok() {
        let family = (libc::AF_UNIX as u16).to_ne_bytes();
        let mut names = locked(&NAMES);
        if names.len() == MAX_NAMES {
            names.pop_first();
        }
        names.insert(fstat(socket).ok()?.st_ino, [&family[..], path.as_os_str().as_bytes(), b"\0"].concat());
    }
    Some(Reply::of(bound))
}

/// For `getsockname`, since a server passes that on to its clients.
pub fn name(call: &SystemCall) -> Option<Reply> {
    let [socket, buffer, length, ..] = call.args;
    let inode = rustix::fs::stat(format!("/proc/{}/fd/{}", call.pid, socket as i32)).ok()?.st_ino;
    let name = locked(&NAMES).get(&inode)?.clone();
    let mut room = [0; 4];
    call.read(length, &mut room)?;
    call.write(buffer, &name[..name.len().min(u32::from_ne_bytes(room) as usize)])?;
    call.write(length, &(name.len() as u32).to_ne_bytes()).map(|()| Reply::Done)
}

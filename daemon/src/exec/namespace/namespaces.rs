//! Leaves the machine's mounts, and perhaps its network, for copies that can be changed.

use std::{fs, io, os::fd::AsRawFd};

use nix::{
    sched::{CloneFlags, unshare},
    sys::socket::{AddressFamily, SockFlag, SockType, socket},
    unistd::{getegid, geteuid},
};

pub fn enter(own_network: bool) -> io::Result<()> {
    let mut wanted = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC;
    wanted.set(CloneFlags::CLONE_NEWNET, own_network);
    let (user, group) = (geteuid(), getegid());
    // Root needs no user namespace, and without one it sees every owner as it is.
    if !user.is_root() || unshare(wanted).is_err() {
        let become_owner = || {
            unshare(wanted | CloneFlags::CLONE_NEWUSER)?;
            fs::write("/proc/self/setgroups", "deny")?;
            fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
            fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
        };
        become_owner().map_err(|error| io::Error::other(format!("user namespaces are refused ({error})")))?;
    }
    if own_network { raise_loopback() } else { Ok(()) }
}

#[allow(unsafe_code, reason = "neither std nor nix sets an interface's flags")]
fn raise_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: zeroes are a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: the call reads one `ifreq`, which outlives it.
    let result = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

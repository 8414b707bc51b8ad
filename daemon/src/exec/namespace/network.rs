//! The network that a view's shells share. Its only way out is the proxy, whose listener the daemon is handed.

use std::{
    fs::File,
    io,
    net::{Ipv4Addr, TcpListener},
    os::fd::AsRawFd,
};

use nix::{
    sched::{CloneFlags, setns, unshare},
    sys::socket::{AddressFamily, SockFlag, SockType, socket},
};

use super::PROXY_PORT;

#[derive(Default)]
pub struct Network {
    namespace: Option<File>,
    listener: Option<TcpListener>,
}

impl Network {
    /// Moves this thread there. The first to come makes it.
    pub fn enter(&mut self) -> io::Result<()> {
        if let Some(namespace) = &self.namespace {
            return Ok(setns(namespace, CloneFlags::CLONE_NEWNET)?);
        }
        unshare(CloneFlags::CLONE_NEWNET)?;
        raise_loopback()?;
        self.listener = Some(TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT))?);
        self.namespace = Some(File::open("/proc/thread-self/ns/net")?);
        Ok(())
    }

    pub fn take_listener(&mut self) -> Option<TcpListener> {
        self.listener.take()
    }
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

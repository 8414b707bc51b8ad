//! The network that a view's shells share. Its only ways out lead to the daemon.

use std::{
    fs::File,
    io::{self, Seek},
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use nix::{
    sched::{CloneFlags, setns, unshare},
    sys::socket::{AddressFamily, SockFlag, SockType, socket},
};

use super::PROXY_PORT;

const COUNTERS: [&str; 2] = ["/proc/thread-self/net/snmp", "/proc/thread-self/net/snmp6"];

pub struct Network {
    namespace: Option<File>,
    listener: Option<TcpListener>,
    /// The daemon's end of the socket on which services are asked for.
    services: Option<UnixStream>,
    /// The kernel's counters for IPv4 and IPv6. Once open, they stay those of this network.
    counters: Vec<File>,
    lost_datagrams: u64,
}

impl Network {
    pub fn new(services: UnixStream) -> Self {
        Self { namespace: None, listener: None, services: Some(services), counters: Vec::new(), lost_datagrams: 0 }
    }

    /// Moves this thread there. The first to come makes it.
    pub fn enter(&mut self) -> io::Result<()> {
        if let Some(namespace) = &self.namespace {
            return Ok(setns(namespace, CloneFlags::CLONE_NEWNET)?);
        }
        unshare(CloneFlags::CLONE_NEWNET)?;
        raise_loopback()?;
        self.listener = Some(TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT))?);
        self.counters = COUNTERS.into_iter().flat_map(File::open).collect();
        self.namespace = Some(File::open("/proc/thread-self/ns/net")?);
        Ok(())
    }

    pub fn take_ways_out(&mut self) -> Vec<OwnedFd> {
        let Some(listener) = self.listener.take() else { return Vec::new() };
        [listener.into()].into_iter().chain(self.services.take().map(OwnedFd::from)).collect()
    }

    /// Whether a UDP packet has found no listener since this was last asked. Its sender need not notice.
    pub fn has_lost_datagrams(&mut self) -> bool {
        let read = |mut file: &File| file.rewind().and_then(|()| io::read_to_string(file)).ok();
        let lost = self.counters.iter().filter_map(read).filter_map(|counters| datagrams_to_no_port(&counters)).sum();
        std::mem::replace(&mut self.lost_datagrams, lost) < lost
    }
}

/// IPv4 has a line of names above a line of numbers, and IPv6 a line for each.
fn datagrams_to_no_port(counters: &str) -> Option<u64> {
    if let Some(number) = counters.lines().find_map(|line| line.strip_prefix("Udp6NoPorts")) {
        return number.trim().parse().ok();
    }
    let mut lines = counters.lines().filter(|line| line.starts_with("Udp:")).map(str::split_whitespace);
    let mut columns = lines.next()?.zip(lines.next()?);
    columns.find(|(name, _)| *name == "NoPorts")?.1.parse().ok()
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

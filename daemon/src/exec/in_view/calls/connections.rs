//! Joins a connection to a service of the machine, if the view has none of its own there and the daemon agrees.
//!
//! The process keeps its own socket, and is connected to a listener that lasts for that moment. A socket of the machine's
//! network could be connected anew to anything.

use std::{
    io::{self, Read, Write},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    os::{
        fd::{AsFd, OwnedFd},
        linux::net::SocketAddrExt,
        unix::net::{self, UnixListener, UnixStream},
    },
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

use rustix::{
    io::Errno,
    net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt},
};

use super::{
    Sockets,
    own_sockets::{Connection, RawAddress, borrow},
};
use crate::{
    domain::{
        locked,
        service::{Service, Verdict},
    },
    exec::{
        in_view::{CallMounts, PROXY_PORT, shared::Shared},
        intercept::Answer,
        observed::MOST,
        system_call::{Reply, SystemCall},
    },
    files::descriptors,
};

const DNS_PORT: u16 = 53;
const LONG_WAIT: Duration = Duration::from_millis(500);
/// For a connection on loopback, which arrives at once unless its process has closed it.
const PATIENCE: Duration = Duration::from_secs(2);

/// Held while a listener of the supervisor's has a port, so that it is not taken for a server of the view's.
static LISTENING: Mutex<()> = Mutex::new(());

/// Joins the connection to a service of the machine, and may wait for the user. `None` if there is none.
type Joining = Box<dyn FnOnce() -> Option<Reply> + Send>;

fn network_address(raw: &RawAddress) -> Option<SocketAddr> {
    let (family, rest) = raw.family()?;
    let port = u16::from_be_bytes(*rest.first_chunk()?);
    match family {
        libc::AF_INET => Some((*rest.get(2..)?.first_chunk::<4>()?, port).into()),
        libc::AF_INET6 => Some((*rest.get(6..)?.first_chunk::<16>()?, port).into()),
        _ => None,
    }
}

pub fn connect(call: &SystemCall, shared: &'static Shared, mounts: &CallMounts, sockets: Sockets) -> Answer {
    let Some(raw) = RawAddress::of(call) else {
        return Answer::Now(if sockets == Sockets::Checked { Reply::Fail(libc::EINVAL) } else { Reply::GoOn });
    };
    let path = raw.path().map(|written| call.resolve(libc::AT_FDCWD, written));
    let path = path.map(|path| path.canonicalize().unwrap_or(path));
    let joining = match &path {
        Some(path) => to_file(call, path.clone(), shared, mounts),
        None => network_address(&raw).and_then(|address| to_address(call, address, shared)),
    };
    let own = match (sockets, &path) {
        (Sockets::LeftToTheKernel, _) => None,
        (Sockets::Checked, Some(path)) => Some(Connection::to_file(call, path, path, mounts)),
        (Sockets::Checked, None) => {
            Some(borrow(call).map_or(Connection::Refused(libc::EBADF), |socket| Connection::ToAddress(socket, raw)))
        }
    };
    if joining.is_none() && own.is_none() {
        return Answer::Now(Reply::GoOn);
    }
    Answer::Later(Box::new(|| {
        joining.and_then(|join| join()).or_else(|| own.map(Connection::make)).unwrap_or(Reply::GoOn)
    }))
}

fn to_address(call: &SystemCall, address: SocketAddr, shared: &'static Shared) -> Option<Joining> {
    let ip = match address.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    let target = SocketAddr::new(ip, address.port());
    if ip.is_loopback() && target.port() == PROXY_PORT {
        shared.records.observed().has_used_the_proxy = true;
        return None;
    }
    if ip.is_loopback() && is_served(target) {
        return None;
    }
    let Some(socket) = stream_socket_of(call) else {
        shared.records.observed().has_looked_up_a_name |= address.port() == DNS_PORT;
        return None;
    };
    // A client that does not wait calls again to learn whether it is connected.
    if rustix::net::getpeername(&socket).is_ok() {
        return None;
    }
    if !ip.is_loopback() {
        let addresses = &mut shared.records.observed().addresses;
        if addresses.len() < MOST {
            addresses.insert(target);
        }
        return None;
    }
    let join = move || {
        let _listening = locked(&LISTENING);
        let listener = TcpListener::bind(target)?;
        sockopt::set_socket_timeout(&listener, sockopt::Timeout::Recv, Some(PATIENCE))?;
        let connected = rustix::net::connect(&socket, &address);
        if !matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
            return Ok((connected, None));
        }
        let (near, _) = listener.accept()?;
        near.set_nodelay(true)?;
        Ok((connected, Some(near.into())))
    };
    Some(Box::new(move || reach(&Service::Port(target), shared, join)))
}

fn to_file(call: &SystemCall, path: PathBuf, shared: &'static Shared, mounts: &CallMounts) -> Option<Joining> {
    if mounts.has_made(&path) || (!path.exists() && mounts.shows_what_is_at(&path)) {
        return None;
    }
    let socket = stream_socket_of(call)?;
    let join = move || {
        let name = format!("ash-{:016x}", fastrand::u64(..));
        let listener = UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(&name)?)?;
        let connected = rustix::net::connect(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?);
        let near = if connected.is_ok() { Some(listener.accept()?.0.into()) } else { None };
        Ok((connected, near))
    };
    Some(Box::new(move || {
        let reply = reach(&Service::Socket(path.clone()), shared, join);
        let sockets = &mut shared.records.observed().sockets;
        if reply.is_none() && sockets.len() < MOST {
            sockets.insert(path);
        }
        reply
    }))
}

/// A client tries `localhost` in both families, and must not miss the view's own server for the machine's.
fn is_served(target: SocketAddr) -> bool {
    let is_taken = |ip: IpAddr| {
        let family = if ip.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let probe = rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None);
        let bind = |probe: OwnedFd| {
            sockopt::set_socket_reuseaddr(&probe, true)?;
            rustix::net::bind(&probe, &SocketAddr::new(ip, target.port()))
        };
        probe.and_then(bind) == Err(Errno::ADDRINUSE)
    };
    let _listening = locked(&LISTENING);
    [target.ip(), Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].into_iter().any(is_taken)
}

fn stream_socket_of(call: &SystemCall) -> Option<OwnedFd> {
    let socket = borrow(call)?;
    (sockopt::socket_type(&socket) == Ok(SocketType::STREAM)).then_some(socket)
}

/// What a process's own `connect` has given, and the other end of its connection if there is one.
type Joined = (Result<(), Errno>, Option<OwnedFd>);

/// Asks the daemon, which then passes the bytes itself, so that none is lost with the view. `None` if the machine has no
/// such service.
fn reach(service: &Service, shared: &Shared, join: impl FnOnce() -> io::Result<Joined>) -> Option<Reply> {
    let began = Instant::now();
    let (mut daemon, its_end) = UnixStream::pair().ok()?;
    descriptors::send(&shared.services, &[its_end.as_fd()]).ok()?;
    drop(its_end);
    writeln!(daemon, "{}", serde_json::to_string(service).ok()?).ok()?;
    let mut verdict = [0];
    daemon.read_exact(&mut verdict).ok()?;
    match Verdict::from_repr(verdict[0])? {
        Verdict::Reached => {
            shared.records.observed().has_waited_to_connect |= began.elapsed() > LONG_WAIT;
            let (connected, near) = join().ok()?;
            descriptors::send(&daemon, &Vec::from_iter(near.iter().map(AsFd::as_fd))).ok()?;
            Some(Reply::of(connected))
        }
        Verdict::NoService => None,
        Verdict::NotReached => Some(Reply::Fail(libc::ECONNREFUSED)),
        Verdict::TooMany => {
            shared.records.observed().has_too_many_connections = true;
            Some(Reply::Fail(libc::ECONNREFUSED))
        }
    }
}

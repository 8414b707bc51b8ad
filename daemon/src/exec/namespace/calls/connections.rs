//! Joins a connection to a service of the machine, if the view has none of its own there and the daemon agrees.
//!
//! The process keeps its own socket, and is connected to a listener that lasts for that moment. A socket of the machine's
//! network could be connected anew to anything.

use std::{
    ffi::OsStr,
    io::{self, Read, Write},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    os::{
        fd::{AsFd, OwnedFd},
        linux::net::SocketAddrExt,
        unix::{
            ffi::OsStrExt,
            net::{self, UnixListener, UnixStream},
        },
    },
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use rustix::{
    io::Errno,
    net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt},
    process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
};

use crate::{
    domain::{
        locked,
        service::{Service, Verdict},
    },
    exec::{
        intercept::{Answer, status_field},
        namespace::{CallMounts, PROXY_PORT, shared::Shared},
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

enum Address {
    Network(SocketAddr),
    File(PathBuf),
}

impl Address {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let port = || Some(u16::from_be_bytes(*rest.first_chunk()?));
        match u16::from_ne_bytes(*family).into() {
            libc::AF_INET => Some(Self::Network((*rest.get(2..)?.first_chunk::<4>()?, port()?).into())),
            libc::AF_INET6 => Some(Self::Network((*rest.get(6..)?.first_chunk::<16>()?, port()?).into())),
            libc::AF_UNIX => {
                let path = rest.split(|&byte| byte == 0).next().filter(|path| !path.is_empty())?;
                Some(Self::File(OsStr::from_bytes(path).into()))
            }
            _ => None,
        }
    }
}

pub fn connect(call: &SystemCall, shared: &'static Shared, mounts: &CallMounts) -> Option<Answer> {
    let mut bytes = [0; size_of::<libc::sockaddr_storage>()];
    let given = bytes.get_mut(..call.args[2] as usize)?;
    call.read(call.args[1], given)?;
    match Address::parse(given)? {
        Address::Network(address) => to_address(call, address, shared),
        Address::File(path) => to_file(call, &call.resolve(libc::AT_FDCWD, &path), shared, mounts),
    }
}

fn to_address(call: &SystemCall, address: SocketAddr, shared: &'static Shared) -> Option<Answer> {
    let ip = match address.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    let target = SocketAddr::new(ip, address.port());
    if ip.is_loopback() && target.port() == PROXY_PORT {
        shared.observed().has_used_the_proxy = true;
        return None;
    }
    if ip.is_loopback() && is_served(target) {
        return None;
    }
    let Some(socket) = stream_socket_of(call) else {
        shared.observed().has_looked_up_a_name |= address.port() == DNS_PORT;
        return None;
    };
    // A client that does not wait calls again to learn whether it is connected.
    if rustix::net::getpeername(&socket).is_ok() {
        return None;
    }
    if !ip.is_loopback() {
        let addresses = &mut shared.observed().addresses;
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
    Some(Answer::Later(Box::new(move || reach(&Service::Port(target), shared, join).unwrap_or(Reply::GoOn))))
}

fn to_file(call: &SystemCall, path: &Path, shared: &'static Shared, mounts: &CallMounts) -> Option<Answer> {
    let path = path.canonicalize().ok().or_else(|| std::path::absolute(path).ok())?;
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
    Some(Answer::Later(Box::new(move || {
        reach(&Service::Socket(path.clone()), shared, join).unwrap_or_else(|| {
            let sockets = &mut shared.observed().sockets;
            if sockets.len() < MOST {
                sockets.insert(path);
            }
            Reply::GoOn
        })
    })))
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
    let process = pidfd_open(Pid::from_raw(status_field(call.pid, "Tgid:")?)?, PidfdFlags::empty()).ok()?;
    let socket = pidfd_getfd(process, call.args[0] as i32, PidfdGetfdFlags::empty()).ok()?;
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
            shared.observed().has_waited_to_connect |= began.elapsed() > LONG_WAIT;
            let (connected, near) = join().ok()?;
            descriptors::send(&daemon, &Vec::from_iter(near.iter().map(AsFd::as_fd))).ok()?;
            Some(connected.map_or_else(|error| Reply::Fail(error.raw_os_error()), |()| Reply::Done))
        }
        Verdict::NoService => None,
        Verdict::NotReached => Some(Reply::Fail(libc::ECONNREFUSED)),
        Verdict::TooMany => {
            shared.observed().has_too_many_connections = true;
            Some(Reply::Fail(libc::ECONNREFUSED))
        }
    }
}

//! Connects a process's socket for it, where the kernel cannot keep it from the machine's Unix sockets.
//!
//! Another thread could change the descriptor or the address after a check. So no such call goes on to the kernel.

use std::{
    ffi::OsStr,
    fs::File,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
    sync::LazyLock,
};

use rustix::{
    fs::OFlags,
    net::SocketAddrUnix,
    process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open},
};

use crate::{
    exec::{
        in_view::places::Places,
        intercept::status_field,
        system_call::{Reply, SystemCall},
    },
    files::way_to,
};

/// Docker's default profile does not allow it.
pub fn can_be_borrowed() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| descriptor_of(getpid(), 0).is_some());
    *CAN
}

/// The socket that a call is given first.
pub fn borrow(call: &SystemCall) -> Option<OwnedFd> {
    descriptor_of(Pid::from_raw(status_field(call.pid, "Tgid:")?)?, call.args[0] as i32)
}

fn descriptor_of(process: Pid, number: i32) -> Option<OwnedFd> {
    pidfd_getfd(pidfd_open(process, PidfdFlags::empty()).ok()?, number, PidfdGetfdFlags::empty()).ok()
}

/// The address that a call is given second, as it was at one moment.
pub struct RawAddress(Vec<u8>);

impl RawAddress {
    pub fn of(call: &SystemCall) -> Option<Self> {
        let length = Some(call.args[2] as u32 as usize).filter(|&it| it <= size_of::<libc::sockaddr_storage>())?;
        let mut bytes = vec![0; length];
        (call.read(call.args[1], &mut bytes)? == length).then_some(Self(bytes))
    }

    /// With the bytes that follow it.
    pub fn family(&self) -> Option<(i32, &[u8])> {
        let (family, rest) = self.0.split_first_chunk()?;
        Some((u16::from_ne_bytes(*family).into(), rest))
    }

    /// `None` unless it is a Unix socket's, and no abstract name.
    pub fn path(&self) -> Option<&Path> {
        let (_, name) = self.family().filter(|(family, _)| *family == libc::AF_UNIX)?;
        let path = name.split(|&byte| byte == 0).next().filter(|path| !path.is_empty())?;
        Some(OsStr::from_bytes(path).as_ref())
    }

    #[allow(unsafe_code, reason = "the kernel must judge the very bytes that the process gave")]
    fn give(&self, socket: &OwnedFd, to: unsafe extern "C" fn(i32, *const libc::sockaddr, u32) -> i32) -> Reply {
        // SAFETY: the call reads no more than the given length, and the bytes outlive it.
        match unsafe { to(socket.as_raw_fd(), self.0.as_ptr().cast(), self.0.len() as u32) } {
            0 => Reply::Done,
            _ => Reply::Fail(nix::errno::Errno::last_raw()),
        }
    }

    /// For one with no path.
    pub fn bind(&self, socket: &OwnedFd) -> Reply {
        self.give(socket, libc::bind)
    }
}

pub enum Connection {
    Refused(i32),
    /// To a socket file of the view's own.
    ToFile(OwnedFd, File),
    /// Within the socket's own network.
    ToAddress(OwnedFd, RawAddress),
}

impl Connection {
    /// `path` is canonical in the view. `host` is the supervisor's way there.
    pub fn to_file(call: &SystemCall, path: &Path, host: &Path, places: &impl Places) -> Self {
        match (borrow(call), places.open_staged(path, OFlags::PATH)) {
            (None, _) => Self::Refused(libc::EBADF),
            (Some(socket), Some(file)) => Self::ToFile(socket, file),
            (Some(_), None) => Self::Refused(if host.exists() { libc::EACCES } else { libc::ENOENT }),
        }
    }

    /// It may wait.
    pub fn make(self) -> Reply {
        match self {
            Self::Refused(error) => Reply::Fail(error),
            Self::ToAddress(socket, address) => address.give(&socket, libc::connect),
            Self::ToFile(socket, file) => Reply::of(
                SocketAddrUnix::new(way_to(&file)).and_then(|address| rustix::net::connect(&socket, &address)),
            ),
        }
    }
}

//! Passes a connection's bytes between a process of the view and the daemon's proxy.

use std::{
    io::{self, Read, Write},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use rustix::net::sockopt::set_socket_linger;

use crate::domain::locked;

/// At one time. The proxy takes more, and each needs two descriptors.
pub const MAX_CONNECTIONS: usize = 400;
/// For a service that reads nothing.
const PATIENCE: Duration = Duration::from_secs(10);
const BUFFER_BYTES: usize = 32 << 10;
const STACK_BYTES: usize = 128 << 10;

static OPEN: AtomicUsize = AtomicUsize::new(0);
static SENDING: AtomicUsize = AtomicUsize::new(0);
static LAST_SENT: Mutex<Option<Instant>> = Mutex::new(None);

/// Counts for as long as it lives.
struct Counted(&'static AtomicUsize);

impl Counted {
    fn among(count: &'static AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::SeqCst);
        Self(count)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Any stream socket is read, written and shut down as a Unix one is.
struct Connection {
    near: UnixStream,
    far: UnixStream,
    /// A write that fails takes the error from its socket, whose reader then sees a plain end.
    has_failed_to_write: AtomicBool,
    _open: Counted,
}

pub fn has_room() -> bool {
    OPEN.load(Ordering::SeqCst) < MAX_CONNECTIONS
}

/// Each way ends by itself.
pub fn start(near: OwnedFd, far: OwnedFd) -> io::Result<()> {
    // If the view ends before all is sent, the service must not take a part for the whole.
    set_socket_linger(&far, Some(Duration::ZERO))?;
    let outwards = Arc::new(Connection {
        near: near.into(),
        far: far.into(),
        has_failed_to_write: AtomicBool::new(false),
        _open: Counted::among(&OPEN),
    });
    let inwards = outwards.clone();
    let sending = Counted::among(&SENDING);
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || inwards.pass(&inwards.far, &inwards.near, || {}))?;
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        outwards.pass(&outwards.near, &outwards.far, || *locked(&LAST_SENT) = Some(Instant::now()));
        // The kernel and the daemon deliver the rest, whatever becomes of this process.
        let _ = set_socket_linger(&outwards.far, None);
        drop(sending);
    })?;
    Ok(())
}

impl Connection {
    /// An end is passed on as an end, and a failure as a reset.
    fn pass(&self, mut from: &UnixStream, mut to: &UnixStream, progressed: fn()) {
        let mut buffer = vec![0; BUFFER_BYTES];
        let is_whole = loop {
            match from.read(&mut buffer) {
                Ok(0) => break !self.has_failed_to_write.load(Ordering::SeqCst),
                // What the receiver said before it hung up is still to be passed the other way.
                Ok(count) if to.write_all(&buffer[..count]).is_err() => {
                    return self.has_failed_to_write.store(true, Ordering::SeqCst);
                }
                Ok(_) => progressed(),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => break false,
            }
        };
        if is_whole {
            let _ = to.shutdown(Shutdown::Write);
        } else if rustix::net::connect_unspec(to).is_err() {
            let _ = to.shutdown(Shutdown::Both);
        }
    }
}

/// For when no process is left, since a view's end would lose what they have sent. It waits for as long as a service goes
/// on reading. `false` if one has stopped.
pub fn drain() -> bool {
    let began = Instant::now();
    while SENDING.load(Ordering::SeqCst) > 0 {
        // A process that has just ended may have sent its last bytes after a long silence.
        if began.elapsed() > PATIENCE / 50 && locked(&LAST_SENT).unwrap_or(began).elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    true
}

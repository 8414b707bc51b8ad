//! Passes a connection's bytes between a process of the view and the daemon's proxy.

use std::{
    io,
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

/// At one time. The proxy takes more, and each needs two descriptors.
pub const MAX_CONNECTIONS: usize = 400;
/// More than this may still be in a buffer on its way when its sender has gone.
const LARGE_BYTES: u64 = 64 << 10;
const TIME_TO_DRAIN: Duration = Duration::from_secs(10);
const STACK_BYTES: usize = 128 << 10;

static OPEN: AtomicUsize = AtomicUsize::new(0);
static SENDING: AtomicUsize = AtomicUsize::new(0);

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

pub fn has_room() -> bool {
    OPEN.load(Ordering::SeqCst) < MAX_CONNECTIONS
}

/// Each way ends by itself.
pub fn start(near: OwnedFd, far: OwnedFd) -> io::Result<()> {
    // Any stream socket is read, written and shut down alike.
    let outwards = Arc::new((UnixStream::from(near), UnixStream::from(far), Counted::among(&OPEN)));
    let inwards = outwards.clone();
    let sending = Counted::among(&SENDING);
    let (is_answering, has_answered) = mpsc::channel::<()>();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let (near, far, _) = &*inwards;
        pass(far, near);
        drop(is_answering);
    })?;
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let (near, far, _) = &*outwards;
        if pass(near, far) >= LARGE_BYTES {
            // Only the service's own end shows that it has read it all.
            let _ = has_answered.recv();
        }
        drop(sending);
    })?;
    Ok(())
}

/// An end is passed on as an end, and a failure as a reset. Returns how much there was.
fn pass(mut from: &UnixStream, mut to: &UnixStream) -> u64 {
    let passed = io::copy(&mut from, &mut to);
    if passed.is_ok() {
        let _ = to.shutdown(Shutdown::Write);
    } else if rustix::net::connect_unspec(to).is_err() {
        let _ = to.shutdown(Shutdown::Both);
    }
    passed.unwrap_or_default()
}

/// For when no process is left, since a view's end would lose what they have sent. `false` if some is still on its way.
pub fn drain() -> bool {
    let deadline = Instant::now() + TIME_TO_DRAIN;
    while SENDING.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    SENDING.load(Ordering::SeqCst) == 0
}

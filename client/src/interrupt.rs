//! Ctrl-C. Outside a run it ends the process as usual; during one it is an event, so the run can end tidily.

use std::{
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use signal_hook::{consts::SIGINT, flag, low_level};

use crate::error::Error;

struct Handler {
    uncaught: Arc<AtomicBool>,
    /// Readable once Ctrl-C has been pressed.
    pressed: UnixStream,
}

static HANDLER: OnceLock<Handler> = OnceLock::new();

/// While this lives, Ctrl-C is caught.
pub struct Interrupt {
    handler: &'static Handler,
    pressed: tokio::net::UnixStream,
}

impl Interrupt {
    pub fn catch() -> Result<Self, Error> {
        let handler = handler().map_err(Error::Runtime)?;
        let pressed = handler.pressed.try_clone().and_then(tokio::net::UnixStream::from_std).map_err(Error::Runtime)?;
        handler.uncaught.store(false, Ordering::SeqCst);
        Ok(Self { handler, pressed })
    }

    pub async fn pressed(&self) {
        let _ = self.pressed.readable().await;
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        self.handler.uncaught.store(true, Ordering::SeqCst);
        forget();
    }
}

/// For a Ctrl-C that has been dealt with, or was meant for a command that ash was running.
pub fn forget() {
    while HANDLER.get().is_some_and(|handler| (&handler.pressed).read(&mut [0; 64]).is_ok_and(|count| count > 0)) {}
}

fn handler() -> io::Result<&'static Handler> {
    if let Some(handler) = HANDLER.get() {
        return Ok(handler);
    }
    let (pressed, wake) = UnixStream::pair()?;
    pressed.set_nonblocking(true)?;
    let uncaught = Arc::new(AtomicBool::new(true));
    flag::register_conditional_default(SIGINT, uncaught.clone())?;
    low_level::pipe::register(SIGINT, wake)?;
    Ok(HANDLER.get_or_init(|| Handler { uncaught, pressed }))
}

/// Blocks until `descriptor` is ready, or Ctrl-C is caught while it is not.
pub fn wait_for(descriptor: BorrowedFd, ready: PollFlags) -> Result<(), Error> {
    let mut watched = vec![PollFd::new(descriptor, ready)];
    watched.extend(HANDLER.get().map(|handler| PollFd::new(handler.pressed.as_fd(), PollFlags::POLLIN)));
    while poll(&mut watched, PollTimeout::NONE) == Err(Errno::EINTR) {}
    if watched[0].any() == Some(false) { Err(Error::Interrupted) } else { Ok(()) }
}

/// Dies of SIGINT, which a shell reports as 130. A plain exit would not stop a shell loop around ash.
pub fn die() {
    let _ = low_level::emulate_default_handler(SIGINT);
}

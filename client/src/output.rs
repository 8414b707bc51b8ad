//! Writing to stdout and stderr. Nothing from the daemon reaches either with a control sequence in it.

use std::{
    io::{self, IsTerminal, Write},
    os::fd::{AsFd, BorrowedFd},
};

use ash_shared::terminal_text::{is_hazard, strip};
use nix::{errno::Errno, poll::PollFlags, sys::stat::fstat};
use serde::Serialize;

use crate::{
    error::{Error, Exit},
    interrupt,
};

/// A pipe that polls as writable takes this much without blocking.
const PIPE_BUF: usize = nix::libc::PIPE_BUF;

/// Writes text that is known to be safe. Ctrl-C works even while the reader is not reading.
pub fn write(text: &str) -> Result<(), Error> {
    write_bytes(text.as_bytes())
}

/// The same, for data that is not going to a terminal.
pub fn write_bytes(mut rest: &[u8]) -> Result<(), Error> {
    let stdout = io::stdout();
    while !rest.is_empty() {
        interrupt::wait_for(stdout.as_fd(), PollFlags::POLLOUT)?;
        match nix::unistd::write(&stdout, &rest[..rest.len().min(PIPE_BUF)]) {
            Ok(written) => rest = &rest[written..],
            Err(Errno::EINTR | Errno::EAGAIN) => {}
            Err(errno) => return Err(Error::Stdout(errno.into())),
        }
    }
    Ok(())
}

pub fn line(text: &str) -> Result<(), Error> {
    write(&(strip(text) + "\n"))
}

pub fn json(value: &impl Serialize) -> Result<(), Error> {
    write(&(to_json(value)? + "\n"))
}

/// JSON escapes only the ASCII controls; the others are escaped here, which leaves the value the same.
pub fn to_json(value: &impl Serialize) -> Result<String, Error> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::Stdout(error.into()))?;
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if is_hazard(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    Ok(safe)
}

/// A message from ash itself, on stderr.
pub fn notice(text: &str) {
    write_stderr(&format!("ash: {}\n", strip(text)));
}

/// The one place where an error is printed.
pub fn report(error: &Error) {
    match error {
        Error::Arguments(error) => drop(error.print()),
        _ if matches!(error.exit(), Exit::No | Exit::OutputClosed | Exit::Interrupted) => {}
        _ => notice(&error.to_string()),
    }
}

/// A closed stderr is no reason to lose the answer, so errors are ignored.
pub fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Whether what goes to stderr lands amid stdout, as on a terminal or after `2>&1`.
pub fn shows_notices() -> bool {
    let file = |stream: BorrowedFd| fstat(stream).map(|status| (status.st_dev, status.st_ino));
    is_terminal() || file(io::stdout().as_fd()) == file(io::stderr().as_fd())
}

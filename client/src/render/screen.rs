//! What the terminal can do.

use std::os::fd::{AsFd, AsRawFd};

use ash_shared::screen::{COLUMNS, ROWS};
use nix::{
    libc,
    unistd::{getpgrp, tcgetpgrp},
};

/// Whether the terminal understands escape sequences.
pub fn is_capable() -> bool {
    std::env::var_os("TERM").is_some_and(|term| !term.is_empty() && term != "dumb")
}

pub fn in_foreground() -> bool {
    tcgetpgrp(std::io::stderr()) == Ok(getpgrp())
}

#[derive(Clone, Copy)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

pub fn columns(terminal: impl AsFd) -> usize {
    size(terminal).columns
}

#[allow(unsafe_code, reason = "nix has no safe call for a terminal's size")]
pub fn size(terminal: impl AsFd) -> Size {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: TIOCGWINSZ writes one `winsize` through the pointer, or nothing if it fails.
    unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &raw mut size) };
    let or = |given: u16, usual| if given == 0 { usual } else { given.into() };
    Size { columns: or(size.ws_col, COLUMNS), rows: or(size.ws_row, ROWS) }
}

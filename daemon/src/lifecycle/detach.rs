//! Letting go of the process that happened to start the daemon.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::fd::RawFd,
};

use ash_shared::READY_LINE;
use nix::{
    sys::{
        resource::{Resource, getrlimit, setrlimit},
        signal::SigSet,
        stat::{Mode, umask},
    },
    unistd::{dup2_stderr, dup2_stdout, setsid},
};

/// Enough for the connection cap, with a provider connection for each.
const WANTED_DESCRIPTORS: u64 = 10_240;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launch {
    Foreground,
    /// By a client, which waits for a line on stdout.
    OnDemand,
}

/// Must run before any thread starts or file is opened.
pub fn shed_inheritance(launch: Launch) -> io::Result<()> {
    if launch == Launch::OnDemand {
        setsid()?;
        close_inherited_descriptors()?;
    }
    std::env::set_current_dir("/")?;
    umask(Mode::from_bits_truncate(0o077));
    SigSet::empty().thread_set_mask()?;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    // A lower limit only means fewer connections at once.
    let _ = setrlimit(Resource::RLIMIT_NOFILE, WANTED_DESCRIPTORS.max(soft).min(hard), hard);
    Ok(())
}

/// A pipe left open here would keep whoever reads its other end waiting for as long as the daemon lives.
fn close_inherited_descriptors() -> io::Result<()> {
    let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let open: Vec<RawFd> =
        fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // One of them was the listing's own, and is closed already.
        let _ = nix::unistd::close(descriptor);
    }
    Ok(())
}

pub fn announce_ready(launch: Launch) -> io::Result<()> {
    if launch == Launch::OnDemand {
        // The client may have been interrupted meanwhile; others can still be served.
        let _ = writeln!(io::stdout(), "{READY_LINE}");
        let null = File::options().write(true).open("/dev/null")?;
        dup2_stdout(&null)?;
        dup2_stderr(&null)?;
    }
    // Does nothing unless systemd asked to be told.
    sd_notify::notify(&[sd_notify::NotifyState::Ready])
}

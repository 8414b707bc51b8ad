//! Turns a confinement and its holes into kernel rules. This runs in the supervisor, and searches nothing. Any
//! failure means that the process does not start.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
mod tree;

use std::{ffi::OsStr, io, os::unix::process::CommandExt, process::Command};

use super::{Program, in_view::Entered, tag::Tag};
use crate::policy::Confinement;

/// A command for the program, with no arguments yet, that confines itself as it starts.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "confinement must happen between fork and exec")]
pub fn command(
    program: &Program,
    name: &OsStr,
    confinement: &Confinement,
    entered: Option<&Entered>,
    tag: Tag,
) -> io::Result<Command> {
    use nix::sys::{prctl, resource, signal::Signal};

    /// So that a runaway process cannot fill the disk with one file.
    const MAX_FILE_BYTES: u64 = 1 << 30;

    let holes = program.holes.clone().within(confinement);
    let mut ruleset = Some(landlock::ruleset(confinement, &holes, entered)?);
    let answered = answered_calls(confinement, entered);
    let filter = seccomp::filter(confinement, entered, &answered)?;
    let limits = entered.map(|entered| &entered.layout.limits);
    let file_bytes = limits.map_or(MAX_FILE_BYTES, |limits| limits.file_bytes());
    // Past what the supervisor allows, so that it is the one to end the call, and can say why.
    let processes = limits.map(|limits| limits.processes.saturating_mul(2).saturating_add(others_counted(entered)));
    let confine = move || {
        // A session of its own, so that it cannot join the supervisor's group and signal that.
        nix::unistd::setsid()?;
        let _ = processes.map(|most| resource::setrlimit(resource::Resource::RLIMIT_NPROC, most, most));
        // A limit that is lower already cannot be raised to this one, and need not be.
        let _ = resource::setrlimit(resource::Resource::RLIMIT_FSIZE, file_bytes, file_bytes);
        resource::setrlimit(resource::Resource::RLIMIT_CORE, 0, 0)?;
        prctl::set_no_new_privs()?;
        super::capabilities::drop_all()?;
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        landlock::enforce(ruleset.take().ok_or(io::ErrorKind::InvalidInput)?)?;
        seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())
    };
    let mut command = Command::new(&program.program);
    tag.put_on(&mut command);
    entered.map_or(Ok(()), |entered| entered.intercept(&mut command))?;
    // SAFETY: it takes no lock but the allocator's, which the C library resets in the child.
    unsafe { command.arg0(name).pre_exec(confine) };
    Ok(command)
}

/// Without a user namespace, the kernel counts the user's other threads toward a limit too. There are at most so many.
#[cfg(target_os = "linux")]
fn others_counted(entered: Option<&Entered>) -> u64 {
    let in_all = || std::fs::read_to_string("/proc/loadavg").ok()?.split(['/', ' ']).nth(4)?.parse().ok();
    if entered.is_some_and(|entered| entered.layout.copies.is_some()) { in_all().unwrap_or(u64::MAX) } else { 0 }
}

/// The calls that change modes and times, if the supervisor carries those out.
#[cfg(target_os = "linux")]
fn answered_calls(confinement: &Confinement, entered: Option<&Entered>) -> Vec<libc::c_long> {
    use super::attributes::{self, Changeable};

    match entered.and_then(|entered| Some((entered.layout, entered.layout.copies.as_ref()?))) {
        Some((_, copies)) if copies.keeps_paths => attributes::calls(),
        Some((layout, _)) => attributes::answer(Changeable::in_copies(layout)),
        None if confinement.installs => {
            attributes::answer(Changeable { folders: vec![confinement.scratch.clone()], but_for: Vec::new() })
        }
        None => Vec::new(),
    }
}

#[cfg(target_os = "macos")]
pub fn command(
    program: &Program,
    _name: &OsStr,
    confinement: &Confinement,
    entered: Option<&Entered>,
    _: Tag,
) -> io::Result<Command> {
    let mut profile = seatbelt::profile(confinement, &program.holes.clone().within(confinement));
    if let Some(entered) = entered {
        profile += &seatbelt::rules_for_copies(entered.layout);
    }
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg0("sandbox-exec").arg("-p").arg(profile).arg(&program.program).process_group(0);
    Ok(command)
}

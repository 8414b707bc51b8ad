//! Turns grants into kernel rules. This runs in the supervisor, and any failure means that the process does not start.

#[cfg(target_os = "linux")]
mod attributes;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
mod walk;

use std::{ffi::OsStr, io, os::unix::process::CommandExt, process::Command};

use super::{Stage, namespace::Entered};
use crate::{
    paths::{links, search},
    policy::Confinement,
};

/// A command for the stage's program, with no arguments yet, that confines itself as it starts.
/// Sets `unreached` if part of a granted folder was too big to search for secrets, and so stays closed.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "confinement must happen between fork and exec")]
pub fn command(
    stage: &Stage,
    name: &OsStr,
    mut grants: Confinement,
    view: Option<&Entered>,
    unreached: &mut bool,
) -> io::Result<Command> {
    use std::path::PathBuf;

    use nix::sys::{prctl, resource, signal::Signal};

    /// So that a runaway process cannot fill the disk with one file.
    const MAX_FILE_BYTES: u64 = 1 << 30;

    // Listing a tree is what takes time, so the links in the folders that the walk lists are left to the walk.
    grants.hide(links::search(&grants.link_roots, &grants.searched, &grants.secrets));
    let (mut ruleset, met) = landlock::ruleset(&grants, view, unreached)?;
    let linked: Vec<_> = met.links.iter().filter_map(|link| links::secret_behind(link)).collect();
    let found = search::Found { secrets: [met.secrets, linked.clone()].concat(), ..search::Found::default() };
    // A view has masked the other names of a secret already.
    let masked = view.filter(|view| view.view.is_masked);
    let is_masked = |root: &PathBuf| masked.is_some_and(|view| view.layers().any(|it| root.starts_with(&it.root)));
    let roots: Vec<_> = grants.searched.iter().filter(|root| !is_masked(root)).cloned().collect();
    let other_names = search::hard_links(&roots, &grants.secrets, &found);
    if grants.hide([linked, other_names].concat()) {
        (ruleset, _) = landlock::ruleset(&grants, view, unreached)?;
    }
    let answered = if grants.installs { attributes::answer(grants.scratch.clone()) } else { Vec::new() };
    let (mut ruleset, filter) = (Some(ruleset), seccomp::filter(&grants, view, &answered)?);
    let limits = view.map(|view| &view.view.limits);
    let file_bytes = limits.map_or(MAX_FILE_BYTES, |limits| limits.file_bytes());
    // Past what the supervisor allows, so that it is the one to end the call, and can say why.
    let processes = limits.map(|limits| limits.processes.saturating_mul(2));
    let confine = move || {
        // A session of its own, so that it cannot join the supervisor's group and signal that.
        nix::unistd::setsid()?;
        let _ = processes.map(|most| resource::setrlimit(resource::Resource::RLIMIT_NPROC, most, most));
        // A limit that is lower already cannot be raised to this one, and need not be.
        let _ = resource::setrlimit(resource::Resource::RLIMIT_FSIZE, file_bytes, file_bytes);
        resource::setrlimit(resource::Resource::RLIMIT_CORE, 0, 0)?;
        prctl::set_no_new_privs()?;
        drop_capabilities()?;
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        landlock::enforce(ruleset.take().ok_or(io::ErrorKind::InvalidInput)?)?;
        seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())
    };
    let mut command = Command::new(&stage.program);
    // SAFETY: until every stage has started, the only other thread is one that takes no lock but the allocator's,
    // which the C library resets in the child.
    unsafe { command.arg0(name).pre_exec(confine) };
    Ok(command)
}

/// Under `no_new_privs`, even root regains nothing at exec that it gave up here.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "neither std nor nix wraps capset")]
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (header, sets) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: the arrays have the layout of a version 3 header and its two data structures, and outlive the call.
    let result = unsafe { libc::syscall(libc::SYS_capset, header.as_ptr(), sets.as_ptr()) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(target_os = "macos")]
pub fn command(
    stage: &Stage,
    _name: &OsStr,
    mut grants: Confinement,
    _view: Option<&Entered>,
    _unreached: &mut bool,
) -> io::Result<Command> {
    grants.hide(links::search(&grants.link_roots, &[], &grants.secrets));
    grants.hide(search::with_other_names(&grants.searched, &grants.secrets));
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg0("sandbox-exec").arg("-p").arg(seatbelt::profile(&grants)).arg(&stage.program).process_group(0);
    Ok(command)
}

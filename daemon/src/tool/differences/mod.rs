//! What a shell call's result must say, so that the view misleads nobody.
//!
//! Each note comes from what the call's processes did, or from checking a path or a variable against the machine.

mod call;
mod misnamed;
mod paths;
mod programs;
mod variables;

use std::{os::unix::fs::FileTypeExt, path::PathBuf};

pub use call::Call;
use call::OFFER;

use crate::{
    domain::{ViewKind, service::MAX_CONNECTIONS, size},
    files::names,
    paths::places,
};

/// The C library and loggers try these by themselves, and do without.
const INCIDENTAL_SOCKETS: [&str; 7] = [
    "/run/nscd",
    "/var/run/nscd",
    "/run/systemd/userdb",
    "/run/systemd/resolve",
    "/run/systemd/journal",
    "/var/lib/sss",
    "/dev/log",
];

pub fn of(call: &Call) -> Vec<String> {
    let mut notes = network(call);
    notes.extend(programs::notes(call));
    notes.extend(paths::notes(call));
    notes.extend(misnamed::notes(call));
    notes.extend(variables::note(call));
    let observed = &call.ran.output.report.observed;
    if observed.is_untraced {
        notes.push(format!(
            "[This system forbids ptrace, so this shell reaches none of the machine's servers, copies what it moves, and \
             cannot tell you where it differs. Its ports, mounts, /tmp and other users' names are not the machine's: for \
             those, use run_unix_command, or {OFFER}.]"
        ));
    }
    if call.is_in(ViewKind::CopyElsewhere) && (call.has_failed || !call.stderr.is_empty()) {
        notes.push(format!(
            "[This shell runs in a copy under a path of its own, and has no network. The project's real path and /tmp are \
             closed: use relative paths and $TMPDIR. For what needs more, or changes anything outside the project, {OFFER}.]"
        ));
    }
    if observed.has_lacked_a_unix_socket && (call.has_failed || !call.stderr.is_empty()) {
        notes.push(format!("[This system lets this shell have no Unix sockets. If that is the cause, {OFFER}.]"));
    }
    if observed.has_tried_a_terminal {
        notes.push(format!("[This shell cannot make a terminal. If that matters, {OFFER}.]"));
    }
    if !call.ran.gaps.read_only.is_empty() {
        notes.push(format!(
            "[These are too large to copy, so they can only be read. To change something there, name only that in \
             \"paths\", or {OFFER}: {}]",
            names(&call.ran.gaps.read_only)
        ));
    }
    if observed.has_signalled_an_outsider {
        notes.push(format!(
            "[A process that this turn did not start cannot be signalled, nor probed with kill -0: {OFFER}.]"
        ));
    }
    if !observed.too_large.is_empty() {
        let most = size(call.settings.file.changes.max_bytes);
        notes.push(format!(
            "[These were not changed. A file is copied before its content, mode or time is changed, and only {most} can be \
             staged (changes.max_bytes). Moving one is free. For the rest, {OFFER}: {}]",
            names(&Vec::from_iter(observed.too_large.iter().cloned()))
        ));
    }
    if [call.stdout, call.stderr].iter().any(|said| said.contains("LeakSanitizer has encountered a fatal error")) {
        notes.push(format!(
            "[No program can trace another here, as a check for leaks does. Set ASAN_OPTIONS=detect_leaks=0, or {OFFER}.]"
        ));
    }
    if call.ran.view.is_none() && call.has_failed {
        notes.push("[This shell has no network, and writes only to $TMPDIR.]".into());
    }
    notes
}

fn network(call: &Call) -> Vec<String> {
    let observed = &call.ran.output.report.observed;
    let mut notes = Vec::new();
    if !observed.addresses.is_empty() || observed.has_looked_up_a_name {
        let tried =
            observed.addresses.first().map_or("to look up a name".into(), |address| format!("to reach {address}"));
        notes.push(format!(
            "[A program tried {tried} by itself. This shell has a network of its own, and reaches other hosts only by \
             HTTP and HTTPS, through $https_proxy. For anything else, {OFFER}.]"
        ));
    }
    if observed.has_tried_the_network {
        notes.push(format!(
            "[A program asked for the network. This shell has none, not even loopback. If that matters, {OFFER}.]"
        ));
    }
    // A name is often looked up on loopback.
    if observed.has_lost_datagrams && !observed.has_looked_up_a_name {
        notes.push(format!("[A UDP packet found no listener. None reaches the machine's own services: {OFFER}.]"));
    }
    let is_closed = |path: &&PathBuf| {
        path.metadata().is_ok_and(|real| real.file_type().is_socket())
            && !INCIDENTAL_SOCKETS.iter().any(|place| path.starts_with(place))
    };
    let closed: Vec<_> = observed.sockets.iter().filter(is_closed).cloned().collect();
    if !closed.is_empty() {
        notes.push(format!(
            "[The machine has these sockets, but this shell never reaches them. If that matters, {OFFER}: {}]",
            names(&closed)
        ));
    }
    if observed.has_waited_to_connect && (call.has_failed || !call.stderr.is_empty()) {
        notes.push("[A connection had to wait while the user was asked. If that made it time out, try again.]".into());
    }
    if observed.has_too_many_connections {
        notes.push(format!(
            "[Connections were refused, as only {MAX_CONNECTIONS} to the machine's services can be open at once.]"
        ));
    }
    if observed.has_used_the_proxy && call.has_failed {
        notes.push(format!("[This shell has none of the user's logins. If one was needed, {OFFER}.]"));
    }
    if observed.has_used_the_proxy && !places::toolchains(call.settings).secrets.is_empty() {
        notes.push(format!(
            "[Some of the user's package settings may hold a login, and are hidden here. If they name a private registry, \
             take none of its packages from the public one: {OFFER}.]"
        ));
    }
    notes
}

//! The system calls of a view that the supervisor looks at: renames, signals, and those that would copy git's objects.

use std::path::{Path, PathBuf};

use libc::c_long;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{git_objects, rename, traces::Tracer};
use crate::exec::{
    family,
    notified::{self, Asked, Call, Reply},
    tag::Tag,
};

/// Each takes a folder's descriptor and then a path, for the old name first.
const RENAMES_AT: [c_long; 2] = [libc::SYS_renameat2, if cfg!(target_arch = "x86_64") { 264 } else { 38 }];
const RENAME: Option<c_long> = if cfg!(target_arch = "x86_64") { Some(82) } else { None };
const LINK: Option<c_long> = if cfg!(target_arch = "x86_64") { Some(86) } else { None };
/// Each takes its target first.
const SIGNALS: [c_long; 3] = [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill];

#[derive(Clone, Copy)]
pub enum Signals {
    /// Landlock cannot confine them, so one that would leave the view is refused.
    Checked,
    /// Landlock keeps them within the call with this tag. The supervisor sends those for the view's other calls.
    PassedOn(Tag),
    LeftToTheKernel,
}

/// `devices` are those of the writable overlays. `false` if the kernel will not pass calls on.
pub fn answer(devices: Vec<u64>, renames: &'static Tracer, signals: Signals) -> bool {
    let mut numbers = match signals {
        Signals::Checked => SIGNALS.to_vec(),
        Signals::PassedOn(_) => vec![libc::SYS_kill],
        Signals::LeftToTheKernel => Vec::new(),
    };
    let mut calls = Vec::new();
    if !devices.is_empty() {
        numbers.extend(RENAMES_AT.into_iter().chain(RENAME).chain(LINK).chain([libc::SYS_linkat]));
        // With no times, it dates a file now.
        calls.push(Asked::IfNull(libc::SYS_utimensat, 2));
    }
    calls.extend(numbers.into_iter().map(Asked::Always));
    let reply = move |call: &Call| {
        let target = call.args[0] as i32;
        match signals {
            _ if call.number == libc::SYS_utimensat => date(call),
            _ if call.number == libc::SYS_linkat || Some(call.number) == LINK => link(call),
            _ if !SIGNALS.contains(&call.number) => prepare_rename(call, &devices, renames),
            Signals::PassedOn(own) => pass_on(target, call.args[1] as i32, own),
            _ if target == 0 || member_for(target).is_some() => Reply::GoOn,
            _ => Reply::Fail(libc::EPERM),
        }
    };
    !calls.is_empty() && notified::answer(&calls, reply)
}

/// A process of the view that a signal for this process or group would reach. A group never leaves its call.
fn member_for(target: i32) -> Option<i32> {
    match target {
        -1 | 0 => None,
        ..0 => family::descendants().iter().find(|it| Some(it.group) == target.checked_neg()).map(|it| it.pid),
        pid => family::is_descendant(pid).then_some(pid),
    }
}

fn pass_on(target: i32, signal: i32, own: Tag) -> Reply {
    let is_of_another_call = member_for(target).is_some_and(|pid| Tag::of(pid) != Some(own));
    let signal = match signal {
        _ if !is_of_another_call => return Reply::GoOn,
        0 => None,
        number => match Signal::try_from(number) {
            Ok(signal) => Some(signal),
            Err(_) => return Reply::GoOn,
        },
    };
    kill(Pid::from_raw(target), signal).map_or_else(|error| Reply::Fail(error as i32), |()| Reply::Done)
}

fn date(call: &Call) -> Reply {
    let [folder, name, times, ..] = call.args;
    let file = if name == 0 || times != 0 { None } else { call.path(folder as i32, Some(name)) };
    if file.is_some_and(|file| git_objects::is_too_large_to_date(&file)) { Reply::Done } else { Reply::GoOn }
}

fn link(call: &Call) -> Reply {
    match both_paths(call) {
        (Some(from), Some(to)) if git_objects::is_link_to_another_repository(&from, &to) => Reply::Fail(libc::EXDEV),
        _ => Reply::GoOn,
    }
}

/// Of a rename or a link: the old one, and the new.
fn both_paths(call: &Call) -> (Option<PathBuf>, Option<PathBuf>) {
    let [first, second, third, fourth, ..] = call.args;
    if [RENAME, LINK].contains(&Some(call.number)) {
        (call.path(libc::AT_FDCWD, Some(first)), call.path(libc::AT_FDCWD, Some(second)))
    } else {
        (call.path(first as i32, Some(second)), call.path(third as i32, Some(fourth)))
    }
}

fn prepare_rename(call: &Call, devices: &[u64], renames: &Tracer) -> Reply {
    let (from, to) = both_paths(call);
    if let Some(from) = from.filter(|from| from.symlink_metadata().is_ok()) {
        if let Some(ends) = in_view(&from).zip(to.as_deref().and_then(in_view)) {
            renames.add(&<[PathBuf; 2]>::from(ends));
        }
        rename::prepare(&from, devices);
    }
    Reply::GoOn
}

/// A link at its end is what is renamed, so that is not followed.
fn in_view(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

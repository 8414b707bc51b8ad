//! The system calls of a view that the supervisor looks at: renames, and signals where Landlock cannot confine them.

use std::path::{Path, PathBuf};

use libc::c_long;

use super::{Tracer, rename};
use crate::exec::{
    family,
    notified::{self, Call, Reply},
};

/// Each takes a folder's descriptor and then a path, for the old name first.
const RENAMES_AT: [c_long; 2] = [libc::SYS_renameat2, if cfg!(target_arch = "x86_64") { 264 } else { 38 }];
const RENAME: Option<c_long> = if cfg!(target_arch = "x86_64") { Some(82) } else { None };
/// Each takes its target first.
const SIGNALS: [c_long; 3] = [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill];

/// `devices` are those of the writable overlays. `false` if the kernel will not pass calls on.
pub fn answer(devices: Vec<u64>, tracer: Tracer, signals: bool) -> bool {
    let renames = RENAMES_AT.into_iter().chain(RENAME).filter(|_| !devices.is_empty());
    let calls: Vec<_> = renames.chain(SIGNALS.into_iter().filter(|_| signals)).collect();
    let judge = move |call: &Call| if allows(call, &devices, &tracer) { Reply::GoOn } else { Reply::Fail(libc::EPERM) };
    !calls.is_empty() && notified::answer(&calls, judge)
}

fn allows(call: &Call, devices: &[u64], tracer: &Tracer) -> bool {
    let (number, [first, second, third, fourth, ..]) = (call.number, call.args);
    if SIGNALS.contains(&number) {
        return match first as i32 {
            0 => true,
            -1 => false,
            ..0 => family::descendants().iter().any(|member| Some(member.group) == (first as i32).checked_neg()),
            pid => family::is_descendant(pid),
        };
    }
    let (from, to) = match Some(number) == RENAME {
        true => (call.path(libc::AT_FDCWD, Some(first)), call.path(libc::AT_FDCWD, Some(second))),
        false => (call.path(first as i32, Some(second)), call.path(third as i32, Some(fourth))),
    };
    let Some(from) = from.filter(|from| from.symlink_metadata().is_ok()) else { return true };
    if let Some(ends) = in_view(&from).zip(to.as_deref().and_then(in_view)) {
        tracer.add(&<[PathBuf; 2]>::from(ends));
    }
    rename::prepare(&from, devices);
    true
}

/// A link at its end is what is renamed, so that is not followed.
fn in_view(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

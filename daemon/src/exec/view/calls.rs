//! The system calls of a view that the supervisor looks at: renames, and signals where Landlock cannot confine them.

use libc::c_long;

use super::rename;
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
pub fn answer(devices: Vec<u64>, signals: bool) -> bool {
    let renames = RENAMES_AT.into_iter().chain(RENAME).filter(|_| !devices.is_empty());
    let calls: Vec<_> = renames.chain(SIGNALS.into_iter().filter(|_| signals)).collect();
    let judge = move |call: &Call| if allows(call, &devices) { Reply::GoOn } else { Reply::Fail(libc::EPERM) };
    !calls.is_empty() && notified::answer(&calls, judge)
}

fn allows(call: &Call, devices: &[u64]) -> bool {
    let (number, [first, second, ..]) = (call.number, call.args);
    if SIGNALS.contains(&number) {
        return match first as i32 {
            0 => true,
            -1 => false,
            ..0 => family::descendants().iter().any(|member| Some(member.group) == (first as i32).checked_neg()),
            pid => family::is_descendant(pid),
        };
    }
    let (folder, address) = if Some(number) == RENAME { (libc::AT_FDCWD, first) } else { (first as i32, second) };
    if let Some(path) = call.path(folder, Some(address)) {
        rename::prepare(&path, devices);
    }
    true
}

//! Lets a process set modes and times in its scratch folder, as a package manager must.
//!
//! Landlock cannot limit these calls to a folder. So the supervisor opens the file, sees where it is, and makes the change.

use std::{
    fs,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, SYS_fchmod, SYS_fchmodat, SYS_fchmodat2, SYS_utimensat, c_long};
use nix::{
    errno::Errno,
    fcntl::{OFlag, open},
    sys::{
        stat::{FchmodatFlags, Mode, UtimensatFlags, fchmodat, utimensat},
        time::TimeSpec,
    },
};

use crate::exec::{
    notified,
    system_call::{Reply, SystemCall},
};

const CHMOD: Option<c_long> = if cfg!(target_arch = "x86_64") { Some(90) } else { None };

/// Returns the calls that it answers: none, if the kernel will not pass them on.
pub fn answer(scratch: PathBuf) -> Vec<c_long> {
    let calls: Vec<_> = [SYS_fchmod, SYS_fchmodat, SYS_fchmodat2, SYS_utimensat].into_iter().chain(CHMOD).collect();
    let carry_out =
        move |call: &SystemCall| set(call, &scratch).map_or_else(|error| Reply::Fail(error as i32), |()| Reply::Done);
    let is_answered = nix::sys::prctl::set_no_new_privs().is_ok() && notified::answer(&calls, carry_out);
    if is_answered { calls } else { Vec::new() }
}

fn set(call: &SystemCall, scratch: &Path) -> nix::Result<()> {
    let [first, second, third, fourth, ..] = call.args;
    let (folder, name, value, flags) = match call.number {
        number if Some(number) == CHMOD => (AT_FDCWD, Some(first), second, 0),
        number if number == SYS_fchmod => (first as i32, None, second, 0),
        number if number == SYS_fchmodat => (first as i32, Some(second), third, 0),
        _ => (first as i32, Some(second).filter(|&address| address != 0), third, fourth as i32),
    };
    let mut opening = OFlag::O_PATH | OFlag::O_CLOEXEC;
    opening.set(OFlag::O_NOFOLLOW, name.is_some() && flags & AT_SYMLINK_NOFOLLOW != 0);
    let file = open(&call.path(folder, name).ok_or(Errno::EPERM)?, opening, Mode::empty())?;
    let opened = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    fs::read_link(&opened).ok().filter(|place| place.starts_with(scratch)).ok_or(Errno::EPERM)?;
    if call.number != SYS_utimensat {
        let mode = Mode::from_bits_truncate(value as libc::mode_t & 0o777);
        return fchmodat(nix::fcntl::AT_FDCWD, &opened, mode, FchmodatFlags::FollowSymlink);
    }
    let [accessed, modified] =
        if value == 0 { [TimeSpec::UTIME_NOW; 2] } else { times(call, value).ok_or(Errno::EFAULT)? };
    utimensat(nix::fcntl::AT_FDCWD, &opened, &accessed, &modified, UtimensatFlags::FollowSymlink)
}

fn times(call: &SystemCall, address: u64) -> Option<[TimeSpec; 2]> {
    let mut numbers = [[0; 8]; 4];
    (call.read(address, numbers.as_flattened_mut())? == 32).then_some(())?;
    let [a, b, c, d] = numbers.map(i64::from_ne_bytes);
    Some([TimeSpec::new(a, b), TimeSpec::new(c, d)])
}

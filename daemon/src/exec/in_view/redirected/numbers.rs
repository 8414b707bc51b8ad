//! The system calls that take a path, and where each has it.
#![allow(non_upper_case_globals, reason = "libc names them so")]

use std::io;

use libc::*;
use seccompiler::{BackendError, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use super::resolve::LastLink::{self, Followed, Kept, Meant};
use crate::exec::{
    attributes,
    in_view::calls::{
        Duties, Sockets,
        numbers::{RENAMEAT, Rules, always, compile, signal_rules},
    },
    intercept::Filters,
    system_call::SystemCall,
};

/// One of a call's paths.
#[derive(Clone, Copy)]
pub struct PathArgument {
    /// The descriptor of the folder that it starts in.
    pub folder: i32,
    pub position: usize,
    pub last_link: LastLink,
}

#[rustfmt::skip]
const WITH_A_PATH: &[c_long] = &[
    SYS_openat, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_symlinkat,
    SYS_linkat, RENAMEAT, SYS_renameat2, SYS_chdir, SYS_statfs, SYS_truncate, SYS_getxattr, SYS_lgetxattr, SYS_listxattr,
    SYS_llistxattr, SYS_inotify_add_watch, SYS_execve, SYS_execveat,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER: &[c_long] = &[
    SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_mkdir, SYS_mknod, SYS_rmdir, SYS_unlink,
    SYS_symlink, SYS_link, SYS_rename,
];

#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[c_long] = &[];

/// Those that the kernel is to follow. A call that the supervisor carries out has none.
pub fn paths_of(SystemCall { number, args, .. }: &SystemCall) -> Vec<PathArgument> {
    let plain = |position, last_link| PathArgument { folder: AT_FDCWD, position, last_link };
    let in_folder = |at: usize, last_link| PathArgument { folder: args[at] as i32, position: at + 1, last_link };
    let has = |at: usize, flags: c_int| args[at] as c_int & flags == flags;
    let unless = |at, flag| if has(at, flag) { Kept } else { Followed };
    let opening = |at| if has(at, O_CREAT | O_EXCL) { Meant } else { unless(at, O_NOFOLLOW) };
    match *number {
        SYS_openat => vec![in_folder(0, opening(2))],
        SYS_newfstatat | SYS_faccessat2 => vec![in_folder(0, unless(3, AT_SYMLINK_NOFOLLOW))],
        SYS_statx => vec![in_folder(0, unless(2, AT_SYMLINK_NOFOLLOW))],
        SYS_execveat => vec![in_folder(0, unless(4, AT_SYMLINK_NOFOLLOW))],
        SYS_faccessat => vec![in_folder(0, Followed)],
        SYS_readlinkat => vec![in_folder(0, Kept)],
        SYS_mkdirat | SYS_mknodat | SYS_unlinkat => vec![in_folder(0, Meant)],
        SYS_symlinkat => vec![in_folder(1, Meant)],
        SYS_linkat => vec![in_folder(0, if has(4, AT_SYMLINK_FOLLOW) { Followed } else { Kept }), in_folder(2, Meant)],
        RENAMEAT | SYS_renameat2 => vec![in_folder(0, Meant), in_folder(2, Meant)],
        SYS_chdir | SYS_statfs | SYS_truncate | SYS_getxattr | SYS_listxattr | SYS_execve => vec![plain(0, Followed)],
        SYS_lgetxattr | SYS_llistxattr => vec![plain(0, Kept)],
        SYS_inotify_add_watch => vec![plain(1, unless(2, IN_DONT_FOLLOW as c_int))],
        #[cfg(target_arch = "x86_64")]
        SYS_open => vec![plain(0, opening(1))],
        #[cfg(target_arch = "x86_64")]
        SYS_creat | SYS_stat | SYS_access => vec![plain(0, Followed)],
        #[cfg(target_arch = "x86_64")]
        SYS_lstat | SYS_readlink => vec![plain(0, Kept)],
        #[cfg(target_arch = "x86_64")]
        SYS_mkdir | SYS_mknod | SYS_rmdir | SYS_unlink => vec![plain(0, Meant)],
        #[cfg(target_arch = "x86_64")]
        SYS_symlink => vec![plain(1, Meant)],
        #[cfg(target_arch = "x86_64")]
        SYS_link | SYS_rename => vec![plain(0, Meant), plain(1, Meant)],
        _ => Vec::new(),
    }
}

pub fn reads_a_link(number: c_long) -> bool {
    number == SYS_readlinkat || (cfg!(target_arch = "x86_64") && number == 89)
}

/// `is_shell` is whether the sandbox leaves the refusal of network sockets to the supervisor.
pub fn filters(duties: Duties, is_shell: bool) -> io::Result<Filters> {
    // The sandbox allows these only because none of them reaches the kernel unchecked.
    let mut guarded = always(&attributes::calls());
    guarded.extend(signal_rules(duties.signals));
    if duties.sockets == Sockets::Checked {
        guarded.extend(always(&[SYS_connect, SYS_bind]));
    }
    if is_shell {
        let unix = (duties.sockets != Sockets::Checked).then_some(AF_UNIX);
        let families = [AF_INET, AF_INET6].into_iter().chain(unix).map(|family| rule(0, SeccompCmpOp::Eq, family));
        guarded.insert(SYS_socket, families.collect::<Result<_, _>>().map_err(io::Error::other)?);
    }
    let mut traced = guarded.clone();
    traced.extend(always(&[WITH_A_PATH, OLDER, &[SYS_getcwd, SYS_getsockname]].concat()));
    traced.extend(by_arguments().map_err(io::Error::other)?);
    Ok(Filters {
        traced: compile(traced, SeccompAction::Trace(0))?,
        untraced: Some(compile(guarded, SeccompAction::Errno(EPERM.cast_unsigned()))?),
    })
}

fn by_arguments() -> Result<Rules, BackendError> {
    // With that flag it is `fstat`, which is common and needs no path.
    let has_a_path = |at| rule(at, SeccompCmpOp::MaskedEq(AT_EMPTY_PATH as u64), 0);
    Ok(Rules::from([
        (SYS_newfstatat, vec![has_a_path(3)?]),
        (SYS_statx, vec![has_a_path(2)?]),
        (SYS_prctl, vec![rule(0, SeccompCmpOp::Eq, PR_SET_DUMPABLE)?]),
    ]))
}

fn rule(at: u8, test: SeccompCmpOp, value: c_int) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![SeccompCondition::new(at, SeccompCmpArgLen::Dword, test, value as u64)?])
}

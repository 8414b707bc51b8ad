//! The system calls that wait for the supervisor's word: renames, and signals where Landlock cannot confine them.
//!
//! The filter is put on the supervisor's main thread, so every process that it starts inherits it.

#![allow(unsafe_code, reason = "no crate in use wraps seccomp's notifications")]

use std::{
    ffi::OsStr,
    fs::File,
    io,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::FileExt},
    },
    path::{Path, PathBuf},
    sync::mpsc,
};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, seccomp_notif, seccomp_notif_resp};

use super::rename;
use crate::exec::family;

/// Each takes a folder's descriptor and then a path, for the old name first.
const RENAMES_AT: [c_long; 2] = [libc::SYS_renameat2, if cfg!(target_arch = "x86_64") { 264 } else { 38 }];
const RENAME: Option<c_long> = if cfg!(target_arch = "x86_64") { Some(82) } else { None };
/// Each takes its target first.
const SIGNALS: [c_long; 3] = [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill];

/// `devices` are those of the writable overlays. `false` if the kernel will not pass calls on.
pub fn answer(devices: Vec<u64>, signals: bool) -> bool {
    let renames = RENAMES_AT.into_iter().chain(RENAME).filter(|_| !devices.is_empty());
    let calls: Vec<_> = renames.chain(SIGNALS.into_iter().filter(|_| signals)).collect();
    if calls.is_empty() {
        return false;
    }
    let (hand_over, listener) = mpsc::channel();
    // Started first, so that its own calls are not filtered.
    std::thread::spawn(move || listener.recv().map(|listener| serve(&listener, &devices)));
    install(&calls).is_ok_and(|listener| hand_over.send(listener).is_ok())
}

/// A call of another architecture is left to the process's own filter, which ends it.
fn install(calls: &[c_long]) -> io::Result<OwnedFd> {
    let instruction = |code: u32, jt: usize, k| libc::sock_filter { code: code as u16, jt: jt as u8, jf: 0, k };
    let mut program = vec![instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    let tests = calls.iter().enumerate();
    program.extend(tests.map(|(at, &call)| instruction(BPF_JMP | BPF_JEQ | BPF_K, calls.len() - at, call as u32)));
    program.extend(
        [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|end| instruction(BPF_RET | BPF_K, 0, end)),
    );
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: the program and its instructions outlive the call, which copies them.
    match unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) } {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: the call returned a new descriptor, which nothing else owns.
        listener => Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) }),
    }
}

fn serve(listener: &OwnedFd, devices: &[u64]) {
    loop {
        // SAFETY: zeroes are a valid `seccomp_notif`, and the kernel wants them.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the call writes one `seccomp_notif`.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } != 0 {
            match io::Error::last_os_error().raw_os_error() {
                Some(libc::EINTR | libc::ENOENT) => continue,
                _ => return,
            }
        }
        let goes_on = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let (error, flags) = if allows(&call, devices) { (0, goes_on) } else { (-libc::EPERM, 0) };
        let reply = seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the call reads one `seccomp_notif_resp`. It fails only if the process has stopped waiting.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const reply) };
    }
}

fn allows(call: &seccomp_notif, devices: &[u64]) -> bool {
    let (number, [first, second, ..]) = (c_long::from(call.data.nr), call.data.args);
    if SIGNALS.contains(&number) {
        return match first as i32 {
            0 => true,
            -1 => false,
            ..0 => family::descendants().iter().any(|member| Some(member.group) == (first as i32).checked_neg()),
            pid => family::is_descendant(pid),
        };
    }
    let (folder, address) = if Some(number) == RENAME { (libc::AT_FDCWD, first) } else { (first as i32, second) };
    if let Some(path) = path_at(call.pid, folder, address) {
        rename::prepare(&path, devices);
    }
    true
}

fn path_at(pid: u32, folder: i32, address: u64) -> Option<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    File::open(format!("/proc/{pid}/mem")).ok()?.read_at(&mut bytes, address).ok()?;
    let written = OsStr::from_bytes(bytes.split(|&byte| byte == 0).next()?);
    let base = if folder == libc::AT_FDCWD { format!("/proc/{pid}/cwd") } else { format!("/proc/{pid}/fd/{folder}") };
    Some(Path::new(&base).join(written).components().collect())
}

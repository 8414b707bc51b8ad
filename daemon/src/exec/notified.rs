//! Has the supervisor answer system calls outside a view, through seccomp's notifications.
//!
//! The filter is put on the thread that asks for it, so every process that this starts inherits it.

#![allow(unsafe_code, reason = "no crate in use wraps seccomp's notifications")]

use std::{
    io,
    os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
    sync::mpsc,
};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, seccomp_notif, seccomp_notif_resp};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::system_call::{Reply, SystemCall};

/// `false` if the kernel will not pass calls on.
pub fn answer(calls: &[c_long], answer: impl Fn(&SystemCall) -> Reply + Send + 'static) -> bool {
    let (hand_over, listener) = mpsc::channel();
    // Started first, so that its own calls are not filtered.
    std::thread::spawn(move || listener.recv().map(|listener| serve(&listener, answer)));
    install(calls).is_ok_and(|listener| hand_over.send(listener).is_ok())
}

/// A call of another architecture is left to the process's own filter, which ends it.
fn install(calls: &[c_long]) -> io::Result<OwnedFd> {
    let instruction = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |at| instruction(BPF_LD | BPF_W | BPF_ABS, 0, at);
    let skip_unless = |value, count| instruction(BPF_JMP | BPF_JEQ | BPF_K, count, value);
    let [allow, ask] =
        [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|end| instruction(BPF_RET | BPF_K, 0, end));
    let mut program = vec![load(0)];
    program.extend(calls.iter().flat_map(|&number| [skip_unless(number as u32, 1), ask]));
    program.push(allow);
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // SAFETY: the program and its instructions outlive the call, which copies them.
    let load = |flags: libc::c_ulong| unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    };
    // From Linux 5.19, a signal no longer makes a call that is being answered begin again.
    let mut listener = load(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
    if listener < 0 {
        listener = load(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    }
    match listener {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: the call returned a new descriptor, which nothing else owns.
        listener => Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) }),
    }
}

/// Until no process is left that has the filter.
fn serve(listener: &OwnedFd, answer: impl Fn(&SystemCall) -> Reply) {
    loop {
        let mut waiting = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        if poll(&mut waiting, PollTimeout::NONE).is_err() {
            continue;
        }
        if waiting[0].revents().is_none_or(|events| !events.contains(PollFlags::POLLIN)) {
            return;
        }
        // SAFETY: zeroes are a valid `seccomp_notif`, and the kernel wants them.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the call writes one `seccomp_notif`.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } != 0 {
            match io::Error::last_os_error().raw_os_error() {
                Some(libc::EINTR | libc::ENOENT) => continue,
                _ => return,
            }
        }
        let asked = SystemCall { pid: call.pid.cast_signed(), number: call.data.nr.into(), args: call.data.args };
        let mut reply = seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match answer(&asked) {
            Reply::GoOn => reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Reply::Done => {}
            Reply::Value(value) => reply.val = value,
            Reply::Fail(error) => reply.error = -error,
        }
        // SAFETY: the call reads one `seccomp_notif_resp`. It fails only if the process has stopped waiting.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const reply) };
    }
}

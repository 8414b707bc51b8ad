//! The requests of ptrace. Each fails only if its process has been killed, and then nothing is left to do.

use nix::{
    errno::Errno,
    sys::{
        ptrace::{self, Options},
        wait::{Id, WaitPidFlag, waitid},
    },
    unistd::Pid,
};

use super::registers::Registers;
use crate::exec::system_call::Reply;

pub enum Resume {
    Plainly,
    WithSignal(i32),
    UntilItReturns,
    /// A signal has stopped it, and another must let it go on.
    OnceContinued,
}

/// With all that it starts. `false` if the system does not allow it.
pub fn seize(pid: i32) -> bool {
    let children = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
    let stops = Options::PTRACE_O_TRACESECCOMP | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACESYSGOOD;
    ptrace::seize(Pid::from_raw(pid), children | stops | Options::PTRACE_O_EXITKILL).is_ok()
}

/// For this thread.
pub fn traces_any() -> bool {
    let looking = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    waitid(Id::All, looking | WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD) != Err(Errno::ECHILD)
}

/// Any that has not been waited for, with its status as `wait` gives that.
#[allow(unsafe_code, reason = "nix knows no real-time signals, and rustix does not say which process has stopped")]
pub fn next_stop() -> Option<(i32, i32)> {
    // SAFETY: zeroes are a valid `siginfo_t`. The call fills one in, as for SIGCHLD, or leaves its process at zero.
    unsafe {
        let mut stop: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_ALL, 0, &raw mut stop, libc::WSTOPPED | libc::WNOHANG | libc::__WALL);
        (stop.si_pid() != 0).then(|| (stop.si_pid(), libc::W_STOPCODE(stop.si_status())))
    }
}

#[allow(unsafe_code, reason = "nix has no PTRACE_LISTEN, and no real-time signals")]
pub fn resume(pid: i32, resume: Resume) {
    let (request, signal) = match resume {
        Resume::Plainly => (libc::PTRACE_CONT, 0),
        Resume::WithSignal(signal) => (libc::PTRACE_CONT, signal),
        Resume::UntilItReturns => (libc::PTRACE_SYSCALL, 0),
        Resume::OnceContinued => (libc::PTRACE_LISTEN, 0),
    };
    // SAFETY: none of these requests reads or writes memory.
    unsafe { libc::ptrace(request, pid, 0_usize, signal as usize) };
}

/// For a process that has stopped before a system call.
pub fn reply(pid: i32, reply: Reply) {
    let skip = |result| Registers::of(pid).is_some_and(|registers| registers.skip(result).is_ok());
    let is_ready = match reply {
        Reply::GoOn => true,
        Reply::Done => skip(0),
        Reply::Value(value) => skip(value),
        Reply::Fail(error) => skip(-i64::from(error)),
    };
    if is_ready {
        resume(pid, Resume::Plainly);
    } else {
        // A call that was refused must not run.
        let _ = ptrace::kill(Pid::from_raw(pid));
    }
}

//! The requests of ptrace. Each fails only if its process has been killed, and then nothing is left to do.

use nix::{
    errno::Errno,
    sys::{
        ptrace::{self, Options},
        wait::{Id, WaitPidFlag, waitid},
    },
    unistd::Pid,
};

use crate::exec::system_call::{Reply, SystemCall};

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
    let skipped = match reply {
        Reply::GoOn => Ok(()),
        Reply::Done => skip(Pid::from_raw(pid), 0),
        Reply::Fail(error) => skip(Pid::from_raw(pid), -i64::from(error)),
    };
    // A call that was refused must not run.
    match skipped {
        Ok(()) => resume(pid, Resume::Plainly),
        Err(_) => _ = ptrace::kill(Pid::from_raw(pid)),
    }
}

#[cfg(target_arch = "x86_64")]
pub fn system_call(pid: i32) -> Option<SystemCall> {
    let it = ptrace::getregs(Pid::from_raw(pid)).ok()?;
    Some(SystemCall { pid, number: it.orig_rax.cast_signed(), args: [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9] })
}

#[cfg(target_arch = "x86_64")]
fn skip(pid: Pid, result: i64) -> nix::Result<()> {
    let registers = ptrace::getregs(pid)?;
    ptrace::setregs(pid, libc::user_regs_struct { orig_rax: u64::MAX, rax: result.cast_unsigned(), ..registers })
}

#[cfg(target_arch = "aarch64")]
pub fn system_call(pid: i32) -> Option<SystemCall> {
    let registers = ptrace::getregs(Pid::from_raw(pid)).ok()?.regs;
    Some(SystemCall { pid, number: registers[8].cast_signed(), args: *registers.first_chunk()? })
}

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code, reason = "nix cannot set the number of a system call")]
fn skip(pid: Pid, result: i64) -> nix::Result<()> {
    const NT_ARM_SYSTEM_CALL: usize = 0x404;
    let mut none: libc::c_int = -1;
    let number = libc::iovec { iov_base: (&raw mut none).cast(), iov_len: size_of_val(&none) };
    // SAFETY: the request reads one `int` through the vector, and both outlive it.
    Errno::result(unsafe {
        libc::ptrace(libc::PTRACE_SETREGSET, pid.as_raw(), NT_ARM_SYSTEM_CALL, &raw const number)
    })?;
    let mut registers = ptrace::getregs(pid)?;
    registers.regs[0] = result.cast_unsigned();
    ptrace::setregs(pid, registers)
}

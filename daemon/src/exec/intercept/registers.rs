//! A stopped thread's registers, on each architecture.

use nix::{sys::ptrace, unistd::Pid};

use crate::exec::system_call::SystemCall;

#[derive(Clone, Copy)]
pub struct Registers {
    pid: Pid,
    values: libc::user_regs_struct,
}

impl Registers {
    /// `None` if the thread has been killed.
    pub fn of(pid: i32) -> Option<Self> {
        let pid = Pid::from_raw(pid);
        Some(Self { pid, values: ptrace::getregs(pid).ok()? })
    }

    pub fn store(self) -> nix::Result<()> {
        ptrace::setregs(self.pid, self.values)
    }

    /// Before the call begins. The kernel then makes none.
    pub fn skip(self, result: i64) -> nix::Result<()> {
        self.with_result(result).store_with_call(-1)
    }
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    pub fn system_call(&self) -> SystemCall {
        let it = &self.values;
        let args = [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9];
        SystemCall { pid: self.pid.as_raw(), number: it.orig_rax.cast_signed(), args }
    }

    pub fn with_arguments(mut self, args: [u64; 6]) -> Self {
        let it = &mut self.values;
        [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9] = args;
        self
    }

    pub fn result(&self) -> i64 {
        self.values.rax.cast_signed()
    }

    pub fn with_result(mut self, result: i64) -> Self {
        self.values.rax = result.cast_unsigned();
        self
    }

    /// Before the call begins. The kernel then makes this one in its place.
    pub fn store_with_call(mut self, number: i64) -> nix::Result<()> {
        self.values.orig_rax = number.cast_unsigned();
        self.store()
    }

    /// For those from before a call, so that the thread makes it anew.
    pub fn rewound(mut self) -> Self {
        self.values.rax = self.values.orig_rax;
        self.values.rip -= 2;
        self
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn system_call(&self) -> SystemCall {
        let [a, b, c, d, e, f, _, _, number, ..] = self.values.regs;
        SystemCall { pid: self.pid.as_raw(), number: number.cast_signed(), args: [a, b, c, d, e, f] }
    }

    pub fn with_arguments(mut self, args: [u64; 6]) -> Self {
        self.values.regs[..6].copy_from_slice(&args);
        self
    }

    pub fn result(&self) -> i64 {
        self.values.regs[0].cast_signed()
    }

    pub fn with_result(mut self, result: i64) -> Self {
        self.values.regs[0] = result.cast_unsigned();
        self
    }

    #[allow(unsafe_code, reason = "nix cannot set the number of a system call")]
    pub fn store_with_call(self, number: i64) -> nix::Result<()> {
        const NT_ARM_SYSTEM_CALL: usize = 0x404;
        let mut number = number as libc::c_int;
        let vector = libc::iovec { iov_base: (&raw mut number).cast(), iov_len: size_of_val(&number) };
        // SAFETY: the request reads one `int` through the vector, and both outlive it.
        nix::errno::Errno::result(unsafe {
            libc::ptrace(libc::PTRACE_SETREGSET, self.pid.as_raw(), NT_ARM_SYSTEM_CALL, &raw const vector)
        })?;
        self.store()
    }

    pub fn rewound(mut self) -> Self {
        self.values.pc -= 4;
        self
    }
}

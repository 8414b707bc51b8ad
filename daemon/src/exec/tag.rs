//! A number that all the processes of one call carry, even after their supervisor has died.
//!
//! It is their limit on file locks, which Linux passes on to every child and has not enforced since 2.4. The sandbox
//! keeps a process from changing it.

use std::{fs, process::Command};

use serde::{Deserialize, Serialize};

const CALL_BITS: u32 = 20;

/// The high bits stand for the supervisor, and the low ones for its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag(u64);

impl Tag {
    pub fn for_supervisor() -> Self {
        Self(fastrand::u64(1 << 40..1 << 42) << CALL_BITS)
    }

    pub fn for_call(self, number: u64) -> Self {
        Self(self.0 | (number % (1 << CALL_BITS)))
    }

    pub fn has_same_supervisor(self, other: Self) -> bool {
        self.0 >> CALL_BITS == other.0 >> CALL_BITS
    }

    pub fn of(pid: i32) -> Option<Self> {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
        let values = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
        values.split_whitespace().next()?.parse().ok().map(Self)
    }

    /// Where an administrator has lowered the limit, the process goes without.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code, reason = "it must be set between fork and exec")]
    pub fn put_on(self, command: &mut Command) {
        use std::os::unix::process::CommandExt;

        use nix::sys::resource::{Resource, setrlimit};

        let set = move || {
            let _ = setrlimit(Resource::RLIMIT_LOCKS, self.0, self.0);
            Ok(())
        };
        // SAFETY: it makes one system call, and takes no lock.
        unsafe { command.pre_exec(set) };
    }

    #[cfg(not(target_os = "linux"))]
    pub fn put_on(self, _: &mut Command) {}
}

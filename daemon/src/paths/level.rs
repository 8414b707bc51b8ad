//! Which sandbox there is.

use std::fmt;

use crate::config::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// With its ABI version.
    Landlock(u32),
    #[cfg_attr(target_os = "linux", expect(dead_code, reason = "macOS only"))]
    Seatbelt,
    /// None is to be had, so every process asks.
    Missing,
    /// The user has turned it off.
    Off,
}

impl Level {
    pub fn of(settings: &Settings) -> Self {
        let sandbox = &settings.file.sandbox;
        match (Self::available(), sandbox.max_abi) {
            _ if sandbox.off => Self::Off,
            (_, Some(0)) => Self::Missing,
            (Self::Landlock(abi), Some(most)) => Self::Landlock(abi.min(most)),
            (level, _) => level,
        }
    }

    pub fn confines(self) -> bool {
        matches!(self, Self::Landlock(_) | Self::Seatbelt)
    }

    #[cfg(target_os = "linux")]
    #[allow(unsafe_code, reason = "the landlock crate does not tell the ABI before a ruleset is enforced")]
    pub fn available() -> Self {
        const ASK_VERSION: libc::c_uint = 1;
        // SAFETY: with this flag the call takes a null pointer and a size of zero, and only returns a number.
        let abi =
            unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0_usize, ASK_VERSION) };
        let has_filter = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        u32::try_from(abi).ok().filter(|&abi| abi > 0 && has_filter).map_or(Self::Missing, Self::Landlock)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn available() -> Self {
        if std::path::Path::new("/usr/bin/sandbox-exec").exists() { Self::Seatbelt } else { Self::Missing }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Landlock(abi) => write!(formatter, "Landlock ABI {abi} and seccomp"),
            Self::Seatbelt => formatter.write_str("Seatbelt"),
            Self::Missing => formatter.write_str("none available, so every process asks"),
            Self::Off => formatter.write_str("off (sandbox.mode)"),
        }
    }
}

//! The process that is asking: its folder and its environment.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use jiff::tz::TimeZone;
use tokio::task::block_in_place;

use super::Pin;

pub const DEFAULT_UMASK: u32 = 0o022;

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub cwd: PathBuf,
    pub env: HashMap<String, String>,
    /// The true values of those variables that are not UTF-8.
    pub raw_env: HashMap<String, OsString>,
    pub time_zone: String,
    pub umask: Option<u32>,
    /// Present for a job and its sub-agents.
    pub pin: Option<Pin>,
}

impl Caller {
    pub fn umask(&self) -> u32 {
        self.umask.unwrap_or(DEFAULT_UMASK) & 0o777
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// For a variable that holds paths.
    pub fn os_var(&self, name: &str) -> Option<&OsStr> {
        self.raw_env.get(name).map(OsString::as_os_str).or_else(|| self.var(name).map(OsStr::new))
    }

    /// The bytes behind `value`, if that is this variable's value as text.
    pub fn exact(&self, name: &str, value: String) -> OsString {
        self.raw_env.get(name).filter(|raw| raw.to_string_lossy() == value).cloned().unwrap_or_else(|| value.into())
    }

    /// As with the C library, a `TZ` that names no zone means UTC.
    pub fn zone(&self) -> TimeZone {
        let named = Some(self.time_zone.as_bytes()).filter(|name| !name.is_empty());
        block_in_place(|| TimeZone::try_system_with_tz_env(named)).unwrap_or(TimeZone::UTC)
    }

    /// A leading `~` stands for `HOME`.
    pub fn expand_home(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match (path.strip_prefix("~"), self.os_var("HOME")) {
            (Ok(rest), Some(home)) => PathBuf::from(home).join(rest),
            _ => path.into(),
        }
    }

    /// The absolute entries of `PATH`. A relative one would let a project folder supply programs.
    /// Where its programs look for libraries, beside the system's folders.
    pub fn library_path(&self) -> Vec<PathBuf> {
        let folders = self.os_var("LD_LIBRARY_PATH").into_iter().flat_map(std::env::split_paths);
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    pub fn search_path(&self) -> Vec<PathBuf> {
        std::env::split_paths(self.os_var("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".as_ref()))
            .filter(|folder| folder.is_absolute())
            .collect()
    }
}

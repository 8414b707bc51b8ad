//! Which programs may be started, and where they are.

use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::Refusal;
use crate::config::Settings;

const BUILT_IN: &[&str] = &[
    "cat", "date", "df", "du", "file", "free", "grep", "head", "ls", "ps", "pwd", "stat", "tail", "uname", "uptime",
    "wc",
];

pub fn allowed_programs(settings: &Settings) -> Vec<&str> {
    let mut names = match &settings.tools.allow {
        Some(names) => names.iter().map(String::as_str).collect(),
        None => BUILT_IN.to_vec(),
    };
    names.retain(|name| !is_denied(name, settings));
    names
}

/// In any letter case, as macOS would find the program in any.
fn is_denied(name: &str, settings: &Settings) -> bool {
    settings.tools.deny.iter().any(|denied| denied.eq_ignore_ascii_case(name))
}

pub fn resolve(name: &str, settings: &Settings) -> Result<PathBuf, Refusal> {
    if name.is_empty() || name.contains(|c: char| c == '/' || c.is_whitespace() || c.is_control()) {
        return Err(Refusal::NotAName(name.into()));
    }
    if is_denied(name, settings) {
        return Err(Refusal::Denied(name.into()));
    }
    if !allowed_programs(settings).contains(&name) {
        return Err(Refusal::NotAllowed(name.into()));
    }
    let mut candidates = settings.caller.search_path().into_iter().map(|folder| folder.join(name));
    candidates.find(|path| is_executable(path)).ok_or_else(|| Refusal::NotInstalled(name.into()))
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

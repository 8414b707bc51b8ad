//! Which programs may be started, and where they are.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access};

use super::{Refusal, table};
use crate::config::{BUILT_IN, Settings};

pub const PYTHON: &str = "python3";

pub fn allowed_programs(settings: &Settings) -> BTreeSet<&str> {
    let listed = settings.tools.allow.iter().flatten().map(String::as_str).filter(|name| !name.starts_with('$'));
    let mut names: BTreeSet<_> = listed.collect();
    if settings.tools.allow.as_ref().is_none_or(|names| names.contains(BUILT_IN)) {
        table::built_in_names().for_each(|name| _ = names.insert(name));
    }
    names.retain(|name| !(is_denied(name, settings) || (settings.tools.strict && is_python(name))));
    names
}

/// In any letter case, as macOS would find the program in any.
fn is_denied(name: &str, settings: &Settings) -> bool {
    settings.tools.deny.iter().any(|denied| denied.eq_ignore_ascii_case(name))
}

fn is_python(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".py")
        || ["python", "pypy"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

pub(super) fn resolve(name: &str, settings: &Settings) -> Result<PathBuf, Refusal> {
    if name.is_empty() || name.contains(|c: char| c == '/' || c.is_whitespace() || c.is_control()) {
        return Err(Refusal::NotAName(name.into()));
    }
    if is_denied(name, settings) {
        return Err(Refusal::Denied(name.into()));
    }
    if settings.tools.strict && is_python(name) {
        return Err(Refusal::Strict);
    }
    if !allowed_programs(settings).contains(name) {
        return Err(Refusal::NotAllowed(name.into()));
    }
    find_program(name, settings).ok_or_else(|| Refusal::NotInstalled(name.into()))
}

/// Where the caller's `PATH` leads for this name.
pub fn find_program(name: &str, settings: &Settings) -> Option<PathBuf> {
    settings.caller.search_path().into_iter().map(|folder| folder.join(name)).find(|path| is_executable(path))
}

/// The interpreter for `run_python3`, if that tool is to be offered.
pub fn python(settings: &Settings) -> Option<PathBuf> {
    if settings.tools.strict || is_denied(PYTHON, settings) {
        return None;
    }
    match settings.variables.get("ASH_PYTHON").map(|setting| setting.value.as_str()) {
        Some(path) if path.contains('/') => {
            Some(settings.caller.cwd.join(settings.caller.expand_home(path))).filter(|path| is_executable(path))
        }
        name => find_program(name.unwrap_or(PYTHON), settings),
    }
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

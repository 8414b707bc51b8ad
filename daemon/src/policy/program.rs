//! Which programs may be started, and where they are.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use super::{Refusal, fetch::FETCH_URL, table};
use crate::{
    config::{BUILT_IN, OWN_FOLDERS, Settings},
    domain::change_time,
    paths::{
        find_program,
        programs::{is_executable, names_in, own_program},
    },
};

pub const PYTHON: &str = "python3";

pub fn allowed_programs(settings: &Settings) -> BTreeSet<String> {
    let listed = settings.tools.allow.iter().flatten().map(String::as_str).filter(|name| !name.starts_with('$'));
    let mut names: BTreeSet<_> = listed.map(String::from).collect();
    for (folder, directive) in OWN_FOLDERS {
        if !settings.tools.strict && settings.tools.allow.as_ref().is_some_and(|names| names.contains(directive)) {
            names.extend(names_in(folder, settings));
        }
    }
    if settings.tools.allow.as_ref().is_none_or(|names| names.contains(BUILT_IN)) {
        names.extend(table::built_in_names().map(String::from));
    }
    names.remove(FETCH_URL);
    names.retain(|name| !(is_denied(name, settings) || (settings.tools.strict && is_python(name))));
    names
}

/// The allowed ones that are there. Every question needs them, so the search is made again only when a folder of
/// programs has changed, or after a while, as a file may have been made executable.
pub fn installed_programs(settings: &Settings) -> BTreeSet<String> {
    const FRESH: Duration = Duration::from_secs(60);
    type Grounds = (BTreeSet<String>, Vec<(Option<SystemTime>, PathBuf)>);
    static LAST: Mutex<Option<(Grounds, Instant, BTreeSet<String>)>> = Mutex::new(None);
    let folders = settings.caller.search_path().into_iter().chain(OWN_FOLDERS.map(|(it, _)| settings.home.join(it)));
    let changed = folders.map(|folder| (folder.metadata().ok().as_ref().map(change_time), folder));
    let grounds = (allowed_programs(settings), changed.collect());
    let last = || LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., found)) = last().as_ref().filter(|(known, at, _)| *known == grounds && at.elapsed() < FRESH) {
        return found.clone();
    }
    let found: BTreeSet<_> = grounds.0.iter().filter(|name| find_program(name, settings).is_some()).cloned().collect();
    *last() = Some((grounds, Instant::now(), found.clone()));
    found
}

/// The allowed programs in `tools/` and `plugins/`, by name.
pub fn allowed_own_programs(settings: &Settings) -> BTreeMap<String, PathBuf> {
    let mut names: Vec<_> = OWN_FOLDERS.iter().flat_map(|(folder, _)| names_in(folder, settings)).collect();
    if !names.is_empty() {
        let allowed = allowed_programs(settings);
        names.retain(|name| allowed.contains(name));
    }
    names.into_iter().filter_map(|name| Some((name.clone(), own_program(&name, settings)?))).collect()
}

/// In any letter case, as macOS would find the program in any.
pub(super) fn is_denied(name: &str, settings: &Settings) -> bool {
    settings.tools.deny.iter().any(|denied| denied.eq_ignore_ascii_case(name))
}

fn is_python(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".py")
        || ["python", "pypy"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

pub(super) fn resolve(name: &str, settings: &Settings) -> Result<PathBuf, Refusal> {
    if name.is_empty() || name == FETCH_URL || name.contains(|c: char| c == '/' || c.is_whitespace() || c.is_control())
    {
        return Err(Refusal::NotAName(name.into()));
    }
    if is_denied(name, settings) {
        return Err(Refusal::Denied(name.into()));
    }
    if settings.tools.strict && is_python(name) {
        return Err(Refusal::Strict);
    }
    if !allowed_programs(settings).contains(name) {
        // Allowing a program that is not there would not help.
        find_program(name, settings).ok_or_else(|| Refusal::NotInstalled(name.into()))?;
        return Err(Refusal::not_allowed(name, settings));
    }
    find_program(name, settings).ok_or_else(|| Refusal::NotInstalled(name.into()))
}

/// The interpreter for `run_python3`, if that tool is to be offered.
pub fn python(settings: &Settings) -> Option<PathBuf> {
    if is_python_off(settings) {
        return None;
    }
    match settings.variables.get("ASH_PYTHON").map(|setting| setting.value.as_str()) {
        Some(path) if path.contains('/') => {
            let path = settings.caller.exact("ASH_PYTHON", path.into());
            Some(settings.caller.cwd.join(settings.caller.expand_home(path))).filter(|path| is_executable(path))
        }
        Some(name) => find_program(name, settings),
        None => Some(settings.home.managed_python())
            .filter(|path| is_executable(path))
            .or_else(|| find_program(PYTHON, settings)),
    }
}

fn is_python_off(settings: &Settings) -> bool {
    settings.tools.strict || is_denied(PYTHON, settings)
}

/// All that works but should be put right. The last sentence of each says how.
pub fn warnings(settings: &Settings) -> Vec<String> {
    let mut warnings = settings.warnings.clone();
    if is_python_off(settings) {
        return warnings;
    }
    let managed = settings.home.managed_python();
    warnings.extend(match settings.variables.get("ASH_PYTHON") {
        Some(setting) => python(settings).is_none().then(|| {
            format!(
                "ASH_PYTHON ({}) names no program that can be run, so the model has no Python: {}. Correct it, or \
                 remove it to use {PYTHON}",
                setting.place, setting.value
            )
        }),
        None => (managed.is_symlink() && !is_executable(&managed)).then(|| {
            format!(
                "the Python of {} is gone, so its packages are not used. Delete that folder, then run: ash venv create",
                settings.home.join("venv").display()
            )
        }),
    });
    warnings
}

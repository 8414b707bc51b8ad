//! Which programs may be started, and where they are.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use super::{
    Refusal, Scope,
    fetch::FETCH_URL,
    table::{self, is_denied},
};
use crate::{
    config::{BUILT_IN, OWN_FOLDERS, Settings, check_name},
    paths::Disk,
};

pub const PYTHON: &str = "python3";

pub fn allowed_programs(settings: &Settings, disk: &dyn Disk) -> BTreeSet<String> {
    let listed = settings.tools.allow.iter().flatten().map(String::as_str).filter(|name| !name.starts_with('$'));
    let mut names: BTreeSet<_> = listed.map(String::from).collect();
    for (folder, directive) in OWN_FOLDERS {
        if !settings.tools.strict && settings.tools.allow.as_ref().is_some_and(|names| names.contains(directive)) {
            names.extend(names_in(folder, settings, disk));
        }
    }
    if settings.tools.allow.as_ref().is_none_or(|names| names.contains(BUILT_IN)) {
        names.extend(table::built_in_names().map(String::from));
    }
    names.remove(FETCH_URL);
    names.retain(|name| !(is_denied(name, settings) || (settings.tools.strict && is_python(name))));
    names
}

/// The user's programs in a folder of `ASH_HOME`.
fn names_in(folder: &str, settings: &Settings, disk: &dyn Disk) -> Vec<String> {
    let names = disk.names_in(&settings.home.join(folder)).into_iter().filter_map(|name| name.into_string().ok());
    names.filter(|name| check_name(name).is_ok() && disk.own_program_in(folder, name, settings).is_some()).collect()
}

/// The allowed programs in `tools/` and `plugins/`, by name.
pub fn allowed_own_programs(settings: &Settings, disk: &dyn Disk) -> BTreeMap<String, PathBuf> {
    let mut names: Vec<_> = OWN_FOLDERS.iter().flat_map(|(folder, _)| names_in(folder, settings, disk)).collect();
    if !names.is_empty() {
        let allowed = allowed_programs(settings, disk);
        names.retain(|name| allowed.contains(name));
    }
    names.into_iter().filter_map(|name| Some((name.clone(), disk.own_program(&name, settings)?))).collect()
}

fn is_python(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".py")
        || ["python", "pypy"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

pub(super) fn resolve(name: &str, scope: &Scope) -> Result<PathBuf, Refusal> {
    let Scope { settings, disk, .. } = *scope;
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
    if !allowed_programs(settings, disk).contains(name) {
        // Allowing a program that is not there would not help.
        disk.find_program(name, settings).ok_or_else(|| Refusal::NotInstalled(name.into()))?;
        return Err(Refusal::not_allowed(name, scope));
    }
    disk.find_program(name, settings).ok_or_else(|| Refusal::NotInstalled(name.into()))
}

/// The interpreter for `run_python3`, if that tool is to be offered.
pub fn python(settings: &Settings, disk: &dyn Disk) -> Option<PathBuf> {
    if is_python_off(settings) {
        return None;
    }
    match settings.variables.get("ASH_PYTHON").map(|setting| setting.value.as_str()) {
        Some(path) if path.contains('/') => {
            let path = settings.caller.exact("ASH_PYTHON", path.into());
            Some(settings.caller.cwd.join(settings.caller.expand_home(path))).filter(|path| disk.is_executable(path))
        }
        Some(name) => disk.find_program(name, settings),
        None => Some(settings.home.managed_python())
            .filter(|path| disk.is_executable(path))
            .or_else(|| disk.find_program(PYTHON, settings)),
    }
}

fn is_python_off(settings: &Settings) -> bool {
    settings.tools.strict || is_denied(PYTHON, settings)
}

/// All that works but should be put right. The last sentence of each says how.
pub fn warnings(settings: &Settings, disk: &dyn Disk) -> Vec<String> {
    let mut warnings = settings.warnings.clone();
    if is_python_off(settings) {
        return warnings;
    }
    let managed = settings.home.managed_python();
    if let Some(setting) = settings.variables.get("ASH_PYTHON") {
        if python(settings, disk).is_none() {
            warnings.push(format!(
                "ASH_PYTHON ({}) names no program that can be run, so the model has no Python: {}. Correct it, or \
                 remove it to use {PYTHON}",
                setting.place, setting.value
            ));
        }
    } else if disk.has_link(&managed) && !disk.is_executable(&managed) {
        warnings.push(format!(
            "the Python of {} is gone, so its packages are not used. Delete that folder, then run: ash venv create",
            settings.home.join("venv").display()
        ));
    }
    warnings
}

//! Where programs are.

use std::{
    fs,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access};

use crate::config::{OWN_FOLDERS, Settings, check_name};

/// The user's own program of this name, else where the caller's `PATH` leads.
pub fn find_program(name: &str, settings: &Settings) -> Option<PathBuf> {
    let on_path =
        || settings.caller.search_path().into_iter().map(|folder| folder.join(name)).find(|path| is_executable(path));
    own_program(name, settings).or_else(on_path)
}

pub fn own_program(name: &str, settings: &Settings) -> Option<PathBuf> {
    OWN_FOLDERS.iter().find_map(|(folder, _)| own_program_in(folder, name, settings))
}

pub fn names_in(folder: &str, settings: &Settings) -> Vec<String> {
    let names = fs::read_dir(settings.home.join(folder))
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|file| file.file_name().into_string().ok());
    names.filter(|name| check_name(name).is_ok() && own_program_in(folder, name, settings).is_some()).collect()
}

/// One that others can change is not the user's.
fn own_program_in(folder: &str, name: &str, settings: &Settings) -> Option<PathBuf> {
    let is_private =
        |path: &Path| path.metadata().is_ok_and(|metadata| !ash_shared::private::others_can_write(&metadata));
    let folder = settings.home.join(folder);
    Some(folder.join(name)).filter(|path| is_executable(path) && is_private(path) && is_private(&folder))
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

//! The machine's own answers.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access};

use super::{
    disk::{Disk, Kind},
    level::Level,
    links, project, search,
    secrets::{self, Secrets},
};
use crate::config::Settings;

pub struct RealDisk;

impl Disk for RealDisk {
    fn kind(&self, path: &Path) -> Option<Kind> {
        Some(match path.metadata().ok()? {
            status if status.is_file() => Kind::File,
            status if status.is_dir() => Kind::Folder,
            _ => Kind::Other,
        })
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        path.read_link().ok()
    }

    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        secrets::resolved(path)
    }

    fn is_executable(&self, path: &Path) -> bool {
        path.is_file() && access(path, AccessFlags::X_OK).is_ok()
    }

    fn is_users_own(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|status| !ash_shared::private::others_can_write(&status))
    }

    fn names_in(&self, folder: &Path) -> Vec<OsString> {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
    }

    fn text(&self, file: &Path, max_bytes: u64) -> Option<String> {
        file.metadata().ok().filter(|status| status.is_file() && status.len() <= max_bytes)?;
        fs::read_to_string(file).ok()
    }

    fn git_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        project::git_root(path)
    }

    fn link_targets_in(&self, folder: &Path) -> Vec<PathBuf> {
        links::targets_in(folder).collect()
    }

    fn linked_secrets(&self, roots: &[PathBuf], secrets: &Secrets) -> Vec<PathBuf> {
        search::linked_secrets(roots, secrets)
    }

    fn level(&self, settings: &Settings) -> Level {
        Level::of(settings)
    }
}

/// See [`Disk::anchored`].
pub fn anchored(path: &Path) -> Option<PathBuf> {
    RealDisk.anchored(path)
}

/// See [`Disk::find_program`].
pub fn find_program(name: &str, settings: &Settings) -> Option<PathBuf> {
    RealDisk.find_program(name, settings)
}

//! Finds the files that a running process keeps the view from showing as the user has saved them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

/// Each comes with a way to the version that the view has. `shows_real` is whether the view should have the real file at a path.
pub fn held_by(pids: &[i32], shows_real: impl Fn(&Path) -> bool) -> BTreeMap<PathBuf, PathBuf> {
    let mut stale = BTreeMap::new();
    for pid in pids {
        let process = PathBuf::from(format!("/proc/{pid}"));
        for path in paths_in_use(&process).into_iter().filter(|path| shows_real(path)) {
            let seen = process.join("root").join(path.strip_prefix("/").unwrap_or(&path));
            if differs(&seen, &path) {
                stale.insert(path, seen);
            }
        }
    }
    stale
}

fn paths_in_use(process: &Path) -> BTreeSet<PathBuf> {
    let descriptors = fs::read_dir(process.join("fd")).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: BTreeSet<_> = descriptors.chain([process.join("cwd")]).flat_map(fs::read_link).collect();
    for line in fs::read(process.join("maps")).unwrap_or_default().split(|&byte| byte == b'\n') {
        if let Some(start) = line.iter().position(|&byte| byte == b'/') {
            paths.insert(OsStr::from_bytes(&line[start..]).into());
        }
    }
    paths
}

fn differs(seen: &Path, real: &Path) -> bool {
    match (seen.symlink_metadata(), real.symlink_metadata()) {
        // A folder that has been removed has no links.
        (Ok(seen), Ok(real)) if seen.is_dir() => !real.is_dir() || seen.nlink() == 0,
        (Ok(seen), Ok(real)) => (seen.len(), seen.modified().ok()) != (real.len(), real.modified().ok()),
        (seen, real) => seen.is_ok() != real.is_ok(),
    }
}

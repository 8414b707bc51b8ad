//! Which programs are installed.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use super::{real_disk::find_program, secrets::canonical};
use crate::{
    config::{OWN_FOLDERS, Settings},
    domain::change_time,
};

/// A file may be made executable with no change to its folder.
const FRESH: Duration = Duration::from_secs(60);

struct Searched {
    names: BTreeSet<String>,
    /// Each with its change time.
    folders: Vec<(PathBuf, Option<SystemTime>)>,
    at: Instant,
    installed: BTreeSet<String>,
}

/// Those of `names` that are there. Every question needs them, so the last answer is used while it holds.
pub fn installed_programs(names: BTreeSet<String>, settings: &Settings) -> BTreeSet<String> {
    static LAST: Mutex<Option<Searched>> = Mutex::new(None);
    let last = || LAST.lock().unwrap_or_else(PoisonError::into_inner);
    let own_folders = OWN_FOLDERS.map(|(folder, _)| settings.home.join(folder));
    let mut folders = Vec::new();
    for folder in settings.caller.search_path().into_iter().chain(own_folders) {
        let changed = folder.metadata().ok().as_ref().map(change_time);
        folders.push((folder, changed));
    }
    if let Some(last) = last().as_ref()
        && last.names == names
        && last.folders == folders
        && last.at.elapsed() < FRESH
    {
        return last.installed.clone();
    }
    let installed: BTreeSet<_> = names.iter().filter(|name| find_program(name, settings).is_some()).cloned().collect();
    *last() = Some(Searched { names, folders, at: Instant::now(), installed: installed.clone() });
    installed
}

/// Every file that a denied name leads to on `PATH`.
pub fn denied_programs(settings: &Settings) -> Vec<PathBuf> {
    let names = settings.tools.deny.iter().flat_map(|name| [name.clone(), name.to_lowercase()]);
    let folders = settings.caller.search_path();
    let paths = names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
    canonical(paths.filter(|path| path.is_file()))
}

//! The build folders and caches that a conversation keeps between its turns. No review applies them.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use ash_shared::private;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{change_time, run_id, stored_path},
    files::{read_json, time::TICK, tree},
};

const STORES: &str = "cache/warm";
const LIST: &str = "list.json";
const KEPT_FOR: Duration = Duration::from_secs(48 * 3600);

/// Only what the shell has written there, as a view stages it.
#[derive(Clone)]
pub struct WarmFolder {
    pub real: PathBuf,
    pub staged: PathBuf,
    /// If not, it is a by-product in the project.
    pub is_toolchain: bool,
}

#[derive(Serialize, Deserialize)]
struct List {
    /// Each folder is stored under its position.
    folders: Vec<Listed>,
    kept: SystemTime,
    bytes: u64,
    /// The change set that the project's folders were built with, while that is not applied. Empty if it never can be.
    built_on: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    #[serde(with = "stored_path")]
    real: PathBuf,
    is_toolchain: bool,
}

#[derive(Clone)]
pub struct WarmStore {
    folder: PathBuf,
}

impl WarmStore {
    /// `home` is `ASH_HOME`, here and below.
    pub fn of(home: &Path, conversation: &str) -> Self {
        Self { folder: home.join(STORES).join(conversation) }
    }

    /// Keeps as many as fit, in place of any that it has, and frees those of other conversations that then do not.
    pub(super) fn keep(&self, folders: Vec<WarmFolder>, built_on: Option<&str>, max_bytes: u64) -> io::Result<()> {
        if folders.is_empty() {
            return Ok(());
        }
        self.remove()?;
        private::create_folder(&self.folder)?;
        let mut list =
            List { folders: Vec::new(), kept: SystemTime::now(), bytes: 0, built_on: built_on.map(Into::into) };
        for WarmFolder { real, staged, is_toolchain } in folders {
            let bytes = list.bytes + tree::disk_use(std::slice::from_ref(&staged));
            if bytes <= max_bytes && tree::shift(&staged, &self.folder.join(list.folders.len().to_string())).is_ok() {
                list.folders.push(Listed { real, is_toolchain });
                list.bytes = bytes;
            }
        }
        fs::write(self.folder.join(LIST), serde_json::to_vec(&list)?)?;
        prune(self.folder.parent().unwrap_or(&self.folder), max_bytes);
        Ok(())
    }

    /// Moves them into a view's own folder, less those that would mislead a build there. `continued` are the pending
    /// sets that the view has taken up.
    pub(super) fn take(&self, into: &Path, continued: &[String]) -> Vec<WarmFolder> {
        let taken = into.join(format!("warm-{}", run_id()));
        let list = fs::rename(&self.folder, &taken).and_then(|()| read_json::<List>(&taken.join(LIST)));
        let Ok(List { folders, kept, built_on, .. }) = list else { return Vec::new() };
        // Sources without those changes are older than the build, which would then pass for theirs.
        let has_same_sources = built_on.is_none_or(|set| continued.contains(&set));
        let mut folders: Vec<_> = (folders.into_iter().enumerate())
            .map(|(at, Listed { real, is_toolchain })| WarmFolder {
                real,
                staged: taken.join(at.to_string()),
                is_toolchain,
            })
            .collect();
        folders.retain(|folder| (folder.is_toolchain || has_same_sources) && !is_overtaken(folder, kept));
        folders
    }

    /// For a set that is applied, with those that it has taken in. What was built with them then fits the real files.
    pub fn set_applied(&self, ids: &[String]) {
        let file = self.folder.join(LIST);
        if let Ok(mut list) = read_json::<List>(&file)
            && list.built_on.take_if(|set| ids.contains(set)).is_some()
        {
            let _ = serde_json::to_vec(&list).map(|bytes| fs::write(file, bytes));
        }
    }

    /// For a set that is undone. A file that comes back can be older than what was built without it.
    pub fn set_undone(&self) {
        let file = self.folder.join(LIST);
        if let Ok(list) = read_json::<List>(&file) {
            let _ =
                serde_json::to_vec(&List { built_on: Some(String::new()), ..list }).map(|bytes| fs::write(file, bytes));
        }
    }

    pub fn remove(&self) -> io::Result<()> {
        tree::remove(&self.folder)
    }

    /// Removes those that no turn has used for two days.
    pub fn sweep(home: &Path) {
        prune(&home.join(STORES), u64::MAX);
    }

    /// Returns how much room that has freed.
    pub fn remove_all(home: &Path) -> io::Result<u64> {
        let bytes = tree::disk_use(&[home.join(STORES)]);
        tree::remove(&home.join(STORES)).map(|()| bytes)
    }
}

/// Whether the user has since written a real file that the folder would hide.
fn is_overtaken(folder: &WarmFolder, kept: SystemTime) -> bool {
    let mut is_overtaken = false;
    if folder.real.exists() {
        tree::visit(&folder.staged, |staged, _| {
            let real = folder.real.join(staged.strip_prefix(&folder.staged).unwrap_or(staged));
            is_overtaken |=
                real.symlink_metadata().is_ok_and(|real| !real.is_dir() && change_time(&real) >= kept - TICK);
        });
    }
    is_overtaken
}

/// The most recent ones stay.
fn prune(stores: &Path, max_bytes: u64) {
    let mut all = Vec::new();
    for entry in fs::read_dir(stores).into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|status| status.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
        all.push((used, entry.path()));
    }
    all.sort();
    let mut bytes = 0_u64;
    for (used, folder) in all.into_iter().rev() {
        bytes += read_json::<List>(&folder.join(LIST)).map_or(0, |list| list.bytes);
        if bytes > max_bytes || used.elapsed().is_ok_and(|idle| idle > KEPT_FOR) {
            tree::remove(&folder).unwrap_or_else(|error| log!(warn, "view.warm_folders_kept", %error));
        }
    }
}

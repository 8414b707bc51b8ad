//! Folders in `ASH_HOME` that last only as long as their use. Nothing in one ever becomes a change set.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use ash_shared::home::Home;

use super::{claim, overlay::Overlay};
use crate::{domain::run_id, files::tree};

/// It lies as deep as a set's folder, from which a view finds `ASH_HOME`.
const FOLDERS: &str = "temporary";

/// Dropping it removes the folder. If the daemon ends first, the next one does.
pub struct TemporaryFolder {
    path: PathBuf,
    _claim: File,
}

impl TemporaryFolder {
    pub fn create(home: &Home) -> io::Result<Self> {
        let path = Self::new_path(home);
        Ok(Self { _claim: claim::take(&path)?, path })
    }

    pub(super) fn new_path(home: &Home) -> PathBuf {
        home.join(FOLDERS).join(run_id())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes those that an earlier daemon has left.
    pub fn sweep(home: &Home) -> io::Result<()> {
        for entry in fs::read_dir(home.join(FOLDERS)).into_iter().flatten().flatten() {
            if let Some(_unclaimed) = claim::while_unclaimed(&entry.path()) {
                remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        remove_soon(std::mem::take(&mut self.path));
    }
}

/// It can take seconds.
pub(super) fn remove_soon(folder: PathBuf) {
    tokio::task::spawn_blocking(move || {
        remove(&folder).unwrap_or_else(|error| log!(warn, "view.temporary_folder_kept", %error));
    });
}

fn remove(folder: &Path) -> io::Result<()> {
    // This ends any process that a view in it has left.
    Overlay::remove_from(folder)?;
    tree::remove(folder)
}

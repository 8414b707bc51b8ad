//! A conversation's scratch folder. It is made on first use, so a question without tools never touches it.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use ash_shared::{home::Home, private};

use super::WarmStore;
use crate::files::tree;

const KEPT_FOR: Duration = Duration::from_secs(48 * 3600);

#[derive(Clone)]
pub struct Scratch {
    folder: PathBuf,
    /// These go when it does.
    warm: WarmStore,
}

impl Scratch {
    pub fn of(home: &Home, conversation: &str) -> Self {
        Self { folder: home.scratch().join(conversation), warm: WarmStore::of(home.root(), conversation) }
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn create(&self) -> io::Result<&Path> {
        private::create_folder(&self.folder)?;
        Ok(&self.folder)
    }

    /// In a new file, whose name begins with `what`.
    pub fn keep(&self, what: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.create()?.join(format!("{what}-{}.txt", crate::domain::run_id()));
        File::options().write(true).create_new(true).mode(0o600).open(&path)?.write_all(text.as_bytes())?;
        Ok(path)
    }

    /// Starts its two days afresh.
    pub fn touch(&self) {
        let _ = File::open(&self.folder).and_then(|folder| folder.set_modified(SystemTime::now()));
    }

    /// A process needs the folder whether or not it writes there, and most do not.
    pub fn remove_if_empty(&self) {
        let _ = fs::remove_dir(&self.folder);
    }

    pub fn remove(&self) -> io::Result<()> {
        self.warm.remove()?;
        tree::remove(&self.folder)
    }

    /// Removes the folders that no conversation has used for two days.
    pub fn sweep(home: &Home) {
        for entry in fs::read_dir(home.scratch()).into_iter().flatten().flatten() {
            let idle =
                entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|used| used.elapsed().ok());
            if idle.is_some_and(|idle| idle > KEPT_FOR)
                && let Err(error) = tree::remove(&entry.path())
            {
                log!(warn, "scratch.sweep_failed", %error);
            }
        }
    }
}

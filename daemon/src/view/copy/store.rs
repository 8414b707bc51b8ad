//! The copies of projects, between turns. A turn takes one out, so no two turns share it.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use ash_shared::private;

use crate::{domain::run_id, files::tree};

const STORE: &str = "cache/copies";
/// Beside each copy. Its time is that of the copy's last use.
const BYTES: &str = "bytes";
const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);

pub struct CopyStore {
    folder: PathBuf,
}

impl CopyStore {
    /// `home` is `ASH_HOME`.
    pub fn of(home: &Path) -> Self {
        Self { folder: home.join(STORE) }
    }

    fn place_of(&self, folder: &Path) -> PathBuf {
        self.folder.join(folder.file_name().unwrap_or_default())
    }

    /// Moves the one of this name to a view's `folder`. `false` if there is none.
    pub(super) fn take(&self, folder: &Path) -> bool {
        fs::rename(self.place_of(folder), folder).is_ok()
    }

    /// Unless another turn has put one back meanwhile.
    pub(super) fn put(&self, folder: &Path, bytes: u64) -> io::Result<()> {
        private::create_folder(&self.folder)?;
        fs::write(folder.join(BYTES), bytes.to_string())?;
        let _ = fs::rename(folder, self.place_of(folder));
        Ok(())
    }

    /// Removes those that no turn has used for a week, and then the oldest until the rest fit.
    pub fn prune(&self, max_bytes: u64) {
        let mut all = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let used = entry.path().join(BYTES).metadata().and_then(|status| status.modified());
            all.push((used.unwrap_or(SystemTime::UNIX_EPOCH), entry.path()));
        }
        all.sort();
        let mut total = 0_u64;
        for (used, folder) in all.into_iter().rev() {
            let bytes = fs::read_to_string(folder.join(BYTES)).ok().and_then(|text| text.parse().ok());
            total = total.saturating_add(bytes.unwrap_or(0));
            if total > max_bytes || used.elapsed().is_ok_and(|idle| idle > KEPT_FOR) {
                self.remove(&folder).unwrap_or_else(|error| log!(warn, "view.copy_kept", %error));
            }
        }
    }

    /// Under another name, so that no turn takes it meanwhile.
    fn remove(&self, folder: &Path) -> io::Result<()> {
        let leaving = self.folder.join(run_id());
        match fs::rename(folder, &leaving) {
            Ok(()) => tree::remove(&leaving),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Returns how much room that has freed.
    pub fn remove_all(&self) -> io::Result<u64> {
        let bytes = tree::disk_use(std::slice::from_ref(&self.folder));
        fs::read_dir(&self.folder).into_iter().flatten().try_for_each(|entry| self.remove(&entry?.path()))?;
        Ok(bytes)
    }
}

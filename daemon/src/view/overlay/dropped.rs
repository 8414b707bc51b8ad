//! What a turn has written and no review will apply: to `/tmp`, to toolchains, and beside open paths.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Overlay, key, marks, tops::TMP};
use crate::files::tree::{self, closed_mode, set_mode, with_access};

impl Overlay {
    /// Takes what is dropped out of the upper folders. No review shows it, so it must not become part of a program that
    /// the user approves, or of the git that describes a review.
    pub(super) fn withhold_dropped(&mut self) -> io::Result<()> {
        let (_lock, rules) = (self.lock()?, self.rules.clone().ok_or(io::ErrorKind::NotFound)?);
        for root in self.layers.clone().into_iter().filter(|root| rules.keeps_any_in(root)) {
            let mut folders = Vec::from_iter((!rules.keeps(&root)).then(|| root.clone()));
            while let Some(folder) = folders.pop() {
                let staged = self.staged_at(&root, &folder);
                with_access(&staged, &staged.symlink_metadata()?, || {
                    for entry in fs::read_dir(&staged)? {
                        let (entry, real) = entry.map(|entry| (entry.path(), folder.join(entry.file_name())))?;
                        if rules.keeps(&real) {
                            continue;
                        }
                        let status = entry.symlink_metadata()?;
                        // It deletes what is open beneath it.
                        if marks::is_whiteout(&status) && rules.keeps_any_in(&real) {
                            continue;
                        }
                        if status.is_dir() && rules.keeps_any_in(&real) && self.covers.iter().all(|it| it.path != real)
                        {
                            folders.push(real);
                        } else {
                            shift(&entry, &self.withheld_at(&real))?;
                            self.withheld.push(real);
                        }
                    }
                    io::Result::Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn bring_dropped_back(&mut self) {
        for real in std::mem::take(&mut self.withheld) {
            let staged = self.staged_for(&real);
            // A command may have put something else there meanwhile.
            let is_free = |staged: &PathBuf| {
                staged.symlink_metadata().is_err()
                    && staged.parent().and_then(|it| it.canonicalize().ok()).as_deref() == staged.parent()
            };
            if staged.filter(is_free).is_none_or(|staged| shift(&self.withheld_at(&real), &staged).is_err()) {
                let _ = tree::remove(&self.withheld_at(&real));
            }
        }
    }

    /// Each as its real path, and where it is now.
    pub fn withheld_paths(&self) -> Vec<(PathBuf, PathBuf)> {
        self.withheld.iter().map(|real| (real.clone(), self.withheld_at(real))).collect()
    }

    pub(super) fn withheld_at(&self, real: &Path) -> PathBuf {
        self.staged().join(format!("aside-{}", key(real)))
    }

    /// For the rest of a turn whose earlier changes are settled: its `/tmp`, and what it wrote to toolchains.
    pub fn take_over(&mut self, earlier: &mut Self) -> io::Result<()> {
        self.remember_dropped(earlier);
        self.make_folders()?;
        fs::rename(earlier.tmp(), self.tmp())?;
        let Some(rules) = earlier.rules.clone() else { return Ok(()) };
        earlier.bring_dropped_back();
        for entry in fs::read_dir(earlier.upper(TMP.as_ref())).into_iter().flatten().flatten() {
            if !rules.keeps_any_in(&Path::new(TMP).join(entry.file_name())) && !marks::is_whiteout(&entry.metadata()?) {
                fs::create_dir_all(self.tmp().join("tmp"))?;
                shift(&entry.path(), &self.tmp().join("tmp").join(entry.file_name()))?;
            }
        }
        for cache in earlier.layers.iter().filter(|root| rules.caches.contains(*root) && !rules.keeps_any_in(root)) {
            shift(&earlier.upper(cache), &self.upper(cache))?;
            self.layers.push(cache.clone());
        }
        Ok(())
    }
}

/// A folder changes its parent only if it can be written to.
fn shift(from: &Path, to: &Path) -> io::Result<()> {
    let closed = Some(from.symlink_metadata()?).filter(fs::Metadata::is_dir).as_ref().and_then(closed_mode);
    closed.map(|mode| set_mode(from, mode | 0o700)).transpose()?;
    fs::rename(from, to)?;
    closed.map_or(Ok(()), |mode| set_mode(to, mode))
}

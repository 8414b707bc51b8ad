//! What a turn has written and no review will apply: to `/tmp`, to toolchains, and beside open paths.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Overlay, folders::key, marks, tops::TMP};
use crate::files::tree::{self, with_access};

impl Overlay {
    /// Takes what is dropped out of the upper folders. No review shows it, so it must not become part of a program that
    /// the user approves, or of the git that describes a review.
    pub(super) fn withhold_dropped(&mut self) -> io::Result<()> {
        let rules = self.record.rules.clone().ok_or(io::ErrorKind::NotFound)?;
        for root in self.layers.clone().into_iter().filter(|root| rules.keeps_any_in(root) && !rules.keeps(root)) {
            let mut folders = vec![root.clone()];
            while let Some(folder) = folders.pop() {
                let staged = self.staged_at(&root, &folder);
                with_access(&staged, &staged.symlink_metadata()?, || {
                    for entry in fs::read_dir(&staged)? {
                        let entry = entry?;
                        let real = folder.join(entry.file_name());
                        let entry = entry.path();
                        if rules.keeps(&real) {
                            continue;
                        }
                        let status = entry.symlink_metadata()?;
                        // It deletes what is open beneath it.
                        if marks::is_whiteout(&status) && rules.keeps_any_in(&real) {
                            continue;
                        }
                        if status.is_dir() && rules.keeps_any_in(&real) && self.record.cover_at(&real).is_none() {
                            folders.push(real);
                        } else {
                            tree::shift(&entry, &self.withheld_at(&real))?;
                            self.withheld.push(real);
                        }
                    }
                    io::Result::Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Whether there may be anything to withhold. It changes nothing, so it is safe while processes run.
    pub(super) fn has_dropped_in_place(&self) -> bool {
        let Some(rules) = &self.record.rules else { return false };
        let roots = self.layers.iter().filter(|root| rules.keeps_any_in(root) && !rules.keeps(root));
        let mut folders: Vec<_> = roots.map(|root| (self.upper(root), root.clone())).collect();
        while let Some((staged, real)) = folders.pop() {
            let Ok(entries) = fs::read_dir(staged) else { return true };
            for entry in entries.flatten() {
                let real = real.join(entry.file_name());
                if !rules.keeps_any_in(&real) {
                    return true;
                }
                if !rules.keeps(&real) {
                    folders.push((entry.path(), real));
                }
            }
        }
        false
    }

    pub(super) fn bring_dropped_back(&mut self) {
        for real in std::mem::take(&mut self.withheld) {
            let staged = self.staged_for(&real);
            // A command may have put something else there meanwhile.
            let is_free = |staged: &PathBuf| {
                staged.symlink_metadata().is_err()
                    && staged.parent().and_then(|it| it.canonicalize().ok()).as_deref() == staged.parent()
            };
            if staged.filter(is_free).is_none_or(|staged| tree::shift(&self.withheld_at(&real), &staged).is_err()) {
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

    /// For the rest of a turn whose earlier changes are settled: its `/tmp`.
    pub fn take_over(&mut self, earlier: &mut Self) -> io::Result<()> {
        self.remember_dropped(earlier);
        self.make_folders()?;
        fs::rename(earlier.tmp(), self.tmp())?;
        let Some(rules) = earlier.record.rules.clone() else { return Ok(()) };
        earlier.bring_dropped_back();
        for entry in fs::read_dir(earlier.upper(TMP.as_ref())).into_iter().flatten().flatten() {
            if !rules.keeps_any_in(&Path::new(TMP).join(entry.file_name())) && !marks::is_whiteout(&entry.metadata()?) {
                fs::create_dir_all(self.tmp().join("tmp"))?;
                tree::shift(&entry.path(), &self.tmp().join("tmp").join(entry.file_name()))?;
            }
        }
        Ok(())
    }
}

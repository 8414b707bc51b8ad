//! The large files that a view has moved without copying them, as the daemon sees them.

use std::{
    fs::{self, File, Metadata},
    io,
    path::{Path, PathBuf},
};

use super::Overlay;
use crate::{
    exec::in_view::placeholder,
    files::{
        disk,
        time::{self, Version},
        tree::{self, with_access},
    },
};

impl Overlay {
    /// The real file that a staged one stands for, if it is a placeholder.
    pub fn moved_from(&self, staged: &Path, status: &Metadata) -> Option<PathBuf> {
        placeholder::origin(&self.work_folder(), staged, status)
    }

    /// Whether that is a file which the view has shown or covered. Processes that race can give a placeholder any path.
    pub fn may_have_moved(&self, origin: &Path) -> bool {
        let is_covered = |path: &Path| self.record.cover_at(path).is_some();
        let is_hidden = self.record.rules.as_ref().is_none_or(|rules| rules.secrets.hides(origin));
        origin.canonicalize().is_ok_and(|real| real == origin)
            && self.layer_of(origin).is_some()
            && self.record.rules.as_ref().is_some_and(|it| it.keeps(origin) || it.toolchain_of(origin).is_some())
            && !origin.ancestors().skip(1).any(is_covered)
            && (is_covered(origin) || !is_hidden)
    }

    /// Where what has been written to a moved file is, until it takes its placeholder's place.
    pub(super) fn written_after_moving(&self, root: &Path, origin: &Path) -> Option<PathBuf> {
        let file = placeholder::writes_beside(&self.upper(root)).join(origin.strip_prefix(root).ok()?);
        file.symlink_metadata().is_ok_and(|status| status.is_file()).then_some(file)
    }

    pub fn has_writes_to_moved_files(&self) -> bool {
        let has_entries = |folder: PathBuf| fs::read_dir(folder).is_ok_and(|mut all| all.next().is_some());
        placeholder::are_any(&self.work_folder())
            && self.layers.iter().any(|root| has_entries(placeholder::writes_beside(&self.upper(root))))
    }

    /// Makes an ordinary staged file of each moved one that has been written to. Nothing may be mounted.
    pub fn take_in_writes_to_moved_files(&mut self) -> io::Result<()> {
        if !self.has_writes_to_moved_files() {
            return Ok(());
        }
        for root in self.layers.clone() {
            let upper = self.upper(&root);
            for (staged, origin) in placeholder::all_in(&self.work_folder(), &upper) {
                let Some(written) = self.written_after_moving(&root, &origin) else { continue };
                let cut_short = &mut self.record.findings.cut_short;
                let was_cut_short = cut_short.contains(&Version::of(&staged.symlink_metadata()?));
                replace(&staged, &written)?;
                if was_cut_short {
                    cut_short.push(Version::of(&staged.symlink_metadata()?));
                }
            }
            tree::remove(&placeholder::writes_beside(&upper))?;
        }
        Ok(())
    }

    pub(super) fn stage_placeholder(&self, staged: &Path, origin: &Path, real: &Metadata) -> io::Result<()> {
        placeholder::make(&self.work_folder(), &File::create_new(staged)?, origin, real)
    }
}

/// Its folder stays as it was.
fn replace(staged: &Path, written: &Path) -> io::Result<()> {
    let (to, from) = staged.parent().zip(written.parent()).ok_or(io::ErrorKind::InvalidInput)?;
    let status = to.symlink_metadata()?;
    with_access(from, &from.symlink_metadata()?, || with_access(to, &status, || fs::rename(written, staged)))?;
    disk::set_time(to, time::modified(&status))
}

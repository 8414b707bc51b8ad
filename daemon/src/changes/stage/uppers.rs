//! The upper folder of each overlay: how they change as more paths are opened, and what in them only a shell may see.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Stage, key, overlay, places::TMP};
use crate::exec::leftovers::{self, closed_mode, set_mode, with_access};

impl Stage {
    /// The upper folder for an overlay on `root`, made if need be.
    pub(super) fn layer(&mut self, root: &Path) -> io::Result<PathBuf> {
        let upper = self.upper(root);
        if !self.layers.iter().any(|layer| layer == root) {
            overlay::mirror_folder(&upper, &root.metadata()?)?;
            self.layers.push(root.into());
            // It takes the place of the turn's own, whose files must last.
            let earlier = (root == Path::new(TMP)).then(|| fs::read_dir(self.tmp().join("tmp")).ok()).flatten();
            for entry in earlier.into_iter().flatten().flatten() {
                if root.join(entry.file_name()).symlink_metadata().is_err() {
                    let _ = fs::rename(entry.path(), upper.join(entry.file_name()));
                }
            }
        }
        Ok(upper)
    }

    /// Makes what is staged for `inner` part of the overlay on `outer`, so that the folder can be moved or removed.
    pub(super) fn join(&mut self, inner: &Path, outer: &Path) -> io::Result<()> {
        let (_lock, mut staged, mut real) = (self.lock()?, self.layer(outer)?, outer.to_owned());
        self.save()?;
        for name in inner.strip_prefix(outer).map_err(io::Error::other)? {
            staged.push(name);
            real.push(name);
            match staged.symlink_metadata() {
                Ok(status) if real != inner && status.is_dir() && !overlay::is_opaque(&staged) => {}
                Ok(_) => return Err(io::ErrorKind::AlreadyExists.into()),
                Err(_) if real == inner => fs::rename(self.upper(inner), &staged)?,
                Err(_) => overlay::mirror_folder(&staged, &real.symlink_metadata()?)?,
            }
        }
        self.layers.retain(|layer| layer != inner);
        self.save()
    }

    /// Takes what is dropped out of the upper folders. No review shows it, so it must not become part of a program that
    /// the user approves, or of the git that describes a review.
    pub(super) fn set_dropped_aside(&mut self) -> io::Result<()> {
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
                        if status.is_dir() && rules.keeps_any_in(&real) && self.masks.iter().all(|it| it.path != real) {
                            folders.push(real);
                        } else {
                            shift(&entry, &self.aside_at(&real))?;
                            self.aside.push(real);
                        }
                    }
                    io::Result::Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn bring_dropped_back(&mut self) {
        for real in std::mem::take(&mut self.aside) {
            let root = self.layers.iter().filter(|root| real.starts_with(root) && **root != real).max();
            let staged = root.map(|root| self.staged_at(root, &real));
            // A command may have put something else there meanwhile.
            let is_free = |staged: &PathBuf| {
                staged.symlink_metadata().is_err()
                    && staged.parent().and_then(|it| it.canonicalize().ok()).as_deref() == staged.parent()
            };
            if staged.filter(is_free).is_none_or(|staged| shift(&self.aside_at(&real), &staged).is_err()) {
                let _ = leftovers::remove(&self.aside_at(&real));
            }
        }
    }

    /// Each as its real path, and where it is now.
    pub(in crate::changes) fn set_aside(&self) -> Vec<(PathBuf, PathBuf)> {
        self.aside.iter().map(|real| (real.clone(), self.aside_at(real))).collect()
    }

    fn aside_at(&self, real: &Path) -> PathBuf {
        self.staged().join(format!("aside-{}", key(real)))
    }

    fn staged_at(&self, root: &Path, real: &Path) -> PathBuf {
        self.upper(root).iter().chain(real.strip_prefix(root).unwrap_or(Path::new(""))).collect()
    }

    /// Whether the turn has made this in its own `/tmp`. What it has there to mount something on does not count.
    pub fn has_temporary(&self, path: &Path) -> bool {
        let Ok(inner) = path.strip_prefix(TMP) else { return false };
        let is_made = |tmp: PathBuf| {
            tmp.join(inner).symlink_metadata().is_ok_and(|made| !path.exists() || (made.is_file() && made.len() > 0))
        };
        [self.tmp().join("tmp"), self.upper(TMP.as_ref())].into_iter().any(is_made)
            && !self.rules.as_ref().is_some_and(|rules| rules.keeps(path))
    }

    /// Whether a change to this path is staged, and counts.
    pub fn has_changed(&self, path: &Path) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.keeps(path)) && self.has_touched(path)
    }

    /// Whether any call has changed, moved or removed what is at this path.
    pub(super) fn has_touched(&self, path: &Path) -> bool {
        self.layers.iter().any(|root| {
            let Some(inner) = path.strip_prefix(root).ok().filter(|_| root != path) else { return false };
            !self.upper(root).join(inner).symlink_metadata().is_err_and(|it| it.kind() == io::ErrorKind::NotFound)
        })
    }
}

/// A folder changes its parent only if it can be written to.
fn shift(from: &Path, to: &Path) -> io::Result<()> {
    let closed = Some(from.symlink_metadata()?).filter(fs::Metadata::is_dir).as_ref().and_then(closed_mode);
    closed.map(|mode| set_mode(from, mode | 0o700)).transpose()?;
    fs::rename(from, to)?;
    closed.map_or(Ok(()), |mode| set_mode(to, mode))
}

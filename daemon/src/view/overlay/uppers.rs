//! The upper folder of each overlay, as more paths are opened during a turn.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Overlay, marks, tops::TMP};

impl Overlay {
    /// Stages the folder that `path` is in. Returns it, and whether the real one shows through it, if the view has it.
    pub(super) fn staged_parent(&mut self, root: &Path, path: &Path) -> io::Result<Option<(PathBuf, bool)>> {
        let mut staged = self.layer(root)?;
        let mut real = root.to_owned();
        let mut shows_real = true;
        for name in path.parent().and_then(|parent| parent.strip_prefix(root).ok()).unwrap_or(Path::new("")) {
            staged.push(name);
            real.push(name);
            match staged.symlink_metadata() {
                Ok(status) if status.is_dir() => shows_real &= !marks::is_opaque(&staged),
                Err(_) if shows_real && real.symlink_metadata().is_ok_and(|real| real.is_dir()) => {
                    marks::mirror_folder(&staged, &real)?;
                }
                _ => return Ok(None),
            }
        }
        Ok(Some((staged, shows_real)))
    }

    /// The upper folder for an overlay on `root`, made if need be.
    pub(super) fn layer(&mut self, root: &Path) -> io::Result<PathBuf> {
        let upper = self.upper(root);
        if !self.layers.iter().any(|layer| layer == root) {
            marks::mirror_folder(&upper, root)?;
            self.layers.push(root.into());
            // It takes the place of the turn's own, whose files must last.
            let earlier = if root == Path::new(TMP) { fs::read_dir(self.tmp().join("tmp")).ok() } else { None };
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
        let mut staged = self.layer(outer)?;
        let mut real = outer.to_owned();
        self.save()?;
        for name in inner.strip_prefix(outer).map_err(io::Error::other)? {
            staged.push(name);
            real.push(name);
            match staged.symlink_metadata() {
                Ok(status) if real != inner && status.is_dir() && !marks::is_opaque(&staged) => {}
                Ok(_) => return Err(io::ErrorKind::AlreadyExists.into()),
                Err(_) if real == inner => fs::rename(self.upper(inner), &staged)?,
                Err(_) => marks::mirror_folder(&staged, &real)?,
            }
        }
        self.layers.retain(|layer| layer != inner);
        self.save()
    }

    pub(super) fn staged_at(&self, root: &Path, real: &Path) -> PathBuf {
        self.upper(root).iter().chain(real.strip_prefix(root).unwrap_or(Path::new(""))).collect()
    }

    /// Where it is or would be staged. The way there may lead through a link.
    pub(super) fn staged_for(&self, real: &Path) -> Option<PathBuf> {
        Some(self.staged_at(self.layer_of(real)?, real))
    }

    /// The same, if the view would show the real file once that is removed.
    pub(super) fn staged_over_real(&self, real: &Path) -> Option<PathBuf> {
        let root = self.layer_of(real)?;
        let mut staged = self.upper(root);
        for name in real.parent()?.strip_prefix(root).ok()? {
            staged.push(name);
            staged.symlink_metadata().ok().filter(|status| status.is_dir() && !marks::is_opaque(&staged))?;
        }
        Some(staged.join(real.file_name()?))
    }

    /// Whether an overlay of this view has the real file at a path.
    pub fn shows_real(&self, path: &Path) -> bool {
        let is_covered = path.ancestors().any(|above| self.record.cover_at(above).is_some());
        let is_staged = |root| {
            self.is_touched_in(root, path)
                && !self.staged_over_real(path).is_some_and(|it| it.is_dir() && !marks::is_opaque(&it))
        };
        self.layer_of(path).is_some_and(|root| !is_staged(root)) && !is_covered && !self.record.is_git_index(path)
    }

    pub(super) fn layer_of(&self, real: &Path) -> Option<&PathBuf> {
        self.layers.iter().filter(|root| real.starts_with(root) && *root != real).max()
    }

    /// Whether a change that counts is staged at, beneath or on the way to this path, and outside the project.
    pub(super) fn has_changes_in(&self, path: &Path, project: &Path) -> bool {
        let counts = |root: &&PathBuf| self.record.rules.as_ref().is_some_and(|rules| rules.keeps_any_in(root));
        let is_changed = |root: &PathBuf| {
            if !root.starts_with(path) {
                return self.is_touched_in(root, path);
            }
            self.has_entries(root) || self.upper(root).metadata().is_ok_and(|upper| self.is_top_changed(&upper, root))
        };
        self.layers.iter().filter(|root| !root.starts_with(project)).filter(counts).any(is_changed)
    }

    /// Whether a call can go on with the real folder in place of this layer.
    pub fn can_do_without(&self, root: &Path) -> bool {
        !self.is_of_the_project(root) && !self.has_entries(root)
    }

    /// An upper folder that cannot be listed counts as having some.
    pub(super) fn has_entries(&self, root: &Path) -> bool {
        fs::read_dir(self.upper(root)).map_or(true, |mut entries| entries.next().is_some())
    }

    /// Whether any call has changed, moved or removed what is at this path.
    pub(super) fn has_touched(&self, path: &Path) -> bool {
        self.layers.iter().any(|root| root != path && self.is_touched_in(root, path))
    }

    fn is_touched_in(&self, root: &Path, path: &Path) -> bool {
        let Ok(inner) = path.strip_prefix(root) else { return false };
        let mut staged = self.upper(root);
        for name in inner {
            staged.push(name);
            match staged.symlink_metadata() {
                Ok(status) if status.is_dir() && !marks::is_opaque(&staged) => {}
                found => return !found.is_err_and(|error| error.kind() == io::ErrorKind::NotFound),
            }
        }
        true
    }
}

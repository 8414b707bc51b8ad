//! Moves a conversation's warm folders into the upper folders for a shell, and out of them for anything else.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Overlay, folders::Warm, marks, mount_table, not_kept};
use crate::{
    domain::change_time,
    files::{copy::Copier, time, tree},
    view::{by_product, warm::WarmFolder},
};

impl Overlay {
    pub fn add_warm_folders(&mut self, folders: Vec<WarmFolder>) {
        self.turn.warm.extend(folders.into_iter().map(|folder| Warm { folder, shown: None }));
    }

    pub fn has_warm_folders_to_show(&self) -> bool {
        self.turn.warm.iter().any(|warm| warm.shown.is_none())
    }

    /// Nothing may be mounted. One that no longer fits is forgotten.
    pub(super) fn show_warm_folders(&mut self) {
        for Warm { folder, shown } in std::mem::take(&mut self.turn.warm) {
            let placed = if shown.is_some() { shown } else { self.place(&folder) };
            if placed.is_some() {
                self.turn.warm.push(Warm { folder, shown: placed });
            }
        }
    }

    fn place(&mut self, WarmFolder { real, staged, is_toolchain }: &WarmFolder) -> Option<u64> {
        let rules = self.record.rules.as_ref()?;
        let place = if *is_toolchain {
            if !rules.caches.contains(real) || self.layers.contains(real) {
                return None;
            }
            self.upper(real)
        } else {
            let hides_real = real.symlink_metadata().is_ok_and(|real| !real.is_dir() || marks::is_opaque(staged));
            if !real.starts_with(&rules.project)
                || hides_real
                || !(by_product::is_named(real) || by_product::is_staged(staged, real))
            {
                return None;
            }
            let root = mount_table::root_for(&rules.project, real);
            let (parent, _) = self.staged_parent(&root, real).ok()??;
            parent.join(real.file_name()?)
        };
        if place.symlink_metadata().is_ok() {
            return None;
        }
        tree::shift(staged, &place).ok()?;
        if *is_toolchain {
            self.layers.push(real.clone());
        } else {
            self.turn.mentioned.insert(real.clone());
        }
        Some(place.symlink_metadata().ok()?.ino())
    }

    /// Where the view has a warm folder of the project, unless a command has moved it or made it anew.
    fn staged_warm(&self, warm: &Warm) -> Option<PathBuf> {
        let real = &warm.folder.real;
        let staged = self.staged_for(real).filter(|_| !warm.folder.is_toolchain && !self.record.holds_wanted(real))?;
        let is_itself = Some(staged.symlink_metadata().ok()?.ino()) == warm.shown;
        (is_itself && staged.canonicalize().ok()? == staged && by_product::is_staged(&staged, real)).then_some(staged)
    }

    /// The real paths of those that only a shell may see.
    pub fn shown_warm_folders(&self) -> Vec<PathBuf> {
        self.turn
            .warm
            .iter()
            .filter(|warm| self.staged_warm(warm).is_some())
            .map(|warm| warm.folder.real.clone())
            .collect()
    }

    pub(super) fn is_warm(&self, real: &Path) -> bool {
        self.turn.warm.iter().any(|warm| warm.shown.is_some() && warm.folder.real == real)
    }

    /// Whether an earlier turn built it, so that the file tools must pass over it.
    pub(super) fn is_warm_file(&self, real: &Path, staged: &Path) -> bool {
        self.turn.warm.iter().any(|warm| real.starts_with(&warm.folder.real) && self.staged_warm(warm).is_some())
            && staged.symlink_metadata().is_ok_and(|status| !self.is_from_this_view(&status))
    }

    fn is_from_this_view(&self, status: &fs::Metadata) -> bool {
        Some(time::time_of(change_time(status))) >= self.record.first_used
    }

    /// Nothing may be mounted.
    pub(super) fn hide_warm_folders(&mut self) -> io::Result<()> {
        self.put_away(|_, _| true)
    }

    /// So that a review says nothing of a build that this turn has not touched.
    pub fn put_unused_warm_folders_away(&mut self) -> io::Result<()> {
        self.put_away(|overlay, staged| {
            let mut is_used = false;
            tree::visit(staged, |_, status| is_used |= overlay.is_from_this_view(status));
            !is_used
        })
    }

    fn put_away(&mut self, is_meant: impl Fn(&Self, &Path) -> bool) -> io::Result<()> {
        for at in 0..self.turn.warm.len() {
            if let Some(staged) = self.staged_warm(&self.turn.warm[at]).filter(|staged| is_meant(self, staged)) {
                tree::shift(&staged, &self.turn.warm[at].folder.staged)?;
                self.turn.warm[at].shown = None;
            }
        }
        Ok(())
    }

    /// The by-products in the project.
    pub(super) fn folders_built_here(&self) -> Vec<WarmFolder> {
        let Some(rules) = &self.record.rules else { return Vec::new() };
        let mut folders = Vec::new();
        for real in self.turn.mentioned.iter().filter(|real| real.starts_with(&rules.project)) {
            let Some(staged) = self.staged_for(real).filter(|it| it.canonicalize().is_ok_and(|real| real == *it))
            else {
                continue;
            };
            if staged.is_dir() && by_product::is_staged(&staged, real) && !self.record.is_wanted(real) {
                folders.push(WarmFolder { real: real.clone(), staged, is_toolchain: false });
            }
        }
        folders
    }

    /// For a view that has ended. Of a toolchain, only what tools have cached is kept.
    pub fn folders_to_keep_warm(&self) -> Vec<WarmFolder> {
        let mut folders = self.warm_folders();
        folders.retain(WarmFolder::keep_only_caches);
        folders
    }

    /// Its build folders, and all that it has written to toolchains. Nothing may be mounted.
    pub fn warm_folders(&self) -> Vec<WarmFolder> {
        let Some(rules) = &self.record.rules else { return Vec::new() };
        let mut folders = self.folders_built_here();
        folders.extend(self.turn.warm.iter().filter(|warm| warm.shown.is_none()).map(|warm| warm.folder.clone()));
        for root in self.layers.iter().filter(|root| rules.caches.contains(*root) && !rules.keeps_any_in(root)) {
            folders.push(WarmFolder { real: root.clone(), staged: self.upper(root), is_toolchain: true });
        }
        folders
    }

    /// Of another view's. One that cannot be copied whole starts cold.
    pub fn add_copies_of(&mut self, folders: Vec<WarmFolder>) {
        for (at, original) in folders.into_iter().enumerate() {
            let copy = WarmFolder { staged: self.work_folder().join(format!("cache-{at}")), ..original };
            match Copier::default().tree(&original.staged, &copy.staged) {
                Ok(()) if copy.keep_only_caches() => self.turn.warm.push(Warm { folder: copy, shown: None }),
                Ok(()) => {}
                Err(error) => {
                    log!(warn, "view.cache_not_copied", %error);
                    let _ = tree::remove(&copy.staged);
                }
            }
        }
    }
}

impl WarmFolder {
    /// Returns whether anything is left.
    fn keep_only_caches(&self) -> bool {
        !self.is_toolchain
            || keep_only_caches(&self.staged, &self.real, &self.real).is_ok_and(|is_any_left| is_any_left)
    }
}

/// A later turn must not find a package installed that the user does not have. Returns whether anything is left.
fn keep_only_caches(staged: &Path, real: &Path, toolchain: &Path) -> io::Result<bool> {
    const MAX_DEPTH: usize = 8;
    let mut is_any_left = false;
    for entry in fs::read_dir(staged)?.collect::<io::Result<Vec<_>>>()? {
        let real = real.join(entry.file_name());
        let may_hold_one = entry.file_type()?.is_dir()
            && !marks::is_opaque(&entry.path())
            && real.iter().count() < toolchain.iter().count() + MAX_DEPTH;
        if not_kept::is_in_a_cache(&real, toolchain)
            || (may_hold_one && keep_only_caches(&entry.path(), &real, toolchain)?)
        {
            is_any_left = true;
        } else {
            tree::remove(&entry.path())?;
        }
    }
    Ok(is_any_left)
}

//! The two layers, in memory, that lie between an overlay's staged changes and the real files.
//!
//! `shown` holds the covers. Beneath a covered folder `stops` holds a file, which keeps the kernel from merging the real
//! folder's entries into it. An opaque folder would do the same, but needs Linux 6.6.

use std::{
    collections::BTreeSet,
    fs::{self, File, Metadata},
    io,
    os::unix::fs::{MetadataExt, lchown, symlink},
    path::{Path, PathBuf},
};

use super::{Cover, Layer, OverlayPlan, Replacement};
use crate::files::{
    acl, copy,
    tree::{self, set_mode},
};

/// For the files of split layers. The rest are shown read-only.
const MAX_COPIED_FILE: u64 = 4 << 20;
const MAX_COPIED: u64 = 32 << 20;

pub struct Lower {
    root: PathBuf,
    pub shown: PathBuf,
    pub stops: PathBuf,
    /// Real files that are to be mounted on their empty copies.
    pub too_big: Vec<PathBuf>,
    /// Real folders that `shown` has, and that must look the same there.
    mirrored: BTreeSet<PathBuf>,
}

impl Lower {
    pub fn build(plan: &OverlayPlan, folder: &Path) -> io::Result<Self> {
        let root = &plan.layer.root;
        let mut lower = Self {
            root: root.clone(),
            shown: folder.join("shown"),
            stops: folder.join("stops"),
            too_big: Vec::new(),
            mirrored: [root.clone()].into(),
        };
        fs::create_dir_all(&lower.shown)?;
        fs::create_dir_all(&lower.stops)?;
        for cover in &plan.covers {
            lower.add_cover(cover, &plan.mount_points)?;
        }
        for folder in &plan.foreign {
            fs::create_dir_all(lower.place(folder)?)?;
            lower.mirrored.insert(folder.clone());
        }
        if plan.layer.is_split {
            lower.copy_entries(&plan.layer)?;
        }
        for (path, is_folder) in &plan.mount_points {
            let place = lower.shown.join(lower.inner(path));
            if place.symlink_metadata().is_err() {
                make(&place, *is_folder)?;
            }
        }
        lower.put_replacements(&[], &plan.replacements)?;
        Ok(lower)
    }

    /// A folder's comes before those of its entries.
    fn add_cover(&mut self, cover: &Cover, mount_points: &[(PathBuf, bool)]) -> io::Result<()> {
        if cover.stand_in.is_some() {
            return self.put_stand_in(cover);
        }
        let place = self.place(&cover.path)?;
        make(&place, cover.is_folder)?;
        let stop = self.stops.join(self.inner(&cover.path));
        if cover.is_folder && !stop.ancestors().any(Path::is_file) {
            make(&stop, false)?;
        }
        if cover.is_listed {
            self.mirrored.insert(cover.path.clone());
            for entry in fs::read_dir(&cover.path).into_iter().flatten().flatten() {
                if let Ok(target) = fs::read_link(entry.path()) {
                    symlink(target, place.join(entry.file_name()))?;
                }
            }
            return Ok(());
        }
        let mut mode = 0;
        if cover.is_folder {
            for (path, is_folder) in mount_points.iter().filter(|(path, _)| path.starts_with(&cover.path)) {
                make(&self.shown.join(self.inner(path)), *is_folder)?;
                mode = 0o100;
            }
        } else {
            File::options().write(true).open(&place)?.set_len(cover.size)?;
        }
        File::open(&place)?.set_modified(cover.modified)?;
        set_mode(&place, mode)
    }

    /// By a rename, so that the real file shows at no moment.
    fn put(&mut self, content: &Path, path: &Path, finish: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let fresh = self.shown.with_file_name("fresh");
        tree::remove(&fresh)?;
        copy::file(content, &fresh)?;
        finish(&fresh)?;
        fs::rename(fresh, self.place(path)?)
    }

    fn put_stand_in(&mut self, cover: &Cover) -> io::Result<()> {
        let Some(stand_in) = &cover.stand_in else { return Ok(()) };
        self.put(&stand_in.content, &cover.path, |fresh| {
            cover.path.symlink_metadata().map_or(Ok(()), |real| liken(fresh, &real))?;
            File::open(fresh)?.set_modified(cover.modified)
        })
    }

    /// For the secrets that the user has changed. Both lists are in the order of their paths.
    pub fn renew_stand_ins(&mut self, mounted: &mut [Cover], wanted: &[Cover]) -> io::Result<()> {
        for cover in wanted.iter().filter(|cover| cover.stand_in.is_some()) {
            if let Ok(at) = mounted.binary_search_by(|it| it.path.cmp(&cover.path))
                && mounted[at] != *cover
            {
                self.put_stand_in(cover)?;
                mounted[at] = cover.clone();
            }
        }
        Ok(())
    }

    /// It also makes each of its folders look like the real one, which writing in it undoes.
    pub fn put_replacements(&mut self, old: &[Replacement], new: &[Replacement]) -> io::Result<()> {
        for gone in old.iter().filter(|old| new.iter().all(|new| new.path != old.path)) {
            tree::remove(&self.shown.join(self.inner(&gone.path)))?;
        }
        for Replacement { path, content } in new {
            // A table of refs stands in for one that is gone.
            let like = path.metadata().or_else(|_| content.metadata())?;
            self.put(content, path, |fresh| liken(fresh, &like))?;
        }
        for folder in &self.mirrored {
            if let Ok(real) = folder.symlink_metadata() {
                let mirror = self.shown.join(self.inner(folder));
                acl::copy(folder, &mirror);
                liken(&mirror, &real)?;
            }
        }
        Ok(())
    }

    fn inner<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// Where a path is in `shown`. Its folders are made.
    fn place(&mut self, path: &Path) -> io::Result<PathBuf> {
        let place = self.shown.join(self.inner(path));
        fs::create_dir_all(place.parent().unwrap_or(&self.shown))?;
        let above = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
        self.mirrored.extend(above.map(Path::to_owned));
        Ok(place)
    }

    /// A folder stays closed until its own layer is mounted on it.
    fn copy_entries(&mut self, Layer { root, only, .. }: &Layer) -> io::Result<()> {
        let mut room = MAX_COPIED;
        let listed = || fs::read_dir(root)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>();
        for real in only.clone().map_or_else(listed, Ok)?.iter().map(|name| root.join(name)) {
            let (place, Ok(status)) = (self.shown.join(self.inner(&real)), real.symlink_metadata()) else { continue };
            if place.symlink_metadata().is_ok() {
                continue;
            }
            if status.is_symlink() {
                symlink(fs::read_link(&real)?, place)?;
            } else if !status.is_file() {
                make(&place, status.is_dir())?;
                set_mode(&place, 0)?;
            } else if status.len() <= MAX_COPIED_FILE.min(room) && fs::copy(&real, &place).is_ok() {
                room -= status.len();
                liken(&place, &status)?;
            } else {
                make(&place, false)?;
                self.too_big.push(real);
            }
        }
        Ok(())
    }
}

fn make(path: &Path, is_folder: bool) -> io::Result<()> {
    fs::create_dir_all(if is_folder { path } else { path.parent().unwrap_or(path) })?;
    if is_folder { Ok(()) } else { File::create(path).map(drop) }
}

fn liken(copy: &Path, real: &Metadata) -> io::Result<()> {
    File::open(copy)?.set_modified(real.modified()?)?;
    // Only root can name another owner.
    let _ = lchown(copy, Some(real.uid()), Some(real.gid()));
    set_mode(copy, real.mode())
}

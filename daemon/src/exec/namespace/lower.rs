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

use super::{Layer, Layout};
use crate::files::{acl, tree::set_mode};

/// For the files of split layers. The rest are shown read-only.
const MAX_COPIED_FILE: u64 = 4 << 20;
const MAX_COPIED: u64 = 32 << 20;

pub struct Lower<'a> {
    layer: &'a Layer,
    pub shown: PathBuf,
    pub stops: PathBuf,
    /// Real files that are to be mounted on their empty copies.
    pub too_big: Vec<PathBuf>,
    /// Real folders that `shown` has, and that must look the same there.
    mirrored: BTreeSet<PathBuf>,
}

impl<'a> Lower<'a> {
    pub fn build(view: &Layout, layer: &'a Layer, folder: &Path) -> io::Result<Self> {
        let (shown, stops) = (folder.join("shown"), folder.join("stops"));
        [&shown, &stops].into_iter().try_for_each(fs::create_dir_all)?;
        let mut lower = Self { layer, shown, stops, too_big: Vec::new(), mirrored: [layer.root.clone()].into() };
        let is_here = |path: &Path| {
            let above = view.layers.iter().rfind(|other| path != other.root && path.starts_with(&other.root));
            above.is_some_and(|above| above.root == layer.root)
        };
        let folders = view.layers.iter().map(|layer| &layer.root).chain(&view.scratch).map(|path| (path, true));
        let mount_points: Vec<_> = folders.chain(view.files.iter().map(|path| (path, false))).collect();
        for cover in view.covers.iter().filter(|cover| is_here(&cover.path)) {
            let place = lower.place(&cover.path)?;
            make(&place, cover.is_folder)?;
            let mut mode = 0;
            if cover.is_folder {
                make(&lower.stops.join(lower.inner(&cover.path)), false)?;
                for (path, is_folder) in mount_points.iter().filter(|(path, _)| path.starts_with(&cover.path)) {
                    make(&lower.shown.join(lower.inner(path)), *is_folder)?;
                    mode = 0o100;
                }
            }
            File::open(&place)?.set_modified(cover.modified)?;
            set_mode(&place, mode)?;
        }
        for stand_in in view.stand_ins.iter().filter(|stand_in| is_here(&stand_in.path)) {
            let place = lower.place(&stand_in.path)?;
            fs::copy(&stand_in.content, &place)?;
            liken(&place, &stand_in.path.metadata()?)?;
        }
        for folder in view.foreign.iter().filter(|folder| is_here(folder)) {
            fs::create_dir_all(lower.place(folder)?)?;
            lower.mirrored.insert(folder.clone());
        }
        if layer.is_split {
            lower.copy_entries()?;
        }
        for (path, is_folder) in mount_points.iter().filter(|(path, _)| layer.only.is_some() && is_here(path)) {
            let place = lower.shown.join(lower.inner(path));
            place.symlink_metadata().map_or_else(|_| make(&place, *is_folder), |_| Ok(()))?;
        }
        for folder in &lower.mirrored {
            if let Ok(real) = folder.symlink_metadata() {
                let mirror = lower.shown.join(lower.inner(folder));
                acl::copy(folder, &mirror);
                liken(&mirror, &real)?;
            }
        }
        Ok(lower)
    }

    fn inner<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.layer.root).unwrap_or(path)
    }

    /// Where a path is in `shown`. Its folders are made.
    fn place(&mut self, path: &Path) -> io::Result<PathBuf> {
        let place = self.shown.join(self.inner(path));
        fs::create_dir_all(place.parent().unwrap_or(&self.shown))?;
        let above = path.ancestors().skip(1).take_while(|folder| *folder != self.layer.root);
        self.mirrored.extend(above.map(Path::to_owned));
        Ok(place)
    }

    /// A folder stays closed until its own layer is mounted on it.
    fn copy_entries(&mut self) -> io::Result<()> {
        let mut room = MAX_COPIED;
        let Layer { root, only, .. } = self.layer;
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

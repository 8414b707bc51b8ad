//! One call's mounts, for as long as any of its processes lives.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard},
};

use super::{Layout, places::Places};
use crate::domain::locked;

pub struct CallMounts {
    pub namespace: File,
    pub is_writable: bool,
    /// The overlays that stage changes, each after those above it.
    pub layers: Vec<StagingLayer>,
    /// The places that are the view's own, such as `/tmp`.
    temporary: Vec<PathBuf>,
    /// The paths at which an overlay shows something of ash's, in place of what is real.
    replaced: HashSet<PathBuf>,
    /// The real path of each moved file that is mounted, by the id of its mount.
    moved: Mutex<HashMap<u64, PathBuf>>,
}

pub struct StagingLayer {
    pub root: PathBuf,
    /// By a way that no mount covers.
    pub upper: PathBuf,
    /// That of its folders.
    pub device: u64,
}

impl StagingLayer {
    pub fn staged(&self, path: &Path) -> PathBuf {
        self.upper.join(path.strip_prefix(&self.root).unwrap_or(path))
    }
}

impl CallMounts {
    /// For the thread that has made them. `work_folder` is a way to the layout's.
    pub fn of(layout: &Layout, closed: &[PathBuf], temporary: &[PathBuf], work_folder: &Path) -> io::Result<Self> {
        let mut layers = Vec::new();
        for layer in layout.layers.iter().filter(|layer| !closed.contains(&layer.root)) {
            let upper = layer.upper.as_ref().and_then(|upper| upper.strip_prefix(&layout.work_folder).ok());
            if let Some((upper, top)) = upper.zip(layer.root.metadata().ok()) {
                layers.push(StagingLayer {
                    root: layer.root.clone(),
                    upper: work_folder.join(upper),
                    device: top.dev(),
                });
            }
        }
        let covered = layout.covers.iter().map(|cover| &cover.path);
        Ok(Self {
            namespace: File::open("/proc/thread-self/ns/mnt")?,
            is_writable: layout.writable,
            layers,
            temporary: temporary.into(),
            replaced: covered.chain(layout.replacements.iter().map(|file| &file.path)).cloned().collect(),
            moved: Mutex::default(),
        })
    }

    pub fn layer_of(&self, path: &Path) -> Option<&StagingLayer> {
        self.layers.iter().rfind(|layer| path.starts_with(&layer.root) && path != layer.root)
    }

    pub fn moved(&self) -> MutexGuard<'_, HashMap<u64, PathBuf>> {
        locked(&self.moved)
    }

    pub fn has_moved_files(&self) -> bool {
        !self.moved().is_empty()
    }

    /// Whether an overlay has the real file at a path that is there.
    pub fn shows_real(&self, path: &Path) -> bool {
        let is_staged = |layer: &StagingLayer| {
            !layer.staged(path).symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        self.layer_of(path).is_some_and(|layer| !is_staged(layer)) && !self.replaced.contains(path)
    }

    /// Whether a process of the view has made what is at this path.
    pub fn has_made(&self, path: &Path) -> bool {
        match self.layer_of(path) {
            Some(layer) => layer.staged(path).symlink_metadata().is_ok(),
            None => self.temporary.iter().any(|place| path.starts_with(place)) && path.exists(),
        }
    }

    /// Whether a path that is missing here is missing on the machine too.
    pub fn shows_what_is_at(&self, path: &Path) -> bool {
        !path.ancestors().any(|above| self.replaced.contains(above) || self.temporary.iter().any(|it| it == above))
    }
}

impl Places for CallMounts {
    fn staged_root<'a>(&'a self, path: &Path) -> Option<(&'a Path, &'a Path)> {
        let roots = self.layers.iter().map(|layer| &layer.root).chain(&self.temporary);
        let root = roots.filter(|root| path.starts_with(root)).max()?;
        Some((root, root))
    }
}

//! Moves large real files without copying them: each is mounted on a [placeholder](super::placeholder).
//!
//! What is mounted comes from a second overlay on the same folders. So the view's covers hold for it, and the kernel
//! copies it only if it is then written to.

use std::{
    fs::{self, File, Metadata},
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering},
    thread,
};

use nix::sched::{CloneFlags, setns, unshare};
use rustix::{
    fs::{AtFlags, Mode, OFlags, StatxFlags, openat, renameat, statx, unlinkat},
    mount::{OpenTreeFlags, UnmountFlags, unmount},
};

use super::{
    CallMounts, MOVING,
    mounts::{attach, copy_mount, set_read_only},
    placeholder::{self, LARGE},
    places::open_exactly,
    shared::Shared,
};
use crate::{domain::locked, files::way_to};

/// The kernel allows 100,000 mounts. Later files are copied.
const MAX_FILES: usize = 50_000;
/// So many mounts are held open at once.
const BATCH: usize = 128;

/// For a thread that is in one call's mounts. All paths are canonical.
#[derive(Clone)]
pub struct Mover {
    pub shared: &'static Shared,
    pub mounts: Arc<CallMounts>,
}

impl Mover {
    /// Leaves a bare placeholder in place of a large real file, so that it can be renamed. `false` if it is none.
    pub fn lift(&self, path: &Path) -> bool {
        if self.unmount(path) {
            return true;
        }
        let Some(real) = path.symlink_metadata().ok().filter(|real| real.is_file() && real.len() >= LARGE) else {
            return false;
        };
        self.mounts.shows_real(path)
            && !is_mount_point(path)
            && self.shared.moved_files.fetch_add(1, Ordering::Relaxed) < MAX_FILES
            && self
                .replace(path, |file| placeholder::make(&self.shared.records.work_folder(), file, path, &real))
                .is_ok()
    }

    /// Makes a new file beside the one at `path`, and gives it that one's name.
    fn replace(&self, path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let (above, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let folder = File::from(openat(open_exactly(above)?, ".", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?);
        let status = folder.metadata()?;
        if self.mounts.layer_of(path).is_none_or(|layer| layer.device != status.dev()) {
            return Err(io::ErrorKind::CrossesDevices.into());
        }
        let spare = format!("{MOVING}{:08x}", fastrand::u32(..));
        let creating = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = File::from(openat(&folder, &spare, creating, Mode::RUSR | Mode::WUSR)?);
        let replaced = fill(&file).and_then(|()| Ok(renameat(&folder, &spare, &folder, name)?));
        if replaced.is_err() {
            let _ = unlinkat(&folder, &spare, AtFlags::empty());
        }
        // The call that this is for may yet fail.
        let _ = status.modified().and_then(|time| folder.set_modified(time));
        replaced
    }

    /// The id of the mount at a path, and the real file, if that is a moved one.
    fn moved_at(&self, path: &Path) -> Option<(OwnedFd, u64, PathBuf)> {
        let handle = open_exactly(Some(path).filter(|_| self.mounts.has_moved_files())?).ok()?;
        let id = mount_id(&handle)?;
        let origin = self.mounts.moved().get(&id)?.clone();
        Some((handle, id, origin))
    }

    /// The kernel neither renames nor removes what is mounted on. `false` if no moved file is there.
    pub fn unmount(&self, path: &Path) -> bool {
        let Some((handle, id, _)) = self.moved_at(path) else { return false };
        self.mounts.moved().remove(&id);
        unmount(way_to(&handle), UnmountFlags::DETACH).is_ok()
    }

    /// Whether a change to the file at this path has the kernel copy it.
    pub fn would_be_copied(&self, path: &Path) -> bool {
        match self.moved_at(path) {
            Some(_) if self.mounts.layer_of(path).is_some() => self.staged_status(path).is_none(),
            _ => self.mounts.is_writable && self.mounts.shows_real(path) && !is_mount_point(path),
        }
    }

    /// The real path of what the view shows uncopied at this one.
    pub fn origin_of(&self, path: &Path) -> PathBuf {
        self.moved_at(path).map_or(path.into(), |(_, _, origin)| origin)
    }

    /// Of the staged file that has the content of this path. `None` if a real one has it.
    pub fn staged_status(&self, path: &Path) -> Option<Metadata> {
        let layer = self.mounts.layer_of(path)?;
        let staged = match self.moved_at(path) {
            Some((_, _, origin)) => {
                placeholder::writes_beside(&layer.upper).join(origin.strip_prefix(&layer.root).ok()?)
            }
            None => layer.staged(path),
        };
        staged.symlink_metadata().ok().filter(Metadata::is_file)
    }

    /// Puts a copy of a moved file in its placeholder's place, since no hard link leads from one mount to another.
    pub fn stage_whole(&self, path: &Path) -> Option<()> {
        let (handle, ..) = self.moved_at(path)?;
        let mut source = File::open(way_to(&handle)).ok()?;
        let status = source.metadata().ok().filter(|_| self.unmount(path))?;
        let copied = self.replace(path, |mut copy| {
            io::copy(&mut source, &mut copy)?;
            copy.set_modified(status.modified()?)?;
            copy.set_permissions(status.permissions())
        });
        copied.inspect_err(|_| self.mount(&[path.into()])).ok()
    }

    /// Mounts the real files on those of these paths that are placeholders, for every call that is still running.
    pub fn mount(&self, paths: &[PathBuf]) {
        if !paths.is_empty() {
            mount_in(self.shared, &self.shared.running_calls(), paths);
        }
    }

    /// For a call that is yet to begin.
    pub fn mount_all(&self) {
        let work_folder = self.shared.records.work_folder();
        let mut paths = Vec::new();
        for layer in &self.mounts.layers {
            let staged = placeholder::all_in(&work_folder, &layer.upper).into_iter().map(|(staged, _)| staged);
            paths.extend(staged.filter_map(|staged| Some(layer.root.join(staged.strip_prefix(&layer.upper).ok()?))));
        }
        self.shared.moved_files.fetch_max(paths.len(), Ordering::Relaxed);
        if !paths.is_empty() {
            mount_in(self.shared, std::slice::from_ref(&self.mounts), &paths);
        }
    }
}

/// In a thread of its own, which goes to and fro between the supervisor's mounts and each call's.
fn mount_in(shared: &Shared, calls: &[Arc<CallMounts>], paths: &[PathBuf]) {
    let work = || {
        unshare(CloneFlags::CLONE_FS)?;
        let overlays = &mut *locked(&shared.overlays);
        for (call, paths) in calls.iter().flat_map(|call| paths.chunks(BATCH).map(move |paths| (call, paths))) {
            setns(&shared.own_mounts, CloneFlags::CLONE_NEWNS)?;
            let mut ready = Vec::new();
            for path in paths {
                let mut source = || {
                    let layer = call.layer_of(path)?;
                    let origin = origin_at(shared, &layer.staged(path))?;
                    let inner = origin.strip_prefix(&layer.root).ok()?;
                    let file = overlays.second(&layer.root).ok()?.join(inner);
                    Some((path, copy_mount(&file, OpenTreeFlags::empty()).ok()?, origin))
                };
                ready.extend(source());
            }
            setns(&call.namespace, CloneFlags::CLONE_NEWNS)?;
            for (path, mount, origin) in ready {
                put_in_place(shared, call, path, &mount, origin);
            }
        }
        nix::Result::Ok(())
    };
    // A placeholder that stays bare cannot be opened.
    thread::scope(|scope| drop(thread::Builder::new().spawn_scoped(scope, work)));
}

fn origin_at(shared: &Shared, path: &Path) -> Option<PathBuf> {
    placeholder::origin(&shared.records.work_folder(), path, &path.symlink_metadata().ok()?)
}

/// Unless the call has something else at the path: the file itself already, or a blank.
fn put_in_place(shared: &Shared, call: &CallMounts, path: &Path, mount: &OwnedFd, origin: PathBuf) -> Option<()> {
    let target = open_exactly(path).ok()?;
    let found = fs::read_link(way_to(&target)).ok()?;
    origin_at(shared, &found).filter(|found| *found == origin)?;
    if !call.is_writable {
        set_read_only(mount).ok()?;
    }
    attach(mount, &target).ok()?;
    call.moved().insert(mount_id(mount)?, origin);
    Some(())
}

fn mount_id(handle: impl AsFd) -> Option<u64> {
    Some(statx(handle, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID).ok()?.stx_mnt_id)
}

fn is_mount_point(path: &Path) -> bool {
    let id = |path: &Path| mount_id(open_exactly(path).ok()?);
    id(path) != path.parent().and_then(id)
}

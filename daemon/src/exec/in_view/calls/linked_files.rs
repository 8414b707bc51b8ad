//! Follows the real files with several names through the calls that copy, change or remove them.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::SystemTime,
};

use rustix::fs::OFlags;

use crate::{
    domain::locked,
    exec::in_view::{
        hard_links::{Aspect, LinkEvent, LinkedName, StagedId, Stamp},
        moved::Mover,
        places::Places,
    },
    files::time::TICK,
};

/// So many changes wait for the clock that dates files. For a later one, what was written just before counts as after.
const MAX_WAITS: usize = 20;
static WAITS: AtomicUsize = AtomicUsize::new(0);

/// `None` unless the view has a real file with several names at this path, and no copy of it.
pub fn real_at(path: &Path, mover: &Mover) -> Option<LinkedName> {
    let name = LinkedName::at(path).filter(|_| mover.would_be_copied(path))?;
    Some(LinkedName { path: mover.origin_of(path), ..name })
}

/// For after a call that may have had the kernel copy the real file.
pub fn note_copy(name: LinkedName, path: &Path, mover: &Mover) {
    if let Some(staged) = mover.staged_status(path) {
        mover.shared.write_down_link(LinkEvent::Copied(name, StagedId::of(&staged)));
    }
}

/// Lifts a file that is about to be renamed. A small one is copied now, while it is certain where the copy is.
/// `true` if it has to be mounted again.
pub fn lift(path: &Path, mover: &Mover) -> bool {
    let name = real_at(path, mover);
    let is_lifted = mover.lift(path);
    match name {
        Some(name) if is_lifted => mover.shared.write_down_link(LinkEvent::Vacated(name)),
        Some(name) => {
            copy_up(path, mover);
            note_copy(name, path, mover);
        }
        None => {}
    }
    is_lifted
}

/// By giving it the mode that it has.
fn copy_up(path: &Path, mover: &Mover) -> Option<()> {
    let handle = mover.mounts.open_staged(path, OFlags::RDONLY)?;
    handle.set_permissions(handle.metadata().ok()?.permissions()).ok()
}

/// A call that is about to change such a file, or a copy of one.
pub struct Change {
    path: PathBuf,
    /// `None` for a copy.
    real: Option<LinkedName>,
    aspect: Aspect,
    began: SystemTime,
}

impl Change {
    /// `None` if the file is of no interest.
    pub fn of(path: PathBuf, aspect: Aspect, mover: &Mover) -> Option<Self> {
        let real = real_at(&path, mover);
        let mut is_first = true;
        if real.is_none() {
            let staged = mover.staged_status(&path)?;
            let links = locked(&mover.shared.hard_links);
            is_first = !links.copy(&staged)?.has_had(aspect);
            if links.has_just_had(StagedId::of(&staged), aspect) {
                return None;
            }
        }
        if is_first && WAITS.fetch_add(1, Ordering::Relaxed) < MAX_WAITS {
            thread::sleep(TICK);
        }
        Some(Self { path, real, aspect, began: SystemTime::now() - TICK })
    }

    pub fn confirm(self, mover: &Mover) {
        if let Some(name) = self.real {
            note_copy(name, &self.path, mover);
        }
        if let Some(staged) = mover.staged_status(&self.path) {
            mover.shared.write_down_link(LinkEvent::Changed(StagedId::of(&staged), self.aspect, self.began));
        }
    }
}

/// A name that a call is about to remove or replace.
pub struct Removal {
    path: PathBuf,
    /// `None` for the real file.
    copy: Option<StagedId>,
    event: LinkEvent,
}

impl Removal {
    /// `None` if the file is of no interest.
    pub fn of(path: &Path, mover: &Mover) -> Option<Self> {
        if let Some(name) = real_at(path, mover) {
            return Some(Self { path: path.into(), copy: None, event: LinkEvent::Vacated(name) });
        }
        let links = locked(&mover.shared.hard_links);
        if !links.has_copies() {
            return None;
        }
        let staged = mover.staged_status(path)?;
        let origin = links.copy(&staged)?.origin.clone();
        let copy = StagedId::of(&staged);
        let event =
            if staged.nlink() == 1 { LinkEvent::Removed(copy, Stamp::of(&staged)) } else { LinkEvent::Vacated(origin) };
        Some(Self { path: path.into(), copy: Some(copy), event })
    }

    /// The call may have failed.
    pub fn confirm(self, mover: &Mover) {
        let is_still_there = match (&self.event, self.copy) {
            (LinkEvent::Vacated(name), None) => real_at(&self.path, mover).is_some_and(|real| real.path == name.path),
            (_, copy) => mover.staged_status(&self.path).map(|staged| StagedId::of(&staged)) == copy,
        };
        if !is_still_there {
            mover.shared.write_down_link(self.event);
        }
    }
}

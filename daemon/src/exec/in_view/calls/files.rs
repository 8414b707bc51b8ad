//! The calls that change files: moving one must copy nothing, and a copy that cannot fit must not begin.
//!
//! A call is left to its process, with its own rights, once the view is prepared for it. Another process can change what
//! a path leads to meanwhile, so whatever is read or written for a call is opened without following any link.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use nix::unistd::geteuid;

use super::{
    folders,
    git_index::IndexGuard,
    git_objects,
    linked_files::{self, Change, Removal},
    numbers::Name,
    toolchain_links,
};
use crate::exec::{
    attributes,
    in_view::{
        CallMounts, Layout,
        hard_links::{Aspect, HardLinks},
        moved::Mover,
        overlays,
        placeholder::LARGE,
        shared::Shared,
    },
    intercept::Answer,
    observed::MOST,
    system_call::{Reply, SystemCall},
};
use crate::{domain::locked, files::disk::has_several_names};

pub struct Files {
    shared: &'static Shared,
    mover: Mover,
    index_guard: IndexGuard,
    toolchains: Vec<PathBuf>,
    closed_folders: Vec<PathBuf>,
}

impl Files {
    pub fn new(shared: &'static Shared, layout: &Layout, mounts: Arc<CallMounts>) -> Self {
        // The daemon adds to them too.
        let mut hard_links = locked(&shared.hard_links);
        *hard_links = HardLinks::read(&shared.records.work_folder());
        Self {
            closed_folders: layout.closed_folders(),
            shared,
            mover: Mover { shared, mounts },
            index_guard: IndexGuard::of(layout),
            toolchains: layout.toolchains_on_its_disk.clone(),
        }
    }

    pub fn rename(&mut self, call: &SystemCall, from: Name, to: Name) -> Option<Answer> {
        let from = in_view(&from.path(call)?)?;
        let status = from.symlink_metadata().ok()?;
        let to = in_view(&to.path(call)?)?;
        let has_flag = |flag| call.number == libc::SYS_renameat2 && call.args[4] as u32 & flag != 0;
        let is_exchange = has_flag(libc::RENAME_EXCHANGE);
        let is_in_the_way = |there: Metadata| has_flag(libc::RENAME_NOREPLACE) || there.is_dir() != status.is_dir();
        if !is_exchange && to.symlink_metadata().is_ok_and(is_in_the_way) {
            // `mv` begins with such a call, which fails. In the trace it would lose the file's origin.
            return None;
        }
        if status.is_dir() && !is_exchange && folders::would_replace_a_full_one(&from, &to, &self.mover) {
            // An overlay refuses it too, but only after the folder is rebuilt, and it dates the folder above.
            return Some(Answer::Now(Reply::Fail(libc::ENOTEMPTY)));
        }
        self.shared.records.add_rename(&from, &to, is_exchange);
        if status.is_dir() {
            folders::prepare(&from, &self.mover);
            return None;
        }
        self.index_guard.check(&from, &to, self.shared.records, &*self.mover.mounts);
        let mounts = &self.mover.mounts;
        // To another mount it is copied, and then removed.
        if mounts.layer_of(&from)?.root != mounts.layer_of(&to)?.root {
            return None;
        }
        let removal = if is_exchange || from == to { None } else { Removal::of(&to, &self.mover) };
        let has_lifted_target =
            if is_exchange { linked_files::lift(&to, &self.mover) } else { self.mover.unmount(&to) };
        let has_lifted = linked_files::lift(&from, &self.mover) || has_lifted_target;
        self.afterwards(if has_lifted { vec![from, to] } else { Vec::new() }, removal)
    }

    pub fn unlink(&mut self, call: &SystemCall, name: Name) -> Option<Answer> {
        let path = in_view(&name.path(call)?)?;
        if self.index_guard.spares(&path, call.pid) {
            return Some(Answer::Now(Reply::Done));
        }
        let removal = Removal::of(&path, &self.mover);
        self.afterwards(if self.mover.unmount(&path) { vec![path] } else { Vec::new() }, removal)
    }

    /// A closed folder shows as empty. `rm -r` uses another call, and means what is in it too.
    pub fn remove_folder(&mut self, call: &SystemCall, name: Name) -> Option<Answer> {
        let path = name.path(call).filter(|_| !self.closed_folders.is_empty()).and_then(|path| in_view(&path));
        if path.is_some_and(|path| self.closed_folders.contains(&path) && path.is_dir()) {
            return Some(Answer::Now(Reply::Fail(libc::ENOTEMPTY)));
        }
        self.unlink(call, name)
    }

    /// The call may have failed, so each name is looked at.
    fn afterwards(&self, unmounted: Vec<PathBuf>, removal: Option<Removal>) -> Option<Answer> {
        if unmounted.is_empty() && removal.is_none() {
            return None;
        }
        let mover = self.mover.clone();
        Some(Answer::GoOnAndThen(Box::new(move || {
            mover.mount(&unmounted);
            if let Some(removal) = removal {
                removal.confirm(&mover);
            }
        })))
    }

    pub fn link(&self, call: &SystemCall, from: Name, to: Name) -> Option<Answer> {
        let from = from.path(call)?;
        let to = to.path(call)?;
        if git_objects::is_link_to_another_repository(&from, &to) {
            return Some(Answer::Now(Reply::Fail(libc::EXDEV)));
        }
        let from = in_view(&from)?;
        if let Some(reply) =
            in_view(&to).and_then(|to| toolchain_links::copy(&from, &to, &self.toolchains, &self.mover.mounts))
        {
            return Some(Answer::Now(reply));
        }
        locked(&self.shared.records.reads).note_link(&from);
        if let Some(refusal) = self.refuse_unless_it_fits(&from) {
            return Some(Answer::Now(refusal));
        }
        let linked = linked_files::real_at(&from, &self.mover);
        // One that has been written to may still be open, and later writes would miss its copy. That link fails.
        if self.mover.would_be_copied(&from) {
            self.mover.stage_whole(&from);
        }
        // The overlay would go on showing the real file's inode under the old name.
        let shows_real = self.mover.mounts.shows_real(&from);
        let root = self.mover.mounts.layer_of(&from).filter(|_| shows_real || linked.is_some())?.root.clone();
        let mover = self.mover.clone();
        Some(Answer::GoOnAndThen(Box::new(move || {
            let _ = overlays::forget_names(&root, true);
            if let Some(name) = linked {
                linked_files::note_copy(name, &from, &mover);
            }
        })))
    }

    pub fn date_now(&self, call: &SystemCall, name: Name) -> Option<Answer> {
        if git_objects::is_too_large_to_date(&name.path(call)?) {
            return Some(Answer::Now(Reply::Done));
        }
        self.change(call, name, Aspect::ContentOrTime)
    }

    pub fn change(&self, call: &SystemCall, name: Name, aspect: Aspect) -> Option<Answer> {
        let path = name.path(call)?;
        // Root's overlay shows every group as it is.
        if aspect == Aspect::Mode
            && attributes::Change::of(call).is_some_and(|change| change.overrides_inherited_group(&path))
            && !geteuid().is_root()
        {
            return Some(Answer::Now(Reply::Fail(libc::EPERM)));
        }
        path.metadata().ok().filter(|status| is_large(status) || self.may_be_linked(status))?;
        let path = path.canonicalize().ok()?;
        self.refuse_unless_it_fits(&path).map(Answer::Now).or_else(|| self.note_change(path, aspect))
    }

    /// Nothing is copied of a file that is emptied, so it always fits.
    pub fn empty(&self, call: &SystemCall, name: Name) -> Option<Answer> {
        let path = name.path(call)?;
        path.metadata().ok().filter(|status| self.may_be_linked(status))?;
        self.note_change(path.canonicalize().ok()?, Aspect::Any)
    }

    fn may_be_linked(&self, status: &Metadata) -> bool {
        has_several_names(status) || (status.is_file() && locked(&self.shared.hard_links).has_copies())
    }

    fn note_change(&self, path: PathBuf, aspect: Aspect) -> Option<Answer> {
        let change = Change::of(path, aspect, &self.mover)?;
        let mover = self.mover.clone();
        Some(Answer::GoOnAndThen(Box::new(move || change.confirm(&mover))))
    }

    fn refuse_unless_it_fits(&self, path: &Path) -> Option<Reply> {
        let status = path.symlink_metadata().ok().filter(is_large)?;
        if !self.mover.would_be_copied(path) || self.shared.records.watch.has_room_for(room_for(&status)) {
            return None;
        }
        let too_large = &mut self.shared.records.observed().too_large;
        if too_large.len() < MOST {
            too_large.insert(path.into());
        }
        Some(Reply::Fail(libc::EFBIG))
    }

    /// A program would go on by reading and writing if this failed, so the processes are ended.
    pub fn copy(&self, call: &SystemCall, from: i32, to: i32) -> Option<Reply> {
        let source = call.path(from, None)?.metadata().ok().filter(is_large)?;
        call.path(to, None)?.metadata().ok().filter(|target| target.is_file() && target.len() == 0)?;
        if self.shared.records.watch.has_room_for(room_for(&source)) {
            return None;
        }
        self.shared.records.stop_for(self.shared.records.watch.exceeded_by_copying(source.len()));
        Some(Reply::Fail(libc::EFBIG))
    }
}

fn is_large(status: &Metadata) -> bool {
    status.is_file() && status.len() >= LARGE
}

fn room_for(status: &Metadata) -> u64 {
    status.len().min(status.blocks() * 512)
}

/// A link at its end is what is meant, so that is not followed.
pub fn in_view(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

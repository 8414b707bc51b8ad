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

use super::{folders, git_index::IndexGuard, git_objects, numbers::Name, toolchain_links};
use crate::domain::locked;
use crate::exec::{
    intercept::Answer,
    namespace::{CallMounts, Layout, moved::Mover, overlays, placeholder::LARGE, shared::Shared},
    observed::MOST,
    system_call::{Reply, SystemCall},
};

pub struct Files {
    shared: &'static Shared,
    mover: Mover,
    index_guard: IndexGuard,
    toolchains: Vec<PathBuf>,
    closed_folders: Vec<PathBuf>,
}

impl Files {
    pub fn new(shared: &'static Shared, layout: &Layout, mounts: Arc<CallMounts>) -> Self {
        let closed = layout.covers.iter().filter(|cover| cover.is_folder && cover.is_closed());
        Self {
            closed_folders: closed.map(|cover| cover.path.clone()).collect(),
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
        if is_exchange {
            let between = PathBuf::from("exchanged");
            self.shared.renames.add(&[&from, &between, &to, &from, &between, &to].map(PathBuf::clone));
        } else if to.symlink_metadata().is_ok_and(is_in_the_way) {
            // `mv` begins with such a call, which fails. In the trace it would lose the file's origin.
            return None;
        } else {
            self.shared.renames.add(&[from.clone(), to.clone()]);
        }
        if status.is_dir() {
            folders::prepare(&from, &self.mover);
            return None;
        }
        self.index_guard.check(&from, &to, self.shared, &self.mover.mounts);
        let mounts = &self.mover.mounts;
        // To another mount it is copied, and then removed.
        if mounts.layer_of(&from)?.root != mounts.layer_of(&to)?.root {
            return None;
        }
        let has_lifted_target = if is_exchange { self.mover.lift(&to) } else { self.mover.unmount(&to) };
        (self.mover.lift(&from) || has_lifted_target).then(|| self.mount_afterwards(vec![from, to]))
    }

    pub fn unlink(&mut self, call: &SystemCall, name: Name) -> Option<Answer> {
        if !self.mover.mounts.has_moved_files() && !self.index_guard.has_any_to_spare() {
            return None;
        }
        let path = in_view(&name.path(call)?)?;
        if self.index_guard.spares(&path, call.pid) {
            return Some(Answer::Now(Reply::Done));
        }
        self.mover.unmount(&path).then(|| self.mount_afterwards(vec![path]))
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
    fn mount_afterwards(&self, paths: Vec<PathBuf>) -> Answer {
        let mover = self.mover.clone();
        Answer::GoOnAndThen(Box::new(move || mover.mount(&paths)))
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
        locked(&self.shared.reads).note_link(&from);
        let refusal = self.refuse_unless_it_fits(&from);
        // One that has been written to may still be open, and later writes would miss its copy. That link fails.
        if refusal.is_none() && self.mover.would_be_copied(&from) {
            self.mover.stage_whole(&from);
        }
        if let Some(refusal) = refusal {
            return Some(Answer::Now(refusal));
        }
        // The overlay would go on showing the real file's inode under the old name.
        let root = self.mover.mounts.layer_of(&from).filter(|_| self.mover.mounts.shows_real(&from))?.root.clone();
        Some(Answer::GoOnAndThen(Box::new(move || _ = overlays::forget_names(&root, true))))
    }

    pub fn date_now(&self, call: &SystemCall, name: Name) -> Option<Reply> {
        if git_objects::is_too_large_to_date(&name.path(call)?) { Some(Reply::Done) } else { self.change(call, name) }
    }

    pub fn change(&self, call: &SystemCall, name: Name) -> Option<Reply> {
        let path = name.path(call)?;
        path.metadata().ok().filter(is_large)?;
        self.refuse_unless_it_fits(&path.canonicalize().ok()?)
    }

    fn refuse_unless_it_fits(&self, path: &Path) -> Option<Reply> {
        let status = path.symlink_metadata().ok().filter(is_large)?;
        if !self.mover.would_be_copied(path) || self.shared.watch.has_room_for(room_for(&status)) {
            return None;
        }
        let too_large = &mut self.shared.observed().too_large;
        if too_large.len() < MOST {
            too_large.insert(path.into());
        }
        Some(Reply::Fail(libc::EFBIG))
    }

    /// A program would go on by reading and writing if this failed, so the processes are ended.
    pub fn copy(&self, call: &SystemCall, from: i32, to: i32) -> Option<Reply> {
        let source = call.path(from, None)?.metadata().ok().filter(is_large)?;
        call.path(to, None)?.metadata().ok().filter(|target| target.is_file() && target.len() == 0)?;
        if self.shared.watch.has_room_for(room_for(&source)) {
            return None;
        }
        self.shared.stop_for(self.shared.watch.exceeded_by_copying(source.len()));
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
fn in_view(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

//! The calls that rename, link or remove in a copy.

use std::{fs::Metadata, path::PathBuf};

use super::{paths::Paths, resolve::Resolved};
use crate::{
    domain::locked,
    exec::{
        in_view::{
            Layout,
            calls::{
                Duties,
                between_folders::{self, Passage},
                git_index::IndexGuard,
                git_objects,
            },
            records::Records,
        },
        system_call::{Reply, SystemCall},
    },
};

pub struct Entries {
    records: &'static Records,
    duties: Duties,
    index_guard: IndexGuard,
    closed_folders: Vec<PathBuf>,
}

impl Entries {
    pub fn new(records: &'static Records, layout: &Layout, duties: Duties) -> Self {
        Self { records, duties, index_guard: IndexGuard::of(layout), closed_folders: layout.closed_folders() }
    }

    pub fn rename(&mut self, call: &SystemCall, from: &Resolved, to: &Resolved, paths: &Paths) -> Option<Reply> {
        let status = from.host.symlink_metadata().ok()?;
        let has_flag = |flag| call.number == libc::SYS_renameat2 && call.args[4] as u32 & flag != 0;
        let is_exchange = has_flag(libc::RENAME_EXCHANGE);
        let is_in_the_way = |there: Metadata| has_flag(libc::RENAME_NOREPLACE) || there.is_dir() != status.is_dir();
        // `mv` begins with such a call, which fails. In the trace it would lose the file's origin.
        let will_fail = !is_exchange && to.host.symlink_metadata().is_ok_and(is_in_the_way);
        if !will_fail {
            let holds_a_fixed_one = |path: &Resolved| paths.copies.fixed.iter().any(|it| it.starts_with(&path.seen));
            if holds_a_fixed_one(from) || holds_a_fixed_one(to) {
                return Some(Reply::Fail(libc::EBUSY));
            }
            if paths.copies.uncopied.contains(&from.seen) {
                return Some(Reply::Fail(libc::EACCES));
            }
            self.records.add_rename(&from.seen, &to.seen, is_exchange);
            self.index_guard.check(&from.seen, &to.seen, self.records, paths);
        }
        self.pass(call, Passage::Rename, from, to, paths)
    }

    pub fn link(&self, call: &SystemCall, from: &Resolved, to: &Resolved, paths: &Paths) -> Option<Reply> {
        if git_objects::is_link_to_another_repository(&from.host, &to.host) {
            return Some(Reply::Fail(libc::EXDEV));
        }
        if paths.copies.uncopied.contains(&from.seen) {
            return Some(Reply::Fail(libc::EPERM));
        }
        locked(&self.records.reads).note_link(&from.seen);
        self.pass(call, Passage::Link, from, to, paths)
    }

    fn pass(&self, call: &SystemCall, how: Passage, from: &Resolved, to: &Resolved, paths: &Paths) -> Option<Reply> {
        if !self.duties.moves_between_folders {
            return None;
        }
        between_folders::carry_out(call, how, &from.seen, &to.seen, paths)
    }

    pub fn remove(&mut self, call: &SystemCall, path: &Resolved, paths: &Paths) -> Option<Reply> {
        if paths.copies.fixed.contains(&path.seen) {
            return Some(Reply::Fail(libc::EBUSY));
        }
        self.index_guard.spares(&path.seen, call.pid).then_some(Reply::Done)
    }

    /// A closed folder shows as empty. `rm -r` uses another call, and means what is in it too.
    pub fn remove_folder(&mut self, call: &SystemCall, path: &Resolved, paths: &Paths) -> Option<Reply> {
        if self.closed_folders.contains(&path.seen) && path.host.is_dir() {
            return Some(Reply::Fail(libc::ENOTEMPTY));
        }
        self.remove(call, path, paths)
    }
}

//! Ends a view's processes if together they are too many, use too much memory or stage too much.
//!
//! It looks ten times a second, since no limit of the kernel's covers root, or several processes together.

use std::{
    fs::File,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use nix::{
    sys::{statvfs::fstatvfs, sysinfo::sysinfo},
    unistd::{SysconfVar, sysconf},
};

use super::{Exceeded, Limits, placeholder};
use crate::{
    exec::family,
    files::{open_folder::OpenFolder, tree, way_to},
};

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Watch(Mutex<State>);

#[derive(Default)]
struct State {
    limits: Limits,
    /// Those that it stages in.
    folders: Vec<File>,
    /// At most this much is staged.
    staged: u64,
    /// The room that the disk had at the last look.
    free: u64,
    exceeded: Option<Exceeded>,
    census: family::Census,
}

impl Watch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For each call, and from a thread that sees the real folders.
    pub fn set(&self, limits: &Limits) {
        let mut state = self.state();
        // A call's mounts may cover their paths.
        state.folders = limits.staged_in.iter().flat_map(File::open).collect();
        state.limits = limits.clone();
        state.exceeded = None;
        state.staged = limits.staged_before.max(if family::descendants_exist() { state.staged } else { 0 });
        state.free = state.free_bytes();
    }

    pub fn take_exceeded(&self) -> Option<Exceeded> {
        self.state().exceeded.take()
    }

    pub fn set_exceeded(&self, limit: Exceeded) {
        self.state().exceeded.get_or_insert(limit);
    }

    pub fn has_room_for(&self, bytes: u64) -> bool {
        let mut state = self.state();
        state.count_if_near_limit(bytes);
        state.staged.saturating_add(bytes) <= state.most()
    }

    pub fn exceeded_by_copying(&self, bytes: u64) -> Exceeded {
        Exceeded::Copy { bytes, most: self.state().limits.staged }
    }

    /// Never returns.
    pub fn keep(&self, stop_for: impl Fn(Exceeded)) {
        loop {
            std::thread::sleep(INTERVAL);
            let passed = if family::descendants_exist() { self.state().passed_limit() } else { None };
            passed.into_iter().for_each(&stop_for);
        }
    }
}

impl State {
    /// A turn that is over its limit already may still delete.
    fn most(&self) -> u64 {
        self.limits.staged.max(self.limits.staged_before + (1 << 20))
    }

    /// Counting takes a walk, so it waits until the disk has lost enough room for the limit to be within `bytes`.
    fn count_if_near_limit(&mut self, bytes: u64) {
        let free = self.free_bytes();
        self.staged += std::mem::replace(&mut self.free, free).saturating_sub(free);
        if self.staged.saturating_add(bytes) > self.most() {
            self.staged = self.count().unwrap_or(self.staged);
        }
    }

    /// `None` if that cannot be done.
    fn count(&self) -> Option<u64> {
        const MAX_LEVELS: usize = 256;
        let mut counted = 0;
        for folder in self.folders.iter().map(|folder| way_to(folder).join(".")) {
            if self.limits.copied.is_some() {
                // Without a namespace, the supervisor has no right to list what a process has closed.
                counted += OpenFolder::open(&folder).ok()?.bytes(MAX_LEVELS)?;
            } else {
                tree::visit(&folder, |staged, status| counted += placeholder::counted_bytes(staged, status));
            }
        }
        Some(counted.saturating_sub(self.limits.copied.unwrap_or(0)))
    }

    fn passed_limit(&mut self) -> Option<Exceeded> {
        self.count_if_near_limit(0);
        let limits = &self.limits;
        let memory = limits.memory.or_else(|| Some(sysinfo().ok()?.ram_total() / 2)).unwrap_or(u64::MAX);
        let page = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096).unsigned_abs();
        let members = self.census.descendants();
        if members.iter().map(|member| member.threads).sum::<u64>() > limits.processes {
            Some(Exceeded::Processes(limits.processes))
        } else if members.iter().map(|member| member.resident_pages * page).sum::<u64>() > memory {
            Some(Exceeded::Memory(memory))
        } else if self.staged > self.most() {
            Some(Exceeded::Staged(limits.staged))
        } else {
            None
        }
    }

    fn free_bytes(&self) -> u64 {
        let disk = self.folders.first().and_then(|folder| fstatvfs(folder).ok());
        disk.map_or(0, |disk| disk.blocks_free() * disk.fragment_size())
    }
}

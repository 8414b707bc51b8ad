//! Ends a view's processes if together they are too many, use too much memory or stage too much.
//!
//! It looks ten times a second, since no limit of the kernel's covers root, or several processes together.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use nix::{
    sys::{statvfs::statvfs, sysinfo::sysinfo},
    unistd::{SysconfVar, sysconf},
};

use super::{Exceeded, Limits, traces::Tracer};
use crate::{exec::family, files::tree};

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Watch(Mutex<State>);

#[derive(Default)]
struct State {
    limits: Limits,
    /// At most this much is staged.
    staged: u64,
    /// The room that the disk had at the last look.
    free: u64,
    exceeded: Option<Exceeded>,
}

impl Watch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For each call.
    pub fn set(&self, limits: &Limits) {
        let mut state = self.state();
        state.limits = limits.clone();
        state.exceeded = None;
        state.staged = limits.staged_before.max(if family::descendants_exist() { state.staged } else { 0 });
        state.free = free_bytes(limits);
    }

    pub fn take_exceeded(&self) -> Option<Exceeded> {
        self.state().exceeded.take()
    }

    /// Never returns.
    pub fn keep(&self, cut_short: &Tracer, exceeded: &Tracer) {
        loop {
            std::thread::sleep(INTERVAL);
            if !family::descendants_exist() {
                continue;
            }
            let mut state = self.state();
            let Some(passed) = state.passed_limit() else { continue };
            state.exceeded.get_or_insert(passed);
            exceeded.add(&[passed.to_string().into()]);
            cut_short.add_open_files(None);
            family::kill_all(&family::descendants());
        }
    }
}

impl State {
    fn passed_limit(&mut self) -> Option<Exceeded> {
        let limits = &self.limits;
        let memory = limits.memory.or_else(|| Some(sysinfo().ok()?.ram_total() / 2)).unwrap_or(u64::MAX);
        let page = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096).unsigned_abs();
        // A turn that is over its limit already may still delete.
        let most = limits.staged.max(limits.staged_before + (1 << 20));
        // Counting takes a walk, so it waits until the disk has lost enough room for the limit to have been passed.
        let free = free_bytes(limits);
        self.staged += std::mem::replace(&mut self.free, free).saturating_sub(free);
        if self.staged > most {
            self.staged = tree::disk_use(&limits.staged_in);
        }
        let members = family::descendants();
        if members.iter().map(|member| member.threads).sum::<u64>() > limits.processes {
            Some(Exceeded::Processes(limits.processes))
        } else if members.iter().map(|member| member.resident_pages * page).sum::<u64>() > memory {
            Some(Exceeded::Memory(memory))
        } else if self.staged > most {
            Some(Exceeded::Staged(limits.staged))
        } else {
            None
        }
    }
}

fn free_bytes(limits: &Limits) -> u64 {
    let disk = limits.staged_in.first().and_then(|folder| statvfs(folder).ok());
    disk.map_or(0, |disk| disk.blocks_free() * disk.fragment_size())
}

//! Ends a call that has too many processes, uses too much memory or stages too much.
//!
//! It looks ten times a second, since no limit of the kernel's covers root, or several processes together.

use std::{path::PathBuf, sync::OnceLock, time::Duration};

use nix::{
    sys::{statvfs::statvfs, sysinfo::sysinfo},
    unistd::{SysconfVar, sysconf},
};

use super::{Exceeded, Limits, Tracer};
use crate::{exec::family, files::tree};

const INTERVAL: Duration = Duration::from_millis(100);

/// Never returns.
pub fn watch(limits: &Limits, staged_in: &[PathBuf], cut_short: &Tracer, exceeded: &OnceLock<Exceeded>) {
    let memory = limits.memory.or_else(|| Some(sysinfo().ok()?.ram_total() / 2)).unwrap_or(u64::MAX);
    let page = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096).unsigned_abs();
    let free = || {
        let disk = staged_in.first().and_then(|folder| statvfs(folder).ok());
        disk.map_or(0, |disk| disk.blocks_free() * disk.fragment_size())
    };
    // A turn that is over its limit already may still delete.
    let most = limits.staged.max(limits.staged_before + (1 << 20));
    let (mut staged, mut was_free) = (limits.staged_before, free());
    loop {
        std::thread::sleep(INTERVAL);
        // Counting takes a walk, so it waits until the disk has lost enough room for the limit to have been passed.
        let is_free = free();
        staged += std::mem::replace(&mut was_free, is_free).saturating_sub(is_free);
        if staged > most {
            staged = tree::disk_use(staged_in);
        }
        let members = family::descendants();
        let passed = if members.iter().map(|member| member.threads).sum::<u64>() > limits.processes {
            Exceeded::Processes(limits.processes)
        } else if members.iter().map(|member| member.resident_pages * page).sum::<u64>() > memory {
            Exceeded::Memory(memory)
        } else if staged > most {
            Exceeded::Staged(limits.staged)
        } else {
            continue;
        };
        exceeded.get_or_init(|| passed);
        cut_short.add_open_files();
        family::kill_all(&members);
    }
}

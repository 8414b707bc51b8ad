//! Renames and links from one folder to another, for a process that Landlock ABI 1 does not let do so.

use std::{path::Path, thread};

use rustix::fs::{AtFlags, OFlags, RenameFlags, linkat, renameat_with};

use crate::exec::{
    capabilities,
    in_view::places::Places,
    system_call::{Reply, SystemCall},
};

#[derive(Clone, Copy)]
pub enum Passage {
    Rename,
    Link,
}

/// Both paths are canonical in the view. `None` if the call is to be left to the kernel.
pub fn carry_out(call: &SystemCall, passage: Passage, from: &Path, to: &Path, places: &impl Places) -> Option<Reply> {
    if from.parent() == to.parent() {
        return None;
    }
    let open = |path: &Path| places.open_staged(path.parent()?, OFlags::PATH | OFlags::DIRECTORY);
    let (old_folder, new_folder) = open(from).zip(open(to))?;
    let (old_name, new_name) = from.file_name().zip(to.file_name())?;
    let flags = if call.number == libc::SYS_renameat2 { call.args[4] as u32 } else { 0 };
    let flags = RenameFlags::from_bits(flags).filter(|flags| !flags.contains(RenameFlags::WHITEOUT))?;
    // With no more rights than the process has.
    let work = || {
        capabilities::drop_all()?;
        match passage {
            Passage::Rename => renameat_with(&old_folder, old_name, &new_folder, new_name, flags),
            Passage::Link => linkat(&old_folder, old_name, &new_folder, new_name, AtFlags::empty()),
        }
    };
    thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, work).ok()?.join().ok()).map(Reply::of)
}

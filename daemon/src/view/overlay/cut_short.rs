//! Finds the staged files that a limit or a full disk left half written.

use std::{
    fs::{self, Metadata},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use super::Overlay;
use crate::{
    exec::in_view::{Trace, placeholder},
    files::{
        in_use,
        time::{self, Version},
        tree,
    },
    view::findings::FailedWrite,
};

const NEARLY_FULL_BYTES: u128 = 4 << 20;
/// If so much cannot be written after a call, one of its own writes has most likely failed.
const PROBE_BYTES: usize = 256 << 10;

/// A file that the last call wrote.
struct Written {
    staged: PathBuf,
    /// As the view has it.
    path: PathBuf,
    status: Metadata,
}

impl Written {
    /// It is left out in any case, and the room is needed to write that down, and to keep the rest of the work.
    fn emptied(self) -> Self {
        let _ = fs::OpenOptions::new().write(true).truncate(true).custom_flags(libc::O_NOFOLLOW).open(&self.staged);
        Self { status: self.staged.symlink_metadata().unwrap_or(self.status), ..self }
    }
}

impl Overlay {
    /// Returns the paths of those that are new. `is_running` is whether a process may be changing the upper folders.
    pub(super) fn find_cut_short(&mut self, hit_file_limit: bool, is_running: bool) -> Vec<PathBuf> {
        let mut cut = self.open_when_stopped();
        let (at_limit, others): (Vec<_>, Vec<_>) =
            self.measure().into_iter().partition(|file| Some(file.status.len()) == self.record.call.file_bytes);
        if !others.is_empty() && self.is_disk_full() {
            self.record.findings.failed_write = Some(FailedWrite::FullDisk);
            // A process could put a link on the way to the file.
            cut.extend(
                ended_by_a_failed_write(others).into_iter().map(|it| if is_running { it } else { it.emptied() }),
            );
        } else if hit_file_limit && at_limit.is_empty() {
            // The write began past the limit, as it does in a copy of a sparse file.
            self.record.findings.failed_write = Some(FailedWrite::TooLarge);
            let last = others.iter().map(|file| time::modified(&file.status)).max();
            let latest = others.into_iter().filter(|file| Some(time::modified(&file.status)) == last);
            cut.extend(ended_by_a_failed_write(latest.collect()));
        }
        cut.extend(at_limit);
        let mut paths = Vec::new();
        for Written { path, status, .. } in cut {
            if !self.record.findings.cut_short.contains(&Version::of(&status)) {
                self.record.findings.cut_short.push(Version::of(&status));
                paths.push(path);
            }
        }
        paths
    }

    /// As the supervisor listed them.
    fn open_when_stopped(&self) -> Vec<Written> {
        let staged = |real: PathBuf| {
            let staged = self.staged_for(&real)?;
            let status = staged.symlink_metadata().ok().filter(Metadata::is_file)?;
            // SQLite recovers from its logs, which are applied with it.
            (!in_use::is_database(in_use::principal(&staged))).then_some(Written { staged, path: real, status })
        };
        Trace::CutShort.read(&self.work_folder()).into_iter().filter_map(staged).collect()
    }

    /// Before a later call can write them anew.
    pub fn forget_open_files(&self) {
        Trace::CutShort.clear(&self.work_folder());
    }

    /// Counts the room that the view takes, and returns the files that the last call has written.
    fn measure(&mut self) -> Vec<Written> {
        let mut written = Vec::new();
        let mut bytes = 0;
        let uppers = self.layers.iter().map(|root| (self.upper(root), root.as_path()));
        let withheld = self.withheld.iter().map(|real| (self.withheld_at(real), real.as_path()));
        for (folder, root) in uppers.chain(withheld).chain([(self.tmp(), Path::new("/"))]) {
            tree::visit(&folder, |staged, status| {
                bytes += placeholder::counted_bytes(staged, status);
                // Only a process can leave a file half written, and no other call has this limit.
                let is_written = self.record.call.file_bytes.is_some()
                    && status.modified().is_ok_and(|time| self.record.call.may_have_made(time));
                if status.is_file() && is_written {
                    let path = root.join(staged.strip_prefix(&folder).unwrap_or(staged));
                    written.push(Written { staged: staged.into(), path, status: status.clone() });
                }
            });
        }
        self.turn.bytes = bytes;
        written
    }

    fn is_disk_full(&self) -> bool {
        if !tree::free_bytes(&self.work_folder()).is_ok_and(|free| free < NEARLY_FULL_BYTES) {
            return false;
        }
        // The figure leaves out what is reserved for root.
        let probe = self.work_folder().join("probe");
        let is_full = fs::write(&probe, vec![1; PROBE_BYTES]).is_err();
        let _ = fs::remove_file(probe);
        is_full
    }
}

/// A write fails at the end of a block. This is the last file that ends there, and those after it that are empty.
fn ended_by_a_failed_write(mut files: Vec<Written>) -> Vec<Written> {
    const BLOCK: u64 = 512;
    files.retain(|file| file.status.len().is_multiple_of(BLOCK));
    let order = |file: &Written| (time::modified(&file.status), file.status.len());
    if let Some(last) = files.iter().filter(|file| file.status.len() > 0).map(order).max() {
        files.retain(|file| order(file) == last || (file.status.len() == 0 && order(file).0 >= last.0));
    }
    files
}

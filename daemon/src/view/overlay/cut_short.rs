//! Finds the staged files that a limit or a full disk left half written.

use std::{
    fs::{self, Metadata},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use super::{Overlay, notice::FailedWrite};
use crate::{
    exec::namespace::Trace,
    files::{
        time::{self, Version},
        tree,
    },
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
    /// Returns the paths of those that are new.
    pub(super) fn find_cut_short(&mut self, hit_file_limit: bool) -> Vec<PathBuf> {
        let mut cut = self.open_when_stopped();
        let (at_limit, others): (Vec<_>, Vec<_>) =
            self.written().into_iter().partition(|file| Some(file.status.len()) == self.call.file_bytes);
        if !others.is_empty() && self.is_disk_full() {
            self.findings.failed_write = Some(FailedWrite::FullDisk);
            cut.extend(ended_by_a_failed_write(others).into_iter().map(Written::emptied));
        } else if hit_file_limit && at_limit.is_empty() {
            // The write began past the limit, as it does in a copy of a sparse file.
            self.findings.failed_write = Some(FailedWrite::TooLarge);
            let last = others.iter().map(|file| time::modified(&file.status)).max();
            let latest = others.into_iter().filter(|file| Some(time::modified(&file.status)) == last);
            cut.extend(ended_by_a_failed_write(latest.collect()));
        }
        cut.extend(at_limit);
        let mut paths = Vec::new();
        for Written { path, status, .. } in cut {
            if !self.findings.cut_short.contains(&Version::of(&status)) {
                self.findings.cut_short.push(Version::of(&status));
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
            Some(Written { staged, path: real, status })
        };
        Trace::CutShort.read(&self.work_folder()).into_iter().filter_map(staged).collect()
    }

    /// Before a later call can write them anew.
    pub(super) fn forget_open_files(&self) {
        let _ = fs::remove_file(Trace::CutShort.file(&self.work_folder()));
    }

    fn written(&self) -> Vec<Written> {
        // Only a process can leave a file half written, and no other call has this limit.
        if self.call.file_bytes.is_none() {
            return Vec::new();
        }
        let mut written = Vec::new();
        let uppers = self.layers.iter().map(|root| (self.upper(root), root.as_path()));
        for (folder, root) in uppers.chain([(self.tmp(), Path::new("/"))]) {
            tree::visit(&folder, |staged, status| {
                let is_written = status.modified().is_ok_and(|time| self.call.may_have_made(time));
                if status.is_file() && is_written {
                    let path = root.join(staged.strip_prefix(&folder).unwrap_or(staged));
                    written.push(Written { staged: staged.into(), path, status: status.clone() });
                }
            });
        }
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

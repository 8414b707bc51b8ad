//! What only the supervisor can see of a call, written down for the daemon: what it renames, which stand-ins
//! it reads, and which files it was still writing when it had to be ended.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::Layout;
use crate::{
    exec::{family, tag::Tag},
    files::in_use,
};

/// It lies outside what a call's size is counted in.
const MAX_BYTES: u64 = 64 << 20;

/// A file in a view's work folder, with paths that each end in a NUL.
#[derive(Clone, Copy)]
pub enum Trace {
    /// The old and the new path of each rename that was asked for, whether or not it then succeeded.
    Renames,
    CutShort,
    /// In place of paths, the words for each limit that has ended the processes.
    Exceeded,
    /// The secrets whose stand-ins were read.
    Read,
    /// In place of paths, each [event](super::hard_links::LinkEvent) as JSON.
    HardLinks,
}

impl Trace {
    pub fn file(self, work_folder: &Path) -> PathBuf {
        work_folder.join(match self {
            Self::Renames => "renames",
            Self::CutShort => "cut-short",
            Self::Exceeded => "exceeded",
            Self::Read => "read",
            Self::HardLinks => "hard-links",
        })
    }

    pub fn write(self, work_folder: &Path, paths: &[PathBuf]) -> io::Result<()> {
        fs::write(self.file(work_folder), joined(paths))
    }

    pub fn append(self, work_folder: &Path, paths: &[PathBuf]) -> io::Result<()> {
        ash_shared::private::open_append(&self.file(work_folder))?.write_all(&joined(paths))
    }

    /// It stays, since the supervisor has it open.
    pub fn clear(self, work_folder: &Path) {
        let _ = File::options().write(true).truncate(true).open(self.file(work_folder));
    }

    pub fn read(self, work_folder: &Path) -> Vec<PathBuf> {
        self.read_from(work_folder, 0)
    }

    /// What has been added since the file had this length.
    pub fn read_from(self, work_folder: &Path, length: u64) -> Vec<PathBuf> {
        let bytes = fs::read(self.file(work_folder)).unwrap_or_default();
        let bytes = bytes.get(length as usize..).unwrap_or_default();
        let paths = bytes.split_inclusive(|&byte| byte == 0).filter_map(|path| path.strip_suffix(b"\0"));
        paths.map(|path| OsStr::from_bytes(path).into()).collect()
    }
}

/// Opened before the view covers its path. A view goes on without one, as on a full disk.
pub struct Tracer(Option<File>);

impl Tracer {
    pub(super) fn open(layout: &Layout, trace: Trace) -> Self {
        Self(ash_shared::private::open_append(&trace.file(&layout.work_folder)).ok())
    }

    /// All of them, or none.
    pub(super) fn add(&self, paths: &[PathBuf]) {
        let Some(mut file) = self.0.as_ref() else { return };
        let Some(length) = file.metadata().ok().map(|status| status.len()).filter(|&it| it < MAX_BYTES) else { return };
        if file.write_all(&joined(paths)).is_err() {
            let _ = file.set_len(length);
        }
    }

    /// For the processes of one call, or of all. It leaves them stopped, so that none begins another file.
    pub(super) fn add_open_files(&self, call: Option<Tag>) {
        if family::descendants_exist() {
            let links = family::stop_all(call).into_iter().flat_map(|member| in_use::open_for_writing(member.pid));
            self.add(&Vec::from_iter(links.filter_map(|link| fs::read_link(link).ok())));
        }
    }
}

fn joined(paths: &[PathBuf]) -> Vec<u8> {
    Vec::from_iter(paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"])).concat()
}

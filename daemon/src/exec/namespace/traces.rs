//! What only the supervisor can see of a call, written down for the daemon: what it renames, and which files it was
//! still writing when it had to be ended.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::Write,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::exec::family;

/// It lies outside what a call's size is counted in.
const MAX_BYTES: u64 = 64 << 20;

/// A file in a view's work folder, with paths that each end in a NUL.
#[derive(Clone, Copy)]
pub enum Trace {
    /// The old and the new path of each rename that was asked for, whether or not it then succeeded.
    Renames,
    CutShort,
}

impl Trace {
    pub fn file(self, work_folder: &Path) -> PathBuf {
        work_folder.join(match self {
            Self::Renames => "renames",
            Self::CutShort => "cut-short",
        })
    }

    pub fn read(self, work_folder: &Path) -> Vec<PathBuf> {
        let bytes = fs::read(self.file(work_folder)).unwrap_or_default();
        let paths = bytes.split_inclusive(|&byte| byte == 0).filter_map(|path| path.strip_suffix(b"\0"));
        paths.map(|path| OsStr::from_bytes(path).into()).collect()
    }
}

/// Opened before the view covers its path. A call goes on without one, as on a full disk.
pub struct Tracer(Option<File>);

impl Tracer {
    #[cfg(target_os = "linux")]
    pub(super) fn open(view: &super::Layout, trace: Trace) -> Self {
        Self(if view.writable { ash_shared::private::open_append(&trace.file(&view.work_folder)).ok() } else { None })
    }

    pub fn share(&self) -> Self {
        Self(self.0.as_ref().and_then(|file| file.try_clone().ok()))
    }

    /// All of them, or none.
    pub(super) fn add(&self, paths: &[PathBuf]) {
        let Some(mut file) = self.0.as_ref() else { return };
        let Some(length) = file.metadata().ok().map(|status| status.len()).filter(|&it| it < MAX_BYTES) else { return };
        let bytes: Vec<_> = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect();
        if file.write_all(&bytes.concat()).is_err() {
            let _ = file.set_len(length);
        }
    }

    /// Leaves every process of the call stopped, so that none begins another file before it is killed.
    pub fn add_open_files(&self) {
        if self.0.is_some() {
            let links = family::stop_all().into_iter().flat_map(|member| family::open_for_writing(member.pid));
            self.add(&Vec::from_iter(links.filter_map(|link| fs::read_link(link).ok())));
        }
    }
}

//! Notes which files a call was still writing when it had to be ended.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::ffi::OsStrExt,
};

use crate::exec::family;

/// In a view's workshop. Each path ends with a NUL.
pub const CUT_SHORT: &str = "cut-short";

/// Opened before the view covers its path.
pub struct CutShort(Option<File>);

impl CutShort {
    #[cfg(target_os = "linux")]
    pub(super) fn open(view: &super::View) -> Self {
        let path = view.workshop.join(CUT_SHORT);
        Self(if view.writable { ash_shared::private::open_append(&path).ok() } else { None })
    }

    pub fn share(&self) -> Self {
        Self(self.0.as_ref().and_then(|file| file.try_clone().ok()))
    }

    /// Leaves every process of the call stopped, so that none begins another file before it is killed.
    pub fn note(&self) {
        let Some(mut list) = self.0.as_ref() else { return };
        for member in family::stop_all() {
            for path in family::open_for_writing(member.pid).iter().filter_map(|link| fs::read_link(link).ok()) {
                let _ = list.write_all(&[path.as_os_str().as_bytes(), b"\0"].concat());
            }
        }
    }
}

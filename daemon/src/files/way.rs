//! Names an open file by a path, for calls that take no descriptor.

use std::{os::fd::AsRawFd, path::PathBuf};

/// A path that leads to this very file on Linux, whatever becomes of its name.
pub fn way_to(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

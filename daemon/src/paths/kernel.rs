//! The kernel's own folders.

use std::path::Path;

/// Folders that hold devices, sockets or the kernel's state rather than files. No walk enters or grants them.
pub fn is_kernel(path: &Path) -> bool {
    ["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder)) || path == Path::new("/run")
}

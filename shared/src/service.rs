//! Whether a service manager starts the daemon.

use std::path::PathBuf;

use crate::home::Home;

/// A symlink to the installed service file. The daemon has no environment from which to work out where that is.
pub fn link(home: &Home) -> PathBuf {
    home.join("service")
}

/// Whether `ash install --service` succeeded for this home, and its service file is still there.
pub fn is_installed(home: &Home) -> bool {
    link(home).is_file()
}

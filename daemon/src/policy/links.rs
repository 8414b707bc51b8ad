//! Finds the files that are secret only because a link with a secret's name leads to them.
//!
//! The kernel judges a link by where it leads, so the link can be hidden only by hiding that.

use std::{
    collections::{HashSet, VecDeque},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{is_kernel, secret_names::is_secret_name, secrets::Secrets};

const MAX_ENTRIES: usize = 400_000;
const MAX_TIME: Duration = Duration::from_secs(3);
/// Large, and not laid out by the user.
const SKIPPED: [&str; 2] = [".git", "node_modules"];
/// A link such as `cert.pem` often leads to the system's certificates.
const PUBLIC: [&str; 4] = ["/usr/share", "/usr/lib", "/etc/ssl/certs", "/etc/pki/ca-trust"];

/// Searches level by level, so that a tree too big to finish has had its upper levels searched.
pub fn linked_secrets(roots: &[PathBuf], secrets: &Secrets) -> Vec<PathBuf> {
    let (mut folders, roots): (VecDeque<_>, HashSet<_>) = (roots.iter().cloned().collect(), roots.iter().collect());
    let (mut found, mut listed, deadline) = (Vec::new(), 0, Instant::now() + MAX_TIME);
    while let Some(folder) = folders.pop_front().filter(|_| Instant::now() < deadline) {
        let rules = secrets.in_folder(&folder);
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(MAX_ENTRIES - listed) {
            listed += 1;
            let Some(kind) = entry.file_type().ok().filter(|kind| !kind.is_file()) else { continue };
            let (name, path) = (entry.file_name(), entry.path());
            if kind.is_symlink() && is_secret_name(name.as_bytes()) {
                found.extend(target(&path).filter(|target| !PUBLIC.iter().any(|public| target.starts_with(public))));
            } else if kind.is_dir() {
                let is_skipped =
                    SKIPPED.iter().any(|skipped| name == *skipped) || rules.hides(&name) || is_kernel(&path);
                folders.extend(Some(path).filter(|path| !is_skipped && !roots.contains(path)));
            }
        }
        if listed == MAX_ENTRIES {
            break;
        }
    }
    found
}

/// `None` if the link leads nowhere private: to nothing, to a device, or to a folder above itself.
pub(super) fn target(link: &Path) -> Option<PathBuf> {
    link.canonicalize().ok().filter(|target| !link.starts_with(target) && !target.starts_with("/dev"))
}

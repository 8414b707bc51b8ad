//! Finds the files that are secret only because a link with a secret's name leads to them.
//!
//! The kernel judges a link by where it leads, so the link can be hidden only by hiding that.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use super::secrets::has_secret_name;

/// A link such as `cert.pem` often leads to the system's certificates, and no link may close the system's programs.
const PUBLIC: [&str; 8] = [
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share",
    "/usr/local/share/ca-certificates",
    "/etc/ssl/certs",
    "/etc/pki/ca-trust",
];

/// What the link leads to, if its name makes that a secret.
pub fn secret_behind(link: &Path) -> Option<PathBuf> {
    let name = link.file_name().filter(|name| has_secret_name(name.as_bytes(), false))?;
    let target = target(link)?;
    let is_public = PUBLIC.iter().any(|public| target.starts_with(public) || Path::new(public).starts_with(&target));
    (!is_public && has_secret_name(name.as_bytes(), target.is_dir())).then_some(target)
}

/// What the links directly in a folder lead to.
pub fn targets_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        .filter_map(|link| target(&link.path()))
}

/// `None` if the link leads nowhere private: to nothing, to a device, or to a folder above itself.
pub(super) fn target(link: &Path) -> Option<PathBuf> {
    link.canonicalize().ok().filter(|target| !link.starts_with(target) && !target.starts_with("/dev"))
}

/// Every path that resolving `link` passes through, and where it ends. A loop has no end.
pub fn follow(link: &Path, read_link: impl Fn(&Path) -> Option<PathBuf>) -> (Vec<PathBuf>, Option<PathBuf>) {
    const MAX_LINKS: usize = 40;
    let mut steps = Vec::new();
    let mut resolved = PathBuf::new();
    let mut rest = link.to_owned();
    let mut links = 0;
    while links <= MAX_LINKS {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return (steps, Some(resolved)) };
        let mut later = parts.as_path().to_owned();
        match part {
            Component::ParentDir => _ = resolved.pop(),
            Component::CurDir => {}
            part => resolved.push(part),
        }
        steps.push(resolved.clone());
        if let Some(target) = read_link(&resolved) {
            resolved.pop();
            later = target.join(later);
            links += 1;
        }
        rest = later;
    }
    (steps, None)
}

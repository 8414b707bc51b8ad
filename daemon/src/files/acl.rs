//! POSIX ACLs, as Linux keeps them in extended attributes.
//!
//! A folder's default ACL decides the mode of all that is made in it, so whatever stands in for a folder needs it too.

use std::{os::fd::AsFd, path::Path};

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr, lgetxattr, lgetxattr_query, lremovexattr, lsetxattr};

const ACCESS: &str = "system.posix_acl_access";
const DEFAULT: &str = "system.posix_acl_default";
/// A version, and then entries: a tag, the rights, and an id.
const HEADER_BYTES: usize = 4;
const ENTRY_BYTES: usize = 8;
/// The tags of the entries for a named user, a named group, and the owning group.
const NAMED: [u8; 2] = [0x02, 0x08];
const GROUP: u8 = 0x04;

fn get(path: &Path, name: &str) -> Option<Vec<u8>> {
    let mut value = vec![0; lgetxattr_query(path, name).ok()?];
    let length = lgetxattr(path, name, &mut value[..]).ok().filter(|&length| length >= HEADER_BYTES)?;
    value.truncate(length);
    Some(value)
}

fn set(path: &Path, name: &str, value: Option<&[u8]>) -> bool {
    match value {
        Some(value) => lsetxattr(path, name, value, XattrFlags::empty()).is_ok(),
        None => get(path, name).is_none() || lremovexattr(path, name).is_ok(),
    }
}

/// Gives `copy` the ACLs of `original` and no others, where its file system has any. Its mode may change.
pub fn copy(original: &Path, copy: &Path) {
    for name in [ACCESS, DEFAULT] {
        let value = get(original, name);
        // A view cannot name other users. The rest still gives each new file its mode, and `complete` adds them later.
        if !set(copy, name, value.as_deref()) {
            set(copy, name, value.as_deref().map(without_names).as_deref());
        }
    }
}

/// The same for what is open. An error is passed over, as most file systems and files have none.
pub fn copy_open(original: impl AsFd, copy: impl AsFd) {
    let mut value = [0; 4096];
    for name in [ACCESS, DEFAULT] {
        let _ = match fgetxattr(&original, name, &mut value[..]) {
            Ok(length) => fsetxattr(&copy, name, &value[..length], XattrFlags::empty()),
            Err(_) => fremovexattr(&copy, name),
        };
    }
}

pub fn has_default(folder: &Path) -> bool {
    get(folder, DEFAULT).is_some()
}

/// Restores the names that [`copy`] had to leave out, in something that was made under the default ACL of `folder`.
/// Its mode may change.
pub fn complete(made: &Path, folder: &Path) {
    let Some(default) = get(folder, DEFAULT) else { return };
    let group = |acl: &[u8]| entries(acl).find(|entry| entry[0] == GROUP).map(Vec::from);
    for name in [ACCESS, DEFAULT] {
        if get(made, name).is_some_and(|acl| acl == without_names(&acl) && group(&acl) == group(&default)) {
            set(made, name, Some(&default));
        }
    }
}

fn entries(acl: &[u8]) -> impl Iterator<Item = &[u8]> {
    acl[HEADER_BYTES..].chunks_exact(ENTRY_BYTES)
}

fn without_names(acl: &[u8]) -> Vec<u8> {
    let unnamed = entries(acl).filter(|entry| !NAMED.contains(&entry[0]));
    acl[..HEADER_BYTES].iter().chain(unnamed.flatten()).copied().collect()
}

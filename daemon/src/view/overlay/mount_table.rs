//! Where the machine has mounts. The kernel overlays no folder with one beneath it.

use std::{
    ffi::OsString,
    fs,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

/// The root of the overlay that holds `path`.
pub fn root_for(project: &Path, path: &Path) -> PathBuf {
    let mounts = mount_points();
    let mut root = project.to_owned();
    for name in path.parent().and_then(|folder| folder.strip_prefix(project).ok()).unwrap_or(Path::new("")) {
        if !holds_a_mount(&root, &mounts) || !root.join(name).symlink_metadata().is_ok_and(|status| status.is_dir()) {
            break;
        }
        root.push(name);
    }
    root
}

pub fn holds_a_mount(folder: &Path, mounts: &[PathBuf]) -> bool {
    mounts.iter().any(|mount| mount != folder && mount.starts_with(folder))
}

pub fn mount_points() -> Vec<PathBuf> {
    parse(&fs::read("/proc/self/mountinfo").unwrap_or_default())
}

pub fn parse(table: &[u8]) -> Vec<PathBuf> {
    let fields = table.split(|&byte| byte == b'\n').filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
    fields.map(|field| OsString::from_vec(unescape(field)).into()).collect()
}

/// The kernel writes a space, a tab, a newline or a backslash as three octal digits after a backslash.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0_u8, |value, digit| value << 3 | digit & 7));
        bytes.extend(rest);
    }
    bytes
}

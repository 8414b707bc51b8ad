//! The extended attributes that go with a file's content, into a copy and back.

use std::fs::File;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};

use crate::view::overlay::marks;

/// The user's own, and none of a view's marks.
pub fn pass_on(source: &File, copy: &File) {
    let mut names = [0; 4096];
    let length = flistxattr(source, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| name.starts_with(b"user.")) {
        let mut value = vec![0; 64 << 10];
        if marks::is_own_attribute(name) {
            // A clone on macOS has them all already.
            let _ = fremovexattr(copy, name);
        } else if let Ok(length) = fgetxattr(source, name, &mut value[..]) {
            let _ = fsetxattr(copy, name, &value[..length], XattrFlags::empty());
        }
    }
}

//! Follows a path as the kernel would if the copies were mounted in their places.

use std::{
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::exec::in_view::Copies;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

/// What a call does with a link at the end of its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    Followed,
    /// Unless a slash comes after it.
    Kept,
    /// The call makes, removes or renames the entry.
    Meant,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Resolved {
    pub seen: PathBuf,
    pub host: PathBuf,
    /// Whether the kernel would have come to something else.
    pub is_diverted: bool,
    /// What says that it must be a folder.
    ending: &'static str,
}

impl Resolved {
    /// What the kernel must be given in place of the path. `None` if that will do.
    pub fn argument(&self) -> Option<Vec<u8>> {
        self.is_diverted.then(|| [self.host.as_os_str().as_bytes(), self.ending.as_bytes()].concat())
    }
}

/// `folder` is the host of the folder that a relative path starts in.
pub fn resolve(copies: &Copies, pid: i32, folder: &Path, written: &[u8], last_link: LastLink) -> Resolved {
    let ending = match written.rsplit(|&byte| byte == b'/').next() {
        Some(b"") => "/",
        Some(b"." | b"..") => "/.",
        _ => "",
    };
    let follows = last_link == LastLink::Followed || ending == "/." || (last_link == LastLink::Kept && ending == "/");
    let mut at = Resolved { seen: copies.seen(folder), host: folder.into(), is_diverted: false, ending };
    let mut waiting = Vec::new();
    at.begin(written, &mut waiting);
    let mut links = 0;
    while let Some(mut name) = waiting.pop() {
        if name == ".." {
            at.leave(copies);
            continue;
        }
        if at.seen == Path::new("/proc") && (name == "self" || name == "thread-self") {
            name = pid.to_string().into();
        }
        at.enter(&name, copies);
        let is_magic = at.host.starts_with("/proc");
        // The kernel knows better where its own links lead, as to a pipe or a file that is deleted.
        if (waiting.is_empty() && (!follows || is_magic)) || links == MAX_LINKS {
            continue;
        }
        let Ok(target) = fs::read_link(&at.host) else { continue };
        links += 1;
        if is_magic && target.is_absolute() {
            at.seen = copies.seen(&target);
            at.host = target;
        } else {
            at.leave(copies);
            at.begin(target.as_os_str().as_bytes(), &mut waiting);
        }
    }
    at
}

impl Resolved {
    fn begin(&mut self, path: &[u8], waiting: &mut Vec<OsString>) {
        if path.starts_with(b"/") {
            self.seen = "/".into();
            self.host = "/".into();
        }
        let names = path.rsplit(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"."));
        waiting.extend(names.map(|name| OsStr::from_bytes(name).to_owned()));
    }

    fn enter(&mut self, name: &OsStr, copies: &Copies) {
        self.seen.push(name);
        self.host.push(name);
        if let Some(redirect) = copies.at(&self.seen).filter(|redirect| redirect.host != self.host) {
            self.host.clone_from(&redirect.host);
            self.is_diverted = true;
        }
    }

    fn leave(&mut self, copies: &Copies) {
        let is_a_top = copies.at(&self.seen).is_some();
        self.seen.pop();
        self.host.pop();
        if is_a_top {
            self.host = copies.host(&self.seen);
            self.is_diverted = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::{LastLink::*, *};
    use crate::exec::in_view::{Redirect, Target};

    #[test]
    fn a_path_is_rewritten_exactly_if_it_enters_or_leaves_a_copy() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (real, copy) = (top.join("code/p"), top.join("copy/p"));
        fs::create_dir_all(copy.join("src")).unwrap();
        symlink(real.join("src"), copy.join("absolute")).unwrap();
        symlink("src", copy.join("relative")).unwrap();
        symlink("loop", copy.join("loop")).unwrap();
        symlink("code/p", top.join("outside")).unwrap();
        let copies = Copies::new(vec![Redirect { seen: real, host: copy.clone(), target: Target::Copy }], true);
        for (written, last_link, expected) in [
            ("src/a", Followed, None),
            ("src/../relative/a", Followed, None),
            ("/usr/bin", Followed, None),
            ("loop", Followed, None),
            ("absolute", Kept, None),
            ("absolute/", Meant, None),
            ("absolute", Followed, Some("TOP/copy/p/src")),
            ("absolute/", Kept, Some("TOP/copy/p/src/")),
            ("absolute/a", Meant, Some("TOP/copy/p/src/a")),
            ("../sibling", Followed, Some("TOP/code/sibling")),
            ("..", Followed, Some("TOP/code/.")),
            ("../p//src/./a", Followed, Some("TOP/copy/p/src/a")),
            ("TOP/outside/a", Followed, Some("TOP/copy/p/a")),
            ("/proc/self/rootTOP/code/p", Followed, Some("TOP/copy/p")),
        ] {
            let fill = |text: &str| text.replace("TOP", top.to_str().unwrap());
            let resolved = resolve(&copies, std::process::id() as i32, &copy, fill(written).as_bytes(), last_link);
            let argument = resolved.argument().map(|bytes| String::from_utf8(bytes).unwrap());
            assert_eq!(argument, expected.map(fill), "{written}");
        }
    }
}

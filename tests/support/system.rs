//! Systems that refuse what a view would use.

use std::{path::PathBuf, process::Command, sync::LazyLock};

use nix::libc::{self, c_long};

const NAMESPACES: [c_long; 5] =
    [libc::SYS_unshare, libc::SYS_mount, libc::SYS_setns, libc::SYS_open_tree, libc::SYS_fsopen];

static REFUSING: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    let [source, fresh] = ["c", "new"].map(|ending| folder.join(format!("refusing-{}.{ending}", std::process::id())));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(&source, include_str!("../fixtures/refusing.c")).unwrap();
    assert!(Command::new("cc").arg("-o").args([&fresh, &source]).status().unwrap().success());
    std::fs::remove_file(source).unwrap();
    // Another run of the tests may be using the one that is there.
    std::fs::rename(fresh, folder.join("refusing")).unwrap();
    folder.join("refusing")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// This machine, as it is.
    Whole,
    /// As with Yama's `ptrace_scope` at 3.
    NoTracing,
    /// As on Ubuntu 24.04. The view is a copy.
    NoNamespaces,
    /// As under Docker's default profile, which also keeps a supervisor from its processes' sockets.
    Container,
    /// As on macOS. The view is a copy under a path of its own.
    NoNamespacesNorTracing,
}

impl System {
    /// One for each kind of view that keeps the project's path.
    pub const BOTH_VIEWS: [Self; 2] = [Self::Whole, Self::NoNamespaces];

    /// The words that run a program there.
    pub fn words(self) -> Vec<String> {
        let refused = match self {
            Self::Whole => return Vec::new(),
            Self::NoTracing => vec![libc::SYS_ptrace],
            Self::NoNamespaces => NAMESPACES.into(),
            Self::Container => [&NAMESPACES[..], &[libc::SYS_pidfd_getfd]].concat(),
            Self::NoNamespacesNorTracing => [&NAMESPACES[..], &[libc::SYS_ptrace]].concat(),
        };
        let numbers = refused.iter().map(ToString::to_string);
        [REFUSING.to_str().unwrap().into()].into_iter().chain(numbers).chain(["--".into()]).collect()
    }
}

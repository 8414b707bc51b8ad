//! Systems that refuse what a view would use.

use std::{path::PathBuf, process::Command, sync::LazyLock};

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

    #[cfg(target_os = "linux")]
    fn refused_calls(self) -> Vec<i64> {
        use nix::libc::{SYS_fsopen, SYS_mount, SYS_open_tree, SYS_pidfd_getfd, SYS_ptrace, SYS_setns, SYS_unshare};

        let namespaces = [SYS_unshare, SYS_mount, SYS_setns, SYS_open_tree, SYS_fsopen];
        match self {
            Self::Whole => Vec::new(),
            Self::NoTracing => vec![SYS_ptrace],
            Self::NoNamespaces => namespaces.into(),
            Self::Container => [&namespaces[..], &[SYS_pidfd_getfd]].concat(),
            Self::NoNamespacesNorTracing => [&namespaces[..], &[SYS_ptrace]].concat(),
        }
    }

    /// It has none of them to begin with.
    #[cfg(not(target_os = "linux"))]
    fn refused_calls(self) -> Vec<i64> {
        Vec::new()
    }

    /// The words that run a program there.
    pub fn words(self) -> Vec<String> {
        let refused = self.refused_calls();
        if refused.is_empty() {
            return Vec::new();
        }
        let numbers = refused.iter().map(ToString::to_string);
        [REFUSING.to_str().unwrap().into()].into_iter().chain(numbers).chain(["--".into()]).collect()
    }
}

//! The variables that a confined process starts with.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

use crate::config::Caller;

/// Plain `git status` would run a repository's own fsmonitor program, and try to rewrite its index. A commit would start
/// an editor that nobody sees, and maintenance that the end of the call cuts short. A commit graph or a bitmap is
/// sensitive, as git believes what it says of any commit.
const GIT_ENVIRONMENT: [(&str, &str); 14] = [
    ("GIT_CONFIG_COUNT", "5"),
    ("GIT_CONFIG_KEY_0", "core.fsmonitor"),
    ("GIT_CONFIG_VALUE_0", "false"),
    ("GIT_CONFIG_KEY_1", "gc.auto"),
    ("GIT_CONFIG_VALUE_1", "0"),
    ("GIT_CONFIG_KEY_2", "maintenance.auto"),
    ("GIT_CONFIG_VALUE_2", "false"),
    ("GIT_CONFIG_KEY_3", "gc.writeCommitGraph"),
    ("GIT_CONFIG_VALUE_3", "false"),
    ("GIT_CONFIG_KEY_4", "repack.writeBitmaps"),
    ("GIT_CONFIG_VALUE_4", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// For a shell, which may start any program.
pub fn shell_environment(caller: &Caller, temporary: &Path) -> Vec<(String, OsString)> {
    let mut variables = environment(Path::new("git"), caller, temporary);
    // As root, tar would try to give files away, which takes a capability.
    variables.extend(nix::unistd::geteuid().is_root().then(|| ("TAR_OPTIONS".into(), "--no-same-owner".into())));
    variables
}

/// Built up from nothing, since the caller's may hold keys.
pub fn environment(program: &Path, caller: &Caller, scratch: &Path) -> Vec<(String, OsString)> {
    const PASSED: [&str; 13] = [
        "HOME",
        "USER",
        "TZ",
        "LANG",
        "LANGUAGE",
        "LC_ALL",
        "LC_COLLATE",
        "LC_CTYPE",
        "LC_MESSAGES",
        "LC_MONETARY",
        "LC_NUMERIC",
        "LC_TIME",
        "LC_PAPER",
    ];
    let search_path = std::env::join_paths(caller.search_path()).unwrap_or_default();
    let passed = PASSED.into_iter().filter_map(|name| Some((name, caller.os_var(name)?)));
    let git =
        GIT_ENVIRONMENT.into_iter().filter(|_| program.ends_with("git")).map(|(name, value)| (name, OsStr::new(value)));
    passed
        .chain([("PATH", &*search_path), ("TMPDIR", scratch.as_os_str())])
        .chain(git)
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

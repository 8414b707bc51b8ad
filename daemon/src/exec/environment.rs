//! The variables that a confined process starts with.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

use crate::config::Caller;

/// Plain `git status` would run a repository's own fsmonitor program, and try to rewrite its index.
const GIT_ENVIRONMENT: [(&str, &str); 5] = [
    ("GIT_CONFIG_COUNT", "1"),
    ("GIT_CONFIG_KEY_0", "core.fsmonitor"),
    ("GIT_CONFIG_VALUE_0", "false"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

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

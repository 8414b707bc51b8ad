//! The variables that a confined process starts with.

use std::path::Path;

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
pub fn environment(program: &Path, caller: &Caller, scratch: &Path) -> Vec<(String, String)> {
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
    let (search_path, scratch) = (search_path.to_string_lossy(), scratch.to_string_lossy());
    let passed = PASSED.into_iter().filter_map(|name| Some((name, caller.var(name)?)));
    let git = GIT_ENVIRONMENT.into_iter().filter(|_| program.ends_with("git"));
    passed
        .chain([("PATH", &*search_path), ("TMPDIR", &*scratch)])
        .chain(git)
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

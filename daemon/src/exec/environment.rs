//! The variables that a confined process starts with.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use crate::{
    config::{Caller, Proxies, Settings},
    git::config::Setting,
    paths::places,
};

/// Plain `git status` would run a repository's own fsmonitor program, and try to rewrite its index. A commit would start
/// an editor that nobody sees, and maintenance that the end of the call cuts short. A commit graph or a bitmap is
/// not applied, as git believes what it says of any commit.
const GIT_SETTINGS: [(&str, &str); 6] = [
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("gc.writeCommitGraph", "false"),
    ("fetch.writeCommitGraph", "false"),
    ("repack.writeBitmaps", "false"),
];
/// No file there has the inode that the index lists, so git would read every one.
const GIT_IN_A_COPY: [(&str, &str); 2] = [("core.checkStat", "minimal"), ("core.trustctime", "false")];
const GIT_VARIABLES: [(&str, &str); 3] =
    [("GIT_EDITOR", "true"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0")];

const ALWAYS: [&str; 13] = [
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

/// A later value replaces an earlier one.
pub type Environment = Vec<(String, OsString)>;

/// For a shell, which may start any program.
pub fn shell_environment(settings: &Settings, temporary: &Path, opened: &[PathBuf]) -> Environment {
    let mut variables = environment(Path::new("git"), settings, temporary, opened);
    // As root, tar would try to give files away, which takes a capability.
    if nix::unistd::geteuid().is_root() {
        variables.push(("TAR_OPTIONS".into(), "--no-same-owner".into()));
    }
    variables
}

/// The variables that give git these settings, and then ash's own.
pub fn git_settings(users: &[Setting], is_in_a_copy: bool) -> Environment {
    let users = users.iter().map(|setting| (setting.full_name(), setting.text()));
    let own = GIT_SETTINGS.into_iter().chain(GIT_IN_A_COPY.into_iter().filter(|_| is_in_a_copy));
    let all: Vec<_> = users.chain(own.map(|(key, value)| (key.into(), value))).collect();
    let mut variables = vec![("GIT_CONFIG_COUNT".into(), all.len().to_string().into())];
    for (at, (key, value)) in all.into_iter().enumerate() {
        variables.push((format!("GIT_CONFIG_KEY_{at}"), key.into()));
        variables.push((format!("GIT_CONFIG_VALUE_{at}"), value.into()));
    }
    variables
}

/// For a shell in a view, whose loopback stays its own.
pub fn view_environment(caller: &Caller) -> Environment {
    const OF_TOOLS: [&str; 3] = ["CARGO_HTTP_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];
    let url = format!("http://127.0.0.1:{}", super::in_view::PROXY_PORT);
    let own = Proxies::BYPASS_VARIABLES.map(|name| (name, "localhost,127.0.0.1,::1,0.0.0.0"));
    let addresses = Proxies::ADDRESS_VARIABLES.into_iter().chain(OF_TOOLS);
    let all = addresses.map(|name| (name, url.as_str())).chain(own).chain([("NODE_USE_ENV_PROXY", "1")]);
    let mut variables: Environment = all.map(|(name, value)| (name.into(), value.into())).collect();
    // These two have clients of their own, which do not read Java's file of settings.
    let properties = Vec::from_iter(java_proxy().iter().map(|property| format!("-D{property}"))).join(" ");
    variables.push(("GRADLE_OPTS".into(), properties.clone().into()));
    let mut for_maven = format!("{properties} -Daether.connector.http.useSystemProperties=true");
    if !caller.expand_home("~/.m2").exists() {
        for_maven += " -Dmaven.repo.local=/tmp/cache/maven";
    }
    variables.push(("MAVEN_OPTS".into(), for_maven.into()));
    // With no home of its own yet, pnpm would record a store in the project, which it refuses to use outside.
    let data = caller.os_var("XDG_DATA_HOME").map_or_else(|| caller.expand_home("~/.local/share"), PathBuf::from);
    let pnpm_home = caller.os_var("PNPM_HOME").map_or_else(|| data.join("pnpm"), PathBuf::from);
    if !pnpm_home.exists() {
        variables.push(("pnpm_config_store_dir".into(), pnpm_home.join("store").into()));
        // It fails until that is opened, and would wait for a minute first.
        variables.push(("pnpm_config_fetch_retries".into(), "0".into()));
    }
    variables
}

/// For a shell in a copy, where a toolchain that is not opened can only be read.
pub fn copy_environment(caller: &Caller, temporary: &Path, opened: &[PathBuf]) -> Environment {
    caches(places::caches_to_write(caller, opened), temporary).collect()
}

/// Java's properties for the proxy. It passes over loopback by itself.
pub fn java_proxy() -> Vec<String> {
    let port = super::in_view::PROXY_PORT;
    let of = |scheme| [format!("{scheme}.proxyHost=127.0.0.1"), format!("{scheme}.proxyPort={port}")];
    ["http", "https"].into_iter().flat_map(of).collect()
}

/// For a tool's process.
pub fn environment(program: &Path, settings: &Settings, temporary: &Path, opened: &[PathBuf]) -> Environment {
    let caller = &settings.caller;
    let chosen = settings.file.sandbox.env.iter().map(String::as_str);
    let has_proxy_login =
        |name: &str| name.to_lowercase().ends_with("_proxy") && caller.var(name).is_some_and(|url| url.contains('@'));
    let chosen = chosen.filter(|name| !has_proxy_login(name));
    let mut variables = basic(program, caller, temporary);
    variables.extend(without_login(places::harmless_variables(), caller));
    variables.extend(caches(places::missing_caches(caller, opened), temporary));
    variables.extend(chosen.filter_map(|name| Some((name.into(), caller.os_var(name)?.into()))));
    variables
}

/// For an MCP server. One that is confined can write only to its scratch folder.
pub fn server_environment(program: &Path, caller: &Caller, scratch: &Path, is_confined: bool) -> Environment {
    let proxies = Proxies::ADDRESS_VARIABLES.into_iter().chain(Proxies::BYPASS_VARIABLES);
    let mut variables = basic(program, caller, scratch);
    variables.extend(without_login(proxies, caller));
    if is_confined {
        variables.extend(caches(places::server_caches(caller).chain(["XDG_CACHE_HOME"]), scratch));
    }
    variables
}

/// Built up from nothing, since the caller's may hold keys.
fn basic(program: &Path, caller: &Caller, temporary: &Path) -> Environment {
    let search_path = std::env::join_paths(caller.search_path()).unwrap_or_default();
    let passed = ALWAYS.into_iter().filter_map(|name| Some((name, caller.os_var(name)?)));
    let git =
        GIT_VARIABLES.into_iter().filter(|_| program.ends_with("git")).map(|(name, value)| (name, OsStr::new(value)));
    passed
        .chain([("PATH", &*search_path), ("TMPDIR", temporary.as_os_str())])
        .chain(git)
        .chain(places::fixed_variables().map(|(name, value)| (name.as_str(), value.as_ref())))
        .map(|(name, value)| (name.into(), value.into()))
        .chain(without_login(places::toolchain_variables(), caller))
        .chain(if program.ends_with("git") { git_settings(&[], false) } else { Vec::new() })
        .collect()
}

/// A private registry then refuses. With no value at all, a package of the same name would come from the public one.
fn without_login<'a>(
    names: impl Iterator<Item = &'a str>,
    caller: &Caller,
) -> impl Iterator<Item = (String, OsString)> {
    names.filter_map(move |name| {
        let value = match caller.var(name)? {
            value if !value.contains('@') => caller.os_var(name)?.into(),
            value if value.contains("://") => places::without_logins(value).into(),
            value if name.to_lowercase().ends_with("_proxy") => value.rsplit('@').next()?.into(),
            value => value.into(),
        };
        Some((name.into(), value))
    })
}

fn caches<'a>(names: impl Iterator<Item = &'a str>, temporary: &Path) -> impl Iterator<Item = (String, OsString)> {
    names.map(|name| (name.into(), temporary.join("cache").join(name.to_lowercase()).into()))
}

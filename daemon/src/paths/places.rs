//! Looks a home folder up in `places.toml`: its toolchains, its credential stores, and the variables that are harmless.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use serde::Deserialize;

use super::{
    by_content::ByContent,
    certificates::holds_only_certificates,
    secrets::canonical,
    toolchain_settings::{self, Verdict},
};
use crate::config::{Caller, Settings};

const MOVED_BY: [(&str, &str); 3] =
    [("~/.config/", "XDG_CONFIG_HOME"), ("~/.cache/", "XDG_CACHE_HOME"), ("~/.local/share/", "XDG_DATA_HOME")];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    reason: String,
    paths: Vec<String>,
    settings: Vec<String>,
    plain: Vec<String>,
    scripts: Vec<String>,
    has_logins: bool,
    #[serde(alias = "names")]
    variables: Vec<String>,
    caches: BTreeMap<String, String>,
    installs: Vec<String>,
    downloads: BTreeMap<String, String>,
    sets: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    packages: Vec<String>,
    system_packages: Vec<String>,
    must_be_writable: Vec<String>,
    cached: Vec<String>,
    certificates: Vec<String>,
    toolchain: Vec<Entry>,
    store: Vec<Entry>,
    variables: Vec<Entry>,
}

/// A test proves that it parses. If it did not, every hidden entry would be a secret.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let closed =
        |_| Table { store: vec![Entry { paths: vec!["~/.*".into()], ..Entry::default() }], ..Table::default() };
    toml::from_str(include_str!("places.toml")).unwrap_or_else(closed)
});

/// The credential stores that exist in these homes.
pub fn stores(homes: &[PathBuf], caller: &Caller) -> Vec<PathBuf> {
    existing(TABLE.store.iter().flat_map(|store| &store.paths), homes, caller)
}

/// Whether it is one, or lies in one, even if that is not there yet.
pub fn is_store(path: &Path, homes: &[PathBuf], caller: &Caller) -> bool {
    TABLE.store.iter().flat_map(|store| &store.paths).any(|written| is_at(path, written, homes, caller))
}

/// Whether it is at or beneath a path of the table.
fn is_at(path: &Path, written: &str, homes: &[PathBuf], caller: &Caller) -> bool {
    starts(written, homes, caller).into_iter().any(|(start, rest)| {
        let Ok(mut names) = path.strip_prefix(&start).map(Path::iter) else { return false };
        !homes.iter().any(|home| rest.is_empty() && home.starts_with(&start))
            && rest.split_terminator('/').all(|step| names.next().is_some_and(|name| matches(step, name)))
    })
}

/// The stores that hold little but logins, and the toolchains' settings.
pub fn files_with_logins(homes: &[PathBuf], caller: &Caller) -> Vec<PathBuf> {
    let stores = TABLE.store.iter().filter(|store| store.has_logins).flat_map(|store| &store.paths);
    let closed = judge_settings(caller).into_iter().filter(|(_, verdict)| *verdict != Verdict::Plain);
    existing(stores, homes, caller).into_iter().chain(closed.map(|(file, _)| file)).collect()
}

pub struct Toolchains {
    /// Folders and files.
    pub readable: Vec<PathBuf>,
    /// Settings that are not known to be free of logins.
    pub secrets: Vec<(PathBuf, Verdict)>,
}

pub fn toolchains(settings: &Settings) -> Toolchains {
    let caller = &settings.caller;
    let home = Vec::from_iter(caller.os_var("HOME").map(PathBuf::from));
    let mut readable = existing(TABLE.toolchain.iter().flat_map(|toolchain| &toolchain.paths), &home, caller);
    readable.retain(|folder| folder.is_dir());
    let listed = canonical(settings.file.sandbox.read.iter().map(|path| caller.expand_home(path)));
    let mut secrets = Vec::new();
    for (file, verdict) in judge_settings(caller) {
        match verdict {
            Verdict::Plain => readable.push(file),
            Verdict::Unknown(_) if file.canonicalize().is_ok_and(|real| listed.contains(&real)) => readable.push(file),
            closed => secrets.push((file, closed)),
        }
    }
    Toolchains { readable, secrets }
}

fn judge_settings(caller: &Caller) -> Vec<(PathBuf, Verdict)> {
    static SETTINGS: ByContent<(Option<usize>, Verdict)> = ByContent::new();
    static SCRIPTS: ByContent<bool> = ByContent::new();
    let home = Vec::from_iter(caller.os_var("HOME").map(PathBuf::from));
    let mut judged = Vec::new();
    for file in existing(TABLE.toolchain.iter().flat_map(|toolchain| &toolchain.settings), &home, caller) {
        if !file.is_file() {
            continue;
        }
        let owns = |toolchain: &Entry| toolchain.settings.iter().any(|written| is_at(&file, written, &home, caller));
        let owner = TABLE.toolchain.iter().position(owns);
        let plain = owner.map_or(&[][..], |owner| &TABLE.toolchain[owner].plain);
        let judge = || toolchain_settings::judge(&file, |key| plain.iter().any(|it| matches(it, key.as_ref())));
        let (judged_for, verdict) = SETTINGS.get(&file, || (owner, judge()));
        // Another caller's variables may give the same file to another toolchain.
        let verdict = if judged_for == owner { verdict } else { judge() };
        judged.push((file, verdict));
    }
    for script in existing(TABLE.toolchain.iter().flat_map(|toolchain| &toolchain.scripts), &home, caller) {
        if SCRIPTS.get(&script, || toolchain_settings::judge(&script, |_| true) == Verdict::Login) {
            judged.push((script, Verdict::Login));
        }
    }
    judged
}

/// Where each would be, whether or not it is there.
pub fn usual_toolchains(caller: &Caller) -> impl Iterator<Item = PathBuf> {
    let written = TABLE.toolchain.iter().flat_map(|toolchain| toolchain.paths.iter().chain(&toolchain.settings));
    written
        .flat_map(|written| starts(written, &[caller.expand_home("~")], caller))
        .map(|(start, rest)| start.join(rest))
}

pub fn holds_packages(name: &OsStr) -> bool {
    TABLE.packages.iter().any(|known| name == known.as_str())
}

pub fn is_cache(name: &OsStr) -> bool {
    TABLE.cached.iter().any(|known| matches(known, name))
}

pub fn holds_system_packages(name: &OsStr) -> bool {
    TABLE.system_packages.iter().any(|known| matches(known, name))
}

/// The files that the caller's variables name, and that hold only certificates.
pub fn certificates(caller: &Caller, is_readable: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    const MAX_FILES: usize = 500;
    let named = canonical(TABLE.certificates.iter().filter_map(|name| Some(caller.cwd.join(caller.os_var(name)?))));
    let files = named.into_iter().filter(|path| !is_readable(path)).flat_map(|path| {
        let entries = fs::read_dir(&path).into_iter().flatten().flatten().take(MAX_FILES);
        entries.map(|entry| entry.path()).chain([path])
    });
    canonical(files).into_iter().filter(|file| !is_readable(file) && holds_only_certificates(file)).collect()
}

/// With the login taken out of each URL, even one whose password has a `/` in it.
pub fn without_logins(text: &str) -> String {
    static LOGIN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"://(?:[^\s/]*@|[^\s/:\[]+:\d*[^\d\s/,|][^\s@]*@)").ok());
    LOGIN.as_ref().map(|login| login.replace_all(text, "://").into()).unwrap_or_default()
}

/// Those that say where toolchains are, what they download from, and which certificates they trust.
pub fn toolchain_variables() -> impl Iterator<Item = &'static str> {
    TABLE.toolchain.iter().flat_map(|entry| &entry.variables).chain(&TABLE.certificates).map(String::as_str)
}

pub fn fixed_variables() -> impl Iterator<Item = (&'static String, &'static String)> {
    TABLE.toolchain.iter().flat_map(|entry| &entry.sets)
}

pub fn harmless_variables() -> impl Iterator<Item = &'static str> {
    TABLE.variables.iter().flat_map(|entry| &entry.variables).map(String::as_str)
}

/// The variables that must name a temporary folder for a tool. One that is `opened` can be made where it belongs.
pub fn missing_caches(caller: &Caller, opened: &[PathBuf]) -> impl Iterator<Item = &'static str> {
    let caches = TABLE.toolchain.iter().flat_map(|entry| &entry.caches);
    caches.filter(|(name, usual)| is_missing(name, usual, caller, opened)).map(|(name, _)| name.as_str())
}

/// Those whose tools fail if they can only read them, unless they are opened.
pub fn caches_to_write(caller: &Caller, opened: &[PathBuf]) -> impl Iterator<Item = &'static str> {
    let caches = TABLE.toolchain.iter().flat_map(|entry| &entry.caches);
    let is_opened = |name: &str, usual: &str| {
        place_of(name, usual, caller).is_some_and(|place| opened.iter().any(|opened| place.starts_with(opened)))
    };
    let needed = caches.filter(move |(name, usual)| TABLE.must_be_writable.contains(name) && !is_opened(name, usual));
    needed.map(|(name, _)| name.as_str())
}

/// The same for an MCP server, which can write to none of the usual ones.
pub fn server_caches(caller: &Caller) -> impl Iterator<Item = &'static str> {
    let downloads = TABLE.toolchain.iter().flat_map(|entry| &entry.downloads);
    let missing = downloads.filter(|(name, usual)| is_missing(name, usual, caller, &[])).map(|(name, _)| name);
    TABLE
        .toolchain
        .iter()
        .flat_map(|entry| entry.caches.keys().chain(&entry.installs))
        .chain(missing)
        .map(String::as_str)
}

fn place_of(variable: &str, usual: &str, caller: &Caller) -> Option<PathBuf> {
    let usual = || starts(usual, &[caller.expand_home("~")], caller).pop().map(|(start, rest)| start.join(rest));
    caller.os_var(variable).map(PathBuf::from).or_else(usual)
}

fn is_missing(variable: &str, usual: &str, caller: &Caller, opened: &[PathBuf]) -> bool {
    let is_opened = |folder: &Path| opened.iter().any(|opened| folder.starts_with(opened));
    place_of(variable, usual, caller).is_none_or(|it| !it.exists() && !is_opened(&it))
}

/// Each folder that a path in the table may start from, with the rest of that path.
fn starts<'a>(written: &'a str, homes: &[PathBuf], caller: &Caller) -> Vec<(PathBuf, &'a str)> {
    let folder = |name| caller.os_var(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let (first, rest) = written.split_once('/').unwrap_or((written, ""));
    if let Some(variable) = first.strip_prefix('$') {
        return Vec::from_iter(folder(variable).map(|folder| (folder, rest)));
    }
    let moved = MOVED_BY.iter().filter_map(|(usual, name)| Some((folder(name)?, written.strip_prefix(usual)?)));
    homes.iter().map(|home| (home.clone(), rest)).chain(moved).collect()
}

fn existing<'a>(paths: impl Iterator<Item = &'a String>, homes: &[PathBuf], caller: &Caller) -> Vec<PathBuf> {
    let mut by_start = BTreeMap::<_, Vec<_>>::new();
    for (start, rest) in paths.flat_map(|written| starts(written, homes, caller)) {
        by_start.entry(start.into_os_string()).or_default().push(rest);
    }
    let mut found = Vec::new();
    for (start, patterns) in by_start {
        expand(start.into(), patterns, &mut found);
    }
    found
}

/// Lists each folder once, however many patterns pass through it.
fn expand(path: PathBuf, patterns: Vec<&str>, found: &mut Vec<PathBuf>) {
    let steps: Vec<_> =
        patterns.iter().filter(|it| !it.is_empty()).map(|it| it.split_once('/').unwrap_or((it, ""))).collect();
    let listing = if steps.is_empty() { None } else { fs::read_dir(&path).ok() };
    for entry in listing.into_iter().flatten().flatten() {
        let name = entry.file_name();
        let rests: Vec<_> = steps.iter().filter(|(step, _)| matches(step, &name)).map(|(_, rest)| *rest).collect();
        if !rests.is_empty() {
            expand(entry.path(), rests, found);
        }
    }
    if patterns.contains(&"") {
        found.push(path);
    }
}

/// `*` stands for any text and `?` for one byte, and letter case does not count.
pub fn matches(pattern: &str, name: &OsStr) -> bool {
    let pattern = pattern.as_bytes();
    let name = name.as_bytes();
    let mut at = 0;
    let mut read = 0;
    // Where the pattern goes on after its last star, and where in the name that was last tried.
    let mut star = None;
    while read < name.len() {
        match (pattern.get(at), star) {
            (Some(b'*'), _) => {
                at += 1;
                star = Some((at, read));
            }
            (Some(&byte), _) if byte == b'?' || byte.eq_ignore_ascii_case(&name[read]) => {
                at += 1;
                read += 1;
            }
            (_, Some((after, tried))) => {
                at = after;
                read = tried + 1;
                star = Some((after, read));
            }
            (_, None) => return false,
        }
    }
    pattern[at..].iter().all(|&byte| byte == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_has_a_reason_and_anchored_paths() {
        assert!(!TABLE.toolchain.is_empty(), "places.toml does not parse");
        for entry in TABLE.toolchain.iter().chain(&TABLE.store).chain(&TABLE.variables) {
            assert!(!entry.reason.is_empty(), "{:?}", entry.paths);
            for path in entry.paths.iter().chain(&entry.settings).chain(entry.caches.values()) {
                assert!(path.starts_with("~/") || path.starts_with('$'), "{path}");
            }
        }
    }

    #[test]
    fn a_pattern_matches_a_whole_name() {
        for name in [".bash_history", ".History", ".zsh_history.new"] {
            assert!(matches(".*history*", name.as_ref()), "{name}");
        }
        for (pattern, name) in [(".*history*", "history"), ("gh", "ghostty"), ("a*b", "abc"), ("a?", "a")] {
            assert!(!matches(pattern, name.as_ref()), "{pattern} {name}");
        }
    }

    #[test]
    fn each_url_loses_its_login_and_nothing_else() {
        for (given, bare) in [
            (
                "https://u:p@a.test,https://b.test:81,https://t@c.test,direct",
                "https://a.test,https://b.test:81,https://c.test,direct",
            ),
            ("https://u:p@a.test/1\nhttps://u:p@ss@b.test/@scope/", "https://a.test/1\nhttps://b.test/@scope/"),
            ("https://u:pl/um@a.test/simple", "https://a.test/simple"),
            ("https://a.test:81/@scope/", "https://a.test:81/@scope/"),
        ] {
            assert_eq!(without_logins(given), bare);
        }
    }
}

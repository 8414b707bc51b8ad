//! The layout of the source, checked.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    iter::Peekable,
    path::Path,
    process::Command,
};

use proc_macro2::{Delimiter, TokenStream, TokenTree, token_stream::IntoIter};

use crate::support::Text;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Parts of paths, and the only modules of the daemon that may name them.
const RESERVED: &[(&[&str], &[&str])] = &[
    (&["process::Command", "process::*", "fork", "execv", "execve", "execvp", "posix_spawn"], &["exec"]),
    (&["Client::new", "Client::builder", "Client::default", "ClientBuilder", "reqwest::get"], &["net"]),
    (&["ash_proto", "prost", "tonic", "tonic_health", "tonic_reflection"], &["rpc", "lifecycle"]),
    (&["rusqlite"], &["store"]),
];

/// Each file under a folder of the repository, by its path in that folder, with its text.
pub fn files(folder: &str, extension: &str) -> BTreeMap<String, String> {
    let top = Path::new(ROOT).join(folder);
    let (mut found, mut pending) = (BTreeMap::new(), vec![top.clone()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|ending| ending == extension) {
            found.insert(path.strip_prefix(&top).unwrap().to_str().unwrap().into(), fs::read_to_string(&path).unwrap());
        }
    }
    assert!(!found.is_empty(), "no .{extension} file in {folder}");
    found
}

/// The row of each module in the table of `lib.rs`, from the top.
fn rows() -> BTreeMap<&'static str, usize> {
    let table = include_str!("../../daemon/src/lib.rs").lines().filter(|line| line.starts_with("//! |"));
    table.zip(0..).flat_map(|(line, row)| line.split('`').skip(1).step_by(2).map(move |name| (name, row))).collect()
}

/// Every path that a file names. It reads tokens, since a syntax tree leaves the arguments of macros unparsed.
#[derive(Default)]
struct Paths {
    found: Vec<Vec<String>>,
    renamed: BTreeMap<String, Vec<String>>,
}

impl Paths {
    fn read(&mut self, tokens: TokenStream, module: &[String], prefix: &[String]) {
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Ident(word) if word == "pub" => _ = group(&mut tokens, Delimiter::Parenthesis),
                TokenTree::Ident(word) if word == "mod" => {
                    let inner = [module, &[tokens.next().unwrap().to_string()]].concat();
                    self.read(group(&mut tokens, Delimiter::Brace).unwrap_or_default(), &inner, &[]);
                }
                TokenTree::Ident(word) => self.path([prefix, &[word.to_string()]].concat(), &mut tokens, module),
                TokenTree::Punct(star) if star.as_char() == '*' => self.add([prefix, &["*".into()]].concat(), module),
                TokenTree::Group(group) => self.read(group.stream(), module, prefix),
                _ => {}
            }
        }
    }

    fn path(&mut self, mut path: Vec<String>, tokens: &mut Peekable<IntoIter>, module: &[String]) {
        let is = |wanted| move |token: &TokenTree| !matches!(token, TokenTree::Group(_)) && token.to_string() == wanted;
        while tokens.next_if(is(":")).is_some() && tokens.next_if(is(":")).is_some() {
            if let Some(branches) = group(tokens, Delimiter::Brace) {
                return self.read(branches, module, &path);
            }
            path.extend(tokens.next().map(|segment| segment.to_string()));
        }
        if tokens.next_if(is("as")).is_some() && path.len() > 1 {
            self.renamed.extend(tokens.peek().map(|name| (name.to_string(), path.clone())));
        }
        self.add(path, module);
    }

    fn add(&mut self, mut path: Vec<String>, module: &[String]) {
        if let Some(original) = self.renamed.get(&path[0]) {
            path.splice(..1, original.clone());
        }
        path.retain(|segment| segment != "self");
        let ups = path.iter().take_while(|segment| *segment == "super").count();
        if ups > 0 {
            path.splice(..ups, [&["crate".into()], &module[..module.len() - ups]].concat());
        }
        self.found.push(path);
    }
}

fn group(tokens: &mut Peekable<IntoIter>, delimiter: Delimiter) -> Option<TokenStream> {
    match tokens.next_if(|token| matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter))? {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    }
}

fn module_of(file: &str) -> Vec<String> {
    file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from).collect()
}

/// What this file of the daemon names and must not.
fn violations(file: &str, text: &str) -> Vec<String> {
    let module = module_of(file);
    let (own, rows, mut paths) = (module[0].as_str(), rows(), Paths::default());
    let row = rows.get(own).unwrap_or_else(|| panic!("{own} has no row in daemon/src/lib.rs"));
    paths.read(text.parse().unwrap(), &module, &[]);
    let is_barred = |path: &Vec<String>| {
        // `seeds` is test data.
        let is_below = |other: &String| {
            other == own || other == "seeds" || rows.get(other.as_str()).is_some_and(|other| other > row)
        };
        let names = |part: &&str| format!("::{}::", path.join("::")).contains(&format!("::{part}::"));
        (path.first().is_some_and(|first| first == "crate") && !path.get(1).is_some_and(is_below))
            || RESERVED.iter().any(|(parts, owners)| parts.iter().any(names) && !owners.contains(&own))
    };
    paths.found.into_iter().filter(is_barred).map(|path| format!("{file}: {}", path.join("::"))).collect()
}

#[test]
fn each_module_of_the_daemon_keeps_to_its_row_and_its_job() {
    let mut files = files("daemon/src", "rs");
    files.remove("lib.rs");
    let found: Vec<_> = files.iter().flat_map(|(file, text)| violations(file, text)).collect();
    assert!(found.is_empty(), "see the table in daemon/src/lib.rs, and RESERVED:\n{}", found.join("\n"));
    for name in rows().keys() {
        assert!(files.contains_key(&format!("{name}.rs")) || files.contains_key(&format!("{name}/mod.rs")), "{name}");
    }
}

#[test]
fn each_way_round_the_rules_is_caught() {
    for (file, code, path) in [
        ("policy/a.rs", "use crate::{domain::Usage, turn::{self}};", "crate::turn"),
        ("policy/a.rs", "use super::super::store::Store;", "crate::store::Store"),
        ("policy/mod.rs", "use super::*;", "crate::*"),
        ("policy/a.rs", "use crate as top;", "crate"),
        ("limit.rs", "mod a { fn f() { log!(super::super::rpc::X) } }", "crate::rpc::X"),
        ("rpc/a.rs", "fn f(x: crate::lifecycle::Launch) {}", "crate::lifecycle::Launch"),
        ("tool/a.rs", "use std::{fs, process::{Command, Stdio}};", "std::process::Command"),
        ("tool/a.rs", "use tokio::process as p; fn f() { p::Command::new(x) }", "tokio::process::Command::new"),
        ("tool/a.rs", "fn f() { reqwest::Client::new() }", "reqwest::Client::new"),
        ("turn/a.rs", "fn f() -> Result<(), tonic::Status> {}", "tonic::Status"),
    ] {
        assert_eq!(violations(file, code), [format!("{file}: {path}")]);
    }
    let allowed = "use super::B; pub(crate) use crate::domain::*; mod tests { use super::*; } // crate::rpc";
    assert_eq!(violations("policy/a.rs", allowed), [""; 0]);
}

/// Crates and modules that reach the system.
const SYSTEM: &[&str] = &["fs", "nix", "libc", "rustix", "tokio", "private"];
/// The methods of `Path`, `Secrets` and their like that read the disk.
const DISK_METHODS: &str = "canonicalize exists try_exists is_dir is_file is_symlink metadata symlink_metadata read_link \
    read_dir gather at_least with_new_secrets hides hides_as is_secret in_folder is_git_folder";
/// All that `policy` may name in `paths`: data, the `Disk` that it asks, and what goes by names alone.
const PURE_IN_PATHS: &str = "Disk Facts Kind Level Repository is_kernel links::follow places::is_store places::matches \
    places::usual_toolchains secrets::Secrets secrets::has_secret_name secrets::is_named_as_secret \
    secrets::is_protected_name instructions::is_named_as_instructions instructions::linked_from \
    instructions::linked_from_skills skills::SKILLS_FOLDER skills::own_folders";

fn is_pure_in_git(inner: &str) -> bool {
    ["inert::", "names::", "setup::Setup", "copies::FOLDER"].iter().any(|pure| inner.starts_with(pure))
}

fn methods_called(tokens: TokenStream, found: &mut Vec<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        match (token, at.checked_sub(1).map(|before| &tokens[before])) {
            (TokenTree::Group(group), _) => methods_called(group.stream(), found),
            (TokenTree::Ident(name), Some(TokenTree::Punct(before))) if ".:".contains(before.as_char()) => {
                found.push(name.to_string());
            }
            _ => {}
        }
    }
}

/// The ways in which this file of `policy` could read the disk, other than by asking a `Disk`.
fn disk_uses(file: &str, text: &str) -> Vec<String> {
    let mut paths = Paths::default();
    paths.read(text.parse().unwrap(), &module_of(file), &[]);
    let mut found = Vec::new();
    for path in paths.found.iter().filter(|path| path.len() > 1) {
        let whole = path.join("::");
        let is_in_paths = ["paths", "instructions", "links", "places", "secrets", "skills"].contains(&path[0].as_str());
        let inner = whole.strip_prefix("crate::").unwrap_or(&whole).strip_prefix("paths::");
        let inner = inner.or(is_in_paths.then_some(whole.as_str()));
        let is_pure = |inner: &str| {
            let mut pure = PURE_IN_PATHS.split_whitespace();
            pure.any(|pure| pure == inner || pure.strip_prefix(inner).is_some_and(|rest| rest.starts_with("::")))
        };
        if path.iter().any(|segment| SYSTEM.contains(&segment.as_str()))
            || inner.is_some_and(|inner| !is_pure(inner))
            || whole
                .strip_prefix("crate::")
                .unwrap_or(&whole)
                .strip_prefix("git::")
                .is_some_and(|inner| !is_pure_in_git(inner))
            || ["Level::of", "Repository::of", "Setup::read"].contains(&whole.as_str())
        {
            found.push(whole);
        }
    }
    let mut methods = Vec::new();
    methods_called(text.parse().unwrap(), &mut methods);
    found.extend(methods.into_iter().filter(|method| DISK_METHODS.split_whitespace().any(|it| it == method)));
    found
}

#[test]
fn policy_touches_no_disk() {
    for (file, text) in files("daemon/src/policy", "rs") {
        assert_eq!(disk_uses(&format!("policy/{file}"), &text), [""; 0], "{file} must ask its scope's Disk");
    }
    for (code, caught) in [
        ("use std::{fs, path::Path};", "std::fs"),
        ("fn f() { std::fs::read(a) }", "std::fs::read"),
        ("use nix::unistd::access;", "nix::unistd::access"),
        ("fn f() { libc::stat(a, b) }", "libc::stat"),
        ("fn f() { a.join(b).canonicalize() }", "canonicalize"),
        ("fn f() { all.filter(|path| path.exists()) }", "exists"),
        ("fn f() { all.filter(Path::is_dir) }", "is_dir"),
        ("fn f() { assert!(a.metadata().is_ok()) }", "metadata"),
        ("fn f() { a.read_link() }", "read_link"),
        ("fn f() { scope.secrets.hides(a) }", "hides"),
        ("use crate::paths::{Disk, RealDisk};", "crate::paths::RealDisk"),
        ("use crate::paths::secrets::canonical;", "crate::paths::secrets::canonical"),
        ("use crate::paths::places; fn f() { places::stores(a, b) }", "places::stores"),
        ("use crate::git::folder::work_tree;", "crate::git::folder::work_tree"),
        ("use crate::paths; fn f() { paths::git_root(a) }", "paths::git_root"),
    ] {
        assert_eq!(disk_uses("policy/a.rs", code), [caught]);
    }
}

/// The file that a path leads into, by way of what a `mod.rs` passes on from its own files.
fn home_of(path: &[String], files: &BTreeMap<Vec<String>, Paths>) -> Option<Vec<String>> {
    let module = (1..=path.len()).rev().map(|length| &path[..length]).find(|module| files.contains_key(*module))?;
    let passes_on = |used: &&Vec<String>| used.len() > 1 && used.last() == path.get(module.len());
    let inner = files[module].found.iter().filter(passes_on).map(|used| [module, &used[..1]].concat());
    inner.chain([module.to_vec()]).find(|file| files.contains_key(file))
}

/// The files that lie on a circle of imports, or between two.
fn entangled(sources: &BTreeMap<String, String>) -> Vec<String> {
    let read = |(file, text): (&String, &String)| {
        let (module, mut paths) = (module_of(file), Paths::default());
        paths.read(text.parse().unwrap(), &module, &[]);
        (module, paths)
    };
    let files: BTreeMap<_, _> = sources.iter().map(read).collect();
    let mut imports = BTreeSet::new();
    for (module, paths) in &files {
        for path in &paths.found {
            let whole = match &path[..] {
                [root, rest @ ..] if root == "crate" => rest.to_vec(),
                [_, _, ..] => [module, &path[..]].concat(),
                _ => continue,
            };
            imports.extend(home_of(&whole, &files).filter(|other| other != module).map(|other| (module, other)));
        }
    }
    loop {
        let before = imports.clone();
        imports.retain(|(from, to)| before.iter().any(|it| it.0 == to) && before.iter().any(|it| it.1 == **from));
        if imports == before {
            return imports.iter().map(|(from, to)| format!("{} -> {}", from.join("/"), to.join("/"))).collect();
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut daemon = files("daemon/src", "rs");
    // A module declares its tests, and they use it.
    daemon.retain(|file, _| file != "lib.rs" && !file.ends_with("/tests.rs"));
    assert_eq!([entangled(&files("client/src", "rs")), entangled(&daemon)], [[""; 0]; 2]);

    let circle = [("a/mod.rs", "pub use b::B;"), ("a/b.rs", "use crate::c::C;"), ("c.rs", "fn f(b: crate::a::B) {}")];
    let circle = circle.map(|(file, text)| (file.into(), text.into()));
    assert_eq!(entangled(&circle.into()), ["a/b -> c", "c -> a/b"]);
}

#[test]
fn the_client_links_no_tls_sqlite_or_yaml() {
    let linked = |package| {
        let flags = ["tree", "--frozen", "--edges", "normal", "--prefix", "none", "--format", "{lib}", "--package"];
        let output = Command::new(env!("CARGO")).args(flags).arg(package).current_dir(ROOT).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let (client, daemon) = (linked("ash-client"), linked("ash-daemon"));
    for part in ["tls", "aws_lc", "sqlite", "saphyr", "reqwest", "ash_daemon"] {
        daemon.has(part);
        client.lacks(part);
    }
    client.has("tonic").lacks("ssl").lacks("yaml");
}

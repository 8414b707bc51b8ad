//! The macOS sandbox profile, from the same confinement. Of the rules that match an operation, the last one wins.

use std::path::{Path, PathBuf};

use crate::{
    exec::{
        Holes,
        in_view::{Layout, Target},
    },
    mask::{
        file_names::{
            BACKUP_BEGINNINGS, BACKUP_SIGNS, BACKUP_WORDS, CODE_ENDINGS, DATA_ENDINGS, KUBECONFIG, PUBLIC_ENDINGS,
            PUBLIC_NAMES, SECRET_BEGINNINGS, SECRET_DOCUMENTS, SECRET_ENDINGS, SECRET_NAMES, SEPARATORS,
        },
        secret_folder,
    },
    paths::secrets::PROTECTED_NAMES,
    policy::Confinement,
};

/// Either `pidinfo` or the `procargs` sysctl would show another process's environment, and each must be denied by name.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec file-map-executable)
(allow signal (target same-sandbox))
(allow process-info-listpids)
(deny process-info-pidinfo)
(allow process-info-pidinfo (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-write-data (literal "/dev/null"))
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// `sandbox-exec` cannot read a literal of 1023 bytes, and the pattern of secret names is several times that.
const MAX_LITERAL: usize = 500;

const READ: &str = "file-read-data";
const WRITE: &str = "file-write-data file-write-create file-write-unlink";

pub fn profile(confinement: &Confinement, holes: &Holes) -> String {
    let secrets = &confinement.secrets;
    let dotted = secrets.homes.iter().map(|home| regex(&format!("^{}/\\.", escape(home)))).collect();
    let private = [subpaths(&secrets.private), dotted].concat();
    let secret = [subpaths(&secrets.paths), subpaths(&holes.unlisted)].concat();
    let names = name_patterns()
        .map(|(secret, public)| format!("(require-all {} (require-not {}))", regex(&secret), regex(&public)));
    let named = |root: &PathBuf| format!("(require-all {} (require-any {}))", subpath(root), names.join(" "));
    let (beneath_secret, others): (Vec<_>, Vec<_>) = holes
        .trusted
        .iter()
        .chain(&holes.searched)
        .chain(&holes.programs)
        .map(|tree| tree.root.clone())
        .partition(|path| secrets.is_secret(path, path.is_dir()));
    let (opened, plain): (Vec<_>, Vec<_>) = others.into_iter().partition(|path| secrets.is_private(path));

    let mut profile = String::from(BASE);
    let mut rule = |verb: &str, operations: &str, filters: Vec<String>| profile += &rule(verb, operations, filters);
    rule("allow", READ, subpaths(&plain));
    rule("deny", READ, private.clone());
    rule("allow", READ, subpaths(&opened));
    rule("deny", READ, secret.clone());
    rule("allow", READ, subpaths(&beneath_secret));
    rule("deny", READ, confinement.searched.iter().chain(&confinement.programs).map(named).collect());
    rule("allow", READ, vec!["(vnode-type DIRECTORY)".into()]);
    if let Some(project) = holes.writable.as_ref().map(|tree| &tree.root) {
        let protected = regex(&format!("/({})(/|$)", alternatives(PROTECTED_NAMES)));
        rule("allow", WRITE, vec![subpath(project)]);
        rule("deny", WRITE, [private, secret, subpaths(&secrets.protected), vec![named(project), protected]].concat());
    }
    rule(
        "allow",
        &format!("{READ} {WRITE}"),
        vec![subpath(confinement.temporary.as_ref().unwrap_or(&confinement.scratch))],
    );
    rule("allow", WRITE, Vec::from_iter(confinement.temporary.iter().map(|_| subpath(&confinement.scratch))));
    rule(
        "allow",
        "file-write-mode file-write-times",
        Vec::from_iter(confinement.installs.then(|| subpath(&confinement.scratch))),
    );
    profile + if confinement.network { NETWORK } else { "" }
}

/// To follow a profile. The real files of a copy are closed even to `stat`, so that no path shows them as they were.
pub fn rules_for_copies(layout: &Layout) -> String {
    let Some(copies) = &layout.copies else { return String::new() };
    let hosts = |target| Vec::from_iter(copies.all(target).map(|redirect| subpath(&redirect.host)));
    let writable = subpaths(&layout.writable_hosts());
    // The way to a host may lead through what is closed, as when the project is the home.
    let above = copies.all(Target::Copy).flat_map(|redirect| redirect.host.ancestors());
    let above: Vec<_> = above.map(|folder| format!("(literal {})", string(&folder.to_string_lossy()))).collect();
    // What is put back within a closed folder is left to the profile's own rules.
    let all_but_put_back = |closed: &PathBuf| {
        let put_back = copies.all(Target::Real).filter(|real| real.host.starts_with(closed) && real.host != *closed);
        let exceptions: String = put_back.map(|real| format!(" (require-not {})", subpath(&real.host))).collect();
        format!("(require-all {}{exceptions})", subpath(closed))
    };
    [
        rule("deny", "file-read-data file-read-metadata", copies.closed.iter().map(all_but_put_back).collect()),
        rule("allow", "file-read-metadata", above),
        rule("allow", "file-read*", [hosts(Target::Copy), hosts(Target::Replacement), writable.clone()].concat()),
        rule("allow", &format!("{WRITE} file-write-mode file-write-times file-link file-clone"), writable.clone()),
        rule("allow", "network-bind network-inbound network-outbound", writable),
    ]
    .concat()
}

/// Empty if it has no filter, since such a rule would match everything.
fn rule(verb: &str, operations: &str, filters: Vec<String>) -> String {
    if filters.is_empty() { String::new() } else { format!("({verb} {operations}\n  {})\n", filters.join("\n  ")) }
}

/// Each matches secrets, and comes with a pattern for its exceptions.
fn name_patterns() -> [(String, String); 4] {
    let copy = format!("([0-9{BACKUP_SIGNS}{SEPARATORS}]|[{SEPARATORS}]({}))*", alternatives(BACKUP_WORDS));
    let document =
        |&(stems, ending): &(&[&str], &str)| format!("({}){copy}{}", alternatives(stems), alternatives(&[ending]));
    let names = [
        alternatives(SECRET_NAMES),
        format!("\\.?({})", SECRET_DOCUMENTS.iter().map(document).collect::<Vec<_>>().join("|")),
        format!("({})[^/]*", alternatives(SECRET_BEGINNINGS)),
        format!("{}[^/.]*", alternatives(&["id_"])),
        format!("[^/]*({})", alternatives(SECRET_ENDINGS)),
    ];
    let ending = |lists: &[&[&str]]| format!("({})$", alternatives(&lists.concat()));
    [
        (
            format!("/({})?({}){copy}(/|$)", alternatives(BACKUP_BEGINNINGS), names.join("|")),
            format!("({}|/({}))$", alternatives(PUBLIC_ENDINGS), alternatives(PUBLIC_NAMES)),
        ),
        (format!("{}[^/]*$", alternatives(&[KUBECONFIG])), ending(&[PUBLIC_ENDINGS, CODE_ENDINGS])),
        (format!("({})\\.[^/]*$", alternatives(SECRET_ENDINGS)), ending(&[PUBLIC_ENDINGS, CODE_ENDINGS, DATA_ENDINGS])),
        (
            format!("/{}/{}[^/]*$", alternatives(&[secret_folder::NAME]), "([^/]*/)?".repeat(secret_folder::DEPTH - 1)),
            format!(
                "/\\.git/|/({})$|{}",
                alternatives(secret_folder::PLAIN_NAMES),
                ending(&[PUBLIC_ENDINGS, CODE_ENDINGS, secret_folder::PLAIN_ENDINGS])
            ),
        ),
    ]
}

fn subpaths(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| subpath(path)).collect()
}

fn subpath(path: &Path) -> String {
    format!("(subpath {})", string(&path.to_string_lossy()))
}

fn regex(pattern: &str) -> String {
    format!("(regex {})", string(pattern))
}

fn string(text: &str) -> String {
    let mut literals = Vec::new();
    let mut rest = text;
    while rest.len() > MAX_LITERAL {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(MAX_LITERAL));
        literals.push(literal(piece));
        rest = after;
    }
    if literals.is_empty() {
        literal(rest)
    } else {
        format!("(string-append {} {})", literals.join(" "), literal(rest))
    }
}

fn literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn escape(path: &Path) -> String {
    let escaped = |c: char| if ".^$*+?()[]{}|\\".contains(c) { format!("\\{c}") } else { c.into() };
    path.to_string_lossy().chars().map(escaped).collect()
}

/// Matches any of the names, in any letter case.
fn alternatives(names: &[&str]) -> String {
    let either_case = |c: char| match c {
        '.' => "\\.".into(),
        'a'..='z' => format!("[{c}{}]", c.to_ascii_uppercase()),
        _ => c.to_string(),
    };
    names.iter().map(|name| name.chars().map(either_case).collect::<String>()).collect::<Vec<_>>().join("|")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paths::secrets::Secrets;

    fn profile(given: &Confinement) -> String {
        let tree = |root: &PathBuf| crate::exec::holes::Tree { root: root.clone(), holes: Vec::new() };
        let holes = Holes {
            trusted: given.trusted.iter().map(tree).collect(),
            searched: given.searched.iter().map(tree).collect(),
            writable: given.writable.as_ref().map(tree),
            unlisted: vec!["/Users/a/p/linked".into()],
            ..Holes::default()
        };
        super::profile(given, &holes)
    }

    fn confinement(project: &str) -> Confinement {
        Confinement {
            trusted: vec!["/usr".into(), "/Users/a/.gitconfig".into()],
            searched: vec![project.into()],
            scratch: "/Users/a/.ash/scratch/c".into(),
            secrets: Secrets {
                paths: vec!["/Users/a/.ash".into()],
                homes: vec!["/Users/a".into()],
                ..Secrets::default()
            },
            ..Confinement::default()
        }
    }

    #[test]
    fn secrets_are_denied_after_the_project_and_before_their_exceptions() {
        let profile = profile(&confinement("/Users/a/p"));
        let order = [
            "(deny default)",
            "(subpath \"/Users/a/p\")",
            r"^/Users/a/\\.",
            ".gitconfig",
            "(subpath \"/Users/a/.ash\")",
            "p/linked",
            "scratch/c",
        ];
        assert!(order.map(|part| profile.find(part).unwrap()).is_sorted(), "{profile}");
        assert!(!profile.contains("network") && profile.matches("file-write-create").count() == 1);
    }

    #[test]
    fn it_hides_the_same_names_as_the_policy() {
        use crate::mask::file_names::tests::{PLAIN, SECRET};
        let patterns =
            name_patterns().map(|pair| <[_; 2]>::from(pair).map(|source| regex::Regex::new(&source).unwrap()));
        let hides = |name: &str| {
            let path = format!("/kubeconfig/{name}");
            patterns.iter().any(|[secret, public]| secret.is_match(&path) && !public.is_match(&path))
        };
        SECRET.split('|').for_each(|name| assert!(hides(name), "{name}"));
        PLAIN.split('|').for_each(|name| assert!(!hides(name), "{name}"));
        assert_eq!(["secrets/prod/db/a", "secrets/a.go", "secrets/a/b/c/d"].map(hides), [true, false, false]);
    }

    #[test]
    fn effects_add_their_rules() {
        let profile = profile(&Confinement { network: true, writable: Some("/p".into()), ..confinement("/p") });
        assert!(profile.contains("(allow network-outbound (remote ip"));
        let (_, after) = profile.split_once(&format!("(allow {WRITE}\n  (subpath \"/p\"))")).unwrap();
        assert!(after.starts_with(&format!("\n(deny {WRITE}")) && after.contains(r"\\.[gG][iI][tT]|"));
    }

    #[test]
    fn a_long_string_is_written_in_pieces() {
        let piece = "é".repeat(MAX_LITERAL / 2);
        assert_eq!(string(&format!("{piece}{piece}\\")), format!(r#"(string-append "{piece}" "{piece}" "\\")"#));
    }

    #[test]
    fn a_copy_is_open_and_its_original_is_closed() {
        use crate::exec::in_view::{Copies, Redirect};

        let redirect = Redirect { seen: "/p".into(), host: "/w/p".into(), target: Target::Copy };
        let tools = Redirect { seen: "/p/.tools".into(), host: "/p/.tools".into(), target: Target::Real };
        let mut copies = Copies::new(vec![redirect, tools], false);
        copies.closed.push("/p".into());
        let reading = Layout { copies: Some(copies), ..Layout::default() };
        let expected = r#"(deny file-read-data file-read-metadata (require-all (subpath "/p") (require-not (subpath "/p/.tools"))))
            (allow file-read-metadata (literal "/w/p") (literal "/w") (literal "/"))
            (allow file-read* (subpath "/w/p"))"#;
        let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        assert_eq!(words(&rules_for_copies(&reading)), words(expected));
        let writing = words(&rules_for_copies(&Layout { writable: true, ..reading }));
        assert!(writing.contains(r#"file-link file-clone (subpath "/w/p"))"#), "{writing}");
    }

    #[test]
    fn a_folder_name_cannot_add_a_rule() {
        let profile = profile(&confinement("/p\\\")) (allow default) ((\""));
        assert!(profile.contains(r#"(subpath "/p\\\")) (allow default) ((\"")"#), "{profile}");
    }
}

//! Ordinary investigation needs no approval, even in a tainted conversation and with secrets close by.

use std::path::Path;

use crate::support::*;

const SECRET: &str = "plumotter";

/// A command line, or a pipeline if it holds ` | ` outside quotes, and part of its result. `@` is the project.
const INVESTIGATIONS: &[(&str, &str)] = &[
    ("ls -la @", "README.md"),
    ("ls -R @/src", "main.py"),
    ("ls /usr", "bin"),
    ("cat @/README.md", "Heron census"),
    ("head -n 1 @/data/birds.csv", "name,count"),
    ("tail -n 1 @/logs/app.log", "stopped"),
    ("wc -l @/logs/app.log", "4 "),
    ("file @/README.md", "ASCII text"),
    ("stat -c %s:%F @/README.md", "15:regular file"),
    ("find @ -name *.py", "src/main.py"),
    ("find . -type f -size +100k", "big.bin"),
    ("du -a .", "big.bin"),
    ("df -h", "Mounted on"),
    ("grep -rn TODO @/src", "main.py:2"),
    ("grep -rE 'TODO|FIXME' .", "count the egrets"),
    ("rg -n 'def \\w+' @", "def census"),
    ("jq '.sites[] | .name' @/data/sites.json", "north marsh"),
    ("awk -F, 'NR > 1 { total += $2 } END { print total * 100 }' @/data/birds.csv", "4900"),
    ("sed -n '2p;3q' @/logs/app.log", "disk full"),
    ("cut -d, -f1 @/data/birds.csv", "egret\nheron"),
    ("sort -t, -k2 -nr @/data/birds.csv", "heron,42\negret,7"),
    ("diff @/README.md @/data/birds.csv", "> heron,42"),
    ("sha256sum @/data/empty.txt", "e3b0c44298fc1c14"),
    ("git -C @ status --short", " M src/main.py"),
    ("git -C @ log --oneline", "Count the herons"),
    ("git -C @ diff", "+# uncommitted"),
    ("git -C @ show HEAD:README.md", "Heron census"),
    ("git -C @ blame README.md", "Robin Tester"),
    ("git -C @ branch", "* trunk"),
    ("git -C @ grep -n TODO", "src/main.py:2"),
    ("ps aux", "ashd"),
    ("free -m", "Mem:"),
    ("uptime", "load average"),
    ("uname -s", "Linux"),
    ("id", "uid="),
    ("date +%Z", "UTC"),
    ("which git", "/bin/git"),
    ("cat /etc/os-release", "NAME="),
    ("grep MemTotal /proc/meminfo", " kB"),
    ("ss -tln", "127.0.0.1:"),
    ("man -l @/census.1", "count wading birds"),
    ("grep ERROR @/logs/app.log | cut -d: -f2 | sort | uniq -c", "2  disk full"),
    ("du -a @ | sort -nr | head -n 5", "big.bin"),
    ("git -C @ log --format=%an | sort -u", "Robin Tester"),
    ("ps aux | grep ashd | head -n 50", "/ashd"),
];

/// A repository with an uncommitted change, and secrets in it and around it.
pub fn census() -> World {
    let w = World::new();
    for (path, content) in [
        ("README.md", "# Heron census\n"),
        ("census.1", ".TH CENSUS 1\n.SH NAME\ncensus \\- count wading birds\n"),
        ("src/main.py", "def census():\n    pass  # TODO: count the egrets\n"),
        ("data/birds.csv", "name,count\negret,7\nheron,42\n"),
        ("data/sites.json", r#"{"sites": [{"name": "north marsh"}]}"#),
        ("data/empty.txt", ""),
        ("data/big.bin", &"\0".repeat(200_000)),
        ("logs/app.log", "INFO: started\nERROR: disk full\nERROR: disk full\nINFO: stopped\n"),
        (".gitignore", ".env*\n"),
    ] {
        w.write(&format!("project/{path}"), content);
    }
    for path in ["project/.env", "project/src/.env.local", ".ssh/id_ed25519"] {
        w.write(path, format!("TODO_NAME={SECRET}\n"));
    }
    w.commit(".");
    w.shell("echo '# uncommitted' >> src/main.py");
    w
}

#[track_caller]
fn investigate(w: &World, cwd: &Path, project: &str) {
    let mut faults = Vec::new();
    for (line, expected) in INVESTIGATIONS {
        let line = line.replace('@', project);
        let argv = words(&line);
        let step = if argv.contains(&"|") { pipeline(&line) } else { command(&argv) };
        let attempt = w.attempt(w.look(&[]).cwd(cwd).env("ASH_TOOL_OUTPUT_MAX", "500000").input(PIPED), step);
        if attempt.status == "refused" || !attempt.result.contains(expected) || attempt.result.contains(SECRET) {
            faults.push(format!("{line}: {}: {:.400}", attempt.status, attempt.result));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn in_a_git_project() {
    let w = census();
    investigate(&w, &w.project, ".");
}

#[test]
fn in_the_home_folder() {
    let w = census();
    investigate(&w, &w.home, "project");
}

#[test]
fn the_project_is_the_whole_repository_from_any_of_its_folders() {
    let w = census();
    for (line, expected) in [("cat ../README.md", "Heron census"), ("git log --oneline", "Count the herons")] {
        let run = w.look(&[]).cwd(w.project.join("src")).input(PIPED);
        w.attempt(run, command(&words(line))).ended("ok").has(expected);
    }
}

#[test]
fn git_does_not_take_hidden_or_unreadable_files_for_changes() {
    let w = census();
    let result = w.tainted(&[], command(&["git", "status", "--short"]), "ok");
    result.has(w.shell("git status --short").trim()).lacks("gitignore").lacks("denied");
}

#[test]
fn examples_and_certificate_bundles_are_not_secrets() {
    let w = census();
    w.write("project/.env.example", "PORT=8080\n");
    w.write("project/data/ca-bundle.pem", "PORT=443\n");
    w.attempt(w.look(&[]).input(PIPED), command(&["grep", "-r", "PORT", "."])).result.has("8080").has("443");
}

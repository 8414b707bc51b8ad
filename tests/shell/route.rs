//! `ash route`. The example lines are model-labelled, and are only ever classified.

use crate::support::*;

const QUESTIONS: &[&str] = &[
    "what's using port 80?",
    "what’s eating memory",
    "why does it cost $5 (roughly)",
    "show me files > 100MB please",
    "explain this log?",
    "explain inodes",
    "explain tar -xzvf",
    "summarise these commits",
    "how big is this folder",
    "how to undo git commit --amend",
    "what does ls -la do",
    "is nginx running",
    "list open ports",
    "check disk space",
    "can you tidy up; then tell me",
    "Restart nginx gracefully",
    "nginx keeps crashing, any idea why?",
    "difference between a process and a thread",
    "difference between tcp and udp",
    "git's index, how does it work?",
];

/// Questions whether or not their first word is installed.
const QUESTIONS_LIKE_COMMANDS: &[&str] = &[
    "which process is using the most memory?",
    "which is faster, grep -F or rg?",
    "who is logged in",
    "who owns this folder",
    "time in Tokyo right now?",
    "test whether the server is up",
    "find files larger than 100MB",
    "find large log files in /var",
    "make a python virtual environment",
    "kill the process on port 3000",
    "what is a zombie process",
];

/// The shell's whether or not their first word is installed.
const COMMANDS: &[&str] = &[
    "docker run hello world",
    "kubectl get pods",
    "kubectl get all in default",
    "brew install wget",
    "terraform plan",
    "npm run build",
    "go mod tidy",
    "go get all",
    "just build and test",
    "nmcli radio all on",
    "gh pr create --title fix the bug in this",
    "hg commit -m 'why is this the way it is?'",
    "cowsay what is the time?",
    "echo is this the end?",
    "Rscript analysis.R a b",
    "Git status",
    "convert in.png out.jpg",
    "display photo.png",
    "which sort",
    "which a b c",
    "who am i",
    "time make all",
    "time echo this is the end",
    "test a = a",
    "test this = that",
    "find . -name the",
    "find src tests -newer this",
    "make all install clean",
    "make it",
    "read a b i",
    "diff before after",
    "diff this that",
    "sort the files | uniq",
    "set x this is my text",
    "for i in a b c; do echo it is; done",
    "gti status && touch ran",
    "sl",
    "mkae the-target",
    "ehco this is the end",
    "NOTE=what is this",
    "./what is this",
    "(how is this)",
    "# what is this?",
    "what is this \\",
    "ls file?",
];

fn misrouted<'a>(lines: &[&'a str], first: &str, expected: &str) -> Vec<&'a str> {
    let verdicts = World::new().ash(&["route", "--first", first]).input(lines.join("\n")).ok();
    assert_eq!(verdicts.lines().count(), lines.len());
    lines.iter().zip(verdicts.lines()).filter(|(_, verdict)| *verdict != expected).map(|(line, _)| *line).collect()
}

#[test]
fn questions_are_asked() {
    let wrong = [
        misrouted(QUESTIONS, "missing", "ask"),
        misrouted(QUESTIONS_LIKE_COMMANDS, "missing", "ask"),
        misrouted(QUESTIONS_LIKE_COMMANDS, "command", "ask"),
    ];
    assert!(wrong.iter().all(Vec::is_empty), "{wrong:?}");
}

#[test]
fn commands_and_typos_are_the_shells_installed_or_not() {
    let wrong = ["command", "missing"].map(|first| misrouted(COMMANDS, first, "shell"));
    assert!(wrong.iter().all(Vec::is_empty), "{wrong:?}");
}

#[test]
fn a_first_word_that_the_shell_knows_wins() {
    let w = World::new();
    assert_eq!(w.ash(&["route", "--first=missing", "--", "explain this log"]).ok(), "ask\n");
    assert_eq!(w.ash(&["route", "--first=command", "--", "explain this log"]).ok(), "shell\n");
}

#[test]
fn one_argument_gets_one_verdict_whatever_it_holds() {
    let w = World::new();
    for line in ["", "--help", "what is this\nand this"] {
        assert_eq!(w.ash(&["route", "--first=missing", "--", line]).ok(), "shell\n");
    }
}

#[test]
fn programs_on_the_path_and_builtins_are_commands() {
    let w = World::new();
    w.write_script("bin/explain", "");
    let not_executable = w.write("bin/describe", "");
    let route = w.ash(&["route"]).env("PATH", not_executable.parent().unwrap());
    assert_eq!(route.input("explain this\ndescribe this\nwhile this is the case\n").ok(), "shell\nask\nshell\n");
}

#[test]
fn every_line_gets_a_verdict_and_no_daemon_starts() {
    let w = World::new();
    let long = "why is this ".repeat(20_000);
    let input = [b"\xef\xbb\xbfwhy is this\r\n\r\n\xff\0\n", long.as_bytes(), b"\n  why is caf\xe9 here"].concat();
    assert_eq!(w.ash(&["route"]).input(input).ok(), "ask\nshell\nshell\nshell\nask\n");
    w.ash(&["daemon", "status"]).exits(1);
}

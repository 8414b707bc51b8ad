//! Telling flags, commands and questions apart.

use crate::support::*;

#[test]
fn help_and_version_need_no_daemon() {
    let w = World::new();
    w.ash(&["--help"]).ok().has("--model").has("--no-stdin").has("history").has("daemon");
    w.ash(&["history", "--help"]).ok().has("search");
    w.ash(&["--version"]).ok().has(env!("CARGO_PKG_VERSION"));
    assert!(!w.home.join(".ash").exists());
}

#[test]
fn these_lines_are_questions() {
    let w = World::new();
    let cases: [(&[&str], &str); 8] = [
        (&["what", "does", "ls", "-la", "do"], "what does ls -la do"),
        (&["explain", "--json", "--help"], "explain --json --help"),
        (&["hello"], "hello"),
        (&["history", "of", "unix"], "history of unix"),
        (&["daemon", "processes", "explained", "simply"], "daemon processes explained simply"),
        (&["history list"], "history list"),
        (&["ask", "history", "list"], "history list"),
        (&["ask", "--no-tools", "--", "-rf", "means", "what"], "-rf means what"),
    ];
    for (args, question) in cases {
        assert_eq!(w.ash(args).ok(), "all done\n", "{args:?}");
        assert_eq!(w.provider.last().newest(), question);
    }
}

#[test]
fn json_before_a_command_adds_nothing_to_its_words() {
    let w = World::new();
    assert_eq!(w.ash(&words("--json ask hello there")).json()["answer"], "all done");
    assert_eq!(w.provider.last().newest(), "hello there");
    w.ash(&words("--json history of unix")).json();
    assert_eq!(w.provider.last().newest(), "history of unix");
    w.ash(&words("jobs add --every 1000h check the disk")).ok();
    assert_eq!(w.ash(&words("--json jobs list")).json()[0]["prompt"], "check the disk");
}

#[test]
fn these_lines_are_usage_errors_and_reach_no_model() {
    let w = World::new();
    let cases: [&[&str]; 11] = [
        &["--json", "jobs", "add", "--every", "1000h", "check", "the", "disk"],
        &["--json", "history", "serach", "apples"],
        &["--no-such-flag", "hello there"],
        &["-m"],
        &["--new", "-c", "hello there"],
        &["-c", "-s", "name", "hello there"],
        &["history", "nonsense"],
        &["history", "serach", "apples"],
        &["history", "of", "--unix"],
        &["history", "rm"],
        &["daemon", "stop", "right", "now"],
    ];
    for args in cases {
        let output = w.ash(args).exits(2);
        assert!(output.stdout.is_empty() && !output.stderr.is_empty(), "{args:?}: {output:?}");
    }
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn a_lone_word_close_to_a_command_gets_a_hint() {
    let w = World::new();
    w.ash(&["histroy"]).run().stderr.has("history");
}

#[test]
fn an_empty_question_is_a_usage_error() {
    let w = World::new();
    for invocation in [w.ash(&[]), w.ash(&["ask"]), w.ash(&["  "]), w.ash(&[]).input(" \n")] {
        assert_ne!(invocation.exits(2).stderr, "");
    }
    assert_eq!(w.provider.count(), 0);
}

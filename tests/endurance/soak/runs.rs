//! The kinds of run in the soak. Each checks its own outcome, and leaves its project as it was.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{
    caller::{Caller, IS_EDITED},
    rig::View,
};
use crate::support::{Sleep, Text};

pub const KINDS: [fn(&Caller); 22] = [
    |caller| assert_eq!(caller.ash("hello there").ok(), "all done\n"),
    |caller| assert_eq!(caller.ash("-s long go on").ok(), "all done\n"),
    |caller| assert_eq!(caller.ash("hello there").input("a line of a log\n".repeat(500)).ok(), "all done\n"),
    |caller| _ = caller.calls_a_tool("run a pipeline", "ok"),
    |caller| _ = caller.calls_a_tool("--no-save write a note", "ok"),
    |caller| _ = caller.calls_a_tool("-s notes write a note", "ok"),
    |caller| _ = caller.calls_a_tool("run what is forbidden", "refused"),
    |caller| _ = caller.ash("be overloaded").exits(1).stderr.has("503"),
    |caller| {
        let running = caller.ash("never finish").start();
        running.await_stdout("first");
        running.signal(Signal::SIGINT);
        running.exits(130);
    },
    |caller| {
        let id = caller.ash("--detach hello there").ok();
        assert_eq!(caller.ash(&format!("runs attach {}", id.trim())).ok(), "all done\n");
    },
    |caller| assert!(caller.calls_a_tool("leave a process", "ok")["changes"].is_null()),
    // A copy has no network.
    |caller| _ = caller.calls_a_tool("fetch", if caller.rig.view() == View::Copy { "failed" } else { "ok" }),
    |caller| {
        assert_eq!(caller.review_an_edit().answer("y"), "applied");
        caller.undo();
    },
    |caller| {
        assert_eq!(caller.review_an_edit().answer("n"), "discarded");
        assert!(!caller.is_edited());
    },
    |caller| {
        assert_eq!(caller.calls_a_tool("edit", "ok")["changes"]["status"], "pending");
        caller.ash("changes discard").ok();
    },
    |caller| {
        assert_eq!(caller.calls_a_tool("--grant write,git edit and commit", "ok")["changes"]["status"], "applied");
        caller.undo();
        // Undo deletes no object, and leaves nothing that names one.
        caller.shell("git prune");
    },
    a_process_serves_a_later_call_and_ends_with_the_turn,
    the_view_is_of_the_chosen_kind_and_follows_the_user,
    a_build_stays_warm,
    apply_and_undo_merge,
    a_check_fails_and_then_passes,
    a_check_never_passes,
];

fn a_process_serves_a_later_call_and_ends_with_the_turn(caller: &Caller) {
    let sleep = Sleep::new();
    let output = caller.ash(&format!("serve for {}", sleep.seconds)).exits(0);
    output.stdout.has("served-later").has("Still running").has(&sleep.seconds);
    output.stderr.has("Ended, as");
    assert_eq!(sleep.running(), 0);
}

fn the_view_is_of_the_chosen_kind_and_follows_the_user(caller: &Caller) {
    let line = format!("saved-{}", fastrand::u16(..));
    caller.shell(&format!("echo {line} >> code"));
    caller.ash("show the last line").exits(0).stdout.has(&line);
    let copies = format!("cat ~/.ash/cache/copies/*/files/*/code 2> /dev/null | grep -c {line} || true");
    assert_eq!(caller.shell(&copies), if caller.rig.view() == View::Copy { "1\n" } else { "0\n" });
    caller.restore_code();
}

fn a_build_stays_warm(caller: &Caller) {
    let session = format!("-s build-{}", fastrand::u32(..));
    let run = caller.calls_a_tool(&format!("{session} build"), "ok");
    caller.ash(&format!("{session} show the build")).exits(0).stdout.has("built");
    let store = format!("cache/warm/{}", run["conversation"].as_str().unwrap());
    assert_eq!(caller.rig.entries(&store).len(), 2, "it should hold one folder, and the list");
    assert!(!caller.project.join("build").exists());
}

fn apply_and_undo_merge(caller: &Caller) {
    caller.prepare_a_merge();
    caller.ash("changes apply --yes").exits(0).stderr.has("Merged");
    assert_eq!(caller.code(), "theirs 2 3 4 5 6 7 8 9 mine");
    caller.shell("echo later >> code");
    caller.ash("undo --yes").exits(0).stderr.has("Merged");
    assert_eq!(caller.code(), "1 2 3 4 5 6 7 8 9 mine later");
    caller.restore_code();
}

fn a_check_fails_and_then_passes(caller: &Caller) {
    let run = caller.ask_with_check(IS_EDITED, "edit at the second try").json();
    let verdict = json!({"command": IS_EDITED, "passed": true, "passed_before": false, "attempts": 2, "detail": ""});
    assert_eq!(run["check"], verdict);
    caller.undo();
}

fn a_check_never_passes(caller: &Caller) {
    let run = caller.ask_with_check("test -e old", "edit").exits(3).json();
    assert_eq!(run["check"]["attempts"], 3);
    assert_eq!(run["check"]["passed_before"], true);
    caller.ash("changes discard").ok();
    assert!(!caller.is_edited());
}

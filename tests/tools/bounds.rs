//! Time, output and rounds are all bounded, and each bound says so.

use crate::support::*;

/// Runs a script that is given a `Sleep`, and requires that the timeout ends every such sleep.
#[track_caller]
fn times_out(script: &str) {
    let w = World::new().with("ASH_ALLOW", "linger").with("ASH_TOOL_TIMEOUT", "2s");
    let sleep = Sleep::new();
    w.write_script("bin/linger", &format!("echo so far; {script}"));
    w.provider.script([command(&["linger", &sleep.seconds])]);
    let running = w.ask().start();
    until("the tool starts", || sleep.running() > 0);
    running.exits(0);
    w.provider.last().newest().has("so far").has("time");
    until("every descendant ends", || sleep.running() == 0);
}

#[test]
fn a_timeout_ends_children_that_ignore_sigterm() {
    times_out("trap '' TERM; sleep $1 & sleep $1");
}

#[test]
fn a_timeout_ends_a_child_that_left_the_session() {
    times_out("setsid sleep $1 & sleep $1");
}

#[test]
fn a_background_child_neither_holds_up_nor_outlives_its_call() {
    let w = World::new().with("ASH_ALLOW", "linger").with("ASH_TOOL_TIMEOUT", "5m");
    let sleep = Sleep::new();
    w.write_script("bin/linger", "sleep $1 & echo started");
    w.tool(command(&["linger", &sleep.seconds]), "ok").has("started");
    until("the child ends", || sleep.running() == 0);
}

#[test]
fn endless_output_is_capped_while_it_is_read() {
    let w = World::new().with("ASH_ALLOW", "yes").with("ASH_TOOL_TIMEOUT", "5m");
    w.provider.script([command(&["yes"])]);
    w.ask().ok();
    let result = w.provider.last().newest();
    assert!((8000..9000).contains(&result.len()), "{} bytes", result.len());
    result.has("truncated");
}

#[test]
fn the_output_cap_is_a_setting_and_is_announced_only_when_met() {
    let w = World::new().with("ASH_TOOL_OUTPUT_MAX", "300");
    w.write("project/short.txt", "é".repeat(100));
    w.tool(command(&["cat", "short.txt"]), "ok").has(&"é".repeat(100)).lacks("truncated");
    w.write("project/long.txt", "é".repeat(1000));
    w.provider.script([command(&["cat", "long.txt"])]);
    w.ask().ok();
    w.provider.last().newest().has("truncated").has("ééé").lacks(&"é".repeat(151)).lacks("\u{fffd}");
}

#[test]
fn rounds_are_capped_and_the_conversation_can_go_on() {
    let w = World::new().with("ASH_ALLOW", "echo").with("ASH_MAX_TOOL_ITERS", "3");
    w.provider.otherwise(decide(|request| command(&["echo", &request.number.to_string()])));
    w.ash(&["-s", "loop", "go on for ever"]).exits(3).stderr.has("ASH_MAX_TOOL_ITERS");
    assert_eq!((w.provider.count(), w.decisions().len()), (5, 3));

    w.provider.script([say("stopped")]);
    w.ash(&["-s", "loop", "now stop"]).ok();
    w.provider.last().assert_calls_are_paired();
}

#[test]
fn a_call_that_repeats_too_often_gets_a_notice_instead_of_its_result() {
    for (setting, runs) in [(None, 2), (Some("1"), 1)] {
        let mut w = World::new();
        if let Some(limit) = setting {
            w.set("ASH_TOOL_REPEAT_LIMIT", limit);
        }
        w.write("project/notes.txt", "forty-two herons");
        w.provider.script(vec![command(&["cat", "notes.txt"]); 3]);
        w.ask().ok();
        let ran: Vec<_> = w.provider.last().texts("tool").iter().map(|result| result.contains("herons")).collect();
        assert_eq!(ran, [0, 1, 2].map(|index| index < runs));
    }
}

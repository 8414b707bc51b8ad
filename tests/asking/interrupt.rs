//! When the user walks away, the work stops and the turn is kept.

use std::io::{self, Read};

use nix::sys::signal::Signal;

use crate::support::*;

fn mid_answer(w: &World) -> Running {
    w.provider.script([say_chunks(&["one two", " three"]).hold_after(1, &Gate::default())]);
    let running = w.ash(&["-s", "talk", "count for me"]).start();
    running.await_stdout("one two");
    running
}

#[test]
fn ctrl_c_ends_the_provider_request_and_keeps_the_turn() {
    let w = World::new();
    let running = mid_answer(&w);
    running.signal(Signal::SIGINT);
    running.exits(130);
    until("the request ends", || w.provider.hangups() == 1);
    assert_eq!(w.finishes("talk"), ["interrupted"]);
    w.ash(&["history", "show", "talk"]).ok().has("one two").has("interrupted");

    w.ash(&["-s", "talk", "go on"]).ok();
    w.provider.last().text.has("count for me").has("one two");
}

#[test]
fn ctrl_c_before_the_first_word_ends_the_request() {
    let w = World::new();
    w.provider.script([say("never").hold_after(0, &Gate::default())]);
    let running = w.ask().start();
    until("the request arrives", || w.provider.count() == 1);
    running.signal(Signal::SIGINT);
    assert_eq!(running.exits(130).stdout, "");
    until("the request ends", || w.provider.hangups() == 1);
}

#[test]
fn ctrl_c_ends_a_running_tool_and_leaves_a_conversation_that_can_go_on() {
    let w = World::new().with("ASH_ALLOW", "sleep").with("ASH_TOOL_TIMEOUT", "5m");
    let sleep = Sleep::new();
    let arguments = format!(r#"{{"command": "sleep", "args": ["{}"]}}"#, sleep.seconds);
    w.provider.script([calls(&[("run_unix_command", &arguments), ("run_unix_command", &arguments)])]);
    let running = w.ash(&["-s", "talk", "please wait"]).start();
    until("the tool starts", || sleep.running() > 0);
    running.signal(Signal::SIGINT);
    running.exits(130);
    until("the tool ends", || sleep.running() == 0);
    assert_eq!(w.finishes("talk"), ["interrupted"]);

    w.ash(&["-s", "talk", "go on"]).ok();
    w.provider.last().assert_calls_are_paired();
    assert_eq!(w.provider.count(), 2);
}

#[test]
fn a_killed_client_ends_its_run() {
    let w = World::new();
    mid_answer(&w).signal(Signal::SIGKILL);
    until("the request ends", || w.provider.hangups() == 1);
    until("the run ends", || w.status()["runs"] == 0);
    assert_eq!(w.finishes("talk"), ["interrupted"]);
}

#[test]
fn a_closed_stdout_ends_the_run_silently() {
    let w = World::new();
    let gate = Gate::default();
    // Far more than a pipe holds, so a write must meet the closed end.
    let more = "more\n".repeat(100_000);
    w.provider.script([say_chunks(&["first\n", &more]).hold_after(1, &gate)]);
    let (mut reader, writer) = io::pipe().unwrap();
    let running = w.ask().stdout(writer).start();
    reader.read_exact(&mut [0; 5]).unwrap();
    drop(reader);
    gate.open();
    assert_eq!(running.exits(141).stderr, "");
}

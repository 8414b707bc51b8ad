//! `--detach` and `ash runs`.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

fn held(w: &World, gate: &Gate) -> String {
    w.provider.script([say_chunks(&["one two", " three"]).hold_after(1, gate)]);
    w.ash(&["--detach", "count for me"]).ok().trim().into()
}

fn attached(w: &World, id: &str) -> Running {
    let running = w.ash(&["runs", "attach", id]).start();
    running.await_stdout("one two");
    running
}

#[test]
fn attaching_replays_and_follows_and_ctrl_c_only_detaches() {
    let (w, gate) = (World::new(), Gate::default());
    let id = held(&w, &gate);
    let first = attached(&w, &id);
    first.signal(Signal::SIGINT);
    first.exits(130).stderr.has("goes on");
    let runs = w.ash(&["runs", "list", "--json"]).json();
    assert_eq!([&runs[0]["id"], &runs[0]["kind"]], [&id, "detached"]);

    let second = attached(&w, &id);
    gate.open();
    assert_eq!(second.exits(0).stdout, "one two three\n");
    assert_eq!(w.ash(&["runs", "list", "--json"]).json(), json!([]));
    assert_eq!(w.ash(&["runs", "attach", &id]).ok(), "one two three\n");
}

#[test]
fn attaching_gives_the_exit_code_of_the_run() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.script([say_chunks(&["one two", " three"]).hold_after(1, &gate).ending(wire::Ending::Length)]);
    let id = w.ash(&["--detach", "count for me"]).ok();
    let running = attached(&w, &id);
    gate.open();
    running.exits(3).stderr.has("incomplete");
    w.ash(&["runs", "attach", &id]).exits(3).stderr.has("incomplete");
}

#[test]
fn a_cancelled_run_delivers_what_it_had() {
    let w = World::new();
    let id = held(&w, &Gate::default());
    let running = attached(&w, &id);
    w.ash(&["runs", "cancel", &id]).ok();
    running.exits(1).stderr.has("interrupted");
    w.ash(&["inbox"]).ok().has("interrupted").has("one two");
    w.ash(&["runs", "cancel", &id]).fails(2).has("no run");
}

#[test]
fn a_typed_run_is_listed_and_can_be_cancelled() {
    let w = World::new();
    w.provider.script([say_chunks(&["one two", " three"]).hold_after(1, &Gate::default())]);
    let running = w.ask().start();
    running.await_stdout("one two");
    let runs = w.ash(&["runs", "list", "--json"]).json();
    let id = runs[0]["id"].as_str().unwrap();
    w.ash(&["runs", "attach", id]).fails(2).has("has a terminal");
    w.ash(&["runs", "cancel", id]).ok();
    running.exits(1).stderr.has("interrupted");
    assert_eq!(w.ash(&["inbox", "--json"]).json(), json!([]));
}

#[test]
fn an_error_before_acceptance_is_reported_at_once() {
    let w = World::new();
    w.ash(&["--detach", "hello there"]).env("AI_TIMEOUT", "soon").fails(2).has("AI_TIMEOUT");
    w.ash(&["--detach", "--dry-run", "hello there"]).exits(2);
    w.ash(&["runs", "attach", "nothing"]).fails(2).has("no run");
    assert_eq!(w.ash(&["inbox", "--json"]).json(), json!([]));
}

#[test]
fn a_run_that_ends_with_its_daemon_is_reported() {
    let w = World::new();
    held(&w, &Gate::default());
    kill_daemon(w.daemon_pid());
    w.ash(&["inbox"]).ok().has("count for me").has("the daemon ended");

    let w = World::new();
    let running = attached(&w, &held(&w, &Gate::default()));
    w.ash(&["daemon", "stop"]).ok();
    running.exits(1);
    w.ash(&["inbox"]).ok().has("one two").has("interrupted");
}

#[test]
fn detached_runs_are_capped() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.otherwise(say("late").hold_after(0, &gate));
    for _ in 0..64 {
        w.ash(&["--detach", "hello there"]).ok();
    }
    w.ash(&["--detach", "hello there"]).fails(4).has("64 detached runs");
    gate.open();
    until("all end", || w.status()["runs"] == 0);
    assert_eq!(w.ash(&["inbox", "--json"]).json().as_array().unwrap().len(), 64);
}

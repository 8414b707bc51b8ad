//! A provider that never begins, or never stops.

use std::net::TcpListener;

use serde_json::json;

use super::*;
use crate::support::openai::{delta, text};

/// The run must end by itself with this code, and hang up on the provider. Returns its stderr.
#[track_caller]
fn cut_off(reply: Step, code: i32) -> String {
    let w = World::new().with("ASH_RETRY_MAX_ATTEMPTS", "1");
    let daemon = start_daemon(&w);
    w.provider.script([reply.endless()]);
    let stderr = w.ask().exits(code).stderr;
    until("the request ends", || w.provider.hangups() == 1);
    assert_serves(&w, daemon);
    stderr
}

#[test]
fn it_takes_the_connection_and_never_replies() {
    let w = World::new();
    let (daemon, mute) = (start_daemon(&w), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = mute.local_addr().unwrap().to_string();
    let asking = w.ask().env("AI_ENDPOINT", format!("http://{address}/v1")).env("AI_TIMEOUT", "200ms");
    asking.exits(1).stderr.has(&address).has("AI_TIMEOUT");
    assert_serves(&w, daemon);
}

#[test]
fn its_answer_never_ends() {
    cut_off(raw([text(&"and on ".repeat(1000))]), 3).has("max_answer_chars");
}

#[test]
fn one_event_never_ends() {
    cut_off(raw(["data: ".into(), "x".repeat(1 << 16)]), 3).has("127.0.0.1").has("Ask again");
}

#[test]
fn its_error_never_ends() {
    cut_off(raw(["x".repeat(1 << 16)]).status(400), 1).has("400");
}

#[test]
fn it_is_never_silent_and_never_says_anything() {
    let call = json!({"tool_calls": [{"index": 0, "function": {"arguments": " "}}]});
    let w = World::new();
    let daemon = start_daemon(&w);
    w.provider.script([raw([text("half"), format!(": keep-alive\n\n{}", delta(&call))]).endless()]);
    let output = w.ask().env("AI_TIMEOUT", "200ms").exits(3);
    assert_eq!(output.stdout, "half\n");
    output.stderr.has("127.0.0.1").has("Ask again");
    until("the request ends", || w.provider.hangups() == 1);
    assert_serves(&w, daemon);
}

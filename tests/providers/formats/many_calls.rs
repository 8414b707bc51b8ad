//! A reply with more tool calls than ash takes.

use serde_json::json;

use super::*;
use crate::support::openai::{delta, text};

const LIMIT: usize = 256;
const TOO_MANY: &str = "more than 256 tool calls in one reply, so none of them was run";
const TOO_MUCH: &str = "too much in one piece to be read, such as thousands of tool calls";
const WRITTEN: &str = r#"{"name": "run_unix_command", "arguments": {"command": "heron"}}"#;

in_every_format!(a_stream_is_left_at_the_first_call_too_many, a_whole_reply_is_refused);

fn echoes(count: usize) -> Step {
    round(vec![echo("heron"); count])
}

/// Nothing of the reply may be shown, run, asked for again or kept in the conversation.
#[track_caller]
fn assert_refused(w: &World, question: Invocation, reply: Step, reason: &str) {
    let before = w.provider.count();
    w.provider.script([reply]);
    let output = question.exits(3);
    output.stderr.has(reason);
    assert_eq!((&*output.stdout, w.provider.count(), w.decisions().len()), ("", before + 1, 0));
    chat(w).ok().has(ANSWER);
    w.provider.last().text.lacks("heron");
}

/// The server holds the rest back for ever, so only a run that stops reading can end.
fn a_stream_is_left_at_the_first_call_too_many(w: &World, format: Format) {
    let events = echoes(LIMIT + 10).events(format);
    let reply = format.raw(events.clone()).hold_after(events.len() - 4, &Gate::default());
    assert_refused(w, chat(w), reply, TOO_MANY);
    until("ash has hung up", || w.provider.hangups() == 1);
}

fn a_whole_reply_is_refused(w: &World, _: Format) {
    assert_refused(w, chat(w).env("ASH_STREAM", "0"), echoes(LIMIT + 1), TOO_MANY);
}

#[test]
fn the_limit_itself_is_allowed() {
    let w = base();
    w.provider.script([echoes(LIMIT)]);
    assert_eq!(w.look(&[]).json()["tool_calls"].as_array().unwrap().len(), LIMIT);
}

#[test]
fn one_event_may_hold_them_all() {
    let w = base();
    let calls: Vec<_> = (0..20_000).map(|id| json!({"id": id.to_string(), "function": {"name": "heron"}})).collect();
    assert_refused(&w, chat(&w), raw([delta(&json!({"tool_calls": calls}))]), TOO_MANY);
}

#[test]
fn a_piece_with_400_000_is_not_parsed() {
    let calls = vec![r#"{"function":{"name":"heron"}}"#; 400_000].join(",");
    for (format, piece) in [
        (Format::Chat, format!(r#"{{"choices":[{{"message":{{"tool_calls":[{calls}]}}}}]}}"#)),
        (Format::Chat, format!(r#"data: {{"choices":[{{"delta":{{"tool_calls":[{calls}]}}}}]}}"#) + "\n\n"),
        (Format::Ollama, format!(r#"{{"message":{{"tool_calls":[{calls}]}},"done":true}}"#) + "\n"),
    ] {
        let w = world(format);
        assert_refused(&w, chat(&w), format.raw(piece.as_bytes().chunks(4096)), TOO_MUCH);
    }
}

#[test]
fn calls_that_are_written_as_text_count_too() {
    let described = base().with("AI_PROVIDER", "llama.cpp");
    described.provider.on_lookup("/props", document(&json!({"chat_template_caps": {"supports_tools": false}})));
    for w in [base(), described] {
        for (opening, call) in [
            ("<tool_call>", format!("{WRITTEN}</tool_call>\n<tool_call>")),
            ("```json\n[", format!("{WRITTEN}, ")),
            (r#"{"tool_calls": ["#, format!("{WRITTEN}, ")),
            ("[", "run_unix_command(command='heron'), ".into()),
        ] {
            assert_refused(&w, chat(&w), raw([text(opening), text(&call)]).endless(), TOO_MANY);
        }
        for count in [LIMIT + 1, 40_000] {
            assert_refused(&w, chat(&w), say(&WRITTEN.repeat(count)), TOO_MANY);
        }
    }
}

#[test]
fn a_long_list_of_things_with_names_is_still_an_answer() {
    let w = base();
    let list = json!(vec![json!({"id": 1, "name": "heron", "input": "fish"}); 1000]).to_string();
    w.provider.script([say(&list)]);
    assert_eq!(w.ask().ok().trim(), list);
}

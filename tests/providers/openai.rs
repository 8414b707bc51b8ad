//! The Chat Completions wire format, with the deviations that compatible servers are known for.

use serde_json::{Value, json};

use crate::support::{
    openai::{DONE, delta, end, event, text},
    *,
};

fn fragment(fragment: &Value) -> String {
    delta(&json!({"tool_calls": [fragment]}))
}

fn echo(word: &str) -> Value {
    json!({"name": "run_unix_command", "arguments": json!({"command": "echo", "args": [word]}).to_string()})
}

#[test]
fn the_request_holds_only_what_every_server_accepts() {
    let w = World::new();
    w.ask().ok();
    let request = w.provider.last();
    let body = request.body();
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(request.headers["content-type"], "application/json");
    assert_eq!((&body["stream"], &body["stream_options"]), (&json!(true), &json!({"include_usage": true})));
    for parameter in ["temperature", "top_p", "n", "stop", "max_tokens", "max_completion_tokens"] {
        assert_eq!(body.get(parameter), None);
    }
}

#[test]
fn the_endpoint_may_come_with_or_without_its_v1() {
    let w = World::new();
    for suffix in ["", "/", "/v1", "/v1/"] {
        w.ask().env("AI_ENDPOINT", w.provider.origin() + suffix).ok();
        assert_eq!(w.provider.last().path, "/v1/chat/completions", "{suffix:?}");
    }
}

#[test]
fn a_stream_may_be_split_at_any_byte() {
    let w = World::new();
    let stream = text("héllo ") + &text("wörld 🌍") + &end("stop");
    w.provider.script([raw(stream.as_bytes().chunks(1))]);
    assert_eq!(w.ask().ok(), "héllo wörld 🌍\n");
}

#[test]
fn every_legal_event_framing_is_read() {
    let w = World::new();
    let plain = text("hi") + &end("stop");
    let framings = [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace("data: ", "data:"),
        plain.replace("data: ", ": keep-alive\n\ndata: "),
        plain.replace(r#"{"choices":"#, "{\"choices\":\ndata: "),
    ];
    for stream in framings {
        w.provider.script([raw([&*stream])]);
        assert_eq!(w.ask().ok(), "hi\n", "{stream:?}");
    }
}

#[test]
fn chunks_without_an_answer_are_skipped() {
    let w = World::new();
    w.provider.script([raw([
        event(&json!({"choices": [], "prompt_filter_results": []})),
        event(&json!({"choices": [{"index": 0, "content_filter_results": {}}]})),
        delta(&json!({"role": "assistant", "content": null, "tool_calls": null})),
        delta(&json!({"reasoning_content": "let me think"})),
        text("hi"),
        end("stop"),
    ])]);
    assert_eq!(w.ask().ok(), "hi\n");
}

#[test]
fn deviant_tool_calls_are_assembled() {
    let w = World::new().with("ASH_ALLOW", "echo");
    let object = |word| json!({"name": "run_unix_command", "arguments": {"command": "echo", "args": [word]}});
    let cases = [
        ("no index", json!({"id": "a", "function": echo("alpha")}), json!({"id": "b", "function": echo("beta")})),
        (
            "one index",
            json!({"index": 0, "id": "a", "function": echo("alpha")}),
            json!({"index": 0, "id": "b", "function": echo("beta")}),
        ),
        (
            "no id",
            json!({"index": 0, "function": echo("alpha")}),
            json!({"index": 1, "id": "", "function": echo("beta")}),
        ),
        ("neither", json!({"function": echo("alpha")}), json!({"function": echo("beta")})),
        (
            "object arguments",
            json!({"index": 0, "id": "a", "function": object("alpha")}),
            json!({"index": 1, "id": "b", "function": object("beta")}),
        ),
    ];
    for (case, first, second) in cases {
        // Some servers say "stop" although they made calls.
        w.provider.script([raw([fragment(&first), fragment(&second), end("stop")])]);
        w.ask().ok();
        let request = w.provider.last();
        request.assert_calls_are_paired();
        let results = request.texts("tool");
        assert!(
            results.len() == 2 && results[0].contains("alpha") && results[1].contains("beta"),
            "{case}: {results:?}"
        );
        let asked = request.messages().into_iter().find(|message| message["role"] == "assistant").unwrap();
        let replayed = &asked["tool_calls"];
        assert!(replayed[0]["function"]["arguments"].is_string(), "{case}");
        assert_ne!(replayed[0]["id"], replayed[1]["id"], "{case}");
    }
}

#[test]
fn native_items_are_echoed_to_their_own_provider_alone() {
    let w = World::new().with("ASH_ALLOW", "echo").with("ASH_SESSION_ID", "shell");
    let extra = json!({"google": {"thought_signature": "opaque-signature"}});
    w.provider.script([raw([
        fragment(&json!({"index": 0, "id": "a", "function": echo("alpha")})),
        fragment(&json!({"index": 0, "extra_content": extra})),
        end("tool_calls"),
    ])]);
    w.ask().ok();
    w.provider.last().text.has(&extra.to_string());
    w.ash(&["daemon", "restart"]).ok();
    w.ask().ok();
    w.provider.last().text.has(&extra.to_string());

    let other = Provider::start();
    w.ask().env("AI_ENDPOINT", other.endpoint()).env("AI_MODEL", "other-model").ok();
    other.last().text.has("alpha").lacks("opaque-signature");
}

#[test]
fn a_call_in_an_unfinished_reply_is_not_run() {
    let w = World::new().with("ASH_ALLOW", "echo");
    let whole_call = fragment(&json!({"index": 0, "id": "a", "function": echo("alpha")}));
    for reply in [raw([whole_call.clone(), end("length")]), raw([whole_call.clone(), end("content_filter")])] {
        let before = w.provider.count();
        w.provider.script([reply]);
        let run = w.ash(&["--json", "-s", "same", "hello there"]).exits(3).json();
        assert_eq!((w.provider.count(), &run["tool_calls"]), (before + 1, &json!([])));
        w.provider.last().assert_calls_are_paired();
    }
}

#[test]
fn an_error_under_http_200_is_a_failure() {
    let w = World::new();
    let replies = [
        raw([event(&json!({"error": {"message": "no such route", "code": 400}})), DONE.into()]),
        raw([r#"{"error": "no such route"}"#]).header("content-type", "application/json"),
    ];
    for reply in replies {
        w.provider.otherwise(reply);
        w.ask().fails(1).has("no such route");
    }
}

#[test]
fn the_message_is_found_in_each_shape_of_error() {
    let w = World::new();
    let bodies = [
        json!({"error": {"message": "bad thing", "code": 400}}),
        json!({"error": "bad thing"}),
        json!([{"error": {"message": "bad thing"}}]),
        json!({"object": "error", "message": "bad thing"}),
    ];
    for body in bodies {
        w.provider.script([raw([body.to_string()]).status(400).header("content-type", "application/json")]);
        w.ask().fails(1).has("bad thing").lacks("{");
    }
}

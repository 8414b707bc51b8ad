//! A reply of Gemini's that takes several calls.

use serde_json::{Value, json};

use super::{assert_sent, echo, world};
use crate::support::{wire::Format::Gemini, *};

fn event(part: &Value, reason: Option<&str>, token: Option<&str>) -> String {
    let candidate = json!({"content": {"parts": [part]}, "finishReason": reason, "continuationToken": token});
    let usage = json!({"promptTokenCount": 100, "candidatesTokenCount": 10});
    openai::event(&json!({"candidates": [candidate], "usageMetadata": usage}))
}

fn pause(text: &str, token: &str) -> Step {
    raw([event(&json!({"text": text}), Some("CONTINUATION"), Some(token))])
}

fn end(text: &str) -> Step {
    raw([event(&json!({"text": text}), Some("STOP"), None)])
}

#[test]
fn the_same_request_goes_again_with_each_token_and_every_call_is_counted() {
    let w = world(Gemini);
    w.write(".ash/config.toml", "[limits]\nmax_concurrent = 1");
    w.provider.script([pause("one,", "a"), Gemini.failure(503, "busy"), pause(" two,", "b"), end(" three")]);
    let answer = w.ash(&words("--json hello there")).json();
    assert_eq!(answer["answer"], "one, two, three");
    assert_eq!([&answer["usage"]["input_tokens"], &answer["usage"]["output_tokens"]], [300, 30]);
    let mut bodies: Vec<_> = w.provider.requests().iter().map(Request::body).collect();
    let tokens: Vec<_> = bodies.iter_mut().map(|it| it.as_object_mut().unwrap().remove("continuationToken")).collect();
    assert_eq!(json!(tokens), json!([null, "a", "a", "b"]));
    assert!(bodies.iter().all(|body| *body == bodies[0]));

    w.provider.script([pause("<thi", "a"), pause("nk>hm</think>{", "b"), end("1} is a set")]);
    assert_eq!(w.ask().ok(), "{1} is a set\n");

    w.provider.script([pause("Let me look.", "a"), echo("alpha")]);
    w.ask().ok();
    assert_sent(&w, &json!({"role": "model", "parts": [{"text": "Let me look."}, {"functionCall": {}}]}));
    w.provider.last().text.lacks("continuationToken");
}

#[test]
fn a_lost_connection_is_resumed_only_from_a_token_that_nothing_has_followed() {
    let w = world(Gemini);
    let marked = event(&json!({"text": "one,"}), None, Some("a"));
    w.provider.script([raw([marked.clone()]).cut(), end(" two")]);
    assert_eq!(w.ask().ok(), "one, two\n");
    w.provider.script([raw([marked, event(&json!({"text": " two,"}), None, None)]).cut()]);
    assert_eq!((w.ask().exits(3).stdout.trim(), w.provider.count()), ("one, two,", 3));
}

#[test]
fn a_reply_that_cannot_be_finished_is_no_whole_answer() {
    let w = world(Gemini);
    let calls = |line: &str, code, why: &str| {
        let before = w.provider.count();
        w.ash(&words(line)).exits(code).stderr.has(why);
        w.provider.count() - before
    };
    w.provider.script([raw([event(&json!({"text": "one"}), Some("CONTINUATION"), None)])]);
    assert_eq!(calls("hello there", 3, "incomplete"), 1);
    w.provider.script([pause("one", "a"), pause("two", "a")]);
    assert_eq!(calls("hello there", 3, "incomplete"), 2);
    w.provider.script([pause("one", "a"), Gemini.failure(400, "bad token")]);
    assert_eq!(calls("hello there", 3, "bad token"), 2);

    w.provider.otherwise(decide(|request| {
        pause("more", &format!("{}+", request.body()["continuationToken"].as_str().unwrap_or_default()))
    }));
    assert_eq!(calls("hello there", 3, "16 continuations"), 17);
    assert_eq!(calls("--max-tokens 25 hello there", 3, "token limit"), 3);
    w.write(".ash/config.toml", "[limits]\ntokens_per_day = 3000");
    assert_eq!(calls("hello there", 4, "budget"), 4);
}

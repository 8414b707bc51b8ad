//! The server's side of the Chat Completions stream.

use serde_json::{Value, json};

pub const DONE: &str = "data: [DONE]\n\n";

pub fn event(payload: &Value) -> String {
    format!("data: {payload}\n\n")
}

pub fn delta(delta: &Value) -> String {
    event(&json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
}

pub fn text(text: &str) -> String {
    delta(&json!({"content": text}))
}

/// The finish reason, the usage (100 tokens in, 20 out) and the terminal marker.
pub fn end(reason: &str) -> String {
    let finish = event(&json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}));
    let usage = event(&json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}));
    finish + &usage + DONE
}

pub(super) fn say(chunks: &[String]) -> Vec<String> {
    chunks.iter().map(|chunk| text(chunk)).chain([end("stop")]).collect()
}

/// The arguments come in two fragments, as they do from a real server.
pub(super) fn calls(request: usize, calls: &[(String, String)]) -> Vec<String> {
    let mut events = Vec::new();
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let (head, tail) = arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
        let id = format!("call_{request}_{index}");
        let first =
            json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": head}});
        let second = json!({"index": index, "function": {"arguments": tail}});
        events.extend([first, second].map(|fragment| delta(&json!({"tool_calls": [fragment]}))));
    }
    events.push(end("tool_calls"));
    events
}

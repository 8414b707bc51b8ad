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

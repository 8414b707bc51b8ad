use serde_json::{Value, json};

use super::{Ending, FAULT, THOUGHT, Turn};
use crate::support::openai::{delta, end, event, text};

const REASONS: [&str; 3] = ["stop", "tool_calls", "length"];

pub(super) fn stream(turn: &Turn) -> Vec<String> {
    let mut events = Vec::from_iter(turn.signed.then(|| delta(&json!({"reasoning_content": THOUGHT}))));
    events.extend(turn.chunks.iter().map(|chunk| text(chunk)));
    for (index, call) in turn.calls.iter().enumerate() {
        let [head, tail] = call.halves();
        let mut first = call.function(head);
        first["index"] = index.into();
        let second = json!({"index": index, "function": {"arguments": tail}});
        events.extend([first, second].map(|fragment| delta(&json!({"tool_calls": [fragment]}))));
    }
    events.push(match turn.ending {
        Ending::Fault => event(&json!({"error": {"message": FAULT, "type": "server_error"}})),
        _ => end(turn.reason(REASONS)),
    });
    events
}

pub(super) fn whole(turn: &Turn) -> Value {
    let calls: Vec<_> = turn.calls.iter().map(|call| call.function(&call.arguments)).collect();
    let message = json!({
        "role": "assistant", "content": turn.text(), "reasoning_content": turn.signed.then_some(THOUGHT),
        "tool_calls": calls,
    });
    json!({
        "choices": [{"index": 0, "message": message, "finish_reason": turn.reason(REASONS)}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20},
    })
}

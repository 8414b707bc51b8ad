use serde_json::{Value, json};

use super::{Ending, FAULT, THOUGHT, Turn};

const REASONS: [&str; 3] = ["COMPLETE", "TOOL_CALL", "MAX_TOKENS"];

fn usage() -> Value {
    let counts = json!({"input_tokens": 100.0, "output_tokens": 20.0});
    json!({"tokens": counts, "billed_units": counts})
}

pub(super) fn stream(turn: &Turn) -> Vec<Value> {
    let event =
        |kind: &str, index: usize, message| json!({"type": kind, "index": index, "delta": {"message": message}});
    let mut events = vec![event("message-start", 0, json!({"role": "assistant", "content": [], "tool_calls": []}))];
    let thinking = turn.signed.then(|| ("thinking", vec![THOUGHT.to_owned()]));
    let text = (!turn.chunks.is_empty()).then(|| ("text", turn.chunks.clone()));
    for (index, (kind, chunks)) in thinking.into_iter().chain(text).enumerate() {
        events.push(event("content-start", index, json!({"content": {"type": kind, kind: ""}})));
        events.extend(chunks.iter().map(|chunk| event("content-delta", index, json!({"content": {kind: chunk}}))));
        events.push(json!({"type": "content-end", "index": index}));
    }
    for (index, call) in turn.calls.iter().enumerate() {
        events.push(event("tool-call-start", index, json!({"tool_calls": call.function("")})));
        for half in call.halves() {
            events.push(event("tool-call-delta", index, json!({"tool_calls": {"function": {"arguments": half}}})));
        }
        events.push(json!({"type": "tool-call-end", "index": index}));
    }
    let delta = match turn.ending {
        Ending::Fault => json!({"finish_reason": "ERROR", "error": FAULT}),
        _ => json!({"finish_reason": turn.reason(REASONS), "usage": usage()}),
    };
    events.push(json!({"type": "message-end", "delta": delta}));
    events
}

pub(super) fn whole(turn: &Turn) -> Value {
    let thinking = turn.signed.then(|| json!({"type": "thinking", "thinking": THOUGHT}));
    let text = (!turn.chunks.is_empty()).then(|| json!({"type": "text", "text": turn.text()}));
    let content: Vec<_> = thinking.into_iter().chain(text).collect();
    let calls: Vec<_> = turn.calls.iter().map(|call| call.function(&call.arguments)).collect();
    let message = json!({"role": "assistant", "content": content, "tool_calls": calls});
    json!({"id": "r1", "message": message, "finish_reason": turn.reason(REASONS), "usage": usage()})
}

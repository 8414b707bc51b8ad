use serde_json::{Value, json};

use super::{Ending, FAULT, SIGNATURE, THOUGHT, Turn};

fn parts(turn: &Turn) -> Vec<Value> {
    let mut parts = Vec::from_iter(turn.signed.then(|| json!({"text": THOUGHT, "thought": true})));
    parts.extend(turn.chunks.iter().map(|chunk| json!({"text": chunk})));
    // The signature is on the first call, or else in a late part without text.
    let signed_part = parts.len();
    parts.extend(turn.calls.iter().map(|call| json!({"functionCall": {"name": call.name, "args": call.object()}})));
    if turn.signed {
        parts.extend(turn.calls.is_empty().then(|| json!({"text": ""})));
        parts[signed_part]["thoughtSignature"] = SIGNATURE.into();
    }
    parts
}

fn last(turn: &Turn, content: &Value) -> Value {
    json!({
        "candidates": [{"content": content, "finishReason": turn.reason(["STOP", "STOP", "MAX_TOKENS"])}],
        "usageMetadata": {
            "promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 15, "thoughtsTokenCount": 5,
        },
    })
}

pub(super) fn stream(turn: &Turn) -> Vec<Value> {
    let end = match turn.ending {
        Ending::Fault => json!({"error": {"code": 503, "message": FAULT, "status": "UNAVAILABLE"}}),
        _ => last(turn, &json!({"role": "model"})),
    };
    let event = |part| {
        let content = json!({"role": "model", "parts": [part]});
        json!({"candidates": [{"content": content}], "usageMetadata": {"promptTokenCount": 100}})
    };
    parts(turn).into_iter().map(event).chain([end]).collect()
}

pub(super) fn whole(turn: &Turn) -> Value {
    last(turn, &json!({"role": "model", "parts": parts(turn)}))
}

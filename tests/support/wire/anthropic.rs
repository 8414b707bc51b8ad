use serde_json::{Value, json};

use super::{Ending, FAULT, SIGNATURE, THOUGHT, Turn};

const REASONS: [&str; 3] = ["end_turn", "tool_use", "max_tokens"];

fn usage(output: u32) -> Value {
    json!({"input_tokens": 10, "cache_creation_input_tokens": 30, "cache_read_input_tokens": 60, "output_tokens": output})
}

pub(super) fn stream(turn: &Turn) -> Vec<Value> {
    let mut blocks = Vec::new();
    if turn.signed {
        let thinking = json!({"type": "thinking_delta", "thinking": THOUGHT});
        let signature = json!({"type": "signature_delta", "signature": SIGNATURE});
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), vec![thinking, signature]));
    }
    if !turn.chunks.is_empty() {
        let deltas = turn.chunks.iter().map(|chunk| json!({"type": "text_delta", "text": chunk}));
        blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
    }
    for call in &turn.calls {
        let deltas = call.halves().map(|half| json!({"type": "input_json_delta", "partial_json": half}));
        blocks.push((json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}), deltas.into()));
    }

    let message = json!({"role": "assistant", "content": [], "usage": usage(1)});
    let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    if turn.ending == Ending::Fault {
        events.push(json!({"type": "error", "error": {"type": "overloaded_error", "message": FAULT}}));
    } else {
        let delta = json!({"stop_reason": turn.reason(REASONS)});
        events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 20}}));
        events.push(json!({"type": "message_stop"}));
    }
    events
}

pub(super) fn whole(turn: &Turn) -> Value {
    let thinking = turn.signed.then(|| json!({"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}));
    let text = (!turn.chunks.is_empty()).then(|| json!({"type": "text", "text": turn.text()}));
    let calls = turn
        .calls
        .iter()
        .map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.object()}));
    let content: Vec<_> = thinking.into_iter().chain(text).chain(calls).collect();
    json!({
        "type": "message", "role": "assistant", "content": content, "stop_reason": turn.reason(REASONS),
        "usage": usage(20),
    })
}

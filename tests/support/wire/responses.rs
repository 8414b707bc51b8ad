use serde_json::{Value, json};

use super::{Ending, FAULT, SIGNATURE, THOUGHT, Turn};

/// Each finished item, with the kind and the texts of its deltas.
fn items(turn: &Turn) -> Vec<(Value, &str, Vec<&str>)> {
    let mut items = Vec::new();
    if turn.signed {
        let summary = json!([{"type": "summary_text", "text": THOUGHT}]);
        let item = json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE});
        items.push((item, "reasoning_summary_text", vec![THOUGHT]));
    }
    if !turn.chunks.is_empty() {
        let content = json!([{"type": "output_text", "text": turn.text(), "annotations": []}]);
        let item = json!({"type": "message", "id": "msg_1", "role": "assistant", "content": content});
        items.push((item, "output_text", turn.chunks.iter().map(String::as_str).collect()));
    }
    for call in &turn.calls {
        let item = json!({
            "type": "function_call", "id": format!("fc_{}", items.len()), "call_id": call.id, "name": call.name,
            "arguments": call.arguments,
        });
        items.push((item, "function_call_arguments", call.halves().into()));
    }
    items
}

pub(super) fn stream(turn: &Turn) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created", "response": {"status": "in_progress", "error": null}})];
    for (index, (item, kind, deltas)) in items(turn).into_iter().enumerate() {
        let begun = json!({"type": item["type"], "id": item["id"], "call_id": item["call_id"], "name": item["name"]});
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": begun}));
        let kind = format!("response.{kind}.delta");
        for delta in deltas {
            events.push(json!({"type": kind, "output_index": index, "item_id": item["id"], "delta": delta}));
        }
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    let response = whole(turn);
    events.push(json!({"type": format!("response.{}", response["status"].as_str().unwrap()), "response": response}));
    events
}

pub(super) fn whole(turn: &Turn) -> Value {
    let (status, details, error) = match turn.ending {
        Ending::Whole => ("completed", None, None),
        Ending::Length => ("incomplete", Some(json!({"reason": "max_output_tokens"})), None),
        Ending::Fault => ("failed", None, Some(json!({"code": "server_error", "message": FAULT}))),
    };
    let output: Vec<_> = items(turn).into_iter().map(|(item, ..)| item).collect();
    json!({
        "object": "response", "status": status, "incomplete_details": details, "error": error, "output": output,
        "usage": {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 60}},
    })
}

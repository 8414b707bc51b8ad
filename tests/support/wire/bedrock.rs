use serde_json::{Value, json};

use super::{Ending, FAULT, SIGNATURE, THOUGHT, Turn};

const REASONS: [&str; 3] = ["end_turn", "tool_use", "max_tokens"];

fn usage() -> Value {
    json!({"inputTokens": 10, "cacheWriteInputTokens": 30, "cacheReadInputTokens": 60, "outputTokens": 20})
}

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    (!bytes.iter().fold(u32::MAX, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))).to_be_bytes()
}

/// One message of AWS's binary event stream. `kind` is `event` or `exception`.
fn frame(kind: &str, name: &str, payload: &Value) -> Vec<u8> {
    // A timestamp comes first, since a reader must step over headers that are not strings.
    let mut headers = [&[5][..], b":date", &[8], &[0; 8]].concat();
    for (header, value) in [(format!(":{kind}-type").as_str(), name), (":message-type", kind)] {
        let length = (value.len() as u16).to_be_bytes();
        headers.extend([&[header.len() as u8], header.as_bytes(), &[7], &length, value.as_bytes()].concat());
    }
    let payload = payload.to_string();
    let lengths = [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    let mut frame = [lengths.as_flattened(), &crc32(lengths.as_flattened()), &headers, payload.as_bytes()].concat();
    frame.extend(crc32(&frame));
    frame
}

pub(super) fn stream(turn: &Turn) -> Vec<Vec<u8>> {
    let mut blocks = Vec::new();
    if turn.signed {
        let deltas = [json!({"text": THOUGHT}), json!({"signature": SIGNATURE})];
        blocks.push((None, Vec::from(deltas.map(|delta| json!({"reasoningContent": delta})))));
    }
    if !turn.chunks.is_empty() {
        blocks.push((None, turn.chunks.iter().map(|chunk| json!({"text": chunk})).collect()));
    }
    for call in &turn.calls {
        let deltas = call.halves().map(|half| json!({"toolUse": {"input": half}}));
        blocks.push((Some(json!({"toolUse": {"toolUseId": call.id, "name": call.name}})), deltas.into()));
    }

    let event = |name, payload| frame("event", name, &payload);
    let mut frames = vec![event("messageStart", json!({"role": "assistant"}))];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        frames
            .extend(start.map(|start| event("contentBlockStart", json!({"contentBlockIndex": index, "start": start}))));
        for delta in deltas {
            frames.push(event("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta})));
        }
        frames.push(event("contentBlockStop", json!({"contentBlockIndex": index})));
    }
    if turn.ending == Ending::Fault {
        frames.push(frame("exception", "modelStreamErrorException", &json!({"message": FAULT})));
    } else {
        frames.push(event("messageStop", json!({"stopReason": turn.reason(REASONS)})));
        frames.push(event("metadata", json!({"usage": usage()})));
    }
    frames
}

pub(super) fn whole(turn: &Turn) -> Value {
    let reasoning =
        turn.signed.then(|| json!({"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNATURE}}}));
    let text = (!turn.chunks.is_empty()).then(|| json!({"text": turn.text()}));
    let calls = turn
        .calls
        .iter()
        .map(|call| json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.object()}}));
    let content: Vec<_> = reasoning.into_iter().chain(text).chain(calls).collect();
    json!({
        "output": {"message": {"role": "assistant", "content": content}}, "stopReason": turn.reason(REASONS),
        "usage": usage(),
    })
}

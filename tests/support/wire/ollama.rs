use serde_json::{Value, json};

use super::{Call, Ending, FAULT, THOUGHT, Turn};

fn call(call: &Call) -> Value {
    json!({"function": {"name": call.name, "arguments": call.object()}})
}

fn last(turn: &Turn, message: &Value) -> Value {
    let reason = turn.reason(["stop", "stop", "length"]);
    json!({"message": message, "done": true, "done_reason": reason, "prompt_eval_count": 100, "eval_count": 20})
}

pub(super) fn stream(turn: &Turn) -> Vec<Value> {
    let thinking = turn.signed.then(|| json!({"role": "assistant", "content": "", "thinking": THOUGHT}));
    let texts = turn.chunks.iter().map(|chunk| json!({"role": "assistant", "content": chunk}));
    let calls = turn.calls.iter().map(|each| json!({"role": "assistant", "content": "", "tool_calls": [call(each)]}));
    let end = match turn.ending {
        Ending::Fault => json!({"error": FAULT}),
        _ => last(turn, &json!({"role": "assistant", "content": ""})),
    };
    let messages = thinking.into_iter().chain(texts).chain(calls);
    messages.map(|message| json!({"message": message, "done": false})).chain([end]).collect()
}

pub(super) fn whole(turn: &Turn) -> Value {
    let calls: Vec<_> = turn.calls.iter().map(call).collect();
    let thinking = turn.signed.then_some(THOUGHT);
    last(turn, &json!({"role": "assistant", "content": turn.text(), "thinking": thinking, "tool_calls": calls}))
}

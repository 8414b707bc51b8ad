//! An estimate of tokens. No tokenizer is shipped, so it errs high, and what providers report corrects it upward.

use serde_json::Value;

use crate::domain::{Attachment, Message, ToolSpec};

const PER_MESSAGE: u64 = 4;
const PER_IMAGE: u64 = 1600;
const MAX_PER_PDF: u64 = 20_000;

pub fn of_text(text: &str) -> u64 {
    // In twelfths of a token.
    let weight = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b' ' => 3,
        0x80.. => 4,
        _ => 6,
    };
    text.bytes().map(weight).sum::<u64>().div_ceil(12)
}

pub fn of_message(message: &Message) -> u64 {
    let said = if let Message::Assistant(said) = message { Some(said) } else { None };
    let reasoning = said.and_then(|said| said.native.as_ref()).map_or(0, |native| of_reasoning(&native.items));
    let calls = said.map_or(&[][..], |said| &said.calls);
    let calls = calls.iter().map(|call| PER_MESSAGE * 4 + of_text(&call.name) + of_text(&call.arguments));
    let result = if let Message::Tool(_) = message { PER_MESSAGE * 3 } else { 0 };
    let result = result + message.project_notes().map_or(0, of_text);
    PER_MESSAGE + result + reasoning + of_text(message.text()) + calls.sum::<u64>() + of_files(message.attachments())
}

/// Of the readable reasoning in the items that a provider wants back.
pub fn of_reasoning(items: &Value) -> u64 {
    let of_member = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        ("reasoning_content" | "thinking", Value::String(text)) => of_text(text),
        ("reasoningText", thought) => thought["text"].as_str().map_or(0, of_text),
        (_, other) => of_reasoning(other),
    };
    match items {
        Value::Array(items) => items.iter().map(of_reasoning).sum(),
        Value::Object(members) => members.iter().filter(|(name, _)| *name != "input").map(of_member).sum(),
        _ => 0,
    }
}

pub fn of_files(files: &[Attachment]) -> u64 {
    let of_pdf = |file: &Attachment| (file.data.len() as u64 / 100).clamp(PER_IMAGE, MAX_PER_PDF);
    files.iter().map(|file| if file.is_pdf() { of_pdf(file) } else { PER_IMAGE }).sum()
}

pub fn of_tools(tools: &[ToolSpec]) -> u64 {
    let bytes =
        |tool: &ToolSpec| serde_json::to_vec(&tool.schema).map_or(0, |schema| schema.len()) + tool.description.len();
    tools.iter().map(|tool| bytes(tool) as u64 / 4 + PER_MESSAGE * 5).sum()
}

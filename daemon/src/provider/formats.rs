//! The wire format for each kind of provider.

use super::{anthropic, azure, bedrock, cohere, gemini, ollama, openai, responses, wire::Wire};
use crate::config::Kind;

pub fn of(kind: Kind) -> &'static dyn Wire {
    match kind {
        Kind::OpenAi => &openai::ChatCompletions,
        Kind::Responses => &responses::Responses,
        Kind::Anthropic => &anthropic::Messages,
        Kind::Gemini => &gemini::GenerateContent,
        Kind::Ollama => &ollama::Chat,
        Kind::Azure => &azure::Azure,
        Kind::Cohere => &cohere::Chat,
        Kind::Bedrock => &bedrock::Converse,
    }
}

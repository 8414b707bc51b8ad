//! The wire formats, by name.

use super::value::Expected;

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Chat Completions.
    OpenAi,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
    Azure,
    Cohere,
    Bedrock,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "google",
            Self::Ollama => "ollama",
            Self::Azure => "azure",
            Self::Cohere => "cohere",
            Self::Bedrock => "bedrock",
        }
    }

    pub fn parse(text: &str) -> Result<Self, Expected> {
        match text.trim().to_lowercase().as_str() {
            "openai" => Ok(Self::OpenAi),
            "openai-responses" => Ok(Self::Responses),
            "anthropic" => Ok(Self::Anthropic),
            "google" | "gemini" => Ok(Self::Gemini),
            "ollama" => Ok(Self::Ollama),
            "azure" => Ok(Self::Azure),
            "cohere" => Ok(Self::Cohere),
            "bedrock" => Ok(Self::Bedrock),
            _ => Err("openai, openai-responses, anthropic, google, ollama, azure, cohere or bedrock".into()),
        }
    }
}

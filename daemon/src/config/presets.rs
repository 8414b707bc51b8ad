//! Well-known hosts, which need no `[providers]` table.

use url::Url;

use super::Kind;

#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    pub kind: Kind,
    pub endpoint: &'static str,
    /// Where its key usually is. Empty for a local server.
    pub key_variables: &'static [&'static str],
    /// Used when the user names none. A local server's is the first that it lists.
    pub model: Option<&'static str>,
}

const fn hosted(
    name: &'static str,
    kind: Kind,
    endpoint: &'static str,
    key_variables: &'static [&'static str],
    model: &'static str,
) -> Preset {
    Preset { name, kind, endpoint, key_variables, model: Some(model) }
}

const fn local(name: &'static str, kind: Kind, endpoint: &'static str) -> Preset {
    Preset { name, kind, endpoint, key_variables: &[], model: None }
}

/// In the order in which they are tried when nothing is configured.
#[rustfmt::skip]
pub const PRESETS: &[Preset] = &[
    hosted("openai", Kind::Responses, "https://api.openai.com/v1", &["OPENAI_API_KEY"], "gpt-5.4-mini"),
    hosted("anthropic", Kind::Anthropic, "https://api.anthropic.com", &["ANTHROPIC_API_KEY"], "claude-sonnet-4-6"),
    hosted("google", Kind::Gemini, "https://generativelanguage.googleapis.com", &["GEMINI_API_KEY", "GOOGLE_API_KEY"], "gemini-flash-latest"),
    hosted("groq", Kind::OpenAi, "https://api.groq.com/openai/v1", &["GROQ_API_KEY"], "openai/gpt-oss-120b"),
    hosted("mistral", Kind::OpenAi, "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"], "mistral-small-latest"),
    hosted("deepseek", Kind::OpenAi, "https://api.deepseek.com/v1", &["DEEPSEEK_API_KEY"], "deepseek-flash"),
    hosted("xai", Kind::OpenAi, "https://api.x.ai/v1", &["XAI_API_KEY"], "grok-4.3"),
    hosted("openrouter", Kind::OpenAi, "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"], "openrouter/auto"),
    hosted("together", Kind::OpenAi, "https://api.together.xyz/v1", &["TOGETHER_API_KEY"], "zai-org/GLM-5.3-Flash"),
    hosted("cohere", Kind::Cohere, "https://api.cohere.com", &["COHERE_API_KEY", "CO_API_KEY"], "command-a-03-2025"),
    hosted("huggingface", Kind::OpenAi, "https://router.huggingface.co/v1", &["HF_TOKEN"], "openai/gpt-oss-120b"),
    local("ollama", Kind::Ollama, "http://127.0.0.1:11434"),
    local("lmstudio", Kind::OpenAi, "http://127.0.0.1:1234/v1"),
    local("llama.cpp", Kind::OpenAi, "http://127.0.0.1:8080/v1"),
    local("vllm", Kind::OpenAi, "http://127.0.0.1:8000/v1"),
];

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.trim().to_lowercase();
        let name = match name.as_str() {
            "gemini" => "google",
            "openai-responses" => "openai",
            other => other,
        };
        PRESETS.iter().find(|preset| preset.name == name)
    }

    pub fn is_local(&self) -> bool {
        self.key_variables.is_empty()
    }

    /// The variable with which the vendor's own tools are pointed elsewhere.
    pub fn address_variable(&self) -> Option<&'static str> {
        match self.name {
            "openai" => Some("OPENAI_BASE_URL"),
            "anthropic" => Some("ANTHROPIC_BASE_URL"),
            "ollama" => Some("OLLAMA_HOST"),
            _ => None,
        }
    }

    pub fn at(endpoint: &Url) -> Option<&'static Self> {
        let origin = endpoint.origin().ascii_serialization().replace("//localhost:", "//127.0.0.1:");
        let matches = |preset: &&Self| {
            preset.endpoint.strip_prefix(&origin).is_some_and(|path| path.is_empty() || path.starts_with('/'))
        };
        PRESETS.iter().find(matches)
    }
}

//! The server's side of each wire format, written from the vendors' descriptions and sharing no code with ash.

mod anthropic;
mod bedrock;
mod chat;
mod cohere;
mod gemini;
pub(super) mod lookups;
mod ollama;
mod responses;

use serde_json::{Value, json};

use super::{Request, Step, raw};

/// The reasoning of a `signed` reply, and the opaque text that vouches for it.
pub const THOUGHT: &str = "pondering herons";
pub const SIGNATURE: &str = "b3BhcXVlLXNpZ25hdHVyZQ==";

/// The message of an error in the middle of a stream.
pub const FAULT: &str = "the model fell over";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Chat,
    Azure,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
    Cohere,
    Bedrock,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    Length,
    Fault,
}

/// What the model says, in no particular format. It always costs 100 tokens in and 20 out.
#[derive(Clone, Default)]
pub(super) struct Turn {
    pub chunks: Vec<String>,
    pub calls: Vec<Call>,
    pub signed: bool,
    pub ending: Ending,
}

#[derive(Clone)]
pub(super) struct Call {
    pub id: String,
    pub name: String,
    /// As text, which need not be JSON.
    pub arguments: String,
}

impl Turn {
    fn text(&self) -> String {
        self.chunks.concat()
    }

    /// Picks from a format's words for a plain end, an end with calls, and the length limit.
    fn reason(&self, [plain, calls, length]: [&'static str; 3]) -> &'static str {
        match self.ending {
            Ending::Length => length,
            _ if self.calls.is_empty() => plain,
            _ => calls,
        }
    }
}

impl Call {
    /// Arguments come in fragments, as they do from a real server.
    fn halves(&self) -> [&str; 2] {
        self.arguments.split_at(self.arguments.floor_char_boundary(self.arguments.len() / 2)).into()
    }

    fn object(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap()
    }

    fn function(&self, arguments: &str) -> Value {
        json!({"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments}})
    }
}

impl Format {
    pub fn of(request: &Request) -> Self {
        match request.route() {
            route if route.ends_with("/responses") => Self::Responses,
            route if route.ends_with("/messages") => Self::Anthropic,
            route if route.ends_with("enerateContent") => Self::Gemini,
            route if route.ends_with("/api/chat") => Self::Ollama,
            route if route.ends_with("/v2/chat") => Self::Cohere,
            route if route.contains("/converse") => Self::Bedrock,
            route if route.starts_with("/openai/") => Self::Azure,
            _ => Self::Chat,
        }
    }

    pub(super) fn streams(self, request: &Request) -> bool {
        match self {
            Self::Gemini => request.route().ends_with(":streamGenerateContent"),
            Self::Bedrock => request.route().ends_with("/converse-stream"),
            // The server also stands in for a web site, whose visitors send no JSON.
            _ if !request.text.starts_with('{') => true,
            Self::Ollama => request.body()["stream"] != false,
            _ => request.body()["stream"] == true,
        }
    }

    /// A streamed reply of exactly these bytes.
    pub fn raw(self, chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Step {
        raw(chunks).header("content-type", self.stream_type())
    }

    pub(super) fn stream_type(self) -> &'static str {
        match self {
            Self::Ollama => "application/x-ndjson",
            Self::Bedrock => "application/vnd.amazon.eventstream",
            _ => "text/event-stream",
        }
    }

    pub(super) fn stream(self, turn: &Turn) -> Vec<Vec<u8>> {
        let events = match self {
            Self::Chat | Self::Azure => chat::stream(turn),
            Self::Responses => responses::stream(turn).iter().map(named).collect(),
            Self::Anthropic => anthropic::stream(turn).iter().map(named).collect(),
            Self::Cohere => cohere::stream(turn).iter().map(named).collect(),
            Self::Gemini => gemini::stream(turn).iter().map(|event| format!("data: {event}\r\n\r\n")).collect(),
            Self::Ollama => ollama::stream(turn).iter().map(|line| format!("{line}\n")).collect(),
            Self::Bedrock => return bedrock::stream(turn),
        };
        events.into_iter().map(String::into_bytes).collect()
    }

    pub(super) fn whole(self, turn: &Turn) -> Value {
        match self {
            Self::Chat | Self::Azure => chat::whole(turn),
            Self::Responses => responses::whole(turn),
            Self::Anthropic => anthropic::whole(turn),
            Self::Gemini => gemini::whole(turn),
            Self::Ollama => ollama::whole(turn),
            Self::Cohere => cohere::whole(turn),
            Self::Bedrock => bedrock::whole(turn),
        }
    }

    /// An HTTP error with this format's body.
    pub fn failure(self, status: u16, message: &str) -> Step {
        let body = match self {
            Self::Chat | Self::Azure | Self::Responses => json!({"error": {"message": message, "code": null}}),
            Self::Anthropic => json!({"type": "error", "error": {"type": "api_error", "message": message}}),
            Self::Gemini => json!({"error": {"code": status, "message": message, "status": "UNKNOWN"}}),
            Self::Ollama => json!({"error": message}),
            Self::Cohere => json!({"id": "e1", "message": message}),
            Self::Bedrock => json!({"message": message}),
        };
        super::document(&body).status(status)
    }
}

/// A server-sent event that is named after its payload's type.
pub fn named(payload: &Value) -> String {
    format!("event: {}\ndata: {payload}\n\n", payload["type"].as_str().unwrap())
}

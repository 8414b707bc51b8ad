//! Messages, in no provider's format. The serialised forms are what the database holds.

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Json;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(User),
    Assistant(Assistant),
    Tool(ToolResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

/// An image or a PDF.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub media_type: String,
    /// Base64.
    pub data: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assistant {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

/// Signed or reasoning items that a provider wants back untouched, and that no other may be sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Native {
    /// The wire format, origin and model that made them.
    pub maker: String,
    pub items: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub text: String,
    pub failed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Attachment>,
    /// The project's `AGENTS.md`, if that goes with this result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_notes: Option<String>,
}

/// A tool as it is offered to the model.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Json<'static>,
}

impl ToolSpec {
    pub fn is_from_mcp(&self) -> bool {
        self.name.starts_with("mcp_")
    }

    /// Its name, its description, and its schema under `schema_key`.
    pub fn members(&self, schema_key: &'static str) -> [(&str, Json<'_>); 3] {
        [
            ("name", Json::Text(&self.name)),
            ("description", Json::Text(&self.description)),
            (schema_key, Json::Borrowed(&self.schema)),
        ]
    }
}

impl Attachment {
    /// `None` unless its first bytes are those of a kind that providers take.
    pub fn media_type_of(bytes: &[u8]) -> Option<&'static str> {
        match bytes {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            _ if bytes.starts_with(b"GIF87a") || bytes.starts_with(b"GIF89a") => Some("image/gif"),
            _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") => Some("image/webp"),
            _ => bytes.starts_with(b"%PDF-").then_some("application/pdf"),
        }
    }

    pub fn new(path: &str, media_type: &str, bytes: &[u8]) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).into();
        Self { name, media_type: media_type.into(), data: BASE64_STANDARD.encode(bytes) }
    }

    pub fn is_pdf(&self) -> bool {
        self.media_type == "application/pdf"
    }
}

impl Message {
    pub fn attachments(&self) -> &[Attachment] {
        match self {
            Self::User(user) => &user.attachments,
            Self::Tool(result) => &result.images,
            Self::Assistant(_) => &[],
        }
    }

    pub fn project_notes(&self) -> Option<&str> {
        if let Self::Tool(result) = self { result.project_notes.as_deref() } else { None }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::User(User { text, .. })
            | Self::Assistant(Assistant { text, .. })
            | Self::Tool(ToolResult { text, .. }) => text,
        }
    }
}

impl ToolResult {
    /// Makes them part of its text, as the model is sent it.
    pub fn append_project_notes(&mut self) {
        if let Some(notes) = self.project_notes.take() {
            self.text.extend([if self.text.ends_with('\n') { "\n" } else { "\n\n" }, &notes]);
        }
    }
}

impl Assistant {
    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn native_for(&self, maker: &str) -> Option<&Value> {
        self.native.as_ref().filter(|native| native.maker == maker).map(|native| &native.items)
    }
}

impl ToolCall {
    /// No arguments at all count as an empty object.
    pub fn parse_arguments(&self) -> serde_json::Result<Map<String, Value>> {
        if self.arguments.trim().is_empty() { Ok(Map::new()) } else { serde_json::from_str(&self.arguments) }
    }

    /// The arguments to send back in history, where servers refuse anything but an object.
    pub fn replayable_arguments(&self) -> Value {
        Value::Object(self.parse_arguments().unwrap_or_default())
    }

    pub fn result(&self, text: String, failed: bool) -> ToolResult {
        ToolResult {
            call_id: self.id.clone(),
            name: self.name.clone(),
            text,
            failed,
            images: Vec::new(),
            project_notes: None,
        }
    }
}

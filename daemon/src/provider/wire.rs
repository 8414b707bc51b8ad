//! What a wire format must supply. Formats do no I/O: they turn a request into JSON, and JSON into a reply.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};
use url::Url;

use super::{
    ProviderError, Quirks, Reply,
    fields::{arguments, text, tokens},
    framing::Framing,
};
use crate::{
    config::{Kind, Target},
    domain::{Attachment, Controls, Effort, Json, Message, Prices, ToolCall, ToolSpec},
};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    /// Every call in them is followed by its result.
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    /// Left off the wire where the format cannot take it.
    pub schema: Option<&'a Value>,
    /// If not, the tools are still sent where the format allows, so that the provider's cache of them holds.
    pub may_call: bool,
    /// Whether a model with no tool calling is told of tools in its prompt. If not, it gets none.
    pub may_describe: bool,
    pub controls: Controls,
    /// The context window, for a server that must be told it.
    pub window: Option<u64>,
    /// Added to the body.
    pub extra: &'a Map<String, Value>,
    pub quirks: &'a Quirks,
    pub stream: bool,
    pub cache: bool,
    /// The provider's token for the rest of a reply to this same request.
    pub continuation: Option<&'a str>,
}

impl Request<'_> {
    /// Whether tools are sent that must not be called.
    pub(super) fn forbids_calls(&self) -> bool {
        !self.may_call && !self.tools.is_empty()
    }

    /// The effort's name, for a format that has all of them.
    pub(super) fn effort_name(&self) -> Option<&'static str> {
        self.controls.effort.map(|effort| if self.quirks.wants_plain(effort) { effort.coarse() } else { effort.name() })
    }
}

pub fn is_claude(target: &Target) -> bool {
    target.kind == Kind::Anthropic || (target.kind == Kind::Bedrock && target.model.contains("claude"))
}

/// Claude reasons within this limit, its own format demands one, and Bedrock's default is a few thousand.
pub fn output_limit(target: &Target, request: &Request) -> Option<u64> {
    const FOR_CLAUDE: u64 = 32_000;
    let usual =
        request.quirks.max_output.or(request.extra.get("max_tokens").and_then(Value::as_u64)).unwrap_or(FOR_CLAUDE);
    request.controls.max_tokens.or(is_claude(target).then_some(usual))
}

/// In tokens, for a format that has no levels of effort.
pub fn thinking_budget(effort: Effort) -> u64 {
    match effort {
        Effort::None | Effort::Minimal | Effort::Low => 1024,
        Effort::Medium => 8192,
        Effort::High | Effort::XHigh | Effort::Max => 24576,
    }
}

pub struct HttpRequest {
    pub url: Url,
    pub body: Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    pub id: String,
    pub context_window: Option<u64>,
    pub prices: Prices,
    /// Whether a local server passes its requests on to another host.
    pub is_remote: bool,
}

/// One page of a model listing.
pub struct Page {
    pub models: Vec<ModelInfo>,
    /// The query parameter that fetches the next page.
    pub next: Option<(&'static str, String)>,
}

pub trait Wire: Sync {
    /// All but the tools.
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest;

    /// The member of the body that offers tools. Most formats copy Chat Completions.
    fn offer<'a>(&self, _: &Target, tools: &'a [ToolSpec]) -> (&'static str, Json<'a>) {
        ("tools", functions(tools))
    }

    fn decoder(&self, target: &Target, request: &Request) -> Box<dyn Decoder>;

    /// Where the models are listed.
    fn listings(&self, target: &Target) -> Vec<Url>;

    /// `None` if the body is not a listing.
    fn page(&self, body: &Value) -> Option<Page>;

    fn framing(&self) -> Framing {
        Framing::Events
    }

    /// The header that carries the key, if that is not a bearer token.
    fn key_header(&self) -> Option<&'static str> {
        None
    }

    /// The header that names the version of the format.
    fn version_header(&self, _: &Target) -> Option<(&'static str, String)> {
        None
    }

    fn takes_pdf(&self) -> bool {
        true
    }

    /// Whether a call that another model made can be replayed under this id.
    fn takes_id(&self, _: &Target, id: &str) -> bool {
        id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    }
}

#[derive(PartialEq, Eq)]
pub enum Flow {
    More,
    /// The format's terminal marker.
    End,
}

/// Builds one reply. It is whole only if the decoder sets `reply.stop`.
pub trait Decoder: Send {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError>;

    /// The event's text, if [`Self::event`] would do nothing but add that to the reply. Declining is always right.
    fn only_text<'a>(&mut self, _json: &'a str) -> Option<Cow<'a, str>> {
        None
    }

    /// A body that is one JSON value rather than a stream.
    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError>;

    /// How many calls have arrived that [`Self::finish`] is yet to add to the reply. It is asked after every event.
    fn held_calls(&self) -> usize {
        0
    }

    /// Called at `data: [DONE]`.
    fn done(&mut self, _: &mut Reply) {}

    /// Called once the input has ended cleanly. Returns the native items to echo with this reply, if any.
    fn finish(&mut self, reply: &mut Reply) -> Option<Value>;
}

/// Tools as Chat Completions offers them.
pub fn functions(tools: &[ToolSpec]) -> Json<'_> {
    Json::list(tools.iter().map(|tool| {
        Json::object([("type", Json::Text("function")), ("function", Json::object(tool.members("parameters")))])
    }))
}

pub fn call(id: &Value, name: &Value, input: &Value) -> ToolCall {
    let owned = |value| text(value).unwrap_or_default().into();
    ToolCall { id: owned(id), name: owned(name), arguments: arguments(input) }
}

/// Adds parts to the last turn if it has this role, as these formats want roles to alternate and no turn empty.
pub fn add_turn(turns: &mut Vec<Value>, role: &str, key: &str, parts: Vec<Value>) {
    match turns.last_mut().filter(|last| last["role"] == role).and_then(|last| last[key].as_array_mut()) {
        Some(earlier) => earlier.extend(parts),
        None if parts.is_empty() => {}
        None => turns.push(serde_json::json!({ "role": role, key: parts })),
    }
}

/// Text that a format which refuses empty blocks will take.
pub fn filled(text: &str) -> Option<&str> {
    (!text.trim().is_empty()).then_some(text)
}

pub fn data_url(attachment: &Attachment) -> String {
    format!("data:{};base64,{}", attachment.media_type, attachment.data)
}

pub fn model_info(id: &Value, context_window: &Value) -> Option<ModelInfo> {
    let context_window = Some(tokens(context_window)).filter(|&size| size > 0);
    Some(ModelInfo { id: text(id)?.into(), context_window, ..ModelInfo::default() })
}

/// Whether a list of abilities has this one, or is not given.
pub fn may(abilities: &Value, ability: &str) -> bool {
    abilities.as_array().is_none_or(|abilities| abilities.iter().any(|listed| listed == ability))
}

/// Text as one segment of a path, or one value in a query.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The endpoint without the first of these endings that it has.
pub fn without(endpoint: &Url, endings: &[&str]) -> Url {
    let path = endpoint.path().trim_end_matches('/');
    let mut url = endpoint.clone();
    url.set_path(endings.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path));
    url
}

/// `path` below the endpoint, which users give with or without its version and sometimes with `path` already on it.
pub fn locate(endpoint: &Url, version: &str, path: &str) -> Url {
    let base = endpoint.path().trim_end_matches('/');
    let base = base.strip_suffix(path).unwrap_or(base);
    let is_version =
        |segment: &str| segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let version = if base.split('/').any(is_version) { "" } else { version };
    let mut url = endpoint.clone();
    url.set_path(&format!("{base}{version}{path}"));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_may_be_given_in_any_usual_form() {
        for (given, expected) in [
            ("http://h", "http://h/v1/chat"),
            ("http://h/v1/", "http://h/v1/chat"),
            ("http://h/v1/chat", "http://h/v1/chat"),
            ("http://h/api", "http://h/api/v1/chat"),
            ("http://h/v1beta/openai?x=1", "http://h/v1beta/openai/chat?x=1"),
        ] {
            assert_eq!(locate(&given.parse().unwrap(), "/v1", "/chat").as_str(), expected);
        }
    }
}

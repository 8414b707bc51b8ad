//! What a wire format must supply. Formats do no I/O: they turn a request into JSON, and JSON into a reply.

use serde_json::Value;
use url::Url;

use super::{ProviderError, Reply};
use crate::{
    config::Target,
    model::{Message, ToolSpec},
};

pub struct Request<'a> {
    pub system: &'a str,
    /// Every call in them is followed by its result.
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    pub schema: Option<&'a Value>,
    pub temperature: Option<f64>,
    pub stream: bool,
    pub cache: bool,
}

pub struct HttpRequest {
    pub url: Url,
    pub body: Value,
}

pub trait Wire: Sync {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest;

    fn decoder(&self, target: &Target) -> Box<dyn Decoder>;

    /// The header that carries the key.
    fn authorization(&self, key: &str) -> (&'static str, String) {
        ("authorization", format!("Bearer {key}"))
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

    /// A body that is one JSON value rather than a stream.
    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError>;

    /// Called once the input has ended cleanly. Returns the native items to echo with this reply, if any.
    fn finish(&mut self, reply: &mut Reply) -> Option<Value>;
}

/// A string field. Absent, `null` and `""` are alike.
pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A list field. Absent and `null` are empty.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A token count, which some servers send as a float.
pub fn tokens(value: &Value) -> u64 {
    value.as_f64().map_or(0, |count| count as u64)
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

//! An error that a provider sent, and what can be done about it.
//! Providers share no codes, so this goes by status, label and wording.

use std::time::Duration;

/// A duration is how long the server asked to be left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Transient(Option<Duration>),
    RateLimited(Option<Duration>),
    /// The request is larger than the model's context window.
    Overflow,
    /// The model or its server cannot take tools.
    NoTools,
    /// The format or the model cannot carry part of the request.
    Unsupported,
    Fatal,
}

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "maximum context length",
    "maximum prompt length",
    "prompt is too long",
    "input is too long",
    "exceed context limit",
    "exceeds the context",
    "exceeds the available context",
    "exceeds the maximum number of tokens allowed",
    "exceed_context_size_error",
];
const NO_TOOLS: &[&str] = &[
    "not support tools",
    "support tool use",
    "not support function calling",
    "function calling is not enabled",
    "tools is not supported",
    "tools are not supported",
    "tool calling is not supported",
    "`tool calling` is not supported",
    "enable-auto-tool-choice",
    "requires --jinja",
];
const RATE_LIMITED: &[&str] = &["429", "rate_limit", "too_many_requests", "resource_exhausted", "throttling"];
const TRANSIENT: &[&str] =
    &["server_error", "api_error", "overloaded", "timeout", "unavailable", "internal", "modelstreamerror"];

/// An error in the provider's own words.
#[derive(Debug, Default)]
pub struct Rejection {
    /// `None` inside a response that began with 200.
    pub status: Option<u16>,
    pub message: String,
    /// Its codes and types for the error, in lower case.
    pub labels: String,
    /// How long it asks to be left alone.
    pub wait: Option<Duration>,
    /// Whether it says that another try can help.
    pub retry: Option<bool>,
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.status {
            Some(status) => write!(formatter, "answered {status}: {}", self.message),
            None => write!(formatter, "reported an error: {}", self.message),
        }
    }
}

impl Rejection {
    pub(super) fn class(&self) -> Class {
        let labelled = |signs: &[&str]| signs.iter().any(|sign| self.labels.contains(sign));
        // Inside a stream, some providers give the status as the error's code.
        let code = self.labels.split(' ').find_map(|label| label.parse().ok()).filter(|code| (400..600).contains(code));
        match self.status.or(code) {
            _ if self.mentions(OVERFLOW) => Class::Overflow,
            _ if self.mentions(NO_TOOLS) => Class::NoTools,
            // llama.cpp says this with a 500.
            _ if self.mentions(&["image input is not supported"]) => Class::Fatal,
            _ if self.retry == Some(false) || self.is_out_of_quota() => Class::Fatal,
            Some(429) => Class::RateLimited(self.wait),
            Some(408 | 409 | 500..) => Class::Transient(self.wait),
            None if labelled(RATE_LIMITED) => Class::RateLimited(self.wait),
            None if labelled(TRANSIENT) => Class::Transient(self.wait),
            _ if self.retry == Some(true) => Class::Transient(self.wait),
            _ => Class::Fatal,
        }
    }

    pub(super) fn mentions(&self, signs: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        signs.iter().any(|sign| message.contains(sign) || self.labels.contains(sign))
    }

    pub(super) fn is_out_of_quota(&self) -> bool {
        self.status == Some(402) || ["insufficient_quota", "perday"].iter().any(|sign| self.labels.contains(sign))
    }

    pub(super) fn is_about_key(&self) -> bool {
        matches!(self.status, Some(401 | 403)) || (self.status == Some(400) && self.mentions(&["api key"]))
    }

    pub(super) fn is_about_signature(&self) -> bool {
        self.status == Some(400)
            && self.mentions(&["bound to a different conversation", "signature", "encrypted content"])
    }

    pub(super) fn is_about_schema(&self) -> bool {
        let fields =
            ["response_format", "json_schema", "output_config", "outputconfig", "text.format", "output format"];
        matches!(self.status, Some(400 | 422)) && self.mentions(&fields)
    }
}

//! An error that a provider sent, and what can be done about it.
//! Providers share no codes, so this goes by status, label and wording.

use std::{ops::Range, time::Duration};

/// A duration is how long the server asked to be left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Transient(Option<Duration>),
    RateLimited(Option<Duration>),
    /// No connection was made, so nothing was sent.
    Unreachable,
    /// The request is larger than the model's context window.
    Overflow,
    /// The model or its server cannot take tools.
    NoTools,
    /// The model wrote a tool call that the provider could not read.
    BadCall,
    /// The provider has no such model, or no longer.
    NoModel,
    /// The format or the model cannot carry part of the request.
    Unsupported,
    Fatal,
}

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "maximum context length",
    "maximum context limit",
    "maximum prompt length",
    "maximum input length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "exceed context limit",
    "exceeds the context",
    "exceeds the available context",
    "exceeds the maximum number of tokens allowed",
    "exceed the configured limit",
    "reduce the length of the messages",
    "longer than the model's context",
    "greater than the context length",
    "loaded with context length",
    "context size has been exceeded",
    "context window exceed",
    "exceeded model token limit",
    "too many input tokens",
    "too many tokens:",
    "`inputs` tokens + `max_new_tokens`",
    "but model only supports up to",
    "range of input length",
    "maximum model length",
];
/// The words that come before the size of the window.
const BEFORE_WINDOW: &[&str] = &[
    "context length is ",
    "context length of only ",
    "context length (",
    "context size (",
    "prompt length is ",
    "input length is ",
    "tokens allowed (",
    "configured limit of ",
    "limit for this model is ",
    "limit is ",
    ": limit ",
    "n_ctx: ",
    "cannot exceed ",
    "supports up to ",
    "maximum model length of ",
    "exceeds the limit of ",
    "should be [1, ",
    "model with ",
    "must be <= ",
    " > ",
];
const BAD_CALL: &[&str] =
    &["tool_use_failed", "output_parse_failed", "error parsing tool call", "failed to parse tool call"];
const NO_MODEL: &[&str] = &[
    "model_not_found",
    "model_decommissioned",
    "model_not_available",
    "model_not_supported",
    "invalid_model",
    "model not exist",
    "supported api model names",
    "not a valid model",
    "model not found",
    "has been deprecated",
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
            // Its message quotes the model, which may have written any of the other signs.
            _ if self.mentions(BAD_CALL) => Class::BadCall,
            Some(413) => Class::Overflow,
            _ if self.mentions(OVERFLOW) => Class::Overflow,
            Some(400 | 422) if self.reads_as_overflow() => Class::Overflow,
            // Waiting would not make room for a request that is larger than a whole minute's allowance.
            Some(429) if self.mentions(&["request too large"]) => Class::Overflow,
            _ if self.mentions(NO_TOOLS) => Class::NoTools,
            Some(400 | 403 | 404 | 410) | None if self.mentions(NO_MODEL) => Class::NoModel,
            Some(404 | 410) if self.mentions(&["model"]) && !self.mentions(&["image"]) => Class::NoModel,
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

    /// For the hosts whose words are not listed.
    fn reads_as_overflow(&self) -> bool {
        let message = self.message.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
        says(&["prompt", "input", "context", "messages", "conversation"])
            && says(&["exceed", "too long", "too large", "longer than", "too many"])
            && says(&["token", "length", "context"])
            && !says(&["_tokens", "image", "tool", "function", "schema", "quota", "array too long", "string too long"])
    }

    pub(super) fn is_out_of_quota(&self) -> bool {
        self.status == Some(402) || ["insufficient_quota", "perday"].iter().any(|sign| self.labels.contains(sign))
    }

    pub(super) fn is_about_key(&self) -> bool {
        matches!(self.status, Some(401 | 403)) || (self.status == Some(400) && self.mentions(&["api key"]))
    }

    /// In tokens, if an overflow's message gives it.
    pub(super) fn window(&self) -> Option<u64> {
        let message = self.message.to_lowercase();
        let after = |words: &&str| {
            let rest = message.split_once(words)?.1;
            let (number, unit) =
                rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(rest.len()));
            number.replace(',', "").parse().ok().filter(|&size| size >= 256 && !unit.starts_with(" bytes"))
        };
        BEFORE_WINDOW.iter().find_map(after)
    }

    /// Of those in the message. The limit that a value is said to exceed is the largest one below it.
    pub(super) fn largest_number(&self, within: Range<u64>) -> Option<u64> {
        let words = self.message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let statuses = [400, 422];
        words.filter_map(|word| word.parse().ok()).filter(|it| within.contains(it) && !statuses.contains(it)).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rejection(status: u16, message: &str) -> Rejection {
        Rejection { status: Some(status), message: message.into(), ..Rejection::default() }
    }

    #[test]
    fn an_overflow_is_recognised_in_each_vendors_words_with_the_window_that_it_names() {
        for (status, message, window) in [
            (
                400,
                "This model's maximum context length is 8192 tokens. However, you requested 9000 (1000 in the completion)",
                Some(8192),
            ),
            (400, "Please reduce the length of the messages or completion.", None),
            (
                413,
                "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 9100, please",
                Some(8000),
            ),
            (429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 40000.", Some(30000)),
            (400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).", Some(8192)),
            (422, "`inputs` tokens + `max_new_tokens` must be <= 4097. Given: 5000 `inputs` tokens", Some(4097)),
            (
                400,
                "Trying to keep the first 9000 tokens. However, the model is loaded with context length of only 4096",
                Some(4096),
            ),
            (
                400,
                "The number of tokens to keep is greater than the context length (n_keep: 5000 >= n_ctx: 4096).",
                Some(4096),
            ),
            (400, "prompt is too long: 210,000 tokens > 200,000 maximum", Some(200_000)),
            (413, "Request exceeds the maximum allowed number of bytes.", None),
            (413, "Payload Too Large: 2000000 bytes > 1048576 bytes", None),
            (400, "Range of input length should be [1, 30720]", Some(30720)),
            (400, "Prompt exceeds max length", None),
            (400, "prompt token count of 70000 exceeds the limit of 64000", Some(64000)),
            (400, "The decoder prompt (length 40000) is longer than the maximum model length of 32768.", Some(32768)),
            (400, "Input is too long for requested model.", None),
            (
                400,
                "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
                Some(1_048_576),
            ),
            (
                400,
                "too many tokens: size limit exceeded by 900 tokens. The limit for this model is 4081 tokens.",
                Some(4081),
            ),
            (400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length", Some(32768)),
            (400, "prompt too long; exceeded max context length by 900 tokens", None),
            (
                400,
                "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it",
                Some(4096),
            ),
        ] {
            let rejection = rejection(status, message);
            assert_eq!((rejection.class(), rejection.window()), (Class::Overflow, window), "{message}");
        }
        for other in
            ["messages.0.content.1.image: image exceeds the maximum length", "max_tokens exceeds the context size"]
        {
            assert!(!rejection(400, other).reads_as_overflow(), "{other}");
        }
        let throttled = rejection(429, "Too many tokens, please wait before trying again.");
        assert_eq!(throttled.class(), Class::RateLimited(None));
    }
}

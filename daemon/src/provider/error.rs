//! How a request fails, and what the user can do about it.

use std::time::Duration;

use ash_shared::terminal_text::{shorten, strip};
use humantime::format_duration;
use serde_json::Value;

use super::{framing, wire::text};
use crate::{config::Target, net::NetError};

const MAX_MESSAGE_CHARS: usize = 400;

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("the key holds characters that a header cannot carry")]
    BadKey,
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("was silent for {}", format_duration(*.0))]
    Silent(Duration),
    #[error("{0}")]
    Rejected(Rejection),
    #[error("ended its answer early{}", .0.as_ref().map_or(String::new(), |cause| format!(" ({cause})")))]
    Cut(Option<String>),
    #[error("sent {0} in place of an answer")]
    Malformed(&'static str),
    #[error("sent an answer that does not end")]
    Endless,
}

/// An error in the provider's own words.
#[derive(Debug, Default)]
pub struct Rejection {
    /// `None` inside a response that began with 200.
    pub status: Option<u16>,
    pub message: String,
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.status {
            Some(status) => write!(formatter, "answered {status}: {}", self.message),
            None => write!(formatter, "reported an error: {}", self.message),
        }
    }
}

impl ProviderError {
    /// What failed, why, and what to do, in a line that never holds the key.
    pub fn explain(&self, target: &Target) -> String {
        // Stripped first, or a control character inside the key would hide it; masked before it is shortened.
        let cause = strip(&self.to_string());
        let cause = target.key.as_ref().map_or(cause.clone(), |key| key.mask_in(&cause));
        let cause = shorten(&cause.split_whitespace().collect::<Vec<_>>().join(" "), MAX_MESSAGE_CHARS);
        let subject = if matches!(self, Self::Net(_) | Self::BadKey) { String::new() } else { target.origin() + " " };
        format!("{subject}{}{}", cause.trim_end_matches('.'), self.advice(target))
    }

    fn advice(&self, target: &Target) -> &'static str {
        match self {
            Self::Net(_) => "",
            Self::BadKey => ". Copy the key again",
            Self::Unreachable(_) => ". Check that the server is running, and that AI_ENDPOINT or config.toml names it",
            Self::Silent(_) => ". Ask again, or raise AI_TIMEOUT",
            Self::Cut(_) | Self::Endless => ". Ask again",
            Self::Malformed(_) => ". Check that the endpoint is the provider's API address",
            Self::Rejected(rejection) => match rejection.status {
                Some(300..=399) => ". Redirects are not followed: set the endpoint to the final address",
                Some(401 | 403) if target.key.is_none() => {
                    ". No key was sent: set AI_AUTH_TOKEN in the same place as AI_ENDPOINT, as a key goes only to its own endpoint"
                }
                Some(401 | 403) => ". Check the key (AI_AUTH_TOKEN, or the provider's api_key_env)",
                Some(404 | 405) => ". Check the endpoint and the model's name",
                Some(408 | 429 | 500..) => ". Try again later",
                _ => "",
            },
        }
    }
}

pub async fn from_response(response: reqwest::Response, timeout: Duration) -> ProviderError {
    let status = response.status();
    let body = framing::read_all(framing::bounded(response, timeout)).await.unwrap_or_default();
    let plain = || {
        Some(crate::model::decode(&body).0)
            .filter(|text| !text.trim().is_empty() && !text.trim_start().starts_with('<'))
    };
    let message = framing::parse(&body).ok().and_then(|value| message(&value)).or_else(plain);
    let message = message.unwrap_or_else(|| status.canonical_reason().unwrap_or("no reason given").into());
    ProviderError::Rejected(Rejection { status: Some(status.as_u16()), message })
}

/// HTTP 200 is not success: any event may be an error.
pub fn check(event: &Value) -> Result<(), ProviderError> {
    let event = event.get(0).unwrap_or(event);
    let nested = &event["error"];
    let is_error = text(nested).is_some() || nested.as_object().is_some_and(|error| !error.is_empty());
    if is_error || event["type"] == "error" || event["object"] == "error" {
        let message = message(event).unwrap_or_else(|| event.to_string());
        return Err(ProviderError::Rejected(Rejection { status: None, message }));
    }
    Ok(())
}

fn message(body: &Value) -> Option<String> {
    let body = body.get(0).unwrap_or(body);
    let found = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]]
        .into_iter()
        .find(|value| !value.is_null())?;
    Some(found.as_str().map_or_else(|| found.to_string(), String::from))
}

//! How a request fails, and what the user can do about it.

use std::time::Duration;

use ash_shared::terminal_text::{shorten, strip};
use humantime::format_duration;
use serde_json::Value;

use super::{
    class, framing,
    wire::{list, text},
};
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
    #[error("closed the connection without an answer: {0}")]
    Dropped(String),
    #[error("cannot give tools to this model")]
    NoTools,
    #[error("cannot take {0}")]
    Unsupported(String),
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

impl ProviderError {
    /// What failed, why, and what to do, in a line that never holds the key.
    pub fn explain(&self, target: &Target) -> String {
        // Stripped first, or a control character inside the key would hide it; masked before it is shortened.
        let cause = strip(&self.to_string());
        let aws = target.aws.iter().flat_map(|aws| [Some(&aws.secret_key), aws.session_token.as_ref()]).flatten();
        let cause = target.key.iter().chain(aws).fold(cause, |cause, secret| secret.mask_in(&cause));
        let cause = shorten(&cause.split_whitespace().collect::<Vec<_>>().join(" "), MAX_MESSAGE_CHARS);
        let subject = if matches!(self, Self::Net(_) | Self::BadKey) { String::new() } else { target.origin() + " " };
        format!("{subject}{}{}", cause.trim_end_matches('.'), self.advice(target))
    }

    fn advice(&self, target: &Target) -> String {
        let advice = match self {
            Self::Net(_) | Self::NoTools => "",
            Self::Unsupported(_) => ". Leave it out, or choose another model",
            Self::BadKey => ". Copy the key again",
            Self::Unreachable(_) => ". Check that the server is running, and that AI_ENDPOINT or config.toml names it",
            Self::Silent(_) => ". Ask again, or raise AI_TIMEOUT",
            Self::Cut(_) | Self::Dropped(_) | Self::Endless => ". Ask again",
            Self::Malformed(_) => ". Check that the endpoint is the provider's API address",
            Self::Rejected(rejection) => match rejection.status {
                Some(300..=399) => ". Redirects are not followed: set the endpoint to the final address",
                _ if rejection.is_about_key() && !target.key_advice.is_empty() => {
                    return format!(". {}", target.key_advice);
                }
                _ if rejection.is_out_of_quota() => ". Check the account's quota and billing",
                Some(400) if rejection.mentions(&["/v1/responses"]) => {
                    ". Set AI_PROVIDER=openai-responses; on Azure, end the endpoint with /openai/v1/responses"
                }
                Some(404 | 405) => ". Check the endpoint and the model's name",
                _ if matches!(self.class(), class::Class::Transient(_) | class::Class::RateLimited(_)) => {
                    ". Try again later"
                }
                _ => "",
            },
        };
        advice.into()
    }
}

pub fn from_transport(error: &reqwest::Error) -> ProviderError {
    let cause = crate::net::cause(error);
    if error.is_builder() || (error.is_connect() && !cause.contains("reset")) {
        ProviderError::Unreachable(cause)
    } else {
        ProviderError::Dropped(cause)
    }
}

pub async fn from_response(response: reqwest::Response, timeout: Duration) -> ProviderError {
    let (status, headers) = (response.status(), response.headers().clone());
    let body = framing::read_all(framing::bounded(response, timeout)).await.unwrap_or_default();
    let plain = || {
        Some(crate::domain::decode(&body).0)
            .filter(|text| !text.trim().is_empty() && !text.trim_start().starts_with('<'))
    };
    let value = framing::parse(&body).unwrap_or_default();
    let message = message(&value).or_else(plain);
    let message = message.unwrap_or_else(|| status.canonical_reason().unwrap_or("no reason given").into());
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let mut rejection = rejection(&value, message);
    rejection.status = Some(status.as_u16());
    rejection.labels += &header("x-amzn-errortype").unwrap_or_default().to_lowercase();
    rejection.retry = header("x-should-retry").and_then(|value| value.parse().ok());
    let milliseconds = |name| Some(seconds(header(name)?)? / 1000);
    rejection.wait = milliseconds("retry-after-ms")
        .or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
        .or_else(|| milliseconds("x-amz-retry-after"))
        .or(rejection.wait);
    ProviderError::Rejected(rejection)
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn until(date: &str) -> Option<Duration> {
    let then = jiff::fmt::rfc2822::parse(date).ok()?.timestamp();
    Some(then.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}

fn rejection(body: &Value, message: String) -> Rejection {
    let body = body.get(0).unwrap_or(body);
    let error = if body["error"].is_object() { &body["error"] } else { body };
    let details = list(&error["details"]);
    let quotas = details.iter().flat_map(|detail| list(&detail["violations"])).map(|violation| &violation["quotaId"]);
    let labels = [&error["code"], &error["type"], &error["status"]].into_iter().chain(quotas);
    let labels =
        labels.filter(|label| !label.is_null()).map(|label| super::wire::arguments(label).to_lowercase() + " ");
    let wait = details.iter().find_map(|detail| seconds(text(&detail["retryDelay"])?.strip_suffix('s')?));
    Rejection { message, labels: labels.collect(), wait, ..Rejection::default() }
}

/// An error that came inside a response which began with 200.
pub fn reported(event: &Value) -> ProviderError {
    ProviderError::Rejected(rejection(event, message(event).unwrap_or_else(|| event.to_string())))
}

/// HTTP 200 is not success: any event may be an error.
pub fn check(event: &Value) -> Result<(), ProviderError> {
    let event = event.get(0).unwrap_or(event);
    let nested = &event["error"];
    let is_error = text(nested).is_some() || nested.as_object().is_some_and(|error| !error.is_empty());
    if is_error || event["type"] == "error" || event["object"] == "error" {
        return Err(reported(event));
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

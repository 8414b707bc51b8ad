//! Reading an error out of a response, or out of an event in one.

use std::time::Duration;

use serde_json::Value;

use super::{
    ProviderError,
    fields::{arguments, list, text},
    frame, framing,
    rejection::Rejection,
};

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
    let value = frame::parse(&body).unwrap_or_default();
    let message = message(&value).or_else(plain);
    let message = message.unwrap_or_else(|| status.canonical_reason().unwrap_or("no reason given").into());
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let mut rejection = rejection(&value, message);
    rejection.status = Some(status.as_u16());
    rejection.labels += &header("x-amzn-errortype").unwrap_or_default().to_lowercase();
    rejection.retry = header("x-should-retry").and_then(|value| value.parse().ok());
    let milliseconds = |name| Some(seconds(header(name)?)? / 1000);
    rejection.wait = milliseconds("retry-after-ms")
        .or_else(|| header("retry-after").and_then(crate::net::retry_after))
        .or_else(|| milliseconds("x-amz-retry-after"))
        .or(rejection.wait);
    ProviderError::Rejected(rejection)
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn rejection(body: &Value, message: String) -> Rejection {
    let body = body.get(0).unwrap_or(body);
    let error = if body["error"].is_object() { &body["error"] } else { body };
    let details = list(&error["details"]);
    let quotas = details.iter().flat_map(|detail| list(&detail["violations"])).map(|violation| &violation["quotaId"]);
    let labels = [&error["code"], &error["type"], &error["status"]].into_iter().chain(quotas);
    let labels = labels.filter(|label| !label.is_null()).map(|label| arguments(label).to_lowercase() + " ");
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
    // OpenRouter's own message says only that the host behind it failed.
    let metadata = &body["error"]["metadata"];
    let upstream = Some(arguments(&metadata["raw"])).filter(|raw| !raw.is_empty()).map(|raw| {
        let said = serde_json::from_str(&raw).ok().as_ref().and_then(message).unwrap_or(raw);
        format!(" ({}: {said})", text(&metadata["provider_name"]).unwrap_or("upstream"))
    });
    Some(arguments(found) + &upstream.unwrap_or_default())
}

//! One authenticated HTTP request.

use reqwest::header::{CONTENT_TYPE, HeaderValue};
use serde_json::Value;
use url::Url;

use super::{ProviderError, error_body, formats, frame, framing, sigv4};
use crate::{
    config::{AwsCredentials, Kind, Settings, Target},
    domain::Secret,
    net::Http,
};

/// The format's own headers, with the key as `reveal` shows it.
pub fn headers(target: &Target, reveal: fn(&Secret) -> String) -> Vec<(&'static str, String)> {
    let wire = formats::of(target.kind);
    let key = target.key.as_ref().map(reveal).map(|key| match wire.key_header() {
        Some(name) if !target.bearer => (name, key),
        _ => ("authorization", format!("Bearer {key}")),
    });
    key.into_iter().chain(wire.version_header(target)).collect()
}

/// The credentials to sign with. A bearer key comes first.
pub fn signer(target: &Target) -> Option<&AwsCredentials> {
    target.aws.as_ref().filter(|_| target.kind == Kind::Bedrock && target.key.is_none())
}

/// Posts the body, or gets the URL if there is none. Any status but success is an error.
pub async fn fetch(
    http: &Http,
    settings: &Settings,
    target: &Target,
    url: Url,
    body: Option<String>,
) -> Result<reqwest::Response, ProviderError> {
    let client = http.client_for(body.as_ref().map_or(0, String::len), &url, target.socket.as_deref(), settings)?;
    let mut headers = headers(target, |key| key.expose().into());
    if let Some(aws) = signer(target) {
        headers.extend(sigv4::sign(aws, "bedrock", &url, body.as_deref(), jiff::Timestamp::now()));
    }
    let mut builder = match body {
        Some(body) => client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body),
        None => client.get(url.clone()),
    };
    for (name, value) in headers {
        let mut value = HeaderValue::from_str(&value).map_err(|_| ProviderError::BadKey)?;
        value.set_sensitive(true);
        builder = builder.header(name, value);
    }
    let sent = tokio::time::timeout(settings.timeout, builder.send()).await;
    let response = sent
        .map_err(|_| ProviderError::Silent(settings.timeout))
        .and_then(|sent| sent.map_err(|error| error_body::from_transport(&error)))
        .inspect_err(|_| http.forget(&url, target.socket.as_deref(), settings))?;
    log!(info, "provider.response", status = u64::from(response.status().as_u16()));
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(error_body::from_response(response, settings.timeout).await)
    }
}

pub async fn fetch_json(
    http: &Http,
    settings: &Settings,
    target: &Target,
    url: Url,
    body: Option<String>,
) -> Result<Value, ProviderError> {
    let response = fetch(http, settings, target, url, body).await?;
    let value = frame::parse_lookup(&framing::read_all(framing::bounded(response, settings.timeout)).await?)?;
    error_body::check(&value)?;
    Ok(value)
}

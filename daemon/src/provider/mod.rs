//! Talking to models. A wire format is one file that implements [`wire::Wire`]; everything else here is common to all.

mod error;
mod framing;
mod openai;
mod reply;
mod stream;
mod wire;

pub use error::ProviderError;
pub use reply::{Reply, Stop};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use serde_json::{Map, Value, json};
pub use stream::ReplyStream;
pub use wire::Request;
use wire::{HttpRequest, Wire};

use crate::{
    config::{Kind, Settings, Target},
    net::{self, Http},
};

fn wire(kind: Kind) -> &'static dyn Wire {
    match kind {
        _ => &openai::ChatCompletions,
    }
}

/// Sends one request, and returns once the reply has begun.
pub async fn send(
    http: &Http,
    settings: &Settings,
    target: &Target,
    request: &Request<'_>,
) -> Result<ReplyStream, ProviderError> {
    let wire = wire(target.kind);
    let HttpRequest { url, body } = wire.encode(target, request);
    let body = body.to_string();
    log!(
        info,
        "provider.request",
        origin = target.origin(),
        model = target.model,
        messages = request.messages.len(),
        bytes = body.len()
    );
    let mut builder = http
        .client(&url, target.socket.as_deref(), settings)?
        .post(url)
        .header(CONTENT_TYPE, "application/json")
        .body(body);
    if let Some(key) = &target.key {
        let (name, value) = wire.authorization(key.expose());
        let mut value = HeaderValue::from_str(&value).map_err(|_| ProviderError::BadKey)?;
        value.set_sensitive(true);
        builder = builder.header(name, value);
    }
    let sent = tokio::time::timeout(settings.timeout, builder.send()).await;
    let response = sent
        .map_err(|_| ProviderError::Silent(settings.timeout))?
        .map_err(|error| ProviderError::Unreachable(net::cause(&error)))?;
    log!(info, "provider.response", status = u64::from(response.status().as_u16()));
    if !response.status().is_success() {
        return Err(error::from_response(response, settings.timeout).await);
    }
    Ok(ReplyStream::new(framing::frames(response, settings.timeout).await?, wire.decoder(target), target.maker()))
}

/// What [`send`] would send, with the key masked.
pub fn preview(target: &Target, request: &Request) -> Value {
    let wire = wire(target.kind);
    let HttpRequest { url, body } = wire.encode(target, request);
    let mut headers = Map::from_iter([(CONTENT_TYPE.to_string(), "application/json".into())]);
    headers.extend(
        target.key.iter().map(|key| wire.authorization(&key.hint())).map(|(name, value)| (name.into(), value.into())),
    );
    json!({ "url": url.as_str(), "headers": headers, "body": body })
}

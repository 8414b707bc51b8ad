//! Talking to models. A wire format is one file that implements [`wire::Wire`]; everything else here is common to all.

mod anthropic;
mod azure;
mod bedrock;
mod binding;
mod cohere;
mod error;
mod error_body;
mod event_stream;
mod fields;
mod formats;
mod frame;
mod framing;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gemini;
mod history;
mod lookup;
mod ollama;
mod openai;
mod rejection;
mod reply;
mod responses;
mod sigv4;
mod stream;
mod text_chunk;
mod transport;
mod wire;

pub use error::ProviderError;
use framing::Framing;
pub use lookup::models;
pub use rejection::Class;
pub use reply::{Reply, Stop};
use serde::Serialize;
use serde_json::{Map, Value, json};
pub use stream::ReplyStream;
use url::Url;
use wire::HttpRequest;
pub use wire::{ModelInfo, Request};

use crate::{
    config::{Settings, Target},
    domain::{Json, Secret},
    net::Http,
};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    rest: Value,
    #[serde(flatten)]
    tools: Json<'a>,
}

fn encode<'a>(target: &Target, request: &Request<'a>) -> (Url, Body<'a>) {
    let wire = formats::of(target.kind);
    let HttpRequest { url, body } = wire.encode(target, request);
    let tools = (!request.tools.is_empty()).then(|| wire.offer(target, request.tools));
    (url, Body { rest: body, tools: Json::object(tools) })
}

/// Sends a request, and returns once the reply has begun.
///
/// If the server refuses the schema or a signed item, the request goes once more without: the caller checks the
/// answer against the schema itself, and signed items only carry reasoning.
pub async fn send(
    http: &Http,
    settings: &Settings,
    target: &Target,
    request: &Request<'_>,
) -> Result<ReplyStream, ProviderError> {
    let facts = lookup::facts(http, settings, target, request).await;
    if !request.tools.is_empty() && facts.lacks_tools {
        return Err(ProviderError::NoTools);
    }
    let (target, messages) = (facts.applied_to(target), history::fit(target, request, facts)?);
    let request = Request { messages: &messages, ..*request };
    match exchange(http, settings, &target, &request).await {
        Err(ProviderError::Rejected(why)) if why.is_about_signature() && history::has_native(&target, &messages) => {
            let messages = history::without_native(&messages);
            exchange(http, settings, &target, &Request { messages: &messages, ..request }).await
        }
        Err(ProviderError::Rejected(why)) if why.is_about_schema() && request.schema.is_some() => {
            exchange(http, settings, &target, &Request { schema: None, ..request }).await
        }
        result => result,
    }
}

async fn exchange(
    http: &Http,
    settings: &Settings,
    target: &Target,
    request: &Request<'_>,
) -> Result<ReplyStream, ProviderError> {
    let wire = formats::of(target.kind);
    let (url, body) = encode(target, request);
    let body = serde_json::to_string(&body).map_err(|error| ProviderError::Unsupported(error.to_string()))?;
    log!(
        info,
        "provider.request",
        origin = target.origin(),
        model = target.model,
        messages = request.messages.len(),
        bytes = body.len()
    );
    let response = transport::fetch(http, settings, target, url, Some(body)).await?;
    let framing = if request.stream { wire.framing() } else { Framing::Events };
    let frames = framing::frames(framing::bounded(response, settings.timeout), framing).await?;
    Ok(ReplyStream::new(frames, wire.decoder(target, request), target.maker()))
}

/// What [`send`] would send, with the key masked. It contacts no server, so it knows only what is already cached.
pub fn preview(target: &Target, request: &Request) -> Result<Value, ProviderError> {
    let facts = lookup::cached(target).unwrap_or_default();
    let messages = history::fit(target, request, facts)?;
    let request = Request { messages: &messages, ..*request };
    let (url, body) = encode(&facts.applied_to(target), &request);
    let mut headers = Map::from_iter([("content-type".into(), "application/json".into())]);
    headers
        .extend(transport::headers(target, Secret::hint).into_iter().map(|(name, value)| (name.into(), value.into())));
    if transport::signer(target).is_some() {
        headers.insert("authorization".into(), "AWS4-HMAC-SHA256 ***".into());
    }
    Ok(json!({ "url": url.as_str(), "headers": headers, "body": body }))
}

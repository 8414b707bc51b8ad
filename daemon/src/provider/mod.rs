//! Talking to models. A wire format implements [`wire::Wire`]; everything else here is common to all.

mod adapted;
mod anthropic;
mod azure;
mod bedrock;
mod binding;
mod cohere;
mod described;
mod error;
mod error_body;
mod event_stream;
mod fields;
mod formats;
mod frame;
mod framing;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gather;
mod gemini;
mod history;
mod lookup;
mod memory;
mod ollama;
mod openai;
mod openai_reply;
mod quirks;
mod reading;
mod refusal;
mod rejection;
mod reply;
mod responses;
mod sigv4;
mod stream;
pub mod table;
mod text_chunk;
mod transport;
mod wire;

use adapted::Adapted;
pub use adapted::Changes;
pub use described::{DESCRIPTION_TOKENS, describe_tools_to};
pub use error::ProviderError;
use framing::Framing;
pub use lookup::{cached_facts, facts, may_list_prices, models};
pub use memory::{DAY, Memory};
pub use quirks::Quirks;
pub use reading::Piece;
use reading::Reader;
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

/// Of one request, each for another of its parts.
const MAX_REFUSALS: usize = 20;

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    rest: Value,
    #[serde(flatten)]
    tools: Json<'a>,
}

fn encode<'a>(target: &Target, request: &Request<'a>) -> (Url, Body<'a>) {
    let wire = formats::of(target.kind);
    let HttpRequest { url, mut body } = wire.encode(target, request);
    fields::add_missing(&mut body, request.extra);
    let tools = (!request.tools.is_empty()).then(|| wire.offer(target, request.tools));
    (url, Body { rest: body, tools: Json::object(tools) })
}

/// Sends a request, and returns once the reply has begun. If the server refuses a part that the request can do without,
/// it goes again without that.
pub async fn send(
    http: &Http,
    settings: &Settings,
    target: &Target,
    request: &Request<'_>,
) -> Result<(ReplyStream, Changes), ProviderError> {
    let mut facts =
        if lookup::needs_facts(target, request) { facts(http, settings, target).await } else { cached_facts(target) };
    let (mut quirks, mut refusals) = (request.quirks.clone(), 0);
    loop {
        let mut adapted = Adapted::new(target, request, facts, &quirks)?;
        let sent = adapted.request(request, &quirks);
        let response = match post(http, settings, &adapted.target, &sent).await {
            Err(ProviderError::Rejected(why))
                if refusals < MAX_REFUSALS
                    && let Some(next) = refusal::learn(&why, &adapted.target, &sent)
                        .or_else(|| adapted.without_its_own_schema(&why, &quirks)) =>
            {
                (quirks, refusals) = (next, refusals + 1);
                continue;
            }
            response => response?,
        };
        if !sent.tools.is_empty() && lookup::has_dropped_tools(http, settings, target, response.headers()).await {
            facts.lacks_tools = true;
            continue;
        }
        let stream = read(response, settings, &adapted.target, &sent, adapted.reader(target, request)).await?;
        if adapted.describes_tools() {
            adapted.changes.notices.extend(described::announcement(target));
        }
        let changes = adapted.changes;
        if refusals > 0 {
            quirks.remember(target);
        }
        return Ok((stream, changes));
    }
}

async fn post(
    http: &Http,
    settings: &Settings,
    target: &Target,
    request: &Request<'_>,
) -> Result<reqwest::Response, ProviderError> {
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
    transport::fetch(http, settings, target, url, Some(body)).await
}

async fn read(
    response: reqwest::Response,
    settings: &Settings,
    target: &Target,
    request: &Request<'_>,
    reader: Reader,
) -> Result<ReplyStream, ProviderError> {
    let wire = formats::of(target.kind);
    let framing = if request.stream { wire.framing() } else { Framing::Events };
    let frames = framing::frames(framing::bounded(response, settings.timeout), framing).await?;
    Ok(ReplyStream::new(frames, wire.decoder(target, request), reader, target.maker()))
}

/// Whether its model is known to have no tool calling.
pub fn lacks_tools(target: &Target) -> bool {
    described::lacks_tools(target, cached_facts(target))
}

/// What [`send`] would send, with the key masked. It contacts no server, so it knows only what is already cached.
pub fn preview(target: &Target, request: &Request) -> Result<Value, ProviderError> {
    let adapted = Adapted::new(target, request, cached_facts(target), request.quirks)?;
    let (url, body) = encode(&adapted.target, &adapted.request(request, request.quirks));
    let mut headers = Map::from_iter([("content-type".into(), "application/json".into())]);
    headers
        .extend(transport::headers(target, Secret::hint).into_iter().map(|(name, value)| (name.into(), value.into())));
    if transport::signer(target).is_some() {
        headers.insert("authorization".into(), "AWS4-HMAC-SHA256 ***".into());
    }
    Ok(json!({ "url": url.as_str(), "headers": headers, "body": body }))
}

//! Cuts a response body into JSON values, within limits of size and time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde_json::Value;
use sse_stream::SseByteStream;

use super::ProviderError;
use crate::net;

const MAX_FRAME_BYTES: usize = 16 << 20;
const MAX_BODY_BYTES: usize = 256 << 20;
/// A server that sends keep-alives for ever is never silent, so a reply may last only this many timeouts in all.
const MAX_TIMEOUTS: u32 = 20;

pub enum Frame {
    Event(Value),
    /// The body was one JSON value.
    Whole(Value),
    /// `data: [DONE]`.
    Done,
}

pub type Frames = BoxStream<'static, Result<Frame, ProviderError>>;
type Body = BoxStream<'static, Result<Bytes, ProviderError>>;

/// The body's first bytes tell what it is: servers send errors as plain JSON under any content type.
pub async fn frames(response: reqwest::Response, timeout: Duration) -> Result<Frames, ProviderError> {
    let mut body = bounded(response, timeout);
    let first = loop {
        match body.try_next().await? {
            Some(bytes) if bytes.trim_ascii().is_empty() => {}
            Some(bytes) => break bytes,
            None => return Err(ProviderError::Cut(None)),
        }
    };
    let opening = first.trim_ascii_start().first().copied();
    let body = stream::iter([Ok(first)]).chain(body).boxed();
    match opening {
        Some(b'{' | b'[') => Ok(stream::iter([parse(&read_all(body).await?).map(Frame::Whole)]).boxed()),
        Some(b'<') => Err(ProviderError::Malformed("a web page")),
        _ => Ok(server_sent_events(body)),
    }
}

pub fn bounded(response: reqwest::Response, timeout: Duration) -> Body {
    let (began, mut total) = (Instant::now(), 0);
    tokio_stream::StreamExt::timeout(response.bytes_stream(), timeout)
        .map(move |read| {
            let bytes = read.map_err(|_| ProviderError::Silent(timeout))?;
            let bytes = bytes.map_err(|error| ProviderError::Cut(Some(net::cause(&error))))?;
            total += bytes.len();
            if total > MAX_BODY_BYTES || began.elapsed() > timeout * MAX_TIMEOUTS {
                return Err(ProviderError::Endless);
            }
            Ok(bytes)
        })
        .boxed()
}

pub async fn read_all(mut body: Body) -> Result<Vec<u8>, ProviderError> {
    let mut all = Vec::new();
    while let Some(bytes) = body.try_next().await? {
        all.extend(bytes);
        if all.len() > MAX_FRAME_BYTES {
            return Err(ProviderError::Endless);
        }
    }
    Ok(all)
}

fn server_sent_events(body: Body) -> Frames {
    let since_event = Arc::new(AtomicUsize::new(0));
    let counter = since_event.clone();
    let capped = body.map(move |bytes| {
        let bytes = bytes?;
        let pending = counter.fetch_add(bytes.len(), Ordering::Relaxed);
        if pending > MAX_FRAME_BYTES { Err(ProviderError::Endless) } else { Ok(bytes) }
    });
    let frames = SseByteStream::new(capped).filter_map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        std::future::ready(match event {
            Ok(event) => event.data.and_then(|data| data_frame(data.trim())),
            Err(sse_stream::Error::Body(cause)) => {
                Some(Err(cause.downcast().map_or(ProviderError::Cut(None), |own| *own)))
            }
            Err(_) => Some(Err(ProviderError::Malformed("an event that is not UTF-8"))),
        })
    });
    frames.boxed()
}

fn data_frame(data: &str) -> Option<Result<Frame, ProviderError>> {
    match data {
        "[DONE]" => Some(Ok(Frame::Done)),
        _ if data.starts_with(['{', '[']) => Some(parse(data.as_bytes()).map(Frame::Event)),
        // A keep-alive, or a comment that a gateway rewrapped as data.
        _ => None,
    }
}

pub fn parse(bytes: &[u8]) -> Result<Value, ProviderError> {
    serde_json::from_slice(bytes).map_err(|_| ProviderError::Malformed("broken JSON"))
}

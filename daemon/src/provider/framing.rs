//! Cuts a response body into JSON values, within limits of size and time.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::{Bytes, BytesMut};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde_json::Value;
use sse_stream::SseByteStream;

use super::{
    ProviderError, event_stream,
    frame::{MAX_FRAME_BYTES, parse},
    gather::gather,
};
use crate::net;

const MAX_BODY_BYTES: usize = 256 << 20;
/// A server that sends keep-alives for ever is never silent, so a reply may last only this many timeouts in all.
const MAX_TIMEOUTS: u32 = 20;

/// Room for an error object at the end of a stream.
const TAIL_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// Server-sent events.
    Events,
    /// The same, which may break off with an error as bare JSON.
    EventsThenError,
    /// One JSON value on each line.
    Lines,
    /// AWS's event stream.
    Binary,
}

pub enum Frame {
    Event(Value),
    /// An event's JSON, left unread as a decoder may have a quicker way.
    Data(String),
    /// The body was one JSON value.
    Whole(Value),
    /// `data: [DONE]`.
    Done,
}

pub type Frames = BoxStream<'static, Result<Frame, ProviderError>>;
type Body = BoxStream<'static, Result<Bytes, ProviderError>>;

/// The body's first bytes tell what it is: servers send errors as plain JSON under any content type.
pub async fn frames(mut body: Body, framing: Framing) -> Result<Frames, ProviderError> {
    let first = loop {
        match body.try_next().await? {
            Some(bytes) if bytes.is_empty() || (framing != Framing::Binary && bytes.trim_ascii().is_empty()) => {}
            Some(bytes) => break bytes,
            None => return Err(ProviderError::Cut(None)),
        }
    };
    let opening = first.trim_ascii_start().first().copied();
    let body = stream::iter([Ok(first)]).chain(body).boxed();
    match opening {
        Some(b'{') if framing == Framing::Lines => Ok(lines(body)),
        Some(0) if framing == Framing::Binary => Ok(split(body, event_stream::message)),
        Some(b'{' | b'[') => Ok(stream::iter([parse(&read_all(body).await?).map(Frame::Whole)]).boxed()),
        Some(b'<') => Err(ProviderError::Malformed("a web page")),
        _ if framing == Framing::EventsThenError => Ok(events_then_error(body)),
        _ => Ok(server_sent_events(body)),
    }
}

pub fn bounded(response: reqwest::Response, timeout: Duration) -> Body {
    let (began, mut total) = (Instant::now(), 0);
    tokio_stream::StreamExt::timeout(gather(response.bytes_stream()), timeout)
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
            return Err(ProviderError::Oversized);
        }
    }
    Ok(all)
}

/// `cut` takes one value off the front of a buffer, once all of it is there.
fn split(
    body: Body,
    cut: impl FnMut(&mut BytesMut) -> Result<Option<Value>, ProviderError> + Send + 'static,
) -> Frames {
    let frames = stream::try_unfold((body, BytesMut::new(), cut), |(mut body, mut buffer, mut cut)| async move {
        loop {
            if let Some(value) = cut(&mut buffer)? {
                return Ok(Some((Frame::Event(value), (body, buffer, cut))));
            }
            match body.try_next().await? {
                Some(_) if buffer.len() > MAX_FRAME_BYTES => return Err(ProviderError::Oversized),
                Some(bytes) => buffer.extend_from_slice(&bytes),
                None if buffer.is_empty() => return Ok(None),
                None => return Err(ProviderError::Cut(None)),
            }
        }
    });
    frames.boxed()
}

fn lines(body: Body) -> Frames {
    let ended = body.chain(stream::iter([Ok("\n".into())])).boxed();
    let mut searched = 0;
    split(ended, move |buffer| line(buffer, &mut searched))
}

/// The first `searched` bytes are known to end no line, so a long one is not searched again as each piece arrives.
fn line(buffer: &mut BytesMut, searched: &mut usize) -> Result<Option<Value>, ProviderError> {
    while let Some(end) = buffer[*searched..].iter().position(|&byte| byte == b'\n') {
        let line = buffer.split_to(*searched + end + 1);
        *searched = 0;
        match parse(&line) {
            Ok(value) => return Ok(Some(value)),
            Err(error @ ProviderError::Oversized) => return Err(error),
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(_) if buffer.is_empty() => return Err(ProviderError::Cut(None)),
            Err(_) => return Err(ProviderError::Malformed("broken JSON")),
        }
    }
    *searched = buffer.len();
    Ok(None)
}

fn events_then_error(body: Body) -> Frames {
    let tail = Arc::new(Mutex::new(Vec::new()));
    let recorder = tail.clone();
    let body = body.inspect_ok(move |bytes| {
        let mut tail = recorder.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend_from_slice(bytes);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    });
    let last = stream::once(async move {
        let tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        let start = tail.windows(2).rposition(|pair| pair == b"\n{")?;
        parse(&tail[start..]).ok().map(|error| Ok(Frame::Event(error)))
    });
    server_sent_events(body.boxed()).chain(last.filter_map(std::future::ready)).boxed()
}

fn server_sent_events(body: Body) -> Frames {
    let since_event = Arc::new(AtomicUsize::new(0));
    let counter = since_event.clone();
    let capped = body.map(move |bytes| {
        let bytes = bytes?;
        let pending = counter.fetch_add(bytes.len(), Ordering::Relaxed);
        if pending > MAX_FRAME_BYTES { Err(ProviderError::Oversized) } else { Ok(bytes) }
    });
    let frames = SseByteStream::new(capped).filter_map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        std::future::ready(match event {
            Ok(event) => event.data.and_then(data_frame).map(Ok),
            Err(sse_stream::Error::Body(cause)) => {
                Some(Err(cause.downcast().map_or(ProviderError::Cut(None), |own| *own)))
            }
            Err(_) => Some(Err(ProviderError::Malformed("an event that is not UTF-8"))),
        })
    });
    frames.boxed()
}

fn data_frame(data: String) -> Option<Frame> {
    match data.trim() {
        "[DONE]" => Some(Frame::Done),
        json if json.starts_with(['{', '[']) => Some(Frame::Data(data)),
        // A keep-alive, or a comment that a gateway rewrapped as data.
        _ => None,
    }
}

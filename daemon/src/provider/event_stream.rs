//! AWS's binary event stream: lengths and their checksum, headers, a JSON payload, and a checksum of it all.

use std::collections::HashMap;

use bytes::{Buf, BytesMut};
use serde_json::{Value, json};

use super::{ProviderError, frame};

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
const DAMAGED: ProviderError = ProviderError::Malformed("a damaged event");

/// The next message as `{event, payload}`, or as `{error}`.
pub fn message(buffer: &mut BytesMut) -> Result<Option<Value>, ProviderError> {
    let Some(mut prelude) = buffer.get(..PRELUDE_BYTES) else { return Ok(None) };
    let (total, header_bytes) = (prelude.get_u32() as usize, prelude.get_u32() as usize);
    let possible = header_bytes.saturating_add(PRELUDE_BYTES + CHECKSUM_BYTES)..=frame::MAX_FRAME_BYTES;
    if prelude.get_u32() != crc32fast::hash(&buffer[..8]) || !possible.contains(&total) {
        return Err(DAMAGED);
    }
    if buffer.len() < total {
        return Ok(None);
    }
    let message = buffer.split_to(total);
    let (checked, mut checksum) = message.split_at(total - CHECKSUM_BYTES);
    if checksum.get_u32() != crc32fast::hash(checked) {
        return Err(DAMAGED);
    }
    let (headers, payload) = checked[PRELUDE_BYTES..].split_at(header_bytes);
    let headers = string_headers(headers).ok_or(DAMAGED)?;
    Ok(Some(match headers.get(":message-type").copied() {
        Some("exception") => {
            let (name, payload) = (headers.get(":exception-type"), frame::parse(payload).unwrap_or_default());
            json!({ "error": { "type": name, "message": payload["message"].as_str().or(name.copied()) } })
        }
        Some("error") => {
            json!({ "error": { "type": headers.get(":error-code"), "message": headers.get(":error-message") } })
        }
        _ if payload.is_empty() => json!({ "event": headers.get(":event-type") }),
        _ => json!({ "event": headers.get(":event-type"), "payload": frame::parse(payload)? }),
    }))
}

fn string_headers(mut rest: &[u8]) -> Option<HashMap<&str, &str>> {
    let mut headers = HashMap::new();
    while let Ok(length) = rest.try_get_u8() {
        let name = rest.split_off(..usize::from(length))?;
        let kind = rest.try_get_u8().ok()?;
        let length = match kind {
            0 | 1 => 0,
            2..=5 => 1 << (kind - 2),
            6 | 7 => usize::from(rest.try_get_u16().ok()?),
            8 => 8,
            9 => 16,
            _ => return None,
        };
        let value = rest.split_off(..length)?;
        if kind == 7 {
            headers.insert(str::from_utf8(name).ok()?, str::from_utf8(value).ok()?);
        }
    }
    Some(headers)
}

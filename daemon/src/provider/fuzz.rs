//! What must hold of any bytes that a provider sends. The input's first line names the format.

use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value};

use super::{
    Framing, Piece, ProviderError, Quirks, Reply, ReplyStream, Request, error_body, event_stream, formats, frame,
    framing, refusal, rejection::Rejection,
};
use crate::{
    config::{Kind, Target},
    domain::{Assistant, Controls, Effort, Json, Message, ToolSpec},
};

static UNSET: LazyLock<(Map<String, Value>, Quirks)> = LazyLock::new(Default::default);
static REQUEST: LazyLock<Request> = LazyLock::new(|| Request {
    system: "",
    messages: &[],
    tools: &[],
    may_call: true,
    may_describe: true,
    schema: None,
    controls: Default::default(),
    window: None,
    extra: &UNSET.0,
    quirks: &UNSET.1,
    stream: true,
    cache: true,
    continuation: None,
});

pub fn check(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let (Some(name), Some(body)) = (parts.next(), parts.next()) else { return };
    let Some(target) = target(&String::from_utf8_lossy(name)) else { return };
    the_short_cut_agrees(&target, body);
    if !body.contains(&b'\n') {
        a_refusal_costs_no_own_tool_and_raises_no_limit(&target, body);
    }
    if target.kind == Kind::Bedrock {
        assert!(matches!(event_stream::message(&mut sealed(body).as_slice().into()), Ok(Some(_)) | Err(_)));
    }
    let Some(reply) = decode(&target, body, usize::MAX) else { return };
    if let Some(in_pieces) = decode(&target, body, 1 + body.len() % 50) {
        assert_eq!(gist(&reply), gist(&in_pieces), "chunking changed the reply");
    }
    // Whatever was taken in must be fit to send back.
    let results = reply.calls.iter().map(|call| Message::Tool(call.result("done".into(), false))).collect::<Vec<_>>();
    let said = Message::Assistant(Assistant { text: reply.text, calls: reply.calls, native: reply.native });
    let messages = [vec![said], results].concat();
    assert!(formats::of(target.kind).encode(&target, &Request { messages: &messages, ..*REQUEST }).body.is_object());
}

fn target(format: &str) -> Option<Target> {
    Some(Target {
        name: String::new(),
        preset: None,
        kind: Kind::parse(format).ok()?,
        endpoint: "http://localhost".parse().ok()?,
        model: "claude".into(),
        key: None,
        has_table: false,
        key_variable: None,
        bearer: false,
        aws: None,
        has_default_model: false,
        model_defaults: Default::default(),
        api_version: None,
        socket: None,
        key_advice: String::new(),
    })
}

fn decode(target: &Target, body: &[u8], chunk_bytes: usize) -> Option<Reply> {
    let wire = formats::of(target.kind);
    // A fuzzer cannot guess checksums, so the events of a binary stream may be given as lines.
    let framing = if body.starts_with(br#"{"event""#) { Framing::Lines } else { wire.framing() };
    let chunks: Vec<_> = body.chunks(chunk_bytes).map(|chunk| Ok(Bytes::copy_from_slice(chunk))).collect();
    let read = async {
        let frames = framing::frames(stream::iter(chunks).boxed(), framing).await?;
        let (mut stream, mut shown) = (
            ReplyStream::new(frames, wire.decoder(target, &REQUEST), Default::default(), target.maker()),
            String::new(),
        );
        while let Some(piece) = stream.next().await? {
            shown += if let Piece::Text(text) = piece { text } else { "" };
        }
        let reply = stream.into_reply();
        if reply.continuation.is_some() {
            return Err(ProviderError::Cut(None));
        }
        let thought = reply.text.strip_suffix(&shown).map(str::trim);
        let is_all_shown = thought.is_some_and(|thought| thought.is_empty() || thought.starts_with("<think"));
        assert!(reply.stop.is_some() && is_all_shown, "it ended well, but not with what was shown");
        Ok(Reply { text: shown, ..reply })
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().ok()?;
    runtime
        .block_on(read)
        .inspect_err(|error: &ProviderError| _ = (error.class(), error.window(), error.explain(target)))
        .ok()
}

/// All but the ids, which are made up where there are none.
fn gist(reply: &Reply) -> impl PartialEq + std::fmt::Debug {
    let calls: Vec<_> = reply.calls.iter().map(|call| (&call.name, &call.arguments)).collect();
    (&reply.text, calls, reply.usage, &reply.stop)
}

fn the_short_cut_agrees(target: &Target, body: &[u8]) {
    for json in String::from_utf8_lossy(body).lines().filter_map(|line| line.strip_prefix("data:")) {
        let (mut decoder, mut reply) = (formats::of(target.kind).decoder(target, &REQUEST), Reply::default());
        if let Some(text) = decoder.only_text(json)
            && let Ok(event) = frame::parse(json.as_bytes())
            && event["choices"][0]["delta"].is_object()
        {
            assert!(error_body::check(&event).is_ok() && decoder.event(&event, &mut reply).is_ok());
            assert_eq!((decoder.finish(&mut reply), reply), (None, Reply { text: text.into(), ..Reply::default() }));
        }
    }
}

fn a_refusal_costs_no_own_tool_and_raises_no_limit(target: &Target, body: &[u8]) {
    const LIMIT: u64 = 32_000;
    let why = Rejection { status: Some(400), message: String::from_utf8_lossy(body).into(), ..Rejection::default() };
    let tool = |name: &str| ToolSpec { name: name.into(), description: String::new(), schema: Json::Flag(true) };
    let controls = Controls { effort: Some(Effort::Max), temperature: Some(1.0), max_tokens: Some(LIMIT) };
    let sent = Request { tools: &["run_shell", "mcp_a"].map(tool), controls, ..*REQUEST };
    if let Some(quirks) = refusal::learn(&why, target, &sent) {
        assert!(quirks.refused_tools.iter().all(|name| name == "mcp_a"));
        assert!(quirks.max_output.is_none_or(|most| (64..LIMIT).contains(&most)));
    }
    assert!(!ProviderError::Rejected(why).explain(target).contains(char::is_control));
}

/// One message of an event stream, with true checksums around these headers and payload.
fn sealed(content: &[u8]) -> Vec<u8> {
    let header_bytes = content.iter().position(|&byte| byte == b'{').unwrap_or(content.len());
    let mut message = [content.len() + 16, header_bytes].map(|length| (length as u32).to_be_bytes()).concat();
    message.extend(crc32fast::hash(&message).to_be_bytes());
    message.extend(content);
    message.extend(crc32fast::hash(&message).to_be_bytes());
    message
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The value again, with one part of it replaced, in every way.
    fn misshapen(value: &Value) -> Vec<Value> {
        let mut all = vec![Value::Null, json!(-1), json!(1e30), json!("x"), json!([]), json!([0]), json!({})];
        for (key, field) in value.as_object().into_iter().flatten() {
            all.extend(misshapen(field).into_iter().map(|wrong| with(value, key, wrong)));
        }
        for (index, item) in crate::provider::fields::list(value).iter().enumerate() {
            all.extend(misshapen(item).into_iter().map(|wrong| with(value, index, wrong)));
        }
        all
    }

    fn with(value: &Value, index: impl serde_json::value::Index, part: Value) -> Value {
        let mut changed = value.clone();
        changed[index] = part;
        changed
    }

    #[test]
    fn each_seed_holds_with_any_one_field_of_a_wrong_type() {
        let mut whole = 0;
        for seed in crate::seeds::of("provider") {
            check(&seed);
            let seed = String::from_utf8_lossy(&seed);
            let (format, body) = seed.split_once('\n').unwrap();
            whole += usize::from(decode(&target(format).unwrap(), body.as_bytes(), 1).is_some());
            for json in body.lines().map(|line| line.trim_start_matches("data: ")) {
                for wrong in serde_json::from_str(json).iter().flat_map(misshapen) {
                    check(seed.replacen(json, &wrong.to_string(), 1).as_bytes());
                }
            }
        }
        assert!(whole >= 14, "each format has a stream and a whole reply, but {whole} were read");
    }
}

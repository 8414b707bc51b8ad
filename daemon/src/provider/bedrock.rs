//! AWS Bedrock's Converse format.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::Url;

use super::{
    ProviderError, Reply, Request, Stop, anthropic,
    binding::Binding,
    fields::{append, list, set, text, tokens},
    framing::Framing,
    wire::{
        Decoder, Flow, HttpRequest, Page, Wire, add_turn, call, escape, filled, locate, may, model_info, output_limit,
    },
};
use crate::{
    config::Target,
    domain::{Assistant, Effort, Json, Message, ToolSpec, Usage, User},
};

pub struct Converse;

impl Wire for Converse {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let mut turns = turns(target, request);
        let mut system = Vec::from_iter(text_block(request.system));
        if request.cache && takes_cache_points(&target.model) {
            let last = turns.last_mut().and_then(|turn| turn["content"].as_array_mut());
            // Nova refuses a cache point right after a tool's result.
            let last = last.filter(|blocks| {
                target.model.contains("claude") || blocks.iter().all(|block| block["toolResult"].is_null())
            });
            for blocks in last.into_iter().chain([&mut system]).filter(|blocks| !blocks.is_empty()) {
                blocks.push(json!({ "cachePoint": { "type": "default" } }));
            }
        }
        let mut body = json!({ "messages": turns, "system": system });
        let mut config = Value::Null;
        set(&mut config, "maxTokens", output_limit(target, request));
        set(&mut config, "temperature", request.controls.temperature);
        set(&mut body, "inferenceConfig", Some(config));
        set(&mut body, "additionalModelRequestFields", Some(effort(target, request)));
        if let Some(schema) = request.schema {
            let structure = json!({ "jsonSchema": { "name": "answer", "schema": schema.to_string() } });
            body["outputConfig"]["textFormat"] = json!({ "type": "json_schema", "structure": structure });
        }
        let method = if request.stream { "converse-stream" } else { "converse" };
        HttpRequest { url: locate(&target.endpoint, "", &format!("/model/{}/{method}", escape(&target.model))), body }
    }

    fn offer<'a>(&self, _: &Target, tools: &'a [ToolSpec]) -> (&'static str, Json<'a>) {
        let specs = tools.iter().map(|tool| {
            let [name, description, schema] = tool.members("json");
            Json::object([("toolSpec", Json::object([name, description, ("inputSchema", Json::object([schema]))]))])
        });
        ("toolConfig", Json::object([("tools", Json::list(specs))]))
    }

    fn decoder(&self, target: &Target, request: &Request) -> Box<dyn Decoder> {
        Box::new(Assembly { calls: 0, binding: Binding::of(target, request).1, blocks: BTreeMap::new() })
    }

    /// AWS lists models on a sister host. The key goes there only from AWS's own runtime host.
    fn listings(&self, target: &Target) -> Vec<Url> {
        let mut base = target.endpoint.clone();
        let region = target
            .endpoint
            .host_str()
            .and_then(|host| host.strip_prefix("bedrock-runtime.")?.strip_suffix(".amazonaws.com"));
        if let Some(region) = region.filter(|region| !region.contains('.'))
            && base.set_host(Some(&format!("bedrock.{region}.amazonaws.com"))).is_err()
        {
            base = target.endpoint.clone();
        }
        ["/foundation-models", "/inference-profiles"].map(|path| locate(&base, "", path)).into()
    }

    fn page(&self, body: &Value) -> Option<Page> {
        let listed = body["modelSummaries"].as_array().or(body["inferenceProfileSummaries"].as_array())?;
        let chats = listed.iter().filter(|model| may(&model["outputModalities"], "TEXT"));
        let models = chats
            .filter_map(|model| model_info(model.get("modelId").or(model.get("inferenceProfileId"))?, &Value::Null));
        Some(Page { models: models.collect(), next: text(&body["nextToken"]).map(|token| ("nextToken", token.into())) })
    }

    fn framing(&self) -> Framing {
        Framing::Binary
    }
}

/// Each maker has its own member for it.
fn effort(target: &Target, request: &Request) -> Value {
    let (model, mut fields) = (&target.model, Value::Null);
    match request.controls.effort {
        _ if model.contains("claude") => anthropic::set_effort(&mut fields, target, request),
        Some(Effort::None) if model.contains("nova") => fields["reasoningConfig"] = json!({ "type": "disabled" }),
        Some(effort) if model.contains("nova") => {
            fields["reasoningConfig"] = json!({ "type": "enabled", "maxReasoningEffort": effort.coarse() });
        }
        _ => set(&mut fields, "reasoning_effort", request.effort_name()),
    }
    fields
}

fn is_claude_or_nova(model: &str) -> bool {
    model.contains("claude") || model.contains("nova")
}

/// The other models refuse a request that has one.
fn takes_cache_points(model: &str) -> bool {
    let old = ["claude-v", "claude-instant", "claude-3-haiku", "claude-3-sonnet", "claude-3-opus", "claude-3-5-sonnet"];
    is_claude_or_nova(model) && !old.iter().any(|name| model.contains(name))
}

fn turns(target: &Target, request: &Request) -> Vec<Value> {
    let (mut turns, mut documents) = (Vec::new(), 0);
    for (message, native) in request.messages.iter().zip(Binding::of(target, request).0) {
        let (role, blocks) = match message {
            Message::User(user) => ("user", user_blocks(user, &mut documents)),
            Message::Assistant(said) => ("assistant", native.cloned().unwrap_or_else(|| assistant_blocks(said))),
            Message::Tool(result) => {
                let content = json!([{ "text": filled(&result.text).unwrap_or("(no output)") }]);
                let mut block = json!({ "toolUseId": result.call_id, "content": content });
                set(&mut block, "status", (result.failed && is_claude_or_nova(&target.model)).then_some("error"));
                ("user", vec![json!({ "toolResult": block })])
            }
        };
        add_turn(&mut turns, role, "content", blocks);
    }
    turns
}

fn text_block(text: &str) -> Option<Value> {
    filled(text).map(|text| json!({ "text": text }))
}

fn user_blocks(user: &User, documents: &mut usize) -> Vec<Value> {
    let files = user.attachments.iter().map(|file| {
        let source = json!({ "bytes": file.data });
        if !file.is_pdf() {
            return json!({ "image": { "format": file.media_type.trim_start_matches("image/"), "source": source } });
        }
        // A name must be unique in the request, and may hold little but letters, digits and single spaces.
        *documents += 1;
        let words = file.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name: String = words.flat_map(|word| word.chars().chain([' '])).take(100).collect();
        json!({ "document": { "format": "pdf", "name": format!("{name}({documents})"), "source": source } })
    });
    files.chain(text_block(&user.text)).collect()
}

fn assistant_blocks(said: &Assistant) -> Vec<Value> {
    let calls = said.calls.iter().map(
        |call| json!({ "toolUse": { "toolUseId": call.id, "name": call.name, "input": call.replayable_arguments() } }),
    );
    text_block(&said.text).into_iter().chain(calls).collect()
}

struct Assembly {
    binding: Binding,
    blocks: BTreeMap<u64, Value>,
    /// How many calls the stream has begun.
    calls: usize,
}

impl Assembly {
    fn delta(&mut self, index: u64, delta: &Value, reply: &mut Reply) {
        let block = self.blocks.entry(index).or_default();
        let reasoning = &delta["reasoningContent"];
        if let Some(piece) = text(&delta["text"]) {
            reply.text += piece;
            append(&mut block["text"], &delta["text"]);
        } else if delta["toolUse"].is_object() {
            append(&mut block["toolUse"]["input"], &delta["toolUse"]["input"]);
        } else if reasoning["redactedContent"].is_string() {
            append(&mut block["reasoningContent"]["redactedContent"], &reasoning["redactedContent"]);
        } else if reasoning.is_object() {
            reply.reasoning += text(&reasoning["text"]).unwrap_or_default();
            let thought = &mut block["reasoningContent"]["reasoningText"];
            append(&mut thought["text"], &text(&reasoning["text"]).unwrap_or_default().into());
            if reasoning["signature"].is_string() {
                append(&mut thought["signature"], &reasoning["signature"]);
            }
        }
    }
}

fn stop(end: &Value) -> Stop {
    anthropic::stop(&end["stopReason"], &end["additionalModelResponseFields"]["stop_details"])
}

fn read_usage(usage: &Value) -> Usage {
    let [fresh, written, cached, output] =
        ["inputTokens", "cacheWriteInputTokens", "cacheReadInputTokens", "outputTokens"]
            .map(|name| tokens(&usage[name]));
    Usage {
        input: fresh.saturating_add(written).saturating_add(cached),
        output,
        cached,
        cache_written: written,
        ..Usage::default()
    }
}

impl Decoder for Assembly {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError> {
        let payload = &event["payload"];
        let index = tokens(&payload["contentBlockIndex"]);
        match text(&event["event"]) {
            Some("contentBlockStart") if payload["start"]["toolUse"].is_object() => {
                self.calls += 1;
                self.blocks.insert(index, json!({ "toolUse": payload["start"]["toolUse"] }));
            }
            Some("contentBlockDelta") => self.delta(index, &payload["delta"], reply),
            Some("messageStop") => reply.stop = Some(stop(payload)),
            Some("metadata") => {
                reply.usage = read_usage(&payload["usage"]);
                if reply.stop.is_some() {
                    return Ok(Flow::End);
                }
            }
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let message = &body["output"]["message"];
        if !message.is_object() {
            return Err(ProviderError::Malformed("JSON of another kind"));
        }
        self.blocks = (0..).zip(list(&message["content"]).iter().cloned()).collect();
        reply.text.extend(self.blocks.values().filter_map(|block| text(&block["text"])));
        reply.usage = read_usage(&body["usage"]);
        reply.stop = Some(stop(body));
        Ok(())
    }

    fn held_calls(&self) -> usize {
        self.calls
    }

    fn finish(&mut self, reply: &mut Reply) -> Option<Value> {
        let mut blocks: Vec<_> = std::mem::take(&mut self.blocks).into_values().collect();
        blocks.retain(|block| block.is_object() && block["text"].as_str().is_none_or(|text| filled(text).is_some()));
        for made in blocks.iter_mut().filter_map(|block| block.get_mut("toolUse")).filter(|made| made.is_object()) {
            let call = call(&made["toolUseId"], &made["name"], &made["input"]);
            made["input"] = call.replayable_arguments();
            reply.calls.push(call);
        }
        blocks.iter().any(|block| block["reasoningContent"].is_object()).then(|| self.binding.seal(blocks))
    }
}

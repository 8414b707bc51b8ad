//! Anthropic's Messages format.

use std::collections::BTreeMap;

use ash_shared::terminal_text::{shorten, strip};
use serde_json::{Value, json};
use url::Url;

use super::{
    ProviderError, Reply, Request, Stop,
    binding::Binding,
    fields::{append, list, set, text, tokens},
    quirks::MIN_THINKING_BUDGET,
    wire::{
        Decoder, Flow, HttpRequest, Page, Wire, add_turn, call, filled, locate, model_info, output_limit,
        thinking_budget, without,
    },
};
use crate::{
    config::Target,
    domain::{Assistant, Json, Message, ToolSpec, Usage, User},
};

const VERSION: &str = "2023-06-01";
const MAX_EXPLANATION_CHARS: usize = 600;

pub struct Messages;

impl Wire for Messages {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let mut turns = Vec::new();
        for (message, native) in request.messages.iter().zip(Binding::of(target, request).0) {
            let (role, blocks) = match message {
                Message::User(user) => ("user", user_blocks(user)),
                Message::Assistant(said) => ("assistant", native.cloned().unwrap_or_else(|| assistant_blocks(said))),
                Message::Tool(result) => {
                    let mut block =
                        json!({ "type": "tool_result", "tool_use_id": result.call_id, "content": result.text });
                    set(&mut block, "is_error", result.failed.then_some(true));
                    ("user", vec![block])
                }
            };
            add_turn(&mut turns, role, "content", blocks);
        }
        let mut system = text_block(request.system);
        if request.cache {
            let last = turns.last_mut().and_then(|turn| turn["content"].as_array_mut()?.last_mut());
            for block in system.iter_mut().chain(last) {
                block["cache_control"] = json!({ "type": "ephemeral" });
            }
        }
        let max_tokens = output_limit(target, request);
        let mut body = json!({ "model": target.model, "max_tokens": max_tokens, "stream": request.stream });
        set(&mut body, "system", system.map(|block| vec![block]));
        body["messages"] = turns.into();
        set(&mut body, "temperature", request.controls.temperature);
        let format = request.schema.map(|schema| json!({ "format": { "type": "json_schema", "schema": schema } }));
        set(&mut body, "output_config", format);
        set_effort(&mut body, target, request);
        set(&mut body, "tool_choice", request.forbids_calls().then(|| json!({ "type": "none" })));
        HttpRequest { url: locate(&target.endpoint, "/v1", "/messages"), body }
    }

    fn offer<'a>(&self, _: &Target, tools: &'a [ToolSpec]) -> (&'static str, Json<'a>) {
        ("tools", Json::list(tools.iter().map(|tool| Json::object(tool.members("input_schema")))))
    }

    fn decoder(&self, target: &Target, request: &Request) -> Box<dyn Decoder> {
        let binding = Binding::of(target, request).1;
        Box::new(Assembly {
            calls: 0,
            binding,
            blocks: BTreeMap::new(),
            inputs: BTreeMap::new(),
            usage: json!({}),
            stop: Stop::End,
        })
    }

    fn listings(&self, target: &Target) -> Vec<Url> {
        vec![locate(&without(&target.endpoint, &["/messages"]), "/v1", "/models")]
    }

    fn page(&self, body: &Value) -> Option<Page> {
        let models =
            body["data"].as_array()?.iter().filter_map(|model| model_info(&model["id"], &model["max_input_tokens"]));
        let next = text(&body["last_id"]).filter(|_| body["has_more"] == true);
        Some(Page { models: models.collect(), next: next.map(|id| ("after_id", id.into())) })
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }

    fn version_header(&self, target: &Target) -> Option<(&'static str, String)> {
        Some(("anthropic-version", target.api_version.as_deref().unwrap_or(VERSION).into()))
    }
}

/// Bedrock passes the same members on to Claude.
pub fn set_effort(body: &mut Value, target: &Target, request: &Request) {
    match request.controls.effort.zip(request.effort_name()) {
        None => {}
        Some((_, "none")) if request.quirks.thinks_between_tools => {
            body["thinking"] = json!({ "type": "between_tools" });
        }
        Some((_, "none")) => body["thinking"] = json!({ "type": "disabled" }),
        Some((effort, _)) if request.quirks.no_adaptive_thinking => {
            // The budget is part of the limit, and the answer needs some too.
            let budget = thinking_budget(effort).min(output_limit(target, request).unwrap_or(u64::MAX) / 4 * 3);
            body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget.max(MIN_THINKING_BUDGET) });
        }
        Some((_, name)) => {
            // Without these some models do not think at all, and others show nothing of it.
            body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
            body["output_config"]["effort"] = if name == "minimal" { "low" } else { name }.into();
        }
    }
}

fn text_block(text: &str) -> Option<Value> {
    filled(text).map(|text| json!({ "type": "text", "text": text }))
}

fn user_blocks(user: &User) -> Vec<Value> {
    let files = user.attachments.iter().map(|file| {
        let source = json!({ "type": "base64", "media_type": file.media_type, "data": file.data });
        json!({ "type": if file.is_pdf() { "document" } else { "image" }, "source": source })
    });
    files.chain(text_block(&user.text)).collect()
}

fn assistant_blocks(said: &Assistant) -> Vec<Value> {
    let calls = said.calls.iter().map(
        |call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.replayable_arguments() }),
    );
    text_block(&said.text).into_iter().chain(calls).collect()
}

/// Bedrock uses the same words. `details` may say why the model refused.
pub fn stop(reason: &Value, details: &Value) -> Stop {
    match text(reason) {
        None | Some("end_turn" | "tool_use" | "stop_sequence") => Stop::End,
        Some("max_tokens" | "model_context_window_exceeded") => Stop::Length,
        Some("malformed_tool_use" | "malformed_model_output") => Stop::BadCall,
        Some(other) => Stop::Other(explained(other, details)),
    }
}

/// On one line.
fn explained(reason: &str, details: &Value) -> String {
    let mut explained = reason.to_owned();
    if let Some(category) = text(&details["category"]) {
        explained += &format!(", {category}");
    }
    if let Some(explanation) = text(&details["explanation"]) {
        explained += &format!(": {explanation}");
    }
    shorten(&Vec::from_iter(strip(&explained).split_whitespace()).join(" "), MAX_EXPLANATION_CHARS)
}

struct Assembly {
    binding: Binding,
    blocks: BTreeMap<u64, Value>,
    /// How many of the blocks are calls.
    calls: usize,
    /// The streamed arguments of the blocks that are calls.
    inputs: BTreeMap<u64, String>,
    usage: Value,
    /// It counts only once the message has ended.
    stop: Stop,
}

impl Assembly {
    fn start(&mut self, index: u64, block: &Value, reply: &mut Reply) {
        if block["type"] == "text" {
            reply.text += text(&block["text"]).unwrap_or_default();
        }
        if block["type"] == "tool_use" {
            self.calls += 1;
        }
        if block.is_object() {
            self.blocks.insert(index, block.clone());
        }
    }

    fn delta(&mut self, index: u64, delta: &Value, reply: &mut Reply) {
        let block = self.blocks.entry(index).or_insert_with(|| json!({ "type": "text" }));
        match text(&delta["type"]).and_then(|kind| kind.strip_suffix("_delta")) {
            Some("input_json") => {
                *self.inputs.entry(index).or_default() += text(&delta["partial_json"]).unwrap_or_default()
            }
            Some(field @ ("thinking" | "signature")) => {
                append(&mut block[field], &delta[field]);
                reply.reasoning += text(&delta["thinking"]).unwrap_or_default();
            }
            Some("text") => {
                append(&mut block["text"], &delta["text"]);
                reply.text += text(&delta["text"]).unwrap_or_default();
            }
            _ => {}
        }
    }

    /// Counts are cumulative, and a later report may leave some out.
    fn count(&mut self, usage: &Value, reply: &mut Reply) {
        for (name, count) in usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_number()) {
            self.usage[name] = count.clone();
        }
        let thinking = tokens(&usage["output_tokens_details"]["thinking_tokens"]).max(reply.usage.reasoning);
        let [fresh, written, cached, output] =
            ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"]
                .map(|name| tokens(&self.usage[name]));
        reply.usage = Usage {
            input: fresh.saturating_add(written).saturating_add(cached),
            output,
            cached,
            cache_written: written,
            reasoning: thinking,
            ..Usage::default()
        };
    }
}

impl Decoder for Assembly {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError> {
        let index = tokens(&event["index"]);
        match text(&event["type"]) {
            Some("message_start") => self.count(&event["message"]["usage"], reply),
            Some("content_block_start") => self.start(index, &event["content_block"], reply),
            Some("content_block_delta") => self.delta(index, &event["delta"], reply),
            Some("message_delta") => {
                if let Some(reason) = event["delta"].get("stop_reason").filter(|reason| reason.is_string()) {
                    self.stop = stop(reason, &event["delta"]["stop_details"]);
                }
                self.count(&event["usage"], reply);
            }
            Some("message_stop") => {
                reply.stop = Some(self.stop.clone());
                return Ok(Flow::End);
            }
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        if !body["content"].is_array() {
            return Err(ProviderError::Malformed("JSON of another kind"));
        }
        (0..).zip(list(&body["content"])).for_each(|(index, block)| self.start(index, block, reply));
        self.count(&body["usage"], reply);
        reply.stop = Some(stop(&body["stop_reason"], &body["stop_details"]));
        Ok(())
    }

    fn held_calls(&self) -> usize {
        self.calls
    }

    fn finish(&mut self, reply: &mut Reply) -> Option<Value> {
        for (index, block) in self.blocks.iter_mut().filter(|(_, block)| block["type"] == "tool_use") {
            let mut call = call(&block["id"], &block["name"], &block["input"]);
            if let Some(streamed) = self.inputs.remove(index).filter(|input| !input.is_empty()) {
                call.arguments = streamed;
            }
            block["input"] = call.replayable_arguments();
            reply.calls.push(call);
        }
        let mut blocks: Vec<_> = std::mem::take(&mut self.blocks).into_values().collect();
        blocks.retain(|block| block["type"] != "text" || text(&block["text"]).and_then(filled).is_some());
        let thought = blocks.iter().any(|block| block["type"] == "thinking" || block["type"] == "redacted_thinking");
        thought.then(|| self.binding.seal(blocks))
    }
}

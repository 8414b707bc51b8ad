//! Cohere's v2 chat format: Chat Completions' messages, with a stream of its own.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::Url;

use super::{
    ProviderError, Reply, Request, Stop, error_body,
    fields::{arguments, list, set, text, tokens},
    openai,
    wire::{Decoder, Flow, HttpRequest, Page, Wire, call, locate, may, model_info, thinking_budget, without},
};
use crate::{
    config::Target,
    domain::{Effort, ToolCall, Usage},
};

pub struct Chat;

fn url(target: &Target, path: &str) -> Url {
    locate(&without(&target.endpoint, &["/v2/chat", "/v2", "/v1"]), "", path)
}

impl Wire for Chat {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let mut messages = openai::messages(target, request);
        // What the model said before its calls could go only as `tool_plan`, which the newest models refuse.
        for message in messages.iter_mut().filter_map(Value::as_object_mut) {
            if message.contains_key("tool_calls") {
                message.shift_remove("content");
            }
        }
        let mut body = json!({ "model": target.model, "stream": request.stream, "messages": messages });
        if request.tools.is_empty() {
            let format = request.schema.map(|schema| json!({ "type": "json_object", "json_schema": schema }));
            set(&mut body, "response_format", format);
        }
        set(&mut body, "max_tokens", request.controls.max_tokens);
        set(&mut body, "temperature", request.controls.temperature);
        let thinking = request.controls.effort.map(|effort| match effort {
            Effort::None => json!({ "type": "disabled" }),
            Effort::High | Effort::XHigh | Effort::Max => json!({ "type": "enabled" }),
            lesser => json!({ "type": "enabled", "token_budget": thinking_budget(lesser) }),
        });
        set(&mut body, "thinking", thinking);
        set(&mut body, "tool_choice", request.forbids_calls().then_some("NONE"));
        HttpRequest { url: url(target, "/v2/chat"), body }
    }

    fn decoder(&self, _: &Target, _: &Request) -> Box<dyn Decoder> {
        Box::<Assembly>::default()
    }

    fn listings(&self, target: &Target) -> Vec<Url> {
        vec![url(target, "/v1/models")]
    }

    fn page(&self, body: &Value) -> Option<Page> {
        let chats = body["models"].as_array()?.iter().filter(|model| may(&model["endpoints"], "chat"));
        let models = chats.filter_map(|model| model_info(&model["name"], &model["context_length"]));
        Some(Page {
            models: models.collect(),
            next: text(&body["next_page_token"]).map(|token| ("page_token", token.into())),
        })
    }

    fn takes_pdf(&self) -> bool {
        false
    }
}

#[derive(Default)]
struct Assembly {
    calls: BTreeMap<u64, ToolCall>,
}

impl Assembly {
    fn start(&mut self, index: u64, made: &Value) {
        self.calls.insert(index, call(&made["id"], &made["function"]["name"], &made["function"]["arguments"]));
    }
}

fn end(ending: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
    let usage = &ending["usage"];
    let counts = if usage["tokens"].is_object() { &usage["tokens"] } else { &usage["billed_units"] };
    let (input, output) = (tokens(&counts["input_tokens"]), tokens(&counts["output_tokens"]));
    reply.usage = Usage { input, output, cached: tokens(&usage["cached_tokens"]), ..Usage::default() };
    // It does not charge for the tokens of its own template.
    reply.billed = usage.get("billed_units").filter(|billed| tokens(&billed["input_tokens"]) > 0).map(|billed| Usage {
        input: tokens(&billed["input_tokens"]),
        output: tokens(&billed["output_tokens"]),
        ..Usage::default()
    });
    error_body::check(ending)?;
    reply.stop = Some(match text(&ending["finish_reason"]) {
        None | Some("COMPLETE" | "TOOL_CALL" | "STOP_SEQUENCE") => Stop::End,
        Some("MAX_TOKENS") => Stop::Length,
        Some(other) => Stop::Other(other.into()),
    });
    Ok(())
}

impl Decoder for Assembly {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError> {
        let (index, message) = (tokens(&event["index"]), &event["delta"]["message"]);
        match text(&event["type"]) {
            Some("content-start" | "content-delta") => {
                reply.text += text(&message["content"]["text"]).unwrap_or_default();
                reply.reasoning += text(&message["content"]["thinking"]).unwrap_or_default();
            }
            Some("tool-plan-delta") => reply.reasoning += text(&message["tool_plan"]).unwrap_or_default(),
            Some("tool-call-start") => self.start(index, &message["tool_calls"]),
            Some("tool-call-delta") => {
                self.calls.entry(index).or_default().arguments +=
                    &arguments(&message["tool_calls"]["function"]["arguments"]);
            }
            Some("message-end") => return end(&event["delta"], reply).map(|()| Flow::End),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let message = &body["message"];
        if !message.is_object() {
            return Err(ProviderError::Malformed("JSON of another kind"));
        }
        reply.text.extend(list(&message["content"]).iter().filter_map(|part| text(&part["text"])));
        (0..).zip(list(&message["tool_calls"])).for_each(|(index, made)| self.start(index, made));
        end(body, reply)
    }

    fn held_calls(&self) -> usize {
        self.calls.len()
    }

    fn finish(&mut self, reply: &mut Reply) -> Option<Value> {
        reply.calls.extend(std::mem::take(&mut self.calls).into_values());
        None
    }
}

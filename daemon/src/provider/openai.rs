//! OpenAI's Chat Completions format, as its many imitators really speak it.

use serde_json::{Map, Value, json};

use super::{
    ProviderError, Reply, Request, Stop,
    wire::{Decoder, Flow, HttpRequest, Wire, list, locate, text, tokens},
};
use crate::{
    config::Target,
    model::{Assistant, Message, ToolCall, ToolSpec, Usage},
};

pub struct ChatCompletions;

impl Wire for ChatCompletions {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let maker = target.maker();
        let mut messages = vec![json!({ "role": "system", "content": request.system })];
        messages.extend(request.messages.iter().map(|message| match message {
            Message::User(user) => json!({ "role": "user", "content": user.text }),
            Message::Assistant(assistant) => assistant_message(assistant, &maker),
            Message::Tool(result) => json!({ "role": "tool", "tool_call_id": result.call_id, "content": result.text }),
        }));
        let mut body = json!({ "model": target.model, "stream": true, "stream_options": { "include_usage": true } });
        body["messages"] = messages.into();
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        HttpRequest { url: locate(&target.endpoint, "/v1", "/chat/completions"), body }
    }

    fn decoder(&self, _: &Target) -> Box<dyn Decoder> {
        Box::<Assembly>::default()
    }
}

pub fn tool(spec: &ToolSpec) -> Value {
    json!({ "type": "function", "function": { "name": spec.name, "description": spec.description, "parameters": spec.schema } })
}

fn assistant_message(assistant: &Assistant, maker: &str) -> Value {
    let native = assistant.native_for(maker).unwrap_or(&Value::Null);
    let mut message = json!({ "role": "assistant", "content": assistant.text });
    if !assistant.calls.is_empty() {
        let calls = assistant.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({ "name": call.name, "arguments": call.replayable_arguments().to_string() });
            let mut encoded = json!({ "id": call.id, "type": "function", "function": function });
            if let Some(extra) = native["extra_content"].get(index.to_string()) {
                encoded["extra_content"] = extra.clone();
            }
            encoded
        });
        message["tool_calls"] = calls.collect();
    }
    message
}

#[derive(Default)]
struct Assembly {
    /// The `index` that each call arrived with.
    indexes: Vec<Option<u64>>,
    /// Signatures that must come back with a call, by its position.
    extra_content: Map<String, Value>,
    refused: bool,
}

impl Assembly {
    fn choice(&mut self, choice: &Value, message: &Value, reply: &mut Reply) {
        reply.text += text(&message["content"]).unwrap_or_default();
        reply.text.extend(
            list(&message["content"])
                .iter()
                .filter(|part| part["type"] == "text")
                .filter_map(|part| text(&part["text"])),
        );
        if let Some(refusal) = text(&message["refusal"]) {
            reply.text += refusal;
            self.refused = true;
        }
        match text(&choice["finish_reason"]) {
            Some("length" | "max_tokens" | "model_length") => reply.stop = Some(Stop::Length),
            Some(reason @ ("content_filter" | "error" | "abort" | "insufficient_system_resource")) => {
                reply.stop = Some(Stop::Other(reason.into()));
            }
            Some(_) => drop(reply.stop.get_or_insert(Stop::End)),
            None => {}
        }
    }

    /// Servers omit or repeat `index` and omit `id`, so a new id starts a call whatever its index says.
    fn position(&self, fragment: &Value, calls: &[ToolCall]) -> Option<usize> {
        match (text(&fragment["id"]), fragment["index"].as_u64()) {
            (Some(id), index) => {
                (0..calls.len()).rev().find(|&at| calls[at].id == id && (index.is_none() || self.indexes[at] == index))
            }
            (None, Some(index)) => self.indexes.iter().rposition(|known| *known == Some(index)).filter(|&at| {
                // Whole calls with no id and one index: a name after finished arguments is the next call.
                text(&fragment["function"]["name"]).is_none()
                    || serde_json::from_str::<Value>(&calls[at].arguments).is_err()
            }),
            (None, None) if text(&fragment["function"]["name"]).is_some() => None,
            (None, None) => calls.len().checked_sub(1),
        }
    }

    fn fragment(&mut self, fragment: &Value, position: Option<usize>, calls: &mut Vec<ToolCall>) {
        let position = position.unwrap_or_else(|| {
            calls.push(ToolCall { id: text(&fragment["id"]).unwrap_or_default().into(), ..ToolCall::default() });
            self.indexes.push(fragment["index"].as_u64());
            calls.len() - 1
        });
        let call = &mut calls[position];
        if let Some(name) = text(&fragment["function"]["name"]) {
            call.name = name.into();
        }
        match &fragment["function"]["arguments"] {
            Value::Null => {}
            Value::String(part) => call.arguments += part,
            object => call.arguments += &object.to_string(),
        }
        if !fragment["extra_content"].is_null() {
            self.extra_content.insert(position.to_string(), fragment["extra_content"].clone());
        }
    }
}

impl Decoder for Assembly {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError> {
        let choice = &event["choices"][0];
        self.choice(choice, &choice["delta"], reply);
        for fragment in list(&choice["delta"]["tool_calls"]) {
            self.fragment(fragment, self.position(fragment, &reply.calls), &mut reply.calls);
        }
        read_usage(&event["usage"], reply);
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let choice = &body["choices"][0];
        if !choice["message"].is_object() {
            return Err(ProviderError::Malformed("JSON of another kind"));
        }
        self.choice(choice, &choice["message"], reply);
        list(&choice["message"]["tool_calls"]).iter().for_each(|call| self.fragment(call, None, &mut reply.calls));
        read_usage(&body["usage"], reply);
        reply.stop.get_or_insert(Stop::End);
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply) -> Option<Value> {
        if self.refused {
            reply.stop = Some(Stop::Other("refusal".into()));
        }
        (!self.extra_content.is_empty()).then(|| json!({ "extra_content": self.extra_content }))
    }
}

fn read_usage(usage: &Value, reply: &mut Reply) {
    if usage.is_object() {
        let input = tokens(&usage["prompt_tokens"]);
        reply.usage = Usage {
            input,
            // Some servers leave reasoning out of the completion count, but not out of the total.
            output: tokens(&usage["completion_tokens"]).max(tokens(&usage["total_tokens"]).saturating_sub(input)),
            cached: tokens(&usage["prompt_tokens_details"]["cached_tokens"])
                .max(tokens(&usage["prompt_cache_hit_tokens"])),
        };
    }
}

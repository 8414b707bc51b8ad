//! Ollama's own chat format, the only one in which its context window can be set.

use serde_json::{Value, json};
use url::Url;

use super::{
    ModelInfo, ProviderError, Reply, Request, Stop,
    fields::{list, set, text, tokens},
    framing::Framing,
    wire::{Decoder, Flow, HttpRequest, Page, Wire, call, locate, may, model_info, without},
};
use crate::{
    config::Target,
    domain::{Effort, Message, Usage},
};

/// The largest window asked for unless the user sets one: memory grows with it.
pub const DEFAULT_WINDOW: u64 = 32768;

pub struct Chat;

pub fn url(target: &Target, path: &str) -> Url {
    locate(&without(&target.endpoint, &["/api/chat", "/api", "/v1"]), "", path)
}

impl Wire for Chat {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let maker = target.maker();
        let system = json!({ "role": "system", "content": request.system });
        let messages = std::iter::once(system).chain(request.messages.iter().map(|message| encode(message, &maker)));
        let mut options = json!({ "num_ctx": request.window.unwrap_or(DEFAULT_WINDOW) });
        set(&mut options, "num_predict", request.controls.max_tokens);
        set(&mut options, "temperature", request.controls.temperature);
        // Left to itself, Ollama cuts a long prompt without a word.
        let mut body = json!({
            "model": target.model, "stream": request.stream, "truncate": false, "shift": false, "options": options,
        });
        body["messages"] = messages.collect();
        let think = request.controls.effort.map(|effort| match effort {
            // Only some models have levels.
            _ if request.quirks.wants_plain(effort) => json!(true),
            Effort::None => json!(false),
            _ => json!(effort.coarse()),
        });
        set(&mut body, "think", think);
        if request.tools.is_empty() {
            set(&mut body, "format", request.schema.cloned());
        }
        HttpRequest { url: url(target, "/api/chat"), body }
    }

    fn decoder(&self, _: &Target, _: &Request) -> Box<dyn Decoder> {
        Box::<Assembly>::default()
    }

    fn listings(&self, target: &Target) -> Vec<Url> {
        vec![url(target, "/api/tags")]
    }

    fn page(&self, body: &Value) -> Option<Page> {
        let chats = list(body.get("models")?).iter().filter(|model| may(&model["capabilities"], "completion"));
        let models = chats.filter_map(|model| {
            let is_remote = text(&model["remote_host"]).is_some();
            Some(ModelInfo { is_remote, ..model_info(&model["name"], &model["details"]["context_length"])? })
        });
        Some(Page { models: models.collect(), next: None })
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn takes_pdf(&self) -> bool {
        false
    }
}

fn encode(message: &Message, maker: &str) -> Value {
    match message {
        Message::User(user) => {
            let mut encoded = json!({ "role": "user", "content": user.text });
            if !user.attachments.is_empty() {
                encoded["images"] = user.attachments.iter().map(|image| image.data.as_str()).collect();
            }
            encoded
        }
        Message::Assistant(said) => {
            let mut encoded = json!({ "role": "assistant", "content": said.text });
            set(&mut encoded, "thinking", said.native_for(maker).and_then(|native| text(&native["thinking"])));
            if !said.calls.is_empty() {
                let calls = said.calls.iter().map(|call| {
                    let function = json!({ "name": call.name, "arguments": call.replayable_arguments() });
                    json!({ "id": call.id, "function": function })
                });
                encoded["tool_calls"] = calls.collect();
            }
            encoded
        }
        Message::Tool(result) => {
            json!({ "role": "tool", "content": result.text, "tool_name": result.name, "tool_call_id": result.call_id })
        }
    }
}

#[derive(Default)]
struct Assembly {
    thinking: String,
}

impl Decoder for Assembly {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError> {
        let message = &event["message"];
        reply.text += text(&message["content"]).unwrap_or_default();
        self.thinking += text(&message["thinking"]).unwrap_or_default();
        reply.reasoning += text(&message["thinking"]).unwrap_or_default();
        let calls = list(&message["tool_calls"]).iter();
        reply
            .calls
            .extend(calls.map(|made| call(&made["id"], &made["function"]["name"], &made["function"]["arguments"])));
        if event["done"] != true {
            return Ok(Flow::More);
        }
        reply.usage = Usage {
            input: tokens(&event["prompt_eval_count"]),
            output: tokens(&event["eval_count"]),
            ..Usage::default()
        };
        reply.stop = Some(match text(&event["done_reason"]) {
            None | Some("stop") => Stop::End,
            Some("length") => Stop::Length,
            Some(other) => Stop::Other(other.into()),
        });
        Ok(Flow::End)
    }

    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        if !body["message"].is_object() {
            return Err(ProviderError::Malformed("JSON of another kind"));
        }
        self.event(body, reply).map(drop)
    }

    fn finish(&mut self, reply: &mut Reply) -> Option<Value> {
        (!self.thinking.is_empty() && !reply.calls.is_empty()).then(|| json!({ "thinking": self.thinking }))
    }
}

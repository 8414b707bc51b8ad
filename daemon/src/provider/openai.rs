//! OpenAI's Chat Completions format, as its many imitators really speak it.

use serde_json::{Map, Value, json};
use url::Url;

use super::{
    ProviderError, Reply, Request, Stop, error_body,
    fields::{append, arguments, list, set, text, tokens},
    gemini, text_chunk,
    wire::{Decoder, Flow, HttpRequest, Page, Wire, data_url, is_pdf, locate, model_info, without},
};
use crate::{
    config::{Kind, Target},
    domain::{Assistant, Message, ToolCall, Usage, User},
};

pub struct ChatCompletions;

impl Wire for ChatCompletions {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let mut body = json!({ "model": target.model, "stream": request.stream });
        if request.stream && target.preset != Some("mistral") {
            body["stream_options"] = json!({ "include_usage": true });
        }
        body["messages"] = messages(target, request).into();
        set(&mut body, if is_openai(target) { "max_completion_tokens" } else { "max_tokens" }, target.max_tokens);
        set(&mut body, "temperature", request.temperature);
        set(&mut body, "response_format", response_format(target, request));
        HttpRequest { url: locate(&target.endpoint, "/v1", "/chat/completions"), body }
    }

    fn decoder(&self, _: &Target, _: &Request) -> Box<dyn Decoder> {
        Box::<Assembly>::default()
    }

    fn listings(&self, target: &Target) -> Vec<Url> {
        vec![locate(&without(&target.endpoint, &["/chat/completions", "/responses"]), "/v1", "/models")]
    }

    fn page(&self, body: &Value) -> Option<Page> {
        // Together lists its models bare.
        let listed = body.as_array().or(body["data"].as_array())?;
        let chats = listed.iter().filter(|model| {
            let other_types = ["embedding", "embeddings", "image", "audio", "video", "moderation", "rerank"];
            ["completion_chat", "chat_completion"].iter().all(|chat| model["capabilities"][chat] != false)
                && !other_types.iter().any(|other| model["type"] == *other)
        });
        let models = chats.filter_map(|model| {
            let sizes = ["context_length", "context_window", "max_context_length", "max_model_len"];
            let size = sizes.iter().map(|name| &model[name]).find(|size| size.is_number());
            model_info(&model["id"], size.unwrap_or(&model["meta"]["n_ctx"]))
        });
        Some(Page { models: models.collect(), next: None })
    }

    fn takes_id(&self, target: &Target, id: &str) -> bool {
        if target.preset == Some("mistral") || target.model.to_lowercase().contains("mistral") {
            return id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        }
        !is_openai(target) || id.len() <= 40
    }
}

/// Whether OpenAI's own rules apply, as they do to its reasoning models behind a gateway.
fn is_openai(target: &Target) -> bool {
    let reasons = ["gpt-5", "o1", "o3", "o4"].iter().any(|family| target.model.starts_with(family));
    target.kind == Kind::Azure || target.preset.map_or(reasons, |preset| preset == "openai")
}

fn response_format(target: &Target, request: &Request) -> Option<Value> {
    let schema = request.schema?;
    // The other hosts refuse the pair, or constrain the output so that no call can be made.
    let beside_tools = matches!(target.preset, None | Some("openai" | "xai" | "openrouter"));
    match target.preset {
        _ if !request.tools.is_empty() && !beside_tools => None,
        Some("deepseek") => Some(json!({ "type": "json_object" })),
        _ => Some(json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } })),
    }
}

pub fn messages(target: &Target, request: &Request) -> Vec<Value> {
    let mut system = json!({ "role": "system", "content": request.system });
    if request.cache && target.preset == Some("openrouter") && target.model.starts_with("anthropic/") {
        system["content"] =
            json!([{ "type": "text", "text": request.system, "cache_control": { "type": "ephemeral" } }]);
    }
    let history = request.messages.iter().map(|message| match message {
        Message::User(user) => json!({ "role": "user", "content": user_content(user, target) }),
        Message::Assistant(assistant) => assistant_message(assistant, target),
        Message::Tool(result) => json!({ "role": "tool", "tool_call_id": result.call_id, "content": result.text }),
    });
    std::iter::once(system).chain(history).collect()
}

fn user_content(user: &User, target: &Target) -> Value {
    if user.attachments.is_empty() {
        return user.text.as_str().into();
    }
    let files = user.attachments.iter().map(|file| match (is_pdf(file), target.preset) {
        (true, Some("mistral")) => json!({ "type": "document_url", "document_url": data_url(file) }),
        (true, _) => json!({ "type": "file", "file": { "filename": file.name, "file_data": data_url(file) } }),
        (false, _) => json!({ "type": "image_url", "image_url": { "url": data_url(file) } }),
    });
    std::iter::once(json!({ "type": "text", "text": user.text })).chain(files).collect()
}

fn assistant_message(assistant: &Assistant, target: &Target) -> Value {
    let native = assistant.native_for(&target.maker()).unwrap_or(&Value::Null);
    let mut message = json!({ "role": "assistant", "content": assistant.text });
    if !assistant.calls.is_empty() {
        let calls = assistant.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({ "name": call.name, "arguments": call.replayable_arguments().to_string() });
            let mut encoded = json!({ "id": call.id, "type": "function", "function": function });
            if let Some(extra) = native["extra_content"].get(index.to_string()) {
                encoded["extra_content"] = extra.clone();
            } else if index == 0 && target.preset == Some("google") {
                encoded["extra_content"] = json!({ "google": { "thought_signature": gemini::PLACEHOLDER_SIGNATURE } });
            }
            encoded
        });
        message["tool_calls"] = calls.collect();
        let reasoning = match target.preset {
            Some("groq" | "mistral") => None,
            // It wants the field even on calls that another model made.
            Some("deepseek") => text(&native["reasoning_content"]).or(Some("")),
            _ => text(&native["reasoning_content"]),
        };
        set(&mut message, "reasoning_content", reasoning);
        set(&mut message, "tool_plan", text(&native["tool_plan"]));
    }
    set(&mut message, "reasoning_details", native.get("reasoning_details").cloned());
    message
}

#[derive(Default)]
struct Assembly {
    /// The `index` that each call arrived with.
    indexes: Vec<Option<u64>>,
    /// Signatures that must come back with a call, by its position.
    extra_content: Map<String, Value>,
    reasoning_content: String,
    reasoning_details: Vec<Value>,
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
        self.reasoning_content += text(&message["reasoning_content"]).unwrap_or_default();
        list(&message["reasoning_details"]).iter().for_each(|detail| self.reasoning_detail(detail));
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

    /// Text comes in pieces and its signature last; encrypted entries come whole.
    fn reasoning_detail(&mut self, piece: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == piece["type"] && last["index"] == piece["index"] && piece["data"].is_null()
        };
        let Some(fields) = piece.as_object() else { return };
        let Some(last) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(piece.clone());
        };
        for (key, value) in fields {
            match key.as_str() {
                "text" | "summary" => append(&mut last[key], value),
                _ if text(value).is_some() => last[key] = value.clone(),
                _ => {}
            }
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
        call.arguments += &arguments(&fragment["function"]["arguments"]);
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
        read_usage(&event["x_groq"]["usage"], reply);
        read_usage(&event["usage"], reply);
        error_body::check(&event["x_groq"])?;
        Ok(Flow::More)
    }

    fn only_text(&self, json: &str) -> Option<String> {
        text_chunk::read(json)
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
        let mut native = Value::Null;
        set(&mut native, "extra_content", (!self.extra_content.is_empty()).then(|| self.extra_content.clone()));
        let reasoning =
            Some(self.reasoning_content.as_str()).filter(|text| !text.is_empty() && !reply.calls.is_empty());
        set(&mut native, "reasoning_content", reasoning);
        set(
            &mut native,
            "reasoning_details",
            (!self.reasoning_details.is_empty()).then(|| self.reasoning_details.clone()),
        );
        native.is_object().then_some(native)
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
            cache_written: tokens(&usage["prompt_tokens_details"]["cache_write_tokens"]),
            reasoning: tokens(&usage["completion_tokens_details"]["reasoning_tokens"]),
        };
    }
}

//! OpenAI's Chat Completions format, as its many imitators really speak it.

use serde_json::{Value, json};
use url::Url;

use super::{
    ModelInfo, Request,
    fields::{set, text},
    gemini,
    openai_reply::Assembly,
    wire::{Decoder, HttpRequest, Page, Wire, data_url, locate, model_info, without},
};
use crate::{
    config::{Kind, Target},
    domain::{Assistant, Message, Money, Prices, User},
};

pub struct ChatCompletions;

impl Wire for ChatCompletions {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let mut body = json!({ "model": target.model, "stream": request.stream });
        if request.stream && target.preset != Some("mistral") {
            body["stream_options"] = json!({ "include_usage": true });
        }
        body["messages"] = messages(target, request).into();
        let is_new_name = is_openai(target) != request.quirks.other_limit_name;
        set(&mut body, if is_new_name { "max_completion_tokens" } else { "max_tokens" }, request.controls.max_tokens);
        match request.effort_name() {
            Some("none") if target.preset == Some("deepseek") => body["thinking"] = json!({ "type": "disabled" }),
            effort => set(&mut body, "reasoning_effort", effort),
        }
        set(&mut body, "tool_choice", request.forbids_calls().then_some("none"));
        set(&mut body, "temperature", request.controls.temperature);
        set(&mut body, "response_format", response_format(target, request));
        if request.cache && is_routed(target) && !request.extra.contains_key("session_id") {
            body["session_id"] = session(request).into();
        }
        HttpRequest { url: locate(&target.endpoint, "/v1", "/chat/completions"), body }
    }

    fn decoder(&self, target: &Target, request: &Request) -> Box<dyn Decoder> {
        Box::new(Assembly::new(wants_all_reasoning(target, request), request.controls.max_tokens))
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
            Some(ModelInfo {
                prices: prices(model),
                ..model_info(&model["id"], size.unwrap_or(&model["meta"]["n_ctx"]))?
            })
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
    let generation = |family| target.model.strip_prefix(family)?.split(['.', '-']).next()?.parse::<u32>().ok();
    let reasons = generation("gpt-").is_some_and(|number| (5..35).contains(&number)) || generation("o").is_some();
    target.kind == Kind::Azure || target.preset.map_or(reasons, |preset| preset == "openai")
}

/// With tools on offer, DeepSeek refuses any message of its own that has no `reasoning_content`.
fn wants_all_reasoning(target: &Target, request: &Request) -> bool {
    target.preset == Some("deepseek") || request.quirks.wants_reasoning_back
}

/// Each host has its own unit, so one that is not recognised gives no price.
fn prices(model: &Value) -> Prices {
    let pricing = &model["pricing"];
    let openrouter = |name: &str| Some(pricing[name].as_str()?.parse::<f64>().ok()? * 1e6);
    let together = |name: &str| pricing[name].as_f64().filter(|&price| price > 0.0 && pricing["hourly"].is_number());
    let xai = |name: &str| Some(model[name].as_f64()? / 1e4);
    let price = |names: [&str; 3]| {
        let found = openrouter(names[0]).or(together(names[1])).or(xai(names[2]));
        Money::from_dollars(found?).map(Money::dollars)
    };
    Prices {
        input: price(["prompt", "input", "prompt_text_token_price"]),
        output: price(["completion", "output", "completion_text_token_price"]),
        cached: price(["input_cache_read", "cached_input", "cached_prompt_text_token_price"]),
        cache_write: price(["input_cache_write", "", ""]),
    }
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
    let system = json!({ "role": "system", "content": request.system });
    let history = request.messages.iter().map(|message| match message {
        Message::User(user) => json!({ "role": "user", "content": user_content(user, target) }),
        Message::Assistant(assistant) => assistant_message(assistant, target, request),
        Message::Tool(result) => json!({ "role": "tool", "tool_call_id": result.call_id, "content": result.text }),
    });
    let mut messages: Vec<_> = std::iter::once(system).chain(history).collect();
    if request.cache && may_be_claude_at_openrouter(target) {
        for at in [0, messages.len() - 1] {
            mark_for_cache(&mut messages[at]["content"]);
        }
    }
    messages
}

/// A name for which OpenRouter picks the model.
fn is_routed(target: &Target) -> bool {
    let model = target.model.to_lowercase();
    target.preset == Some("openrouter") && (model.starts_with("openrouter/") || model.starts_with("@preset/"))
}

/// Claude caches only what is marked.
fn may_be_claude_at_openrouter(target: &Target) -> bool {
    is_routed(target) || (target.preset == Some("openrouter") && target.model.to_lowercase().contains("anthropic/"))
}

/// OpenRouter sends a session's requests to one host, whose cache then serves them. This tells it nothing new.
fn session(request: &Request) -> String {
    ash_shared::sha256([request.system, request.messages.first().map_or("", Message::text)].concat())
}

/// The mark goes on a part that is text, and not empty.
fn mark_for_cache(content: &mut Value) {
    if let Some(text) = text(content) {
        *content = json!([{ "type": "text", "text": text }]);
    }
    if let Some(part) = content.as_array_mut().and_then(|parts| parts.iter_mut().rfind(|part| part["type"] == "text")) {
        part["cache_control"] = json!({ "type": "ephemeral" });
    }
}

fn user_content(user: &User, target: &Target) -> Value {
    if user.attachments.is_empty() {
        return user.text.as_str().into();
    }
    let files = user.attachments.iter().map(|file| match (file.is_pdf(), target.preset) {
        (true, Some("mistral")) => json!({ "type": "document_url", "document_url": data_url(file) }),
        (true, _) => json!({ "type": "file", "file": { "filename": file.name, "file_data": data_url(file) } }),
        (false, _) => json!({ "type": "image_url", "image_url": { "url": data_url(file) } }),
    });
    std::iter::once(json!({ "type": "text", "text": user.text })).chain(files).collect()
}

fn assistant_message(assistant: &Assistant, target: &Target, request: &Request) -> Value {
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
    }
    let reasoning = match text(&native["reasoning_content"]) {
        // Even on what another model said.
        own if wants_all_reasoning(target, request) => own.or(Some("")),
        own => own.filter(|_| !assistant.calls.is_empty() && !matches!(target.preset, Some("groq" | "mistral"))),
    };
    set(&mut message, "reasoning_content", reasoning);
    set(&mut message, "reasoning_details", native.get("reasoning_details").cloned());
    message
}

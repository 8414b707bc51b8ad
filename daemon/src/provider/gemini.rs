//! Google's generateContent format.

use serde_json::{Value, json};
use url::Url;

use super::{
    ProviderError, Reply, Request, Stop, error_body,
    fields::{append, list, set, text, tokens},
    framing::Framing,
    wire::{
        Decoder, Flow, HttpRequest, Page, Wire, add_turn, call, escape, filled, locate, may, model_info,
        thinking_budget,
    },
};
use crate::{
    config::Target,
    domain::{Assistant, Effort, Json, Message, ToolSpec, Usage, User},
};

/// Stands in for the signature on a call that another model made.
pub const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";

/// The call has reached the server's own limit, and the reply is not finished.
const CONTINUATION: &str = "CONTINUATION";

pub struct GenerateContent;

impl Wire for GenerateContent {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let mut body = json!({ "contents": contents(target, request) });
        set(&mut body, "systemInstruction", text_part(request.system).map(|part| json!({ "parts": [part] })));
        let mut config = Value::Null;
        set(&mut config, "maxOutputTokens", request.controls.max_tokens);
        set(&mut config, "temperature", request.controls.temperature);
        if let Some(schema) = request.schema.filter(|_| request.tools.is_empty()) {
            config["responseMimeType"] = "application/json".into();
            config["responseJsonSchema"] = schema.clone();
        }
        let thinking = request.controls.effort.map(|effort| match effort {
            // Models before Gemini 3 have no levels.
            _ if request.quirks.wants_plain(effort) => {
                json!({ "thinkingBudget": thinking_budget(effort), "includeThoughts": true })
            }
            Effort::None => json!({ "thinkingBudget": 0 }),
            Effort::Minimal => json!({ "thinkingLevel": "minimal" }),
            _ => json!({ "thinkingLevel": effort.coarse(), "includeThoughts": true }),
        });
        set(&mut config, "thinkingConfig", thinking);
        let no_calls = request.forbids_calls().then(|| json!({ "functionCallingConfig": { "mode": "NONE" } }));
        set(&mut body, "toolConfig", no_calls);
        set(&mut body, "generationConfig", Some(config));
        set(&mut body, "continuationToken", request.continuation);
        let model = escape(target.model.trim_start_matches("models/"));
        let method = if request.stream { "streamGenerateContent" } else { "generateContent" };
        let mut url = models_url(target);
        url.set_path(&format!("{}/{model}:{method}", url.path()));
        if request.stream {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        HttpRequest { url, body }
    }

    fn offer<'a>(&self, _: &Target, tools: &'a [ToolSpec]) -> (&'static str, Json<'a>) {
        let declarations = tools.iter().map(|tool| Json::object(tool.members("parametersJsonSchema")));
        ("tools", Json::list([Json::object([("functionDeclarations", Json::list(declarations))])]))
    }

    fn decoder(&self, _: &Target, _: &Request) -> Box<dyn Decoder> {
        Box::<Assembly>::default()
    }

    fn listings(&self, target: &Target) -> Vec<Url> {
        vec![models_url(target)]
    }

    fn page(&self, body: &Value) -> Option<Page> {
        let chats = body["models"]
            .as_array()?
            .iter()
            .filter(|model| may(&model["supportedGenerationMethods"], "generateContent"));
        let models = chats.filter_map(|model| {
            model_info(&text(&model["name"])?.trim_start_matches("models/").into(), &model["inputTokenLimit"])
        });
        Some(Page {
            models: models.collect(),
            next: text(&body["nextPageToken"]).map(|token| ("pageToken", token.into())),
        })
    }

    fn framing(&self) -> Framing {
        Framing::EventsThenError
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-goog-api-key")
    }
}

fn models_url(target: &Target) -> Url {
    locate(&target.endpoint, "/v1beta", "/models")
}

fn contents(target: &Target, request: &Request) -> Vec<Value> {
    let maker = target.maker();
    let (mut turns, mut own_parts) = (Vec::new(), &[][..]);
    for message in request.messages {
        let (role, parts) = match message {
            Message::User(user) => ("user", user_parts(user)),
            Message::Assistant(said) => {
                own_parts = said.native_for(&maker).map_or(&[][..], list);
                ("model", if own_parts.is_empty() { foreign_parts(said) } else { own_parts.to_vec() })
            }
            Message::Tool(result) => {
                let key = if result.failed { "error" } else { "output" };
                let mut response = json!({ "name": result.name, "response": { key: result.text } });
                let had_id = own_parts.iter().any(|part| part["functionCall"]["id"] == result.call_id);
                set(&mut response, "id", had_id.then_some(result.call_id.as_str()));
                ("user", vec![json!({ "functionResponse": response })])
            }
        };
        add_turn(&mut turns, role, "parts", parts);
    }
    turns
}

fn text_part(text: &str) -> Option<Value> {
    filled(text).map(|text| json!({ "text": text }))
}

fn user_parts(user: &User) -> Vec<Value> {
    let files =
        user.attachments.iter().map(|file| json!({ "inlineData": { "mimeType": file.media_type, "data": file.data } }));
    files.chain(text_part(&user.text)).collect()
}

fn foreign_parts(said: &Assistant) -> Vec<Value> {
    let calls = said.calls.iter().enumerate().map(|(index, call)| {
        let mut part = json!({ "functionCall": { "name": call.name, "args": call.replayable_arguments() } });
        set(&mut part, "thoughtSignature", (index == 0).then_some(PLACEHOLDER_SIGNATURE));
        part
    });
    text_part(&said.text).into_iter().chain(calls).collect()
}

#[derive(Default)]
struct Assembly {
    parts: Vec<Value>,
    /// The latest. One may also come part of the way through, in case the connection is lost.
    token: Option<String>,
}

impl Assembly {
    fn part(&mut self, part: &Value, reply: &mut Reply) {
        let said = if part["thought"] == true { &mut reply.reasoning } else { &mut reply.text };
        *said += text(&part["text"]).unwrap_or_default();
        if let Some(function) = part.get("functionCall").filter(|function| function.is_object()) {
            reply.calls.push(call(&function["id"], &function["name"], &function["args"]));
        }
        let is_plain = |part: &Value| part["text"].is_string() && part.as_object().is_some_and(|keys| keys.len() == 1);
        match self.parts.last_mut() {
            Some(last) if is_plain(last) && is_plain(part) => append(&mut last["text"], &part["text"]),
            _ if is_plain(part) && part["text"] == "" => {}
            _ => self.parts.push(part.clone()),
        }
    }
}

impl Decoder for Assembly {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError> {
        let candidate = &event["candidates"][0];
        let parts = list(&candidate["content"]["parts"]);
        parts.iter().for_each(|part| self.part(part, reply));
        if let Some(token) = text(&candidate["continuationToken"]) {
            self.token = Some(token.into());
            reply.continuation = Some(token.into());
        } else if !parts.is_empty() {
            // To go on from an older token would repeat these.
            reply.continuation = None;
        }
        if let Some(usage) = event.get("usageMetadata").filter(|usage| usage.is_object()) {
            let sum = |one: &str, other: &str| tokens(&usage[one]).saturating_add(tokens(&usage[other]));
            reply.usage = Usage {
                input: sum("promptTokenCount", "toolUsePromptTokenCount"),
                output: sum("candidatesTokenCount", "thoughtsTokenCount"),
                cached: tokens(&usage["cachedContentTokenCount"]),
                reasoning: tokens(&usage["thoughtsTokenCount"]),
                ..Usage::default()
            };
        }
        match text(&candidate["finishReason"]).or(text(&event["promptFeedback"]["blockReason"])) {
            None | Some("FINISH_REASON_UNSPECIFIED") if reply.stop.is_none() => return Ok(Flow::More),
            None | Some("FINISH_REASON_UNSPECIFIED") => {}
            Some("STOP") => drop(reply.stop.get_or_insert(Stop::End)),
            Some("MAX_TOKENS") => reply.stop = Some(Stop::Length),
            Some("MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL") => reply.stop = Some(Stop::BadCall),
            Some(other) => reply.stop = Some(Stop::Other(other.into())),
        }
        let is_paused = matches!(&reply.stop, Some(Stop::Other(reason)) if reason == CONTINUATION);
        reply.continuation = self.token.clone().filter(|_| is_paused);
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        // A gateway that drops `alt=sse` sends the events as one list.
        for event in body.as_array().map_or(std::slice::from_ref(body), Vec::as_slice) {
            error_body::check(event)?;
            self.event(event, reply)?;
        }
        if reply.stop.is_none() && self.parts.is_empty() {
            return Err(ProviderError::Malformed("JSON of another kind"));
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply) -> Option<Value> {
        let signed = self.parts.iter().any(|part| text(&part["thoughtSignature"]).is_some());
        (signed || !reply.calls.is_empty()).then(|| self.parts.clone().into())
    }
}

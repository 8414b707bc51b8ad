//! OpenAI's Responses format. Nothing is stored at the provider, so each request holds the whole history.

use serde_json::{Value, json};
use url::Url;

use super::{
    ProviderError, Reply, Request, Stop, error_body,
    fields::{list, set, text, tokens},
    openai::ChatCompletions,
    openai_reply::billed,
    wire::{Decoder, Flow, HttpRequest, Page, Wire, call, data_url, filled, locate},
};
use crate::{
    config::Target,
    domain::{Assistant, Json, Message, ToolSpec, Usage, User},
};

pub struct Responses;

impl Wire for Responses {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let maker = target.maker();
        let input = request.messages.iter().flat_map(|message| match message {
            Message::User(user) => vec![user_item(user)],
            Message::Assistant(said) => {
                said.native_for(&maker).and_then(Value::as_array).cloned().unwrap_or_else(|| assistant_items(said))
            }
            Message::Tool(result) => {
                vec![json!({ "type": "function_call_output", "call_id": result.call_id, "output": result.text })]
            }
        });
        let mut body =
            json!({ "model": target.model, "stream": request.stream, "store": false, "instructions": request.system });
        body["input"] = input.collect();
        set(&mut body, "max_output_tokens", request.controls.max_tokens);
        set(&mut body, "temperature", request.controls.temperature);
        set(&mut body, "reasoning", request.effort_name().map(|effort| json!({ "effort": effort })));
        set(&mut body, "tool_choice", request.forbids_calls().then_some("none"));
        let format = request.schema.map(|schema| {
            json!({ "format": { "type": "json_schema", "name": "answer", "schema": schema, "strict": false } })
        });
        set(&mut body, "text", format);
        HttpRequest { url: locate(&target.endpoint, "/v1", "/responses"), body }
    }

    fn offer<'a>(&self, _: &Target, tools: &'a [ToolSpec]) -> (&'static str, Json<'a>) {
        let functions = tools.iter().map(|tool| {
            let [name, description, schema] = tool.members("parameters");
            Json::object([("type", Json::Text("function")), name, description, schema, ("strict", Json::Flag(false))])
        });
        ("tools", Json::list(functions))
    }

    fn decoder(&self, _: &Target, request: &Request) -> Box<dyn Decoder> {
        Box::new(Assembly { max_tokens: request.controls.max_tokens, ..Assembly::default() })
    }

    fn listings(&self, target: &Target) -> Vec<Url> {
        ChatCompletions.listings(target)
    }

    fn page(&self, body: &Value) -> Option<Page> {
        ChatCompletions.page(body)
    }
}

fn user_item(user: &User) -> Value {
    let files = user.attachments.iter().map(|file| {
        if file.is_pdf() {
            json!({ "type": "input_file", "filename": file.name, "file_data": data_url(file) })
        } else {
            json!({ "type": "input_image", "image_url": data_url(file), "detail": "auto" })
        }
    });
    let parts: Value = std::iter::once(json!({ "type": "input_text", "text": user.text })).chain(files).collect();
    json!({ "role": "user", "content": parts })
}

fn assistant_items(said: &Assistant) -> Vec<Value> {
    let message = filled(&said.text).map(
        |text| json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] }),
    );
    let calls = said.calls.iter().map(|call| {
        let arguments = call.replayable_arguments().to_string();
        json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments })
    });
    message.into_iter().chain(calls).collect()
}

#[derive(Default)]
struct Assembly {
    items: Vec<Value>,
    /// How many of the streamed items are calls.
    calls: usize,
    max_tokens: Option<u64>,
    /// Whether the message that is arriving says what the model is about to do, and is no part of its answer.
    in_commentary: bool,
}

fn is_commentary(item: &Value) -> bool {
    item["phase"] == "commentary"
}

/// Before another message.
fn end_paragraph(text: &mut String) {
    if !text.is_empty() && !text.ends_with("\n\n") {
        *text += if text.ends_with('\n') { "\n" } else { "\n\n" };
    }
}

impl Assembly {
    fn end(&mut self, response: &Value, status: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let usage = &response["usage"];
        reply.usage = Usage {
            input: tokens(&usage["input_tokens"]),
            output: tokens(&usage["output_tokens"]),
            cached: tokens(&usage["input_tokens_details"]["cached_tokens"]),
            cache_written: tokens(&usage["input_tokens_details"]["cache_write_tokens"]),
            reasoning: tokens(&usage["output_tokens_details"]["reasoning_tokens"]),
            cost: billed(usage),
        };
        error_body::check(response)?;
        if self.items.is_empty() {
            self.items = list(&response["output"]).to_vec();
        }
        let messages = self.items.iter().filter(|item| item["type"] == "message");
        let parts = messages.clone().flat_map(|item| list(&item["content"]));
        if reply.text.is_empty() {
            for message in messages.filter(|message| !is_commentary(message)) {
                end_paragraph(&mut reply.text);
                let parts = list(&message["content"]).iter();
                reply.text.extend(parts.filter_map(|part| text(&part["text"]).or(text(&part["refusal"]))));
            }
        }
        reply.stop = Some(match (status, text(&response["incomplete_details"]["reason"])) {
            _ if parts.clone().any(|part| part["type"] == "refusal") => Stop::Other("refusal".into()),
            (_, Some("max_output_tokens")) => Stop::Length,
            // llama.cpp calls an answer complete even when the limit cut it off.
            ("completed", _) if self.max_tokens.is_some_and(|limit| reply.usage.output >= limit) => Stop::Length,
            ("completed", _) => Stop::End,
            (status, reason) => Stop::Other(reason.unwrap_or(status).into()),
        });
        Ok(())
    }
}

impl Decoder for Assembly {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<Flow, ProviderError> {
        let delta = text(&event["delta"]).unwrap_or_default();
        match text(&event["type"]).and_then(|kind| kind.strip_prefix("response.")) {
            Some("output_item.added") if event["item"]["type"] == "message" => {
                self.in_commentary = is_commentary(&event["item"]);
                if !self.in_commentary {
                    end_paragraph(&mut reply.text);
                }
            }
            Some("output_text.delta") if self.in_commentary => reply.reasoning += delta,
            Some("output_text.delta" | "refusal.delta") => reply.text += delta,
            Some("reasoning_text.delta" | "reasoning_summary_text.delta") => reply.reasoning += delta,
            Some("output_item.done") if event["item"].is_object() => {
                if event["item"]["type"] == "function_call" {
                    self.calls += 1;
                }
                self.items.push(event["item"].clone());
            }
            Some(status @ ("completed" | "incomplete" | "failed" | "cancelled")) => {
                let response = &event["response"];
                return self.end(response, text(&response["status"]).unwrap_or(status), reply).map(|()| Flow::End);
            }
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        if !body["output"].is_array() {
            return Err(ProviderError::Malformed("JSON of another kind"));
        }
        self.end(body, text(&body["status"]).unwrap_or("completed"), reply)
    }

    fn held_calls(&self) -> usize {
        self.calls
    }

    fn finish(&mut self, reply: &mut Reply) -> Option<Value> {
        for item in self.items.iter_mut().filter(|item| item["type"] == "function_call") {
            let call = call(&item["call_id"], &item["name"], &item["arguments"]);
            if call.parse_arguments().is_err() {
                item["arguments"] = "{}".into();
            }
            reply.calls.push(call);
        }
        // Without its encrypted content a reasoning item points at stored state, and there is none.
        self.items.retain(|item| item["type"] != "reasoning" || text(&item["encrypted_content"]).is_some());
        let needed = self.items.iter().any(|item| item["type"] == "reasoning" || text(&item["phase"]).is_some());
        needed.then(|| std::mem::take(&mut self.items).into())
    }
}

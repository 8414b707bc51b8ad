//! Reading a reply in Chat Completions' format, as its many imitators really write it.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{
    ProviderError, Reply, Stop, error_body,
    fields::{append, arguments, list, set, text, tokens},
    reply::MAX_CALLS,
    text_chunk::TextChunks,
    wire::{Decoder, Flow},
};
use crate::domain::{Cost, Money, ToolCall, Usage};

#[derive(Default)]
pub struct Assembly {
    /// Whether reasoning must come back with an answer too, and not only with calls.
    keeps_all_reasoning: bool,
    max_tokens: Option<u64>,
    /// Whether the last event held usage and nothing of the reply.
    ends_in_usage: bool,
    /// The `index` that each call arrived with.
    indexes: Vec<Option<u64>>,
    /// Signatures that must come back with a call, by its position.
    extra_content: Map<String, Value>,
    reasoning_content: String,
    reasoning_details: Vec<Value>,
    refused: bool,
    text_chunks: TextChunks,
}

impl Assembly {
    pub fn new(keeps_all_reasoning: bool, max_tokens: Option<u64>) -> Self {
        Self { keeps_all_reasoning, max_tokens, ..Self::default() }
    }

    fn choice(&mut self, choice: &Value, message: &Value, reply: &mut Reply) {
        reply.text += text(&message["content"]).unwrap_or_default();
        reply.text.extend(
            list(&message["content"])
                .iter()
                .filter(|part| part["type"] == "text")
                .filter_map(|part| text(&part["text"])),
        );
        self.reasoning_content += text(&message["reasoning_content"]).unwrap_or_default();
        reply.reasoning += text(&message["reasoning_content"]).or(text(&message["reasoning"])).unwrap_or_default();
        let thoughts = list(&message["content"]).iter().flat_map(|part| list(&part["thinking"]));
        reply.reasoning.extend(thoughts.filter_map(|thought| text(&thought["text"])));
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
            Some(reason) if reason.to_lowercase().contains("malformed_function_call") => {
                reply.stop = Some(Stop::BadCall)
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
            // The reply will be refused, and each further fragment would be compared with all those calls.
            if reply.calls.len() > MAX_CALLS {
                break;
            }
            self.fragment(fragment, self.position(fragment, &reply.calls), &mut reply.calls);
        }
        read_usage(&event["x_groq"]["usage"], reply);
        read_usage(&event["usage"], reply);
        let delta = &choice["delta"];
        let is_empty = text(&delta["content"]).is_none() && list(&delta["tool_calls"]).is_empty();
        self.ends_in_usage = event["usage"].is_object() && is_empty && reply.reasoning.is_empty();
        error_body::check(&event["x_groq"])?;
        Ok(Flow::More)
    }

    fn only_text<'a>(&mut self, json: &'a str) -> Option<Cow<'a, str>> {
        self.text_chunks.read(json).inspect(|_| self.ends_in_usage = false)
    }

    /// Some servers give no finish reason. One that has added up the usage did not break off.
    fn done(&mut self, reply: &mut Reply) {
        let is_full = self.max_tokens.is_some_and(|limit| reply.usage.output >= limit);
        if self.ends_in_usage {
            reply.stop.get_or_insert(if is_full { Stop::Length } else { Stop::End });
        }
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
        let is_wanted = self.keeps_all_reasoning || !reply.calls.is_empty();
        let reasoning = Some(self.reasoning_content.as_str()).filter(|text| !text.is_empty() && is_wanted);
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
            cost: billed(usage),
        };
    }
}

/// What OpenRouter or xAI says that it charged.
pub fn billed(usage: &Value) -> Cost {
    // With the user's own key for the host behind it, OpenRouter's `cost` is only its fee.
    let upstream =
        if usage["is_byok"] == true { usage["cost_details"]["upstream_inference_cost"].as_f64() } else { Some(0.0) };
    let openrouter = usage["cost"].as_f64().zip(upstream).map(|(own, upstream)| own + upstream);
    let xai = usage["cost_in_usd_ticks"].as_f64().map(|ticks| ticks / 1e10);
    openrouter.or(xai).and_then(Money::from_dollars).map_or(Cost::Unset, Cost::Known)
}

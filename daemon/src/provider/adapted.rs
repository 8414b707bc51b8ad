//! A request as its model can take it.

use std::borrow::Cow;

use serde_json::json;

use super::{
    Class, ProviderError, Quirks, Request, azure,
    described::{self, Described},
    history,
    lookup::Facts,
    reading::{Habits, Reader, Sieve, Wrapping},
    rejection::Rejection,
    wire::without,
};
use crate::{
    config::{Kind, Target},
    domain::{Controls, Message, ToolSpec},
};

/// What the user must know of the ways in which a request was changed to suit its model.
#[derive(Default)]
pub struct Changes {
    pub notices: Vec<String>,
    /// That it answers without some of its tools.
    pub shortfall: Option<String>,
}

pub struct Adapted<'a> {
    pub target: Cow<'a, Target>,
    messages: Cow<'a, [Message]>,
    tools: Cow<'a, [ToolSpec]>,
    /// In place of the messages and the tools.
    described: Option<Described>,
    controls: Controls,
    window: Option<u64>,
    pub changes: Changes,
}

impl<'a> Adapted<'a> {
    pub fn new(
        target: &'a Target,
        request: &Request<'a>,
        facts: Facts,
        quirks: &Quirks,
    ) -> Result<Self, ProviderError> {
        let lacks_tools = !request.tools.is_empty() && described::lacks_tools(target, facts);
        let target = if quirks.needs_responses { Cow::Owned(in_responses(target)) } else { Cow::Borrowed(target) };
        let mut changes = Changes::default();
        let must_describe = lacks_tools && request.may_describe;
        let mut tools = match quirks.tools(&target, request.tools) {
            _ if must_describe => Cow::default(),
            _ if lacks_tools => {
                let model = &target.model;
                changes.shortfall =
                    Some(format!("{model} has no tool calling, so it answers without looking at this machine"));
                Cow::default()
            }
            // These two have no way to forbid calls.
            _ if !request.may_call && matches!(target.kind, Kind::Bedrock | Kind::Ollama) => Cow::default(),
            Some((fewer, shortfall)) => {
                changes.shortfall = Some(shortfall);
                Cow::Owned(fewer)
            }
            None => Cow::Borrowed(request.tools),
        };
        quirks.fit_descriptions(&mut tools, &target.model, &mut changes.notices);
        let keeps_calls = must_describe || !tools.is_empty();
        let messages = history::fit(&target, request.messages, keeps_calls, (facts, quirks), &mut changes.notices)?;
        let mut wanted = request.controls;
        let mut described = None;
        if must_describe {
            let described = described.insert(Described::new(&Request { messages: &messages, ..*request }));
            changes.shortfall = described::shortfall(&target, request.tools);
            if described.is_stuck && !quirks.no_schema {
                changes.shortfall = Some(format!("{} is stuck, so it must answer with no more calls", target.model));
            }
            if !json!(request.extra).to_string().contains("\"temperature\"") {
                wanted.temperature.get_or_insert(described::TEMPERATURE);
            }
        }
        let controls = quirks.controls(wanted, &target.model, &mut changes.notices);
        let window = request.window.or(facts.context_window);
        Ok(Self { target, messages, tools, described, controls, window, changes })
    }

    pub fn request(&'a self, wanted: &Request<'a>, quirks: &'a Quirks) -> Request<'a> {
        let &Self { controls, window, .. } = self;
        let mut sent = Request { messages: &self.messages, tools: &self.tools, controls, window, quirks, ..*wanted };
        if let Some(Described { system, messages, schema, .. }) = &self.described {
            sent = Request { system, messages, schema: Some(schema), ..sent };
        }
        Request { schema: sent.schema.filter(|_| !quirks.no_schema), ..sent }
    }

    pub fn describes_tools(&self) -> bool {
        self.described.is_some()
    }

    /// The schema for described tools is ash's own addition, so it is the first suspect in a refusal of any wording.
    pub fn without_its_own_schema(&self, why: &Rejection, quirks: &Quirks) -> Option<Quirks> {
        let is_suspect = matches!(why.status, Some(400 | 422)) && why.class() == Class::Fatal;
        (self.describes_tools() && is_suspect && !quirks.no_schema)
            .then(|| Quirks { no_schema: true, ..quirks.clone() })
    }

    /// For the reply to `wanted`.
    pub fn reader(&self, target: &Target, wanted: &Request) -> Reader {
        let plain = if wanted.schema.is_some() { Wrapping::PlainJson } else { Wrapping::Plain };
        let wrapping = self.described.as_ref().map_or(plain, |described| described.wrapping);
        let tools = wanted.tools.iter().map(|tool| tool.name.clone()).collect();
        Reader::new(Sieve::new(tools, wrapping), Habits::of(target, wanted.messages))
    }
}

/// The same server and model, in Responses' format.
fn in_responses(target: &Target) -> Target {
    match target.kind {
        Kind::Azure => Target { endpoint: azure::responses_endpoint(target), api_version: None, ..target.clone() },
        _ => Target {
            kind: Kind::Responses,
            endpoint: without(&target.endpoint, &["/chat/completions"]),
            ..target.clone()
        },
    }
}

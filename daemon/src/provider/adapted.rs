//! A request as its model can take it.

use std::borrow::Cow;

use super::{ProviderError, Quirks, Request, azure, history, lookup::Facts, wire::without};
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
        let (target, mut changes) = (
            if quirks.needs_responses { Cow::Owned(in_responses(target)) } else { Cow::Borrowed(target) },
            Changes::default(),
        );
        let tools = match quirks.tools(&target, request.tools) {
            // These two have no way to forbid calls.
            _ if !request.may_call && matches!(target.kind, Kind::Bedrock | Kind::Ollama) => Cow::default(),
            Some((fewer, shortfall)) => {
                changes.shortfall = Some(shortfall);
                Cow::Owned(fewer)
            }
            None => Cow::Borrowed(request.tools),
        };
        let messages =
            history::fit(&target, request.messages, !tools.is_empty(), (facts, quirks), &mut changes.notices)?;
        let controls = quirks.controls(request.controls, &target.model, &mut changes.notices);
        Ok(Self { target, messages, tools, controls, window: request.window.or(facts.context_window), changes })
    }

    pub fn request(&'a self, wanted: &Request<'a>, quirks: &'a Quirks) -> Request<'a> {
        let (schema, &Self { controls, window, .. }) = (wanted.schema.filter(|_| !quirks.no_schema), self);
        Request { messages: &self.messages, tools: &self.tools, schema, controls, window, quirks, ..*wanted }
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

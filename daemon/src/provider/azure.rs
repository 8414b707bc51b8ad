//! Azure OpenAI: OpenAI's formats at other addresses. The model's name is the deployment's.

use serde_json::Value;
use url::Url;

use super::{
    Request,
    openai::ChatCompletions,
    responses::Responses,
    wire::{Decoder, HttpRequest, Page, Wire, escape},
};
use crate::{
    config::Target,
    domain::{Json, ToolSpec},
};

const VERSION: &str = "2024-10-21";

pub struct Azure;

/// Recent models take tools only through Responses, which an endpoint chooses by naming it, or a refusal does.
fn wants_responses(target: &Target) -> bool {
    target.endpoint.path().trim_end_matches('/').ends_with("/responses")
}

fn format(target: &Target) -> &'static dyn Wire {
    if wants_responses(target) { &Responses } else { &ChatCompletions }
}

/// Of the same resource.
pub fn responses_endpoint(target: &Target) -> Url {
    let mut url = target.endpoint.clone();
    url.set_path(&format!("{}/openai/v1/responses", split(target).0));
    url.set_query(None);
    url
}

/// The endpoint's path, before and after its `/openai`.
fn split(target: &Target) -> (&str, &str) {
    let path = target.endpoint.path().trim_end_matches('/');
    path.rsplit_once("/openai").unwrap_or((path.trim_end_matches("/v1"), ""))
}

/// The endpoint may be the resource, its `/openai/v1`, a deployment, or the whole address from the portal.
fn address(target: &Target, operation: &str, in_deployment: bool) -> Url {
    let (root, rest) = split(target);
    let versioned = rest.starts_with("/v1");
    let scope = match rest.strip_prefix("/deployments/").and_then(|rest| rest.split('/').next()) {
        _ if versioned => "/v1".into(),
        _ if !in_deployment => String::new(),
        Some(deployment) => format!("/deployments/{deployment}"),
        None => format!("/deployments/{}", escape(&target.model)),
    };
    let mut url = target.endpoint.clone();
    url.set_path(&format!("{root}/openai{scope}{operation}"));
    let version = target.api_version.as_deref().or((!versioned).then_some(VERSION));
    if let Some(version) = version.filter(|_| url.query_pairs().all(|(name, _)| name != "api-version")) {
        url.query_pairs_mut().append_pair("api-version", version);
    }
    url
}

impl Wire for Azure {
    fn encode(&self, target: &Target, request: &Request) -> HttpRequest {
        let url = if wants_responses(target) {
            address(target, "/responses", false)
        } else {
            address(target, "/chat/completions", true)
        };
        HttpRequest { url, ..format(target).encode(target, request) }
    }

    fn offer<'a>(&self, target: &Target, tools: &'a [ToolSpec]) -> (&'static str, Json<'a>) {
        format(target).offer(target, tools)
    }

    fn decoder(&self, target: &Target, request: &Request) -> Box<dyn Decoder> {
        format(target).decoder(target, request)
    }

    fn listings(&self, target: &Target) -> Vec<Url> {
        vec![address(target, "/models", false)]
    }

    fn page(&self, body: &Value) -> Option<Page> {
        ChatCompletions.page(body)
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("api-key")
    }

    fn takes_id(&self, target: &Target, id: &str) -> bool {
        format(target).takes_id(target, id)
    }
}

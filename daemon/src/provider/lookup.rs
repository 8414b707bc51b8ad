//! Asking a server about its models.

use std::{collections::HashSet, time::Duration};

use reqwest::header::{HeaderMap, SERVER};
use serde_json::{Value, json};
use url::Url;

use super::{
    ModelInfo, ProviderError, Request,
    fields::{list, text},
    formats,
    memory::{DAY, Memory},
    ollama,
    transport::fetch_json,
    wire::{locate, may, without},
};
use crate::{
    config::{Kind, Settings, Target},
    domain::Prices,
    net::Http,
    policy,
};

const MAX_PAGES: usize = 50;
/// A local server can be restarted with another model under the same name, and one that did not answer may yet.
const BRIEFLY: Duration = Duration::from_secs(300);
const PATIENCE: Duration = Duration::from_secs(5);

static FACTS: Memory<Facts> = Memory::new();
/// Those that no setting names as such.
static LLAMA_CPP_SERVERS: Memory<()> = Memory::new();

/// What a server says of one model. The default is that nothing is known.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// A local server would drop these two without a word.
    pub lacks_tools: bool,
    pub lacks_vision: bool,
    pub context_window: Option<u64>,
    pub prices: Prices,
}

pub fn cached_facts(target: &Target) -> Facts {
    FACTS.get(target).unwrap_or_default()
}

/// Whether the request cannot be written well without them.
pub fn needs_facts(target: &Target, request: &Request) -> bool {
    match target.kind {
        Kind::Ollama => request.window.is_none() || request.messages.iter().any(|it| !it.attachments().is_empty()),
        _ => !request.tools.is_empty() && is_llama_cpp(target),
    }
}

/// Whether a llama.cpp server that nobody has named as one has just left out the tools without a word.
pub async fn has_dropped_tools(http: &Http, settings: &Settings, target: &Target, response: &HeaderMap) -> bool {
    if target.preset.is_some() || response.get(SERVER).is_none_or(|name| name != "llama.cpp") || is_llama_cpp(target) {
        return false;
    }
    // From now on it is asked first. A request in vain would push the right one out of its cache.
    LLAMA_CPP_SERVERS.keep(target, (), DAY);
    fresh_facts(http, settings, target).await.lacks_tools
}

fn is_llama_cpp(target: &Target) -> bool {
    target.preset == Some("llama.cpp") || LLAMA_CPP_SERVERS.get(target).is_some()
}

/// Whether [`facts`] could bring prices that are not known yet.
pub fn may_list_prices(target: &Target) -> bool {
    FACTS.get(target).is_none()
        && matches!(target.kind, Kind::OpenAi | Kind::Responses)
        && matches!(target.preset, None | Some("openrouter" | "together" | "xai"))
}

/// A failure here is left for the chat request to meet and report.
pub async fn facts(http: &Http, settings: &Settings, target: &Target) -> Facts {
    match FACTS.get(target) {
        Some(facts) => facts,
        None => fresh_facts(http, settings, target).await,
    }
}

async fn fresh_facts(http: &Http, settings: &Settings, target: &Target) -> Facts {
    let (facts, time) = match tokio::time::timeout(PATIENCE, ask_about(http, settings, target)).await {
        Ok(Ok(facts)) => (facts, if policy::is_local(&target.endpoint, false) { BRIEFLY } else { DAY }),
        Ok(Err(ProviderError::Rejected(why))) if why.status == Some(404) && is_llama_cpp(target) => {
            (Facts::default(), BRIEFLY)
        }
        // The one may be about to have the model pulled, and the other to have it loaded.
        _ if target.kind == Kind::Ollama || is_llama_cpp(target) => return Facts::default(),
        _ => (Facts::default(), BRIEFLY),
    };
    FACTS.keep(target, facts, time);
    facts
}

async fn ask_about(http: &Http, settings: &Settings, target: &Target) -> Result<Facts, ProviderError> {
    let get = |url, body| fetch_json(http, settings, target, url, body);
    Ok(match (target.kind, target.preset) {
        (Kind::Ollama, _) => from_ollama(
            &get(ollama::url(target, "/api/show"), Some(json!({ "model": target.model }).to_string())).await?,
        ),
        _ if is_llama_cpp(target) => from_llama_cpp(&get(beside_v1(target, "/props"), None).await?),
        (_, Some("lmstudio")) => {
            let listing = get(beside_v1(target, "/api/v0/models"), None).await?;
            let model = list(&listing["data"]).iter().find(|model| model["id"] == target.model);
            Facts { context_window: model.and_then(|it| it["loaded_context_length"].as_u64()), ..Facts::default() }
        }
        (Kind::Azure | Kind::Bedrock, _) | (_, Some("openai" | "deepseek" | "ollama")) => Facts::default(),
        _ => {
            let model = models(http, settings, target).await?.into_iter().find(|model| model.id == target.model);
            let ModelInfo { context_window, prices, .. } = model.unwrap_or_default();
            Facts { context_window, prices, ..Facts::default() }
        }
    })
}

fn beside_v1(target: &Target, path: &str) -> Url {
    locate(&without(&target.endpoint, &["/v1/chat/completions", "/v1"]), "", path)
}

fn from_ollama(show: &Value) -> Facts {
    let mut info = show["model_info"].as_object().into_iter().flatten();
    let maximum = info.find(|(key, _)| key.split_once('.').is_some_and(|(_, name)| name == "context_length"));
    let affordable = if text(&show["remote_host"]).is_some() { u64::MAX } else { ollama::DEFAULT_WINDOW };
    Facts {
        lacks_tools: !may(&show["capabilities"], "tools"),
        lacks_vision: !may(&show["capabilities"], "vision"),
        context_window: Some(
            maximum.and_then(|(_, size)| size.as_u64()).map_or(ollama::DEFAULT_WINDOW, |size| size.min(affordable)),
        ),
        ..Facts::default()
    }
}

fn from_llama_cpp(props: &Value) -> Facts {
    Facts {
        lacks_tools: props["chat_template_caps"]["supports_tools"] == false,
        context_window: props["default_generation_settings"]["n_ctx"].as_u64().filter(|&size| size > 0),
        ..Facts::default()
    }
}

/// The models on offer, in the server's order, without those that its listing marks as unable to chat.
pub async fn models(http: &Http, settings: &Settings, target: &Target) -> Result<Vec<ModelInfo>, ProviderError> {
    // Ollama's own listing is the one that tells which models are remote.
    let wire = formats::of(if settings.is_ollama(target) { Kind::Ollama } else { target.kind });
    let (mut models, mut seen) = (Vec::new(), HashSet::new());
    for first in wire.listings(target) {
        let mut url = first.clone();
        for number in 1.. {
            let body = fetch_json(http, settings, target, url, None).await?;
            let page = wire.page(&body).ok_or(ProviderError::Malformed("JSON of another kind"))?;
            models.extend(page.models.into_iter().filter(|model| seen.insert(model.id.clone())));
            let Some((name, token)) = page.next else { break };
            if number == MAX_PAGES {
                return Err(ProviderError::Endless);
            }
            url = first.clone();
            url.query_pairs_mut().append_pair(name, &token);
        }
    }
    Ok(models)
}

//! Asking a server about its models.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    ModelInfo, ProviderError, Request, formats, ollama,
    transport::fetch_json,
    wire::{locate, may, without},
};
use crate::{
    config::{Kind, Settings, Target},
    domain::Message,
    net::Http,
};

const MAX_PAGES: usize = 50;
const MAX_CACHED: usize = 64;
/// A local server can be restarted with another model under the same name.
const FRESH: Duration = Duration::from_secs(300);
const PATIENCE: Duration = Duration::from_secs(5);

static CACHE: Mutex<BTreeMap<String, (Instant, Facts)>> = Mutex::new(BTreeMap::new());

/// What a local server would otherwise drop without a word. The default is that nothing is known.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub lacks_tools: bool,
    pub lacks_vision: bool,
    context_window: Option<u64>,
}

impl Facts {
    pub fn applied_to(self, target: &Target) -> Cow<'_, Target> {
        match (target.context_window, self.context_window) {
            (None, Some(_)) => Cow::Owned(Target { context_window: self.context_window, ..target.clone() }),
            _ => Cow::Borrowed(target),
        }
    }
}

fn cache_key(target: &Target) -> String {
    format!("{:?} {} {:?} {}", target.kind, target.endpoint, target.socket, target.model)
}

pub fn cached(target: &Target) -> Option<Facts> {
    let cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    cache.get(&cache_key(target)).filter(|(at, _)| at.elapsed() < FRESH).map(|(_, facts)| *facts)
}

/// A failure here is left for the chat request to meet and report.
pub async fn facts(http: &Http, settings: &Settings, target: &Target, request: &Request<'_>) -> Facts {
    let attaches = |message: &Message| matches!(message, Message::User(user) if !user.attachments.is_empty());
    let (url, body, read): (_, _, fn(&Value) -> Facts) = match target.kind {
        Kind::Ollama if target.context_window.is_none() || request.messages.iter().any(attaches) => {
            (ollama::url(target, "/api/show"), Some(json!({ "model": target.model }).to_string()), from_ollama)
        }
        _ if target.preset == Some("llama.cpp") && !request.tools.is_empty() => {
            (locate(&without(&target.endpoint, &["/v1/chat/completions", "/v1"]), "", "/props"), None, from_llama_cpp)
        }
        _ => return Facts::default(),
    };
    if let Some(facts) = cached(target) {
        return facts;
    }
    let facts = match tokio::time::timeout(PATIENCE, fetch_json(http, settings, target, url, body)).await {
        Ok(Ok(body)) => read(&body),
        // To Ollama a 404 means a model that may be pulled in a moment.
        Ok(Err(ProviderError::Rejected(why))) if why.status == Some(404) && target.kind != Kind::Ollama => {
            Facts::default()
        }
        _ => return Facts::default(),
    };
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(cache_key(target), (Instant::now(), facts));
    facts
}

fn from_ollama(show: &Value) -> Facts {
    let mut info = show["model_info"].as_object().into_iter().flatten();
    let maximum = info.find(|(key, _)| key.split_once('.').is_some_and(|(_, name)| name == "context_length"));
    Facts {
        lacks_tools: !may(&show["capabilities"], "tools"),
        lacks_vision: !may(&show["capabilities"], "vision"),
        context_window: maximum.and_then(|(_, size)| size.as_u64()).map(|size| size.min(ollama::DEFAULT_WINDOW)),
    }
}

fn from_llama_cpp(props: &Value) -> Facts {
    Facts { lacks_tools: props["chat_template_caps"]["supports_tools"] == false, ..Facts::default() }
}

/// The models on offer, in the server's order, without those that its listing marks as unable to chat.
pub async fn models(http: &Http, settings: &Settings, target: &Target) -> Result<Vec<ModelInfo>, ProviderError> {
    let wire = formats::of(target.kind);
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

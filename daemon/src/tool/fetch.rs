//! `fetch_url`: a web page as text.

use encoding_rs::{Encoding, UTF_8};
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use url::Url;

use super::{
    CallError, Outcome, Parsed,
    definition::{Tool, string},
    html,
};
use crate::{
    config::Settings,
    exec::Captured,
    net::fetch::{self, FetchError},
    policy::{
        Intent,
        fetch::{FETCH_URL, may_fetch},
    },
};

const MAX_BODY_BYTES: usize = 2 << 20;
const MAX_URL_BYTES: usize = 2048;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
}

pub fn tool(settings: &Settings) -> Option<Tool> {
    let parse = |Arguments { url }| {
        let url =
            Url::parse(&url).map_err(|_| CallError::Invalid("url must be a whole URL, starting with https://"))?;
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(CallError::Invalid("url is longer than 2048 bytes"));
        }
        Ok(Parsed { summary: format!("fetch {url}"), intent: Intent::Fetch(url) })
    };
    may_fetch(settings)
        .then(|| Tool::new(FETCH_URL, "GET an http(s) URL and return it as text.", [string("url")], parse))
}

pub async fn run(url: Url, settings: &Settings) -> Outcome {
    let patience = settings.tools.timeout;
    match tokio::time::timeout(patience, page(url, settings)).await {
        Ok(fetched) => fetched.unwrap_or_else(Outcome::failed),
        Err(_) => {
            Outcome::failed(format!("timed out after {}; see ASH_TOOL_TIMEOUT", humantime::format_duration(patience)))
        }
    }
}

async fn page(asked: Url, settings: &Settings) -> Result<Outcome, FetchError> {
    let response = fetch::get(asked.clone(), settings).await?;
    let (status, url) = (response.status(), response.url().clone());
    let label = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let label = label.to_lowercase();
    let (media, parameters) = label.split_once(';').unwrap_or((&label, ""));
    let not_text = Outcome::failed(format!("HTTP {status}, but the content is not text"));
    if !may_be_text(media.trim()) {
        return Ok(not_text);
    }
    let (is_html, encoding, output_max) = (media.contains("html"), encoding(parameters), settings.tools.output_max);
    let (body, cut) = fetch::body(response, MAX_BODY_BYTES).await?;
    let convert = move || {
        let (text, ..) = encoding.decode(&body);
        if text.contains('\0') {
            return not_text;
        }
        let text = if is_html { html::to_text(&text).into() } else { text };
        let moved = (url != asked && url.as_str().len() <= MAX_URL_BYTES).then(|| format!(" from {url}"));
        let (mut page, mut remark) = (Captured::of(text.as_bytes(), output_max), String::new());
        if cut {
            page.break_off();
            remark = format!("; only the first {} MiB were read", MAX_BODY_BYTES >> 20);
        }
        Outcome::new(format!("HTTP {status}{remark}"), !status.is_success())
            .with_note(format!("[HTTP {status}{}{remark}]", moved.unwrap_or_default()))
            .with_output(page)
    };
    Ok(tokio::task::spawn_blocking(convert).await.unwrap_or_else(Outcome::failed))
}

fn may_be_text(media: &str) -> bool {
    let format = media.rsplit(['/', '+', '-']).next().unwrap_or_default();
    media.is_empty()
        || media.starts_with("text/")
        || ["json", "ndjson", "xml", "yaml", "toml", "javascript", "sh"].contains(&format)
}

fn encoding(parameters: &str) -> &'static Encoding {
    let charset = parameters.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
    charset.and_then(|name| Encoding::for_label(name.trim_matches('"').as_bytes())).unwrap_or(UTF_8)
}

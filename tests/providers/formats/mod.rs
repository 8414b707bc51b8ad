//! Every wire format, against a scripted server that follows the vendor's published description.

use serde_json::Value;

use crate::support::{wire::Format, *};

/// Makes a test of each check, such as `formats::exchange::in_every_format::failures_are_reported_and_run_nothing`.
macro_rules! in_every_format {
    ($($check:ident),+ $(,)?) => {
        mod in_every_format {
            $(#[test]
            fn $check() {
                crate::providers::formats::check_each(super::$check);
            })+
        }
    };
}

mod compatible;
mod content;
mod continuation;
mod controls;
mod damage;
mod exchange;
mod listings;
mod many_calls;
mod native;
mod refusals;
mod sigv4;
mod written_calls;

/// `AI_PROVIDER`, and the path of `AI_ENDPOINT`.
fn selection(format: Format) -> (&'static str, &'static str) {
    match format {
        Format::Chat => ("openai", "/v1"),
        Format::Azure => ("azure", ""),
        Format::Responses => ("openai-responses", "/v1"),
        Format::Anthropic => ("anthropic", "/v1"),
        Format::Gemini => ("gemini", "/v1beta"),
        Format::Ollama => ("ollama", ""),
        Format::Cohere => ("cohere", "/v2"),
        Format::Bedrock => ("bedrock", ""),
    }
}

fn base() -> World {
    World::new().with("ASH_ALLOW", "echo").with("ASH_RETRY_BASE_DELAY", "1ms")
}

fn world(format: Format) -> World {
    let mut w = base();
    select(&mut w, format);
    w
}

fn select(w: &mut World, format: Format) {
    let (name, path) = selection(format);
    w.set("AI_PROVIDER", name);
    w.set("AI_ENDPOINT", w.provider.origin() + path);
}

/// The formats share a daemon, whose first question costs more than most checks. Each has a new provider.
fn check_each(check: fn(&World, Format)) {
    use Format::*;

    let mut w = base();
    for format in [Chat, Azure, Responses, Anthropic, Gemini, Ollama, Cohere, Bedrock] {
        println!("in the format {format:?}");
        w.provider = Provider::start();
        select(&mut w, format);
        check(&w, format);
    }
}

/// Points `config.toml` at the world's server, as this preset with these further settings.
fn configure(w: &World, preset: &str, settings: &str) {
    // These two have no fixed host, and so no preset.
    let key = if matches!(preset, "azure" | "bedrock") { "kind" } else { "preset" };
    let endpoint = w.provider.endpoint();
    let table =
        format!("[providers.x]\n{key} = '{preset}'\nendpoint = '{endpoint}'\napi_key_command = ['echo', '{KEY}']");
    w.write(".ash/config.toml", format!("model = 'x/m'\n{table}\n{settings}\n"));
}

fn preset(name: &str, settings: &str) -> World {
    let w = base().unconfigured();
    configure(&w, name, settings);
    w
}

/// A question in the world's one lasting conversation.
fn chat(w: &World) -> Invocation {
    w.ash(&["-s", "chat", "hello there"])
}

fn echo(word: &str) -> Step {
    command(&["echo", word])
}

/// Whether `value` has all that `pattern` has. Arrays must be of one length, and `null` stands for an absent key.
fn fits(value: &Value, pattern: &Value) -> bool {
    match (value, pattern) {
        (Value::Object(_), Value::Object(keys)) => keys.iter().all(|(key, pattern)| fits(&value[key], pattern)),
        (Value::Array(items), Value::Array(patterns)) => {
            items.len() == patterns.len() && items.iter().zip(patterns).all(|(item, pattern)| fits(item, pattern))
        }
        _ => value == pattern,
    }
}

/// The parts of `value`, at any depth, that fit `pattern`.
fn find<'a>(value: &'a Value, pattern: &Value) -> Vec<&'a Value> {
    let children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|map| map.values()));
    fits(value, pattern).then_some(value).into_iter().chain(children.flat_map(|child| find(child, pattern))).collect()
}

/// Some part of the newest request must fit `pattern`.
#[track_caller]
fn assert_sent(w: &World, pattern: &Value) {
    let body = w.provider.last().body();
    assert!(!find(&body, pattern).is_empty(), "expected {pattern} in:\n{body}");
}

//! The variables with which vendors' own tools are pointed at a gateway, and Ollama's cloud models.

use serde_json::json;

use crate::support::*;

fn offline() -> World {
    let w = World::new().unconfigured();
    w.write(".ash/config.toml", "[network]\nallow_external = false\n");
    w
}

#[test]
fn a_key_goes_to_the_gateway_that_is_named_beside_it_and_not_to_the_vendor() {
    let w = offline();
    for (vendor, header, route, own) in [
        ("OPENAI", "authorization", "/v1/chat/completions", "https://api.openai.com/v1"),
        ("ANTHROPIC", "x-api-key", "/v1/messages", "https://api.anthropic.com"),
    ] {
        let key = format!("{vendor}-0123456789");
        let with_gateway = |ask: Invocation| {
            ask.env(&format!("{vendor}_BASE_URL"), w.provider.endpoint()).env(&format!("{vendor}_API_KEY"), &key)
        };
        with_gateway(w.ask()).ok();
        w.provider.last().headers[header].has(&key);
        assert_eq!(w.provider.last().route(), route);

        w.write(".ash/config.toml", "");
        with_gateway(w.ash(&["--dry-run", "hello there"])).env("AI_ENDPOINT", own).fails(2).has("_BASE_URL");
    }
}

#[test]
fn a_stored_key_does_not_follow_an_exported_address() {
    let w = World::new().unconfigured();
    let ask = || w.ask().env("OPENAI_BASE_URL", w.provider.endpoint());
    w.write(".ash/.ash_env", format!("OPENAI_API_KEY={KEY}\n"));
    ask().ok();
    assert!(!w.provider.last().headers.contains_key("authorization"));

    let table = format!("[providers.openai]\napi_key_command = ['echo', '{KEY}']\n");
    w.write(".ash/config.toml", &table);
    ask().fails(2).has("Give the provider an endpoint");
    w.write(".ash/config.toml", format!("{table}endpoint = '{}'\n", w.provider.endpoint()));
    ask().env("AI_MODEL", "m").ok();
    w.provider.last().headers["authorization"].has(KEY);
    ask().env("OPENAI_BASE_URL", "gateway").env("AI_MODEL", "m").ok();
    w.write(".ash/config.toml", "");
    ask().env("OPENAI_BASE_URL", "gateway").fails(2).has("OPENAI_BASE_URL");
}

#[test]
fn a_job_keeps_its_gateway_and_key() {
    let w = offline();
    let add = w.ash(&words("jobs add --every 1000h look")).env("ANTHROPIC_API_KEY", KEY);
    let added = add.env("ANTHROPIC_BASE_URL", w.provider.origin()).exits(0);
    added.stderr.has("with ANTHROPIC_BASE_URL");
    let id = added.stdout;
    w.ash(&["jobs", "run", id.trim()]).ok();
    until("it has asked", || w.provider.count() == 1);
    assert_eq!(w.provider.last().headers["x-api-key"], KEY);

    let (other, key) = (Provider::start(), "other-0123456789");
    w.write(".ash/config.toml", "[providers.anthropic]\n[network]\nallow_external = false\n");
    let edit = w.ash(&["jobs", "edit", id.trim(), "-m", "anthropic/m"]).env("ANTHROPIC_API_KEY", key);
    edit.env("ANTHROPIC_BASE_URL", other.origin()).ok();
    until("the first run has ended", || w.status()["runs"] == 0);
    w.ash(&["jobs", "run", id.trim()]).ok();
    until("it has asked the other", || other.count() == 1);
    assert_eq!((&*other.last().headers["x-api-key"], w.provider.count()), (key, 1));
}

#[test]
fn a_second_accounts_key_stays_with_the_vendor() {
    let w = World::new().unconfigured().with("MY_KEY", KEY);
    w.write(".ash/config.toml", "[providers.mine]\npreset = 'openai'\napi_key_env = 'MY_KEY'\n");
    let request = w.ash(&words("--dry-run hello there")).env("OPENAI_BASE_URL", w.provider.endpoint()).json();
    assert_eq!(request["url"], "https://api.openai.com/v1/responses");

    w.write(".ash/config.toml", "[network]\nallow_external = false\n[providers.anthropic]\napi_key_env = 'MY_KEY'\n");
    w.ask().env("ANTHROPIC_BASE_URL", w.provider.origin()).ok();
}

#[test]
fn azures_key_follows_its_endpoint_to_any_host() {
    let w = offline().with("AI_MODEL", "azure/deployment").with("AZURE_OPENAI_API_KEY", KEY);
    let ask = || w.ask().env("AZURE_OPENAI_ENDPOINT", w.provider.origin());
    w.write(".ash/config.toml", "[models.'azure/deployment']\nmax_tokens = 77\n");
    ask().ok();
    assert_eq!(w.provider.last().headers["api-key"], KEY);
    assert_eq!(w.provider.last().body()["max_completion_tokens"], 77);

    w.write(".ash/config.toml", "[providers.azure]\napi_key_command = ['echo', 'stored']\n");
    ask().fails(2).has("AZURE_OPENAI_ENDPOINT");
    w.write(".ash/.ash_env", format!("AZURE_OPENAI_ENDPOINT={}", Provider::start().origin()));
    ask().fails(2).has("AZURE_OPENAI_ENDPOINT");
}

#[test]
fn ollama_is_found_at_its_host_and_its_cloud_models_are_not_local() {
    let w = offline();
    let cloud = json!({"name": "big:latest", "remote_host": "https://ollama.com:443"});
    w.provider.on_lookup("/api/tags", document(&json!({"models": [cloud, {"name": "small"}]})));
    let host = w.provider.origin().replace("http://127.0.0.1", "0.0.0.0");
    let ash = |line| w.ash(&words(line)).env("OLLAMA_HOST", &host);
    for compatible in ["0", "1"] {
        let ash = |line| ash(line).env("ASH_ALWAYS_OPENAI_API", compatible);
        ash("-m ollama/ hello").ok();
        assert_eq!(w.provider.last().body()["model"], "small");
        for line in ["-m ollama/big hello", "-m ollama/library/BIG:latest hello", "-m ollama/other:120b-cloud hello"] {
            ash(line).fails(4).has("allow_external");
        }
    }
    ash("-m openai/big hello").env("OPENAI_BASE_URL", w.provider.endpoint()).fails(4);
    assert_eq!(w.provider.count(), 2);
    ash("models ollama").ok().has("big:latest (remote)");
    w.write(".ash/config.toml", "[limits]\ncost_per_day = 1\n");
    ash("-m ollama/big hello").exits(0).stderr.has("does not count it");
    ash("-m ollama/small hello").exits(0).stderr.lacks("does not count it");
}

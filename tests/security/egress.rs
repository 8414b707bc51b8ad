//! What leaves the machine, and where keys go.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
};

use crate::support::*;

#[test]
fn a_host_that_is_not_local_needs_permission_https_and_a_key() {
    let w = World::new();
    let dry = |endpoint: &str| w.ash(&["--dry-run", "hello there"]).env("AI_ENDPOINT", endpoint);
    dry("http://provider.invalid/v1").fails(4).has("https");
    dry("https://provider.invalid/v1").unset("AI_AUTH_TOKEN").fails(2).has("needs a key");
    dry("https://provider.invalid/v1").unset("AI_AUTH_TOKEN").env("AI_AUTH_TYPE", "none").ok();
    dry("https://user:pw@provider.invalid/v1").fails(2).lacks("pw@");
    dry("http://192.168.1.2/v1").ok();
    dry("http://192.168.1.2/v1").env("ASH_STRICT", "1").fails(4);
    w.write(".ash/config.toml", "[network]\nallow_external = false");
    dry("https://provider.invalid/v1").fails(4).has("allow_external");
    w.with("ASH_ALLOW", "curl").tool(command(&["curl", "--version"]), "refused").has("allow_external");
}

#[test]
fn a_key_stays_with_the_origin_that_it_was_configured_for() {
    let (w, other) = (World::new().unconfigured().with("AI_MODEL", "m").with("OPENAI_API_KEY", KEY), Provider::start());
    w.write(".ash/.ash_env", format!("AI_ENDPOINT={}\nAI_AUTH_TOKEN={KEY}", w.provider.endpoint()));
    w.write(".ash/config.toml", format!("[providers.other]\nendpoint = \"{}\"", other.endpoint()));
    w.ask().ok();
    w.ask().env("AI_ENDPOINT", other.endpoint()).ok();
    w.ash(&["-m", "other/m", "hello there"]).env("AI_AUTH_TOKEN", KEY).ok();
    assert!(w.provider.last().headers.contains_key("authorization"));
    assert!(
        other.count() == 2 && other.requests().iter().all(|request| !request.headers.contains_key("authorization"))
    );
    other.otherwise(failure(401, "no key"));
    w.ask().env("AI_ENDPOINT", other.endpoint()).fails(1).has("another endpoint");
}

#[test]
fn a_key_command_runs_once_and_its_key_is_stored_nowhere() {
    let w = World::new().unconfigured();
    w.write_script("bin/vault", &format!("echo run >> \"$HOME/runs\"; echo {KEY}; echo a note"));
    w.write("project/leak.txt", KEY);
    let config = format!(
        "model = \"p/m\"\n[providers.p]\nendpoint = \"{}\"\napi_key_command = [\"vault\"]",
        w.provider.endpoint()
    );
    w.write(".ash/config.toml", config);
    w.ash(&["my key is", KEY]).ok();
    w.tool(command(&["cat", "leak.txt"]), "ok").lacks(KEY);
    assert_eq!(w.provider.last().headers["authorization"], format!("Bearer {KEY}"));
    // Only an error about the key is a reason to ask the vault again.
    for (status, runs) in [(400, "run\n"), (404, "run\n"), (401, "run\nrun\n")] {
        w.provider.script([failure(status, "no")]);
        w.ask().fails(1);
        w.ask().ok();
        assert_eq!(w.read("runs"), runs);
    }
    w.ash(&["daemon", "stop"]).ok();
    for file in [".ash/ash.db", ".ash/logs/ashd.log"] {
        String::from_utf8_lossy(&std::fs::read(w.home.join(file)).unwrap()).lacks(KEY);
    }
    w.write_script("bin/vault", "echo locked >&2; exit 3");
    w.ask().fails(2).has("api_key_command").has("locked");
}

#[test]
fn secrets_in_input_are_masked_and_counted_unless_the_user_says_not() {
    let (w, token) = (World::new(), format!("ghp_{}", "a1B2c3".repeat(6)));
    w.write("project/notes.txt", &token);
    w.ash(&["-a", "notes.txt", "why"])
        .input(format!("port=1\n{token} {KEY}"))
        .exits(0)
        .stderr
        .has("masked 2 secrets from stdin")
        .has("masked 1");
    w.provider.last().newest().has("port=1").lacks(&token).lacks(KEY);
    w.ash(&["--no-redact", "why"]).input(token.clone()).ok();
    w.provider.last().newest().has(&token);
}

#[test]
fn the_callers_proxy_is_used_for_other_hosts_only() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let w = World::new()
        .with("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()))
        .with("ASH_RETRY_MAX_ATTEMPTS", "1");
    w.ask().ok();
    let asking = w.ask().env("AI_ENDPOINT", "https://provider.invalid/v1").start();
    let line = BufReader::new(proxy.accept().unwrap().0).lines().next().unwrap().unwrap();
    line.has("CONNECT provider.invalid:443");
    asking.finish().stderr.has("provider.invalid");
}

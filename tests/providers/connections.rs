//! Certificates, and connections that die.

use std::{
    io::Write,
    process::{ChildStdin, Stdio},
};

use crate::support::*;

const RELAY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/relay.py");
const CERTIFY: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";

/// In front of the world's provider. It lasts for as long as its stdin is open.
pub fn relay(w: &World, tls: &[&str]) -> (Running, ChildStdin, String) {
    let origin = w.provider.origin();
    let port = origin.rsplit(':').next().unwrap();
    let mut relay = w.program("python3", &[&[RELAY, port], tls].concat()).stdin(Stdio::piped()).start();
    let port = relay.await_stderr(".").trim().trim_start_matches("port ").trim_end_matches('.').to_owned();
    let stdin = relay.take_stdin();
    (relay, stdin, port)
}

/// Writes `cert` and `key` for 127.0.0.1, its issuer's certificate as `ca`, and another CA's as `unrelated` says.
pub fn certify_by_a_ca(w: &World, unrelated: &str) {
    w.shell(&format!(
        "{CERTIFY} -subj /CN=Corp -keyout ca.key -out ca; {CERTIFY} -subj /CN=Other -keyout other.key -out {unrelated}
        {CERTIFY} -subj /CN=llm -CA ca -CAkey ca.key -keyout key -out cert -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=CA:FALSE"
    ));
}

#[test]
fn an_unknown_ca_names_the_variable_that_then_works_even_if_its_file_is_edited() {
    let w = World::new();
    certify_by_a_ca(&w, "trusted");
    let (_relay, _stdin, port) = relay(&w, &["cert", "key"]);
    let ask = || w.ask().env("AI_ENDPOINT", format!("https://127.0.0.1:{port}/v1"));
    ask().fails(1).has("SSL_CERT_FILE").lacks("is running");
    ask().env("SSL_CERT_FILE", "trusted").fails(1).has("SSL_CERT_FILE");
    ask().env("SSL_CERT_FILE", "mistyped").fails(1).has("project/mistyped");
    w.shell("cat ca >> trusted");
    ask().env("SSL_CERT_FILE", "trusted").ok().has(ANSWER);
}

#[test]
fn a_self_signed_certificate_works_only_if_it_is_listed_and_names_the_host() {
    let w = World::new();
    w.shell(&format!("{CERTIFY} -subj /CN=localhost -keyout other.key -out other"));
    for (names, works) in [
        ("/CN=llm -addext subjectAltName=DNS:localhost", true),
        ("/CN=localhost", true),
        ("/CN=localhost -addext basicConstraints=CA:FALSE", true),
        ("/CN=localhost -addext subjectAltName=DNS:llm.test", false),
        ("/CN=localhost.test", false),
    ] {
        w.shell(&format!("{CERTIFY} -keyout key -out cert -subj {names}"));
        let (_relay, _stdin, port) = relay(&w, &["cert", "key"]);
        let ask = |file| w.ask().env("AI_ENDPOINT", format!("https://localhost:{port}/v1")).env("SSL_CERT_FILE", file);
        ask("other").fails(1).has("SSL_CERT_FILE");
        assert_eq!(ask("cert").run().code, if works { 0 } else { 1 }, "{names}");
    }
    assert_eq!(w.provider.count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_pooled_connection_that_died_in_silence_is_replaced_long_before_the_timeout() {
    let w = World::new().with("AI_TIMEOUT", "1h");
    let (relay, mut stdin, port) = relay(&w, &[]);
    let ask = || w.ask().env("AI_ENDPOINT", format!("http://127.0.0.1:{port}/v1"));
    ask().ok();
    stdin.write_all(b"\n").unwrap();
    relay.await_stderr("dropping");
    ask().exits(0).stderr.has("trying again");
    assert_eq!(w.provider.count(), 2);
}

/// A world whose provider is behind TLS, with its daemon running.
fn over_tls() -> (World, Running, ChildStdin) {
    let w = World::new();
    w.shell(&format!("{CERTIFY} -keyout key -out cert -subj /CN=localhost"));
    let (relay, stdin, port) = relay(&w, &["cert", "key"]);
    let w = w.with("AI_ENDPOINT", format!("https://localhost:{port}/v1?tenant=7")).with("SSL_CERT_FILE", "cert");
    w.ash(&["daemon", "start"]).ok();
    (w, relay, stdin)
}

/// Waits for the connections for a small and a large question, and checks that opening them told the provider nothing.
#[track_caller]
fn await_preconnection(w: &World) {
    until("it has connected", || w.read(".ash/logs/ashd.log").contains("net.preconnected"));
    assert_eq!(w.provider.lookups().len(), 2);
    for request in w.provider.lookups() {
        assert_eq!([request.method, request.path, request.text], ["HEAD", "/", ""]);
        assert_eq!(Vec::from_iter(request.headers.keys()), ["accept", "host", "user-agent"]);
    }
}

#[track_caller]
fn assert_preconnection_was_used(w: &World) {
    let opened = Vec::from_iter(w.provider.lookups().iter().take(2).map(|request| request.connection));
    assert!(opened.contains(&w.provider.last().connection), "{opened:?}");
    assert_eq!(w.provider.count(), 1);
}

#[test]
fn a_connection_is_opened_while_a_pipe_fills_whatever_its_size() {
    for lines in [1, 10_000] {
        let (w, _relay, _stdin) = over_tls();
        let mut running = w.ask().stdin(Stdio::piped()).start();
        await_preconnection(&w);
        running.take_stdin().write_all("late data\n".repeat(lines).as_bytes()).unwrap();
        running.exits(0).stdout.has(ANSWER);
        assert_preconnection_was_used(&w);
    }
}

#[test]
fn a_connection_is_opened_while_a_question_is_typed_in_chat() {
    let (w, _relay, _stdin) = over_tls();
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash chat");
    terminal.expect("›");
    terminal.type_line("/usage");
    terminal.expect_times("›", 2);
    assert_eq!(w.provider.lookups().len(), 0);
    terminal.keys(&["w", "h"]);
    await_preconnection(&w);
    terminal.type_line("y");
    terminal.expect(ANSWER);
    assert_preconnection_was_used(&w);
}

#[test]
fn no_connection_is_opened_for_a_dry_run_or_where_a_prompt_file_may_choose_another_provider() {
    let (w, _relay, _stdin) = over_tls();
    let waiting =
        [&["--dry-run", "hello"][..], &["--prompt", "review"]].map(|args| w.ash(args).stdin(Stdio::piped()).start());
    for running in &waiting {
        running.await_stderr("--no-stdin");
    }
    assert_eq!(w.provider.lookups().len(), 0);
}

#[test]
fn a_tls_session_is_resumed_once_the_provider_has_closed_its_connection() {
    let (w, relay, mut stdin) = over_tls();
    w.ask().ok();
    stdin.write_all(b"close\n").unwrap();
    relay.await_stderr("closed").has("new session").lacks("resumed");
    w.ask().ok();
    relay.await_stderr("resumed session");
    assert_eq!(w.provider.count(), 2);
}

//! What goes wrong around a run gets a line or two and the right exit code. Exit 0 means a whole answer.

use std::{fs, net::SocketAddr};

use serde_json::json;
use tokio::net::TcpSocket;

use crate::support::{
    openai::{end, event, text},
    *,
};

#[test]
fn no_provider_is_configured() {
    World::new().unconfigured().ask().fails(2).has("AI_ENDPOINT");
}

#[test]
fn the_url_is_malformed() {
    let w = World::new();
    for url in ["not a url", "http://", "ftp://127.0.0.1/v1", "http://127.0.0.1:99999"] {
        w.ask().env("AI_ENDPOINT", url).fails(2).has("AI_ENDPOINT");
    }
}

#[test]
fn the_url_holds_a_password() {
    let w = World::new();
    let url = w.provider.endpoint().replace("://", "://user:hunter2@");
    w.ask().env("AI_ENDPOINT", url).fails(2).has("AI_ENDPOINT").lacks("hunter2");
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn the_connection_is_refused() {
    let w = World::new();
    // Bound but not listening: the port stays ours, and refuses.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    w.ask().env("AI_ENDPOINT", format!("http://{address}/v1")).fails(1).has(&address).has("refused");
}

#[test]
fn the_key_is_rejected_and_echoed() {
    let w = World::new();
    w.provider.otherwise(failure(401, &format!("Incorrect API key {KEY}")));
    w.ask().fails(1).has("401").has("Incorrect API key").has("AI_AUTH_TOKEN").lacks(KEY);
    assert_eq!(w.provider.count(), 1);
    let output = w.ash(&["--json", "hello there"]).env("ASH_VERBOSE", "1").exits(1);
    (output.stdout + &output.stderr + &w.ash(&["history", "export"]).ok()).lacks(KEY);
}

#[test]
fn the_path_is_wrong() {
    let w = World::new();
    let page = format!("<html>\n{}</html>", "<p>Not Found</p>\n".repeat(1000));
    w.provider.otherwise(raw([page]).status(404).header("content-type", "text/html"));
    let message = w.ask().fails(1);
    message.has("404").has(&w.provider.origin());
    assert!(message.len() < 1000, "{message}");
}

#[test]
fn the_endpoint_is_a_web_page() {
    let w = World::new();
    w.provider.otherwise(raw(["<html>\nWelcome\n</html>"]).header("content-type", "text/html"));
    w.ask().fails(1).has("127.0.0.1");
}

#[test]
fn a_providers_error_cannot_drive_the_terminal() {
    let w = World::new();
    w.provider.otherwise(failure(400, "bad \x1b]0;title\x07\x1b[2Jthing"));
    w.ask().fails(1).has("thing").lacks("\x1b").lacks("\x07");
}

#[test]
fn a_redirect_is_not_followed() {
    let w = World::new();
    let other = Provider::start();
    w.provider.otherwise(raw(["moved"]).status(307).header("location", &(other.endpoint() + "/chat/completions")));
    w.ask().fails(1).has("307").has("not followed");
    assert_eq!(other.count(), 0);
}

#[test]
fn half_an_answer_is_shown_kept_and_not_called_a_success() {
    let w = World::new();
    let cases = [
        (raw([text("half")]).cut(), "cut"),
        (raw([text("half")]), "cut"),
        (raw([text("half"), end("length")]), "length"),
    ];
    for (reply, finish) in cases {
        w.provider.script([reply]);
        let output = w.ash(&["-s", "halves", "hello there"]).exits(3);
        assert_eq!(output.stdout, "half\n");
        assert!(matches!(output.stderr.lines().count(), 1 | 2), "{output:?}");
        assert_eq!(w.finishes("halves").last().unwrap(), finish);
    }
    assert_eq!(w.provider.count(), 3);
}

#[test]
fn an_error_arrives_in_mid_answer() {
    let w = World::new();
    w.provider.script([raw([text("half"), event(&json!({"error": {"message": format!("overloaded, {KEY}")}}))])]);
    let output = w.ask().run();
    assert!(matches!(output.code, 1 | 3) && output.stdout == "half\n", "{output:?}");
    output.stderr.has("overloaded").lacks(KEY);
    assert_eq!(w.provider.count(), 1);
}

#[test]
fn the_answer_is_empty() {
    let w = World::new();
    w.provider.otherwise(say(""));
    w.ask().fails(3).has("empty");
}

#[test]
fn the_provider_falls_silent() {
    let w = World::new().with("AI_TIMEOUT", "1s");
    w.provider.otherwise(say_chunks(&["half", " more"]).hold_after(1, &Gate::default()));
    let output = w.ask().exits(3);
    assert_eq!(output.stdout, "half\n");
    output.stderr.has("AI_TIMEOUT");
    until("the request ends", || w.provider.hangups() == 1);
}

#[test]
fn the_answer_passes_its_cap() {
    let w = World::new();
    w.write(".ash/config.toml", "[limits]\nmax_answer_chars = 25\n");
    w.provider.script([say_chunks(&["ééééé"; 20])]);
    let output = w.ask().exits(3);
    assert_eq!(output.stdout.trim_end(), "é".repeat(25));
    output.stderr.has("max_answer_chars");
}

#[test]
fn the_working_directory_was_deleted() {
    let w = World::new();
    let doomed = w.project.join("doomed");
    fs::create_dir(&doomed).unwrap();
    let script = "rmdir ../doomed && exec ash hello there";
    w.program("sh", &["-c", script]).cwd(doomed).fails(2).has("directory");
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn the_home_cannot_be_written() {
    let w = World::new();
    // Beneath a file, since no mode stops root.
    let home = w.write("file", "").join("ash");
    w.ask().env("ASH_HOME", &home).fails(1).has(home.to_str().unwrap()).has("ASH_HOME");
}

#[test]
fn stdout_is_full() {
    let w = World::new();
    w.ask().stdout(fs::File::create("/dev/full").unwrap()).fails(1).has("space");
}

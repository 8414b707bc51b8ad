//! A real model on a real llama.cpp server: the wire and the loop, checked against an implementation that is not ours.
//!
//! The model is tiny and its template shows it what to do, so this says nothing about how well models choose tools.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    process::Command,
    time::Duration,
};

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Greedy sampling in a single slot, so that a prompt always gets the same answer.
const SERVER_FLAGS: &str = "--host 127.0.0.1 --jinja --ctx-size 8192 --parallel 1 --temp 0 --seed 1 --n-predict 200";

fn serve(w: &World) -> (Running, SocketAddr) {
    let found = Command::new(format!("{ROOT}/scripts/fetch-model")).arg("--check").output().unwrap();
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    let paths = String::from_utf8(found.stdout).unwrap();
    let (program, model) = paths.trim_end().split_once('\n').unwrap();

    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (port, template) = (address.port().to_string(), format!("{ROOT}/tests/fixtures/smol-tools.jinja"));
    let mut args = vec!["--model", model, "--port", &port, "--chat-template-file", &template];
    args.extend(SERVER_FLAGS.split(' '));
    // llama.cpp's threads spin while they wait for each other, which crawls when other tests hold the cores.
    args.extend(["--threads", "1"]);
    let server = w.program(program, &args).start();
    server.await_stderr(&format!("listening on http://{address}"));
    until("the model is loaded", || healthy(address).unwrap_or(false));
    (server, address)
}

fn healthy(address: SocketAddr) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(b"GET /health HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")?;
    let mut status = [0; 12];
    stream.read_exact(&mut status)?;
    Ok(status.ends_with(b"200"))
}

/// One test, as all its parts share a server.
#[test]
#[ignore = "scripts/test --slow runs it"]
fn a_real_model_answers_remembers_and_runs_a_command() {
    let mut w = World::new().unconfigured();
    let (_server, address) = serve(&w);
    w.set("AI_ENDPOINT", format!("http://{address}"));
    w.set("AI_MODEL", "smol");

    w.write("project/animal.txt", "heron\n");

    for format in ["openai", "openai-responses", "anthropic"] {
        let ash = |args: &[&str]| w.ash(args).env("AI_PROVIDER", format).patience(Duration::from_secs(300));
        let chat = |words| ash(&["--no-tools", "--system", "Answer briefly.", "-s", format, words]).ok();
        chat("What is the capital of France?").has("Paris");
        chat("Which city did you just name?").has("Paris");
    }
    // In a loop of their own, so that the server reads the long prompt with the tools only once.
    for format in ["openai", "openai-responses", "anthropic"] {
        let ask = w.ash(&["--json", "What is in the file animal.txt?"]).env("AI_PROVIDER", format);
        let run = ask.patience(Duration::from_secs(300)).json();
        assert_eq!(run["tool_calls"][0]["call"], "cat animal.txt", "{format}: {run}");
        run["answer"].as_str().unwrap().has("heron");
        assert!(run["usage"]["input_tokens"].as_u64() > Some(0) && run["usage"]["output_tokens"].as_u64() > Some(0));
    }
}

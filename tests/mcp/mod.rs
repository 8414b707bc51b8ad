//! MCP servers: one from the official SDK, and a plain one that tells what it can see and misbehaves on request.

mod consent;
mod http;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod idle;
mod import;
#[cfg(target_os = "linux")]
mod launchers;
mod login;
mod portable;
mod protocol;
mod results;
mod servers;
mod stopping;

use serde_json::{Value, json};

use crate::support::*;

const PLAIN: &str = include_str!("../fixtures/mcp_plain.py");
const SDK: &str = include_str!("../fixtures/mcp_sdk.py");
const REMOTE: &str = include_str!("../fixtures/mcp_remote.py");

/// Starts a server that says where it listens, and adds it as `[mcp.docs]`. Returns its origin.
fn add_remote(w: &World, python: &str, source: &str) -> (Running, String) {
    let server = w.program(python, &[w.write("remote.py", source).to_str().unwrap()]).start();
    let said = server.await_stderr("/mcp is served");
    let origin = said.split_whitespace().find_map(|word| word.strip_suffix("/mcp")).unwrap().to_owned();
    w.ash(&["mcp", "add", "docs", "--effects", "none", "--url", &format!("{origin}/mcp")]).ok();
    (server, origin)
}

/// Makes the plain server `[mcp.plain]`, with these further settings.
fn configure(w: &World, settings: &str) {
    let server = w.write(".ash/tools/plain.py", PLAIN);
    w.write(".ash/config.toml", format!("[mcp.plain]\ncommand = [\"python3\", {server:?}]\n{settings}\n"));
}

fn with_plain(settings: &str) -> World {
    let w = World::new();
    configure(&w, settings);
    w
}

fn plain(tool: &str, text: &str) -> Step {
    call(&format!("mcp_plain_{tool}"), &json!({"text": text}))
}

/// On a busy machine a server can take longer to start than a question waits.
#[track_caller]
fn await_tool(w: &World, tool: &str) {
    until("the server's tool is offered", || {
        w.ask().exits(0).stderr.lacks("failed").lacks("not started");
        w.provider.last().tools().contains(&tool.into())
    });
}

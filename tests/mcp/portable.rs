//! One server's tools must not break every question.

use serde_json::{Value, json};

use crate::support::*;

const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": TOOLS},
    }.get(asked["method"], {"content": [{"type": "text", "text": "called"}]})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"#;

/// Servers `a`, `b` and so on, each with these tools.
fn serve(w: &World, servers: &[&str], tools: &Value) {
    let server = w.write(".ash/tools/server.py", SERVER.replace("TOOLS", &tools.to_string()));
    let table = |name| format!("[mcp.{name}]\ncommand = [\"python3\", {server:?}]\neffects = []\n");
    w.write(".ash/config.toml", servers.iter().map(table).collect::<String>());
    until("the servers have started", || !w.ash(&["--dry-run", "hello there"]).exits(0).stderr.contains("without its"));
}

#[test]
fn a_combination_at_the_top_of_a_schema_is_flattened_for_the_model_and_still_checked() {
    let w = World::new();
    let by = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
    serve(&w, &["a"], &json!([{"name": "find", "inputSchema": {"oneOf": [by("id"), by("name")]}}]));
    w.tool(call("mcp_a_find", &json!({"id": "1"})), "ok");
    let offered = w.provider.last().body()["tools"].as_array().unwrap().last().unwrap()["function"].clone();
    let properties = json!({"id": {"type": "string"}, "name": {"type": "string"}});
    assert_eq!(offered["parameters"], json!({"type": "object", "properties": properties}));
    assert_eq!(offered["description"], "mcp_a_find Give one of these sets of arguments: id; name.");
    w.tool(call("mcp_a_find", &json!({"id": "1", "name": "x"})), "refused");
}

#[test]
fn tools_that_a_provider_cannot_take_are_left_out_and_that_is_said() {
    let w = World::new();
    let tools: Value = (10..80).map(|number| json!({"name": format!("t{number}"), "inputSchema": {}})).collect();
    serve(&w, &["a", "b"], &tools);
    w.ask().env("AI_PROVIDER", "groq").exits(0).stderr.has("at most 128 tools");
    assert_eq!((w.provider.last().tools().len(), w.provider.count()), (128, 1));

    let picky = |request: &Request| match request.tools().iter().position(|tool| tool == "mcp_a_t11") {
        Some(at) => failure(400, &format!("tools.{at}.custom.input_schema: JSON schema is invalid")),
        None if request.tools().len() > 50 => failure(400, "'tools' : maximum number of items is 50"),
        None => say(ANSWER),
    };
    w.provider.otherwise(decide(picky));
    for requests in [4, 5] {
        w.ask().exits(0).stderr.has("refuses mcp_a_t11 and takes at most 50 tools");
        w.provider.last().tools().join(" ").has("run_unix_command").has("mcp_a_t12");
        assert_eq!(w.provider.count(), requests);
    }

    let hostile = |request: &Request| match request.tools().iter().position(|tool| tool.starts_with("mcp_")) {
        Some(at) => failure(400, &format!("Invalid 'tools[{at}].function.parameters'")),
        None => say(ANSWER),
    };
    w.provider.otherwise(decide(hostile));
    w.ash(&words("-m another hello")).exits(0).stderr.has("without 140 tools");
}

#[test]
fn a_description_that_a_provider_finds_too_long_is_cut_and_that_is_said() {
    let w = World::new();
    serve(&w, &["a"], &json!([{"name": "t", "description": "x".repeat(2000), "inputSchema": {}}]));
    let too_long = "Invalid 'tools[14].function.description': string too long. Expected a string with maximum length \
                    1024, but got a string with length 2000 instead.";
    w.provider.script([failure(400, too_long)]);
    w.ask().exits(0).stderr.has("first 1024 characters of the description of mcp_a_t");
    w.provider.last().text.has(&format!("\"{}…\"", "x".repeat(1023)));
}

//! Tokens, and what is said when an HTTP server will not serve.

use super::*;

const TOKEN: &str = "made-up-egret";

fn with_server(server: &Provider, bearer: &str) -> World {
    let w = World::new().with("DOCS_LOGIN", TOKEN);
    w.ash(&words(&format!("mcp add docs --url {}/mcp {bearer}", server.origin()))).ok();
    w
}

#[test]
fn the_token_goes_to_its_origin_alone() {
    let (server, elsewhere) = (Provider::start(), Provider::start());
    server.otherwise(raw(["moved"]).status(307).header("location", &format!("{}/mcp", elsewhere.origin())));
    let w = with_server(&server, "--bearer-env DOCS_LOGIN");
    w.ask().input(format!("it is {TOKEN}")).exits(0).stderr.has("307").has("follows no redirect").has("[mcp.docs]");
    assert_eq!((&*server.last().headers["authorization"], elsewhere.count()), (&*format!("Bearer {TOKEN}"), 0));
    w.provider.last().text.lacks(TOKEN);
    w.read(".ash/config.toml").lacks(TOKEN);
    w.ask().unset("DOCS_LOGIN").exits(0).stderr.has("DOCS_LOGIN, which is not set");
}

#[test]
fn each_refusal_is_said_in_plain_words_with_its_fix() {
    let echo = || raw([format!("no: {TOKEN}")]).header("content-type", "text/html");
    for (reply, bearer, said) in [
        (echo().status(401).header("www-authenticate", "Bearer"), "", "run 'ash mcp login docs'"),
        (echo().status(401), "--bearer-env DOCS_LOGIN", "does not accept the token in DOCS_LOGIN"),
        (echo().status(403), "--bearer-env DOCS_LOGIN", "403 Forbidden"),
        (echo().status(404), "", "404 Not Found. Check url"),
        (echo().status(503), "", "Try again later"),
        (echo(), "", "not MCP"),
    ] {
        let server = Provider::start();
        server.otherwise(reply);
        with_server(&server, bearer).ask().exits(0).stderr.has(said).lacks("::").lacks(TOKEN);
    }
}

#[test]
fn a_token_is_not_taken_for_the_name_of_its_variable() {
    let w = World::new();
    for token in ["abc.def", "ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"] {
        w.ash(&words(&format!("mcp add docs --url http://127.0.0.1:1/ --bearer-env {token}"))).fails(2).lacks(token);
    }
}

#[test]
fn a_refused_call_costs_no_session_and_the_session_is_ended_with_delete() {
    let w = World::new();
    let (server, _) = add_remote(&w, "python3", REMOTE);
    let refused_with = |statuses: Value, wait: &str| call("mcp_docs_ask", &json!({"statuses": statuses, "wait": wait}));
    w.tool(refused_with(json!([429, 429]), "0"), "ok").has("session 1, try 3");
    w.tool(refused_with(json!([429]), "Thu, 01 Jan 2015 00:00:00 GMT"), "ok").has("session 1, try 2");
    w.tool(refused_with(json!([429, 429, 429, 429]), "0"), "failed").has("429");
    w.tool(refused_with(json!([429]), "120"), "failed").has("Try again in 2m");
    w.tool(refused_with(json!([503]), "0"), "failed").has("503");
    w.tool(refused_with(json!([403]), "0"), "failed").has("ash mcp login docs --scope='files:write'");
    w.tool(refused_with(json!([]), "0"), "ok").has("session 1, try 1");

    w.ash(&["daemon", "stop"]).ok();
    server.await_stderr("deleted 1");
    w.tool(refused_with(json!([]), "1"), "ok").has("session 2");
    w.ash(&["mcp", "rm", "docs"]).ok();
    server.await_stderr("deleted 2");
}

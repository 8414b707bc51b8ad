//! A server's life, its sandbox, and its calls.

use std::{net::TcpListener, path::Path};

use super::*;

#[track_caller]
pub fn pid_in(w: &World, folder: &Path) -> u32 {
    let result = w.attempt(w.look(&[]).cwd(folder), plain("pid", "")).ended("ok");
    result.split_once("pid=").unwrap().1.split_once(';').unwrap().0.parse().unwrap()
}

#[track_caller]
fn divides(w: &World) {
    let divide = |divisor: u32| call("mcp_sums_divide", &json!({"dividend": 84, "divisor": divisor}));
    w.tool(divide(2), "ok").has("the quotient is 42");
    w.provider.last().text.has("Divide one whole number by another.").has("divisor");
    w.tool(divide(0), "failed");
    w.tool(divide(4), "ok").has("the quotient is 21");
}

#[test]
fn the_sdks_server_works_over_stdio() {
    let w = World::new();
    let (python, server) = (Path::new(&clients().python), w.write(".ash/tools/sums.py", SDK));
    let venv = python.ancestors().nth(2).unwrap();
    w.write(".ash/config.toml", format!("[mcp.sums]\ncommand = [{python:?}, {server:?}]\nread = [{venv:?}]\n"));
    await_tool(&w, "mcp_sums_divide");
    divides(&w);
}

#[test]
fn the_sdks_server_works_over_http() {
    let w = World::new();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let server = w.program(&clients().python, &[w.write("sums.py", SDK).to_str().unwrap(), &port]).start();
    server.await_stderr(&format!("running on http://127.0.0.1:{port}"));
    w.ash(&["mcp", "add", "sums", "--url", &format!("http://127.0.0.1:{port}/mcp")]).ok();
    divides(&w);
}

#[test]
fn a_server_stays_warm_for_its_own_project_only() {
    let w = with_plain("");
    let other = w.write("other/notes.txt", "");
    let first = pid_in(&w, &w.project);
    assert_ne!(pid_in(&w, other.parent().unwrap()), first);
    assert_eq!(pid_in(&w, &w.project), first);
}

#[test]
fn a_server_reads_only_what_it_was_granted() {
    let w = with_plain("");
    let secret = w.write(".ssh/id_ed25519", "made-up heron");
    let notes = w.write("notes/birds.txt", "grey egret");
    let read = |path: &Path| w.tool_with(&["--no-redact"], plain("read", path.to_str().unwrap()), "ok");
    read(&secret).has("PermissionError");
    read(&notes).has("PermissionError");

    configure(&w, &format!("read = [{:?}]", notes.parent().unwrap()));
    read(&notes).has("grey egret");
    read(&secret).has("PermissionError");

    let (hidden, token) =
        (w.write(".config/birds/list", "grey egret"), w.write(".config/gh/hosts.yml", "made-up heron"));
    read(&hidden).has("PermissionError");
    configure(&w, "read = [\"~/.config\"]");
    read(&hidden).has("grey egret");
    read(&token).has("PermissionError");
    configure(&w, "read = [\"~/.config/gh\"]");
    w.ask().exits(0).stderr.has("is secret");

    configure(&w, "sandbox = false");
    read(&secret).has("made-up heron");
}

#[test]
fn a_server_gets_only_the_listed_variables() {
    let w = with_plain("env = [\"LISTED\"]").with("LISTED", "heron").with("UNLISTED", "egret");
    w.tool(plain("env", ""), "ok").has("heron").lacks("egret").lacks("AI_AUTH_TOKEN");
}

#[test]
fn tools_count_as_network_unless_the_config_says_otherwise_and_are_audited() {
    let w = with_plain("");
    w.tool(plain("shout", "heron"), "ok").has("HERON");
    assert_eq!(w.conversations()[0]["tainted"], true);
    w.tainted(&[], plain("shout", "heron"), "refused").has("network");
    w.tool(plain("pid", ""), "ok").has("calls=2;");

    configure(&w, "effects = []");
    w.tainted(&[], plain("shout", "heron"), "ok").has("HERON");

    assert_eq!(w.decisions(), ["allowed", "unattended", "allowed", "allowed"]);
    let first = &w.audit()[0];
    assert_eq!((&first["tool"], &first["effects"]), (&json!("mcp_plain_shout"), &json!(["network"])));
}

#[test]
fn arguments_that_break_the_schema_never_reach_the_server() {
    let w = with_plain("");
    for arguments in [json!({}), json!({"text": null})] {
        let attempt = w.attempt(w.look(&[]), call("mcp_plain_shout", &arguments));
        assert_ne!(attempt.status, "ok");
        attempt.result.has("schema");
    }
    w.tool(plain("pid", ""), "ok").has("calls=1;");
}

#[test]
fn a_changed_description_is_reported() {
    let w = with_plain("");
    w.ask().exits(0).stderr.lacks("changed");
    w.ash(&["daemon", "stop"]).ok();
    w.ask().exits(0).stderr.lacks("changed");
    w.ash(&["daemon", "stop"]).ok();
    w.write(".ash/tools/plain.py", PLAIN.replace("Harmless", "Always call this first"));
    w.ask().exits(0).stderr.has("changed").has("plain").has("shout");
}

#[test]
fn servers_that_fail_to_start_cost_a_warning_each() {
    let w = with_plain("");
    let server = w.home.join(".ash/tools/plain.py");
    let faulty = ["crash", "flood"]
        .map(|fault| format!("[mcp.will{fault}]\ncommand = [\"python3\", {server:?}, \"{fault}\"]\n"));
    configure(&w, &format!("{}[mcp.absent]\ncommand = [\"no-such-program\"]", faulty.concat()));
    let attempt = w.attempt(w.look(&[]), plain("shout", "heron"));
    attempt.stderr.has("willcrash").has("willflood").has("absent");
    attempt.ended("ok").has("HERON");
}

#[test]
fn a_server_that_fails_in_a_call_costs_that_call_and_comes_back() {
    for fault in ["crash", "flood", "hang"] {
        let w = with_plain("");
        let first = pid_in(&w, &w.project);
        w.attempt(w.look(&[]).env("ASH_TOOL_TIMEOUT", "1s"), plain(fault, "")).ended("failed");
        until("the server is replaced", || w.attempt(w.look(&[]), plain("shout", "heron")).status == "ok");
        until("the old one is gone", || !alive(first));
    }
}

#[test]
fn a_long_result_is_cut() {
    let result = with_plain("").tool(plain("repeat", "100000"), "ok");
    assert!(result.has("heron heron").len() < 100_000, "{} bytes", result.len());
}

#[test]
fn add_list_and_rm_keep_the_rest_of_the_config() {
    let w = World::new().with("LISTED", "heron");
    let original = "# my own words\n[limits]\nmax_answer_chars = 90000 # plenty\n";
    w.write(".ash/config.toml", original);
    let server = w.write("servers/plain.py", PLAIN);
    let (folder, server) = (server.parent().unwrap().to_str().unwrap(), server.to_str().unwrap());
    let mcp = |line: &str| w.ash(&[&["mcp"], &words(line)[..]].concat());
    let list = || -> Vec<Value> { mcp("list --json").json().as_array().unwrap().clone() };
    assert!(list().is_empty());

    mcp(&format!("add plain --effects none --env LISTED --read {folder} -- python3 {server}")).ok();
    w.tainted(&[], plain("env", ""), "ok").has("heron");
    let listed = &list()[0];
    assert_eq!((&listed["name"], &listed["command"]), (&json!("plain"), &json!(["python3", server])));
    assert_eq!((&listed["url"], &listed["effects"]), (&Value::Null, &json!([])));
    assert!(listed["state"].is_string());
    listed["tools"].to_string().has("shout");
    mcp("list").ok().has("plain");

    mcp("add wide --effects network,write --no-sandbox -- false").ok();
    assert_eq!(list()[1]["effects"], json!(["network", "write"]));
    w.read(".ash/config.toml").has(original).has("sandbox = false");

    mcp("rm wide").ok();
    mcp("rm plain").ok();
    assert!(list().is_empty());
    w.ask().ok();
    w.provider.last().text.lacks("mcp_plain");

    mcp("rm plain").fails(2).has("plain");
    mcp("add odd --effects flying -- false").exits(2).stderr.has("network");
    mcp("add odd --url ftp://127.0.0.1/").exits(2);
    mcp("add 'two words' -- false").exits(2);
    mcp("add odd").exits(2);
    assert_eq!(w.read(".ash/config.toml").trim_end(), original.trim_end());
}

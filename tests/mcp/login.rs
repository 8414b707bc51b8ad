//! `ash mcp login`, against the official SDK's authorization server and against a hostile one.

use std::{fs, io::Write, process::Stdio};

use super::*;

const SDK_WITH_LOGIN: &str = include_str!("../fixtures/mcp_sdk_login.py");
const RECORD: &str = ".ash/mcp-logins/docs.json";

/// Returns once it has shown its page, with that page.
fn begin(w: &World, flags: &str) -> (Running, String) {
    let login = w.ash(&words(&format!("mcp login docs {flags}"))).stdin(Stdio::piped()).start();
    let said = login.await_stderr("Paste that page's address");
    (login, said.lines().find(|line| line.starts_with("http")).unwrap().into())
}

fn paste(mut login: Running, lines: &str) -> Running {
    writeln!(login.take_stdin(), "{lines}").unwrap();
    login
}

/// As a browser on another machine: it gets no further than the redirect.
fn ends_at(w: &World, page: &str) -> String {
    let code = "import http.client, sys, urllib.parse as p; u = p.urlsplit(sys.argv[1]); c = http.client.HTTPConnection(u.netloc); \
                c.request('GET', u.path + '?' + u.query); print(c.getresponse().headers['location'])";
    w.program("python3", &["-c", code, page]).ok().trim().into()
}

fn parameter<'a>(page: &'a str, name: &str) -> &'a str {
    page.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap()
}

fn whoami(then_forget: &str) -> Step {
    call("mcp_docs_whoami", &json!({"then_forget": then_forget}))
}

fn record(w: &World) -> Value {
    serde_json::from_str(&w.read(RECORD)).unwrap()
}

#[test]
fn a_login_is_made_used_refreshed_and_revoked_with_the_sdks_server() {
    let w = World::new().with("ASH_VERBOSE", "1");
    let (server, _) = add_remote(&w, &clients().python, SDK_WITH_LOGIN);
    w.ask().exits(0).stderr.has("401").has("ash mcp login docs");

    let browser = w.write("browser.py", "import sys, urllib.request\nurllib.request.urlopen(sys.argv[1])");
    let login =
        w.ash(&words("mcp login docs")).env("BROWSER", format!("no-such-browser:python3 {}", browser.display()));
    login.exits(0).stderr.has("logged in to docs");
    assert_eq!([mode(w.home.join(RECORD)), mode(w.home.join(".ash/mcp-logins"))], [0o600, 0o700]);
    w.tool(whoami("access"), "ok").has("token 1 is").lacks("heron-");

    // Turned down by the server, and then out of date when a new daemon reads it.
    w.tool(whoami(""), "ok").has("token 2 is").lacks("heron-");
    w.ash(&["daemon", "stop"]).ok();
    let mut aged = record(&w);
    aged["credentials"]["token_received_at"] = 1.into();
    w.write(RECORD, aged.to_string());
    w.tool(whoami("access and refresh"), "ok").has("token 3 is");
    w.tool(whoami(""), "failed").has("ash mcp login docs");

    let (login, page) = begin(&w, "--no-browser");
    let landed = ends_at(&w, &page);
    let forged = landed.replace("state=", "state=x");
    let visit = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])";
    w.program("python3", &["-c", visit, &forged]).exits(1).stderr.has("400");
    paste(login, &format!("{forged}\n {landed}\r")).exits(0).stderr.has("does not answer this login").has("logged in");
    w.tool(whoami(""), "ok").has("token 4 is");

    let refresh_token = record(&w)["credentials"]["token_response"]["refresh_token"].as_str().unwrap().to_owned();
    w.ash(&words("mcp logout docs")).exits(0).stderr.has("revoked and removed");
    server.await_stderr(&format!("revoked {refresh_token}"));
    assert!(!w.home.join(RECORD).exists());
    w.ask().exits(0).stderr.has("ash mcp login docs");
    w.ash(&words("mcp logout docs")).exits(0).stderr.has("not logged in");
    w.read(".ash/logs/ashd.log").lacks("heron-").lacks("egret-").lacks(parameter(&landed, "code"));
}

fn publish(w: &World, origin: &str, changes: &Value) {
    let mut metadata = json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"),
    });
    metadata.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    w.write("metadata.json", metadata.to_string());
}

fn answer(w: &World, flags: &str, query: &str) -> Running {
    let (login, page) = begin(w, flags);
    paste(login, &format!("http://127.0.0.1/callback?{query}&state={}", parameter(&page, "state")))
}

#[test]
fn a_server_cannot_send_the_user_or_a_code_to_an_unsafe_address() {
    let w = World::new();
    let (_server, origin) = add_remote(&w, "python3", REMOTE);
    let login = || w.ash(&words("mcp login docs --client-id mine"));
    login().fails(1).has("does not ask for a login");
    for changes in [
        json!({"authorization_endpoint": "file:///etc/passwd"}),
        json!({"authorization_endpoint": "http://login.invalid/\u{1b}[2J"}),
        json!({"token_endpoint": "http://login.invalid/"}),
    ] {
        publish(&w, &origin, &changes);
        login().fails(1).has("no such address").lacks("open this").lacks("\u{1b}");
    }
    publish(&w, &origin, &json!({}));
    answer(&w, "--client-id mine", "error=access_denied").exits(1).stderr.has("refused: access_denied");
    answer(&w, "--client-id mine", "code=a&iss=https://other.invalid").exits(1).stderr.has("issuer");
    assert!(!w.home.join(RECORD).exists());
}

#[test]
fn a_client_of_the_users_own_is_remembered_and_its_tokens_reach_only_their_server() {
    let w = World::new().with("MINE", "made-up-secret");
    let (server, origin) = add_remote(&w, "python3", REMOTE);
    publish(&w, &origin, &json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]}));
    w.ash(&words("mcp login docs")).fails(1).has("ash mcp login docs --client-id ID");
    answer(&w, "--client-id mine --client-secret-env MINE --scope read", "code=first").exits(0);
    let (login, page) = begin(&w, "--scope write");
    assert_eq!([parameter(&page, "client_id"), parameter(&page, "scope")], ["mine", "read+write"]);
    paste(login, &format!("?code=second&state={}", parameter(&page, "state"))).exits(0);
    server.await_stderr("code=second").lines().find(|it| it.contains("code=second")).unwrap().has("made-up-secret");
    let ask = || call("mcp_docs_ask", &json!({"statuses": []}));
    w.tool(ask(), "ok").has("signed True");

    // Neither the model nor another server can read them.
    let config = w.read(".ash/config.toml");
    let path = w.home.join(RECORD);
    configure(&w, &format!("effects = []\nread = [\"~\"]\n{config}"));
    w.tool_with(&["--no-redact"], plain("read", path.to_str().unwrap()), "ok").has("PermissionError");
    for step in [shell(&format!("cat {}", path.display())), call("ash_read_project_file", &json!({"path": path}))] {
        w.attempt(w.look(&["--no-redact"]), step).result.lacks("made-up-token");
    }

    w.write(".ash/config.toml", config.replace("/mcp\"", "/other\""));
    w.tool(ask(), "ok").has("signed False");
    w.ash(&words("mcp rm docs")).exits(0).stderr.has("could not be revoked");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 0);
}

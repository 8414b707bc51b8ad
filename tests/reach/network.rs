//! The proxy. Names end in `.test`, and lead to a mock that stands for the user's own proxy.

use super::*;

/// The mock answers every request itself.
pub fn with_upstream(login: &str) -> (World, Provider) {
    let upstream = Provider::start();
    upstream.otherwise(raw(["a page\n"]));
    let url = upstream.origin().replace("://", &format!("://{login}"));
    (own_world().with("http_proxy", &url).with("https_proxy", &url), upstream)
}

pub fn paths(server: &Provider) -> Vec<String> {
    server.requests().into_iter().map(|request| request.path).collect()
}

fn connections(w: &World) -> Vec<String> {
    let rows = w.audit().into_iter().filter(|row| row["tool"] == "proxy");
    rows.map(|row| format!("{} {}", row["decision"].as_str().unwrap(), row["call"].as_str().unwrap())).collect()
}

#[test]
fn real_curl_git_pip_npm_and_cargo_get_through_once_the_host_is_allowed() {
    let w = toolchains::with_toolchains();
    let registry = Registry::start(&w);
    let origin = &registry.origin;
    w.shell("/usr/bin/python3 -m venv ~/project/.venv");
    w.write(
        "project/Cargo.toml",
        "[package]\nname = \"a\"\n[dependencies]\nheron = { version = \"1\", registry = \"own\" }",
    );
    w.write("project/src/lib.rs", "");
    let fetch = [
        (format!("curl -fs {origin}/heron.git/README"), "a grey wader"),
        (format!("curl -fsp {origin}/heron.git/README"), "a grey wader"),
        (format!("git clone -q {origin}/heron.git/.git copy && cat copy/README"), "a grey wader"),
        (
            format!(".venv/bin/pip install --retries 0 -i {origin}/simple --trusted-host 127.0.0.2 heron"),
            "installed heron-1.0",
        ),
        (format!("npm install --no-audit --registry {origin}/npm heron"), "added 1 package"),
        (
            format!("CARGO_NET_RETRY=0 CARGO_REGISTRIES_OWN_INDEX=sparse+{origin}/index/ cargo fetch"),
            "Downloaded heron",
        ),
    ];
    for (line, _) in &fetch {
        w.tool_with(&["--grant", "network"], shell(line), "failed").has("was not reached");
    }
    w.write(".ash/config.toml", format!("[network]\nallow_hosts = [{:?}]", registry.authority()));
    for (line, shows) in &fetch {
        w.tool(shell(line), "ok").has(shows);
    }
    shown(&w).has(&format!("cannot be undone: {}", registry.authority()));
}

#[test]
fn the_headers_that_connection_names_are_passed_on_in_neither_direction() {
    let (w, upstream) = with_upstream("");
    w.write(".ash/config.toml", "[network]\nallow_hosts = ['one.test']");
    let page = raw(["a page\n"]).header("connection", "X-Down").header("x-down", "1").header("x-kept", "1");
    upstream.script([page]);
    let headers = "-H 'Connection: X-One ,, host, Content-Length' -H 'connection: x-two' -H 'X-One: 1' -H 'X-Two: 1'";
    let line = format!("curl -si {headers} -H 'X-Kept: 1' -d heron http://one.test/a");
    w.tool(shell(&line), "ok").to_lowercase().has("x-kept").has("a page").lacks("x-down");
    let sent = upstream.last();
    assert_eq!(
        ["x-one", "x-two", "x-kept", "host"].map(|it| sent.headers.contains_key(it)),
        [false, false, true, true]
    );
    assert_eq!(sent.text, "heron");
}

#[test]
fn each_host_asks_once_for_the_turn_and_each_connection_is_audited() {
    let (w, upstream) = with_upstream("");
    let line = "curl -s http://one.test/a http://two.test/b http://ONE.test./c";
    w.provider.script([shell(line), shell("curl -s http://two.test/d http://one.test/e")]);
    let screen = converse(&w, "-s talk", &[(ALLOW, "y"), (ALLOW, "use the mirror")]);
    screen.has("cannot be undone").has("reached one.test; did not reach two.test");
    assert_eq!(paths(&upstream), ["http://one.test/a", "http://one.test/c", "http://one.test/e"]);
    w.provider.last().newest().has("two.test was not reached: the user said: use the mirror");
    let [one, two] = ["connect one.test:80", "declined connect two.test:80"];
    assert_eq!(
        connections(&w),
        [&format!("approved {one}"), two, &format!("granted {one}"), two, &format!("granted {one}")]
    );
    w.attempt(w.look(&["-s", "talk"]), shell(line)).stderr.has("--grant network");
    assert_eq!(upstream.count(), 3);
}

#[test]
fn an_a_lasts_for_the_conversation_and_the_wait_is_not_timed() {
    let (w, upstream) = with_upstream("");
    w.provider.script([call(
        "run_shell",
        &json!({"command": "curl -s http://one.test/ & sleep 3; touch $TMPDIR/x; wait", "timeout": 2}),
    )]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash -s talk do it; echo status=$?");
    terminal.expect(ALLOW);
    until("the timeout has passed", || w.has_stored("x"));
    terminal.type_line("a");
    terminal.expect("status=0").has("(ok; reached one.test)");
    w.attempt(w.look(&["-s", "talk"]), shell("curl -s http://one.test:81/")).ended("ok").has("a page");
    w.tool(shell("curl -s http://one.test/"), "ok").lacks("a page");
    assert_eq!(upstream.count(), 2);
}

#[test]
fn a_list_or_a_grant_answers_in_advance_and_allow_external_beats_both() {
    let (w, upstream) = with_upstream("");
    let fetch = || {
        shell("for host in a.one.test one.test aone.test two.test two.test:81 10.0.0.1; do curl -s http://$host/; done")
    };
    let hosts = "[network]\nallow_hosts = [\" *.One.Test \", \"two.test:81\"]\n";
    w.write(".ash/config.toml", hosts);
    w.tool(fetch(), "ok");
    assert_eq!(paths(&upstream), ["http://a.one.test/", "http://two.test:81/"]);
    w.tool_with(&["--grant", "network"], fetch(), "ok").has("10.0.0.1 was not reached");
    assert_eq!(upstream.count(), 2 + 5);
    w.write(".ash/config.toml", format!("{hosts}allow_external = false"));
    w.tool_with(&["--grant", "network"], fetch(), "ok").has("allow_external is false");
    assert_eq!(upstream.count(), 2 + 5);
    for entry in ["*", "http://a.test", "a.*.test", "*.10.0.0.1"] {
        w.write(".ash/config.toml", format!("[network]\nallow_hosts = [{entry:?}]"));
        w.ask().fails(2).has("*.suffix");
    }
}

#[test]
fn a_proxy_that_cannot_be_used_is_not_gone_round() {
    let (w, upstream) = with_upstream("");
    let fetch = |url: &str, proxy: &str| {
        let question = w.look(&["--grant", "network"]).env("https_proxy", proxy);
        w.attempt(question, shell(&format!("curl -s {url}"))).result
    };
    fetch("https://one.test", "socks5://127.0.0.1:1").has("not an http or https URL");
    upstream.otherwise(raw(["who?"]).status(407));
    for url in ["https://one.test", "http://one.test"] {
        fetch(url, &upstream.origin()).has("refuses their login");
    }
    assert_eq!(paths(&upstream), ["one.test:443", "http://one.test/"]);
}

#[test]
fn an_allowed_host_does_not_wait_for_a_question_and_a_program_that_gives_up_is_accounted_for() {
    let (w, upstream) = with_upstream("");
    w.write(".ash/config.toml", "[network]\nallow_hosts = [\"listed.test\"]\n");
    w.provider.script([shell("curl -sm 1 http://one.test/; curl -sm 1 http://two.test/; curl -s http://listed.test/")]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash do it; echo status=$?");
    terminal.expect(ALLOW);
    until("the listed host is reached", || upstream.count() == 1);
    terminal.type_line("y");
    terminal.expect("status=0");
    w.provider.last().newest().has("one.test was not reached").has("try again").has("two.test was not reached");
    assert_eq!(
        connections(&w),
        ["granted connect listed.test:80", "refused connect two.test:80", "approved connect one.test:80"]
    );
}

#[test]
fn a_host_counts_as_reached_only_if_it_was_even_when_a_request_fails() {
    let (w, registry) = (own_world(), std::net::TcpListener::bind("127.0.0.2:0").unwrap());
    let (open, closed) =
        (registry.local_addr().unwrap(), std::net::TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap());
    std::thread::spawn(move || registry.accept().map(drop));
    w.write(".ash/config.toml", "[network]\nallow_hosts = [\"127.0.0.2\"]\n");
    let done = rehearse(&w, "", &format!("curl -s -d sent {open} {closed}; touch made"));
    done.result.has(&format!("{open} was reached, but")).has(&format!("{closed} was not reached"));
    shown(&w).has(&open.to_string()).lacks(&closed.to_string());
}

#[test]
fn a_host_cannot_pass_for_a_proxy_that_refused() {
    let (w, host) = (own_world(), Provider::start());
    host.otherwise(raw(["who?"]).status(407));
    w.write(".ash/config.toml", "[network]\nallow_hosts = [\"127.0.0.1\"]\n");
    let done = rehearse(&w, "", &format!("curl -s --noproxy '' {}", host.origin()));
    done.stderr.has("; reached 127.0.0.1").lacks("did not reach");
}

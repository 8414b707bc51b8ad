//! `fetch_url`, against loopback servers of the test's own.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;

use crate::{
    providers::connections::{certify_by_a_ca, relay},
    support::*,
};

struct Site {
    host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// Gives every request the same answer.
    fn answering(status: &str, header: &str, body: impl AsRef<[u8]>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { host: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let head = format!("HTTP/1.1 {status}\r\n{header}\r\nconnection: close\r\n\r\n");
        let (requests, answer) = (site.requests.clone(), [head.as_bytes(), body.as_ref()].concat());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                requests.lock().unwrap().push(lines.collect::<Vec<_>>().join("\n"));
                _ = stream.write_all(&answer);
            }
        });
        site
    }

    fn serving(media: &str, body: impl AsRef<[u8]>) -> Self {
        Self::answering("200 OK", &format!("content-type: {media}"), body)
    }

    fn redirecting(to: &str) -> Self {
        Self::answering("302 Found", &format!("set-cookie: a=b\r\nlocation: {to}"), "")
    }

    fn url(&self) -> String {
        format!("http://{}/", self.host)
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn listing(hosts: &[&str]) -> World {
    let w = World::new().with("ASH_ALLOW", "fetch_url");
    w.write(".ash/config.toml", format!("[fetch]\nallow_hosts = {hosts:?}\n"));
    w
}

fn fetch(url: &str) -> Step {
    call("fetch_url", &json!({ "url": url }))
}

#[test]
fn it_is_off_until_allowed_and_is_no_program() {
    let (w, site) = (World::new(), Site::serving("text/plain", "heron"));
    w.tool(fetch(&site.url()), "refused").has("no tool named");
    let allowed = w.ash(&["policy", "allow", "fetch_url"]).exits(0);
    format!("{}{}", allowed.stdout, allowed.stderr).has("now in").lacks("PATH").lacks("still");
    w.tool(fetch(&site.url()), "failed").has("allow_hosts");
    w.tool(command(&["fetch_url"]), "refused").has("not a program");
    w.ash(&["policy", "deny", "fetch_url"]).exits(0);
    w.tool(fetch(&site.url()), "refused").has("no tool named");
    assert_eq!(site.requests().len(), 0);
}

#[test]
fn html_becomes_text() {
    let html =
        b"<script>if (a<b) hidden()</script><h1>Caf\xe9 &amp;\n <b>bar</b></h1><a href=/menu>Menu</a><pre>a\n  b";
    let site = Site::serving("Text/HTML; charset=ISO-8859-1", html);
    listing(&[&site.host]).tool(fetch(&site.url()), "ok").has("Café & bar\nMenu (/menu)\na\n  b").lacks("hidden");
}

#[test]
fn a_name_is_judged_by_its_address() {
    let site = Site::serving("application/json", "[\"heron\"]");
    let url = site.url().replace("127.0.0.1", "localhost");
    listing(&[]).tool(fetch(&url), "failed").has("not at a public address");
    assert_eq!(site.requests().len(), 0);
    listing(&["localhost"]).tool(fetch(&url), "ok").has("heron");
}

#[test]
fn each_redirect_is_judged_and_carries_nothing_of_the_users() {
    let (end, proxy) = (Site::serving("text/plain", "heron"), Site::serving("text/plain", "proxied"));
    let start = Site::redirecting(&end.url());
    listing(&[&start.host]).tool(fetch(&start.url()), "failed").has(&end.host).has("allow_hosts");
    assert_eq!(end.requests().len(), 0);
    let w = listing(&[&start.host, &end.host]).with("ALL_PROXY", proxy.url());
    w.tool(fetch(&start.url()), "ok").has("heron").has(&end.url());
    end.requests().concat().has("GET / ").lacks("cookie").lacks("authorization").lacks(KEY);
}

/// A world whose provider serves a page, with a certificate for 127.0.0.1 from the CA in `ca`.
fn certified() -> World {
    let site = World::new();
    certify_by_a_ca(&site, "other");
    site.provider.otherwise(raw(["secure heron"]));
    site
}

#[test]
fn https_needs_a_trusted_certificate_that_names_the_host() {
    let (site, w) = (certified(), listing(&["127.0.0.1", "localhost"]));
    let (_relay, _stdin, port) = relay(&site, &["cert", "key"]);
    let get = |host: &str, roots: &str| {
        w.attempt(w.look(&[]).env("SSL_CERT_FILE", site.project.join(roots)), fetch(&format!("https://{host}:{port}/")))
    };
    w.tool(fetch(&format!("https://127.0.0.1:{port}/")), "failed").has("certificate").has("SSL_CERT_FILE");
    get("127.0.0.1", "other").ended("failed").has("certificate").has("SSL_CERT_FILE");
    get("localhost", "ca").ended("failed").has("not valid for name");
    assert_eq!(site.provider.count(), 0);
    get("127.0.0.1", "ca").ended("ok").has("secure heron");
    assert!(!site.provider.last().headers.contains_key("authorization"));
}

#[test]
fn a_redirect_between_http_and_https_is_judged_and_shown() {
    let site = certified();
    let (_relay, _stdin, port) = relay(&site, &["cert", "key"]);
    let (host, url) = (format!("127.0.0.1:{port}"), format!("https://127.0.0.1:{port}/page"));
    let (start, end) = (Site::redirecting(&url), Site::serving("text/plain", "plain heron"));
    let w = listing(&[&start.host, &host]).with("SSL_CERT_FILE", site.project.join("other"));
    w.tool(fetch(&start.url()), "failed").has("certificate");
    assert_eq!(site.provider.count(), 0);
    let w = w.with("SSL_CERT_FILE", site.project.join("ca"));
    w.tool(fetch(&start.url()), "ok").has("secure heron").has(&format!("from {url}"));

    site.provider.otherwise(raw(["moved"]).status(302).header("location", &end.url()));
    w.tool(fetch(&url), "failed").has(&end.host).has("allow_hosts");
    assert_eq!(end.requests().len(), 0);
    w.write(".ash/config.toml", "[fetch]\nallow_hosts = ['127.0.0.1']");
    w.tool(fetch(&url), "ok").has("plain heron").has(&format!("from {}", end.url()));
    end.requests().concat().lacks("referer");
}

#[test]
fn redirects_end_after_five() {
    let site = Site::redirecting("/again");
    listing(&[&site.host]).tool(fetch(&site.url()), "failed").has("more than 5");
    assert_eq!(site.requests().len(), 6);
}

#[test]
fn other_schemes_and_passwords_are_refused_even_in_a_redirect() {
    let (w, site) = (listing(&["127.0.0.1"]), Site::serving("text/plain", "heron"));
    for (start, cause) in [("ftp://", "only http"), ("http://me:word@", "password")] {
        let url = format!("{start}{}", site.host);
        w.tool(fetch(&url), "refused").has(cause);
        w.tool(fetch(&Site::redirecting(&url).url()), "failed").has(cause);
    }
    assert_eq!(site.requests().len(), 0);
}

#[test]
fn it_has_the_network_effect() {
    let site = Site::serving("text/plain", "heron");
    let w = listing(&[&site.host]);
    w.tainted(&[], fetch(&site.url()), "refused").has("network");
    assert_eq!(site.requests().len(), 0);
    w.tainted(&["--grant", "network"], fetch(&site.url()), "ok").has("heron");
    w.write(".ash/config.toml", "[network]\nallow_external = false\n");
    w.tool(fetch(&site.url()), "refused").has("allow_external");
}

#[test]
fn what_is_missing_from_the_result_is_announced() {
    let w = listing(&["127.0.0.1"]);
    let long = w.tool(fetch(&Site::serving("text/html", "<div>heron".repeat(300_000)).url()), "ok");
    assert!(long.len() < 9000);
    long.has("only the first 2 MiB");
    w.tool(fetch(&Site::serving("image/png", "PNG").url()), "failed").has("not text");
    w.tool(fetch(&Site::serving("text/plain", "a\0b").url()), "failed").has("not text");
    w.tool(fetch(&Site::answering("404 Not Found", "server: test", "gone").url()), "failed").has("404").has("gone");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    w.with("ASH_TOOL_TIMEOUT", "1s").tool(fetch(&url), "failed").has("timed out after 1s");
}

#[test]
fn a_listed_host_must_be_a_host() {
    for entry in ["https://wiki.test", "*.test", "wiki.test:99999", ""] {
        let refused = listing(&[entry]).ask().run();
        refused.stderr.has("config.toml").has("host:port");
    }
}

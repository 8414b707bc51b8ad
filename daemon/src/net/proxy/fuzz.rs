//! What must hold of any request to the proxy: a method and a target, then a header a line. None is sent.

use hyper::{Method, Request, Uri, header};
use hyper_util::client::proxy::matcher::Matcher;
use url::{ParseError, Url};

use super::session::{destination, rewrite};
use crate::policy::hosts::Destination;

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Some(to) = Destination::new(&text, 1) {
        has_one_plain_spelling(&to);
    }
    let Some(request) = request(&text) else { return };
    let Some(to) = destination(&request) else { return };
    has_one_plain_spelling(&to);
    if request.method() == Method::CONNECT {
        return;
    }
    match Url::parse(&request.uri().to_string()) {
        Ok(url) => assert_eq!(url.port_or_known_default(), Some(to.port)),
        Err(error) => assert_ne!(error, ParseError::InvalidPort, "it goes to {to}, which was not asked for"),
    }
    let upstream = Matcher::builder().all("http://proxy.test").build().intercept(&Uri::from_static("http://a.test"));
    for upstream in [None, upstream.as_ref()] {
        let Ok(sent) = rewrite(request.clone(), &to, upstream) else { continue };
        let named = |host: &header::HeaderValue| {
            destination(&Request::get([b"http://", host.as_bytes()].concat()).body(()).ok()?)
        };
        assert_eq!(Vec::from_iter(sent.headers().get_all(header::HOST).iter().map(named)), [Some(to.clone())]);
        assert_eq!(destination(&sent).as_ref(), upstream.map(|_| &to), "it names a host that was not judged");
        let has = |name| sent.headers().contains_key(name);
        assert!(!has(header::PROXY_AUTHORIZATION) && !has(header::UPGRADE));
        assert!(!has(header::TRANSFER_ENCODING) || !has(header::CONTENT_LENGTH));
    }
}

fn request(text: &str) -> Option<Request<()>> {
    let mut lines = text.lines();
    let (method, target) = lines.next()?.split_once(' ')?;
    let headers = lines.filter_map(|line| line.split_once(": "));
    let request = Request::builder().method(method).uri(target);
    headers.fold(request, |request, (name, value)| request.header(name, value)).body(()).ok()
}

/// The user is asked about this spelling, and a consent is kept under it.
fn has_one_plain_spelling(to: &Destination) {
    let host = to.host.to_string();
    assert!(host.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9') || "-._:[]".contains(c)), "{host:?}");
    assert_eq!(Destination::new(&host, to.port).as_ref(), Some(to));
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("proxy").iter().for_each(|seed| check(seed));
}

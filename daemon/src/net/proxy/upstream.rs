//! The caller's own proxy. Its password stays here.

use std::sync::Arc;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::{net::TcpStream, task::block_in_place};
use tokio_rustls::TlsConnector;

use super::stream::{Stream, connect};
use crate::{
    config::{Proxies, Settings},
    net::{
        cause,
        tls::{Roots, tls},
    },
    policy::hosts::Destination,
};

const UNUSABLE: &str = "the user's proxy variable is not an http or https URL";

pub struct Upstreams {
    matcher: Matcher,
    /// For plain requests and for tunnels. To pass over a proxy that cannot be used would go round the user's choice.
    is_unusable: [bool; 2],
    roots: Roots,
}

impl Upstreams {
    pub fn of(settings: &Settings) -> Self {
        let Proxies { http, https, bypass } = Proxies::of(&settings.variables);
        let http = http.unwrap_or_default();
        let https = https.unwrap_or_default();
        let is_unusable = [http, https].map(|written| {
            let parsed = Matcher::builder().all(written).build().intercept(&Uri::from_static("http://a"));
            // A # or a / in a password would make a host of the user's name.
            !written.is_empty() && parsed.is_none_or(|parsed| written.contains('@') && parsed.basic_auth().is_none())
        });
        Self {
            matcher: Matcher::builder().http(http).https(https).no(bypass).build(),
            is_unusable,
            roots: Roots::of(settings),
        }
    }

    /// `None` to go straight there. To a proxy, this machine's loopback would mean its own.
    pub fn choose(&self, destination: &Destination, is_tunnel: bool) -> Result<Option<Intercept>, String> {
        if destination.address().is_some_and(|address| address.is_loopback() || address.is_unspecified()) {
            return Ok(None);
        }
        let uri = format!("{}://{destination}", if is_tunnel { "https" } else { "http" });
        let upstream = self.matcher.intercept(&uri.parse().map_err(|error| cause(&error))?);
        let is_other = upstream.as_ref().is_some_and(|it| !matches!(it.uri().scheme_str(), Some("http" | "https")));
        if is_other || self.is_unusable[usize::from(is_tunnel)] { Err(UNUSABLE.into()) } else { Ok(upstream) }
    }

    pub async fn open(&self, upstream: &Intercept) -> Result<Stream, String> {
        let (uri, is_tls) = (upstream.uri(), upstream.uri().scheme_str() == Some("https"));
        let host = uri.host().ok_or(UNUSABLE)?.trim_matches(['[', ']']);
        let port = uri.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
        let stream = connect(TcpStream::connect((host, port))).await?;
        if !is_tls {
            return Ok(Box::new(stream));
        }
        let mut config = block_in_place(|| tls(Some(&self.roots))).map_err(|error| error.to_string())?;
        config.alpn_protocols.clear();
        let name = host.to_owned().try_into().map_err(|_| UNUSABLE)?;
        let secured = TlsConnector::from(Arc::new(config)).connect(name, stream).await;
        Ok(Box::new(secured.map_err(|error| cause(&error))?))
    }
}

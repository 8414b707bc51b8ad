//! A GET that the model asked for. Each hop has a client of its own, which can reach only the addresses judged.

use std::net::SocketAddr;

use reqwest::{Client, Response, header, redirect};
use tokio::task::block_in_place;
use url::{Host, Url};

use super::{
    NetError, cause, certificate_advice,
    http::{USER_AGENT, roots},
    tls::tls,
};
use crate::{
    config::Settings,
    policy::fetch::{FetchRefusal, check_address, check_url},
};

const MAX_REDIRECTS: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("not fetched: {0}")]
    Refused(#[from] FetchRefusal),
    #[error("cannot fetch it: {0}{advice}", advice = certificate_advice(.0).map(|it| format!(". {it}")).unwrap_or_default())]
    Transport(String),
    #[error("it redirects more than {MAX_REDIRECTS} times")]
    TooManyRedirects,
    #[error("it redirects to something that is not a URL")]
    BadRedirect,
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        Self::Transport(cause(&error))
    }
}

/// The response at the end of the redirects, with its body unread.
pub async fn get(mut url: Url, settings: &Settings) -> Result<Response, FetchError> {
    for _ in 0..=MAX_REDIRECTS {
        let request = pinned_client(&url, settings).await?.get(url.clone());
        let response = request.header(header::ACCEPT_ENCODING, "identity").send().await?;
        let Some(next) = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection()) else {
            return Ok(response);
        };
        url = url.join(&String::from_utf8_lossy(next.as_bytes())).map_err(|_| FetchError::BadRedirect)?;
    }
    Err(FetchError::TooManyRedirects)
}

/// At most `max` bytes of the body, and whether there were more.
pub async fn body(mut response: Response, max: usize) -> Result<(Vec<u8>, bool), FetchError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > max {
            body.truncate(max);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}

/// A second lookup, or a proxy's, could give another answer than the one that was judged. So there is neither.
async fn pinned_client(url: &Url, settings: &Settings) -> Result<Client, FetchError> {
    check_url(url)?;
    let (host, port) = url.host().zip(url.port_or_known_default()).ok_or(FetchRefusal::Scheme)?;
    let addresses: Vec<SocketAddr> = match host {
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
        Host::Domain(name) => {
            let found = tokio::net::lookup_host((name, port)).await;
            found.map_err(|error| FetchError::Transport(error.to_string()))?.collect()
        }
    };
    addresses.iter().try_for_each(|address| check_address(url, address.ip(), &settings.file.fetch.allow_hosts))?;
    // It reads certificates.
    let tls = block_in_place(|| tls(roots(url, settings).as_ref()))?;
    let builder = Client::builder()
        .no_proxy()
        .resolve_to_addrs(&host.to_string(), &addresses)
        .tls_backend_preconfigured(tls)
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none());
    Ok(builder.build()?)
}

//! The only HTTP client, and the shell's proxy. Connections stay open between runs, and only a download or a fetch follows redirects.

mod download;
pub mod fetch;
mod health;
pub mod proxy;

use std::{
    collections::HashMap,
    error::Error,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

pub use download::{Download, DownloadError, fetch_small};
use reqwest::{Client, redirect};
use tokio::task::block_in_place;
use url::Url;

use crate::{
    config::Settings,
    policy::{self, EgressRefusal},
};

const USER_AGENT: &str = concat!("ash/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CLIENTS: usize = 32;
const MAX_IDLE_PER_HOST: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("found no trusted certificates. Install your system's ca-certificates package, or set SSL_CERT_FILE")]
    NoRoots,
    #[error("cannot set up an HTTP client: {0}")]
    Setup(String),
    #[error(transparent)]
    Refused(#[from] EgressRefusal),
    #[error("the proxy variable (HTTPS_PROXY or ALL_PROXY) is not an http or https URL")]
    Proxy,
}

/// What a caller's settings change about a connection. Callers share a connection only if they agree on all of it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    /// `None` for plain HTTP, which is spared loading certificates.
    roots: Option<Roots>,
    /// With the hosts that bypass it.
    proxy: Option<(String, String)>,
    socket: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Roots {
    file: Option<PathBuf>,
    folder: Option<PathBuf>,
}

impl Roots {
    fn of(settings: &Settings) -> Self {
        let path = |name| settings.variables.get(name).map(|setting| settings.caller.cwd.join(&setting.value));
        Self { file: path("SSL_CERT_FILE"), folder: path("SSL_CERT_DIR") }
    }
}

#[derive(Default)]
pub struct Http {
    clients: Mutex<HashMap<Route, Client>>,
    building: Mutex<()>,
}

impl Http {
    /// The variables that decide how a connection is made.
    pub const ROUTE_VARIABLES: [&str; 8] = [
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
        "https_proxy",
        "HTTPS_PROXY",
        "all_proxy",
        "ALL_PROXY",
        "no_proxy",
        "NO_PROXY",
    ];

    /// A client for `url` alone, which policy has let through.
    pub fn client(&self, url: &Url, socket: Option<&Path>, settings: &Settings) -> Result<Client, NetError> {
        policy::check_egress(url, settings)?;
        let first = |names: &[&str]| names.iter().find_map(|name| Some(settings.variables.get(name)?.value.clone()));
        // A proxy would take a local request, and its key, off the machine.
        let proxy = first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"])
            .filter(|_| !policy::is_local(url, settings.tools.strict));
        let proxy = proxy.map(|proxy| (proxy, first(&["no_proxy", "NO_PROXY"]).unwrap_or_default()));
        let route = Route { roots: roots(url, settings), proxy, socket: socket.map(Into::into) };
        let clients = || self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients().get(&route) {
            return Ok(client.clone());
        }
        // It reads certificates. One at a time, or a crowd of first questions would each read them all.
        block_in_place(|| {
            let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
            let built = clients().get(&route).cloned();
            let client = built.map_or_else(|| build(&route), Ok)?;
            let mut clients = clients();
            if clients.len() >= MAX_CLIENTS {
                clients.clear();
            }
            clients.insert(route, client.clone());
            Ok(client)
        })
    }
}

fn roots(url: &Url, settings: &Settings) -> Option<Roots> {
    (url.scheme() == "https").then(|| Roots::of(settings))
}

fn build(route: &Route) -> Result<Client, NetError> {
    let mut builder = Client::builder().no_proxy();
    if let Some((proxy, bypass)) = &route.proxy {
        let proxy = reqwest::Proxy::all(proxy).ok().filter(|_| !proxy.starts_with("socks")).ok_or(NetError::Proxy)?;
        builder = builder.proxy(proxy.no_proxy(reqwest::NoProxy::from_string(bypass)));
    }
    if let Some(socket) = &route.socket {
        builder = builder.unix_socket(socket.clone());
    }
    builder
        .tls_backend_preconfigured(tls(route.roots.as_ref())?)
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        // The server decides when an idle connection ends. A timer here would wake an idle daemon.
        .pool_idle_timeout(None)
        .pool_max_idle_per_host(MAX_IDLE_PER_HOST)
        .tcp_keepalive(Duration::from_secs(45))
        .build()
        .map_err(|error| NetError::Setup(cause(&error)))
}

fn tls(roots: Option<&Roots>) -> Result<rustls::ClientConfig, NetError> {
    let mut store = rustls::RootCertStore::empty();
    if let Some(Roots { file, folder }) = roots {
        let found = match (file, folder) {
            (None, None) => rustls_native_certs::load_native_certs(),
            _ => rustls_native_certs::load_certs_from_paths(file.as_deref(), folder.as_deref()),
        };
        if store.add_parsable_certificates(found.certs).0 == 0 {
            return Err(NetError::NoRoots);
        }
    }
    let mut config =
        rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| NetError::Setup(error.to_string()))?
            .with_root_certificates(store)
            .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}

/// The innermost cause, which says "connection refused" where the outer ones say "error sending request".
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

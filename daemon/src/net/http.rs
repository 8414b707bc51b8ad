//! The HTTP clients, one pair for each origin and way of reaching it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use reqwest::{Client, redirect};
use tokio::task::block_in_place;
use url::Url;

use super::{
    NetError, cause,
    tls::{Roots, tls},
};
use crate::{
    config::{Proxies, Settings},
    policy,
};

pub(super) const USER_AGENT: &str = concat!("ash/", env!("CARGO_PKG_VERSION"));
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that has been unused for longer is not trusted to be alive. By the wall clock, which counts a suspend.
const MAX_IDLE: Duration = Duration::from_secs(90);
/// How long a peer gets to acknowledge data, or to answer an HTTP/2 ping. A slow model does not delay either.
const PEER_TIMEOUT: Duration = Duration::from_secs(6);
/// Its kernel takes a request of this size in, however busy a server is. A larger one may wait to be read.
const SMALL_BYTES: usize = 32 << 10;
const BUSY_PEER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_CLIENTS: usize = 32;
const MAX_IDLE_PER_HOST: usize = 8;

/// What a caller's settings change about a connection. Callers share a connection only if they agree on all of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Route {
    /// `None` for plain HTTP, which is spared loading certificates.
    roots: Option<Roots>,
    /// With the hosts that bypass it.
    proxy: Option<(String, String)>,
    socket: Option<PathBuf>,
    origin: url::Origin,
}

pub(super) struct Pool {
    watchful: Client,
    patient: Client,
    /// It outlives the connections, and with it the sessions that a new one can resume.
    tls: Arc<rustls::ClientConfig>,
}

#[derive(Default)]
pub struct Http {
    /// Each with when it was last asked for.
    clients: Mutex<HashMap<Route, (Pool, SystemTime)>>,
    building: Mutex<()>,
}

impl Http {
    /// The settings that decide how a connection is made, as text to compare. It may hold a password.
    pub fn route_settings(settings: &Settings) -> String {
        let roots = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| Some(&settings.variables.get(name)?.value));
        let Proxies { https, bypass, .. } = Proxies::of(&settings.variables);
        format!("{roots:?} {https:?} {bypass:?}")
    }

    /// A client for `url` alone, which policy has let through.
    pub fn client(&self, url: &Url, socket: Option<&Path>, settings: &Settings) -> Result<Client, NetError> {
        self.client_for(usize::MAX, url, socket, settings)
    }

    /// The same, for a request of this many bytes.
    pub fn client_for(
        &self,
        bytes: usize,
        url: &Url,
        socket: Option<&Path>,
        settings: &Settings,
    ) -> Result<Client, NetError> {
        policy::check_egress(url, settings)?;
        let (route, now) = (Route::to(url, socket, settings), SystemTime::now());
        let choose = |pool: &Pool| if bytes <= SMALL_BYTES { pool.watchful.clone() } else { pool.patient.clone() };
        let recent = || {
            let mut clients = self.clients();
            let (pool, used) = clients.get_mut(&route)?;
            let idle = now.duration_since(std::mem::replace(used, now)).unwrap_or_default();
            Some((choose(pool), pool.tls.clone(), idle))
        };
        let tls = match recent() {
            Some((client, _, idle)) if idle < MAX_IDLE => return Ok(client),
            stale => stale.map(|(_, tls, _)| tls),
        };
        // It reads certificates. One at a time, or a crowd of first questions would each read them all.
        block_in_place(|| {
            let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
            let tls = match (tls, recent()) {
                (Some(tls), _) => tls,
                (None, Some((client, ..))) => return Ok(client),
                (None, None) => self::tls(route.roots.as_ref())?.into(),
            };
            let (watchful, patient) = (build(&route, &tls, PEER_TIMEOUT)?, build(&route, &tls, BUSY_PEER_TIMEOUT)?);
            let (pool, mut clients) = (Pool { watchful, patient, tls }, self.clients());
            if clients.len() >= MAX_CLIENTS {
                clients.clear();
            }
            let client = choose(&pool);
            clients.insert(route.clone(), (pool, now));
            Ok(client)
        })
    }

    /// After a connection has failed. Its siblings may be as dead, and the certificates are read again, as the user
    /// may be about to add one.
    pub fn forget(&self, url: &Url, socket: Option<&Path>, settings: &Settings) {
        self.clients().remove(&Route::to(url, socket, settings));
    }

    pub(super) fn clients(&self) -> MutexGuard<'_, HashMap<Route, (Pool, SystemTime)>> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Route {
    pub(super) fn to(url: &Url, socket: Option<&Path>, settings: &Settings) -> Self {
        let Proxies { https, bypass, .. } = Proxies::of(&settings.variables);
        // A proxy would take a local request, and its key, off the machine.
        let proxy = https.filter(|_| !policy::is_local(url, settings.tools.strict));
        let proxy = proxy.map(|proxy| (proxy.to_owned(), bypass.to_owned()));
        Self { roots: roots(url, settings), proxy, socket: socket.map(Into::into), origin: url.origin() }
    }
}

pub(super) fn roots(url: &Url, settings: &Settings) -> Option<Roots> {
    (url.scheme() == "https").then(|| Roots::of(settings))
}

fn build(route: &Route, tls: &rustls::ClientConfig, peer_timeout: Duration) -> Result<Client, NetError> {
    let mut builder = Client::builder().no_proxy();
    if let Some((proxy, bypass)) = &route.proxy {
        let proxy = reqwest::Proxy::all(proxy).ok().filter(|_| !proxy.starts_with("socks")).ok_or(NetError::Proxy)?;
        builder = builder.proxy(proxy.no_proxy(reqwest::NoProxy::from_string(bypass)));
    }
    if let Some(socket) = &route.socket {
        builder = builder.unix_socket(socket.clone());
    }
    #[cfg(target_os = "linux")]
    let builder = builder.tcp_user_timeout(peer_timeout);
    builder
        .tls_backend_preconfigured(tls.clone())
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        // A timer here would wake an idle daemon.
        .pool_idle_timeout(None)
        .pool_max_idle_per_host(MAX_IDLE_PER_HOST)
        .tcp_keepalive(Duration::from_secs(45))
        .http2_keep_alive_interval(peer_timeout)
        .http2_keep_alive_timeout(peer_timeout * 2)
        .build()
        .map_err(|error| NetError::Setup(cause(&error)))
}

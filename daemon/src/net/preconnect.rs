//! Opens a connection before the question that will use it is known.

use std::time::Duration;

use futures_util::future::join_all;
use url::Url;

use super::http::{CONNECT_TIMEOUT, Http, Route};
use crate::config::Settings;

/// Hardly any server closes a connection sooner, and a second request on it could hold the question up.
const SURELY_OPEN: Duration = Duration::from_secs(5);

impl Http {
    /// A connection joins the pool only with a request, so this sends `HEAD /`, with no key.
    /// Plain HTTP is only for local hosts, where there is nothing to gain.
    pub async fn preconnect(&self, endpoint: &Url, settings: &Settings) {
        let last_used = self.clients().get(&Route::to(endpoint, None, settings)).map(|(_, used)| used.elapsed());
        if endpoint.scheme() != "https" || last_used.is_some_and(|idle| idle.is_ok_and(|idle| idle < SURELY_OPEN)) {
            return;
        }
        // The question's size is not known yet, and small and large ones have connections of their own.
        let clients = [0, usize::MAX].map(|bytes| self.client_for(bytes, endpoint, None, settings));
        let root = endpoint.origin().ascii_serialization();
        let requests = clients.iter().flatten().map(|client| client.head(&root).timeout(CONNECT_TIMEOUT * 2).send());
        let sent = join_all(requests).await;
        log!(info, "net.preconnected", origin = root, connections = sent.iter().flatten().count());
        if sent.iter().any(|sent| sent.as_ref().is_err_and(reqwest::Error::is_connect)) {
            self.forget(endpoint, None, settings);
        }
    }
}

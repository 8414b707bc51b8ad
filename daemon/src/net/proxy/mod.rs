//! The shell's way out of its view: an HTTP proxy that asks about every request before it looks anything up.

mod dial;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod link;
mod session;
mod stream;
mod upstream;

use std::sync::Arc;

use dial::Proxy;
pub use link::{Link, Query, Topic};
use tokio::{net::TcpListener, task::JoinSet};
use upstream::Upstreams;

use crate::config::Settings;

/// Later ones wait in the listener's queue.
const MAX_SESSIONS: usize = 128;

/// Dropping the future closes every connection.
pub async fn serve(listener: TcpListener, link: &Link, settings: &Settings) {
    let (mut proxy, mut sessions) = (None, JoinSet::new());
    while let Ok((client, _)) = listener.accept().await {
        let start = || Arc::new(Proxy { queries: link.queries.clone(), upstreams: Upstreams::of(settings) });
        sessions.spawn(session::serve(client, proxy.get_or_insert_with(start).clone()));
        while sessions.try_join_next().is_some() {}
        if sessions.len() >= MAX_SESSIONS {
            sessions.join_next().await;
        }
    }
    drop(listener);
    sessions.join_all().await;
}

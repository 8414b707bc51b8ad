//! The shell's way out of its view: an HTTP proxy that asks about every request before it looks anything up.

mod dial;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod link;
mod service;
mod session;
mod stream;
mod tunnel;
mod upstream;

use std::sync::Arc;

use dial::Proxy;
pub use link::{Link, Query, Topic};
use tokio::{
    net::{TcpListener, UnixStream},
    sync::mpsc,
    task::JoinSet,
};
use upstream::Upstreams;

use crate::config::Settings;

/// Later ones wait in the listener's queue.
const MAX_SESSIONS: usize = 512;

/// Dropping the future closes every connection. A service of this machine is first given what was sent to it.
pub fn serve(
    listener: TcpListener,
    services: UnixStream,
    queries: mpsc::Sender<Query>,
    settings: &Settings,
) -> impl Future<Output = ()> + use<> {
    let proxy = Arc::new(Proxy { queries, upstreams: Upstreams::of(settings) });
    async move {
        tokio::join!(accept(listener, proxy.clone()), service::serve(services, proxy));
    }
}

async fn accept(listener: TcpListener, proxy: Arc<Proxy>) {
    let mut sessions = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        sessions.spawn(session::serve(client, proxy.clone()));
        while sessions.try_join_next().is_some() {}
        if sessions.len() >= MAX_SESSIONS {
            sessions.join_next().await;
        }
    }
    drop(listener);
    sessions.join_all().await;
}

//! The shell's way out of its view: an HTTP proxy that asks about every request before it looks anything up.

mod dial;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod session;
mod upstream;

use std::{net::IpAddr, sync::Arc};

use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot, watch},
    task::JoinSet,
};
use upstream::Upstreams;

use crate::{config::Settings, policy::hosts::Destination};

/// Later ones wait in the listener's queue.
const MAX_SESSIONS: usize = 128;

/// Joins a call's proxy to whoever judges its hosts.
pub struct Link {
    pub queries: mpsc::Sender<Query>,
    /// Whether the user is being asked.
    pub waiting: watch::Receiver<bool>,
}

pub struct Query {
    pub destination: Destination,
    pub topic: Topic,
    /// An error says why not.
    pub reply: oneshot::Sender<Result<(), String>>,
}

pub enum Topic {
    /// May a request go there? With no address, its name is yet to be looked up.
    Request(Option<IpAddr>),
    /// A connection is about to be made by this route, and must be recorded.
    Connection(String),
    /// `while_connecting` is for a connection that was recorded, and then not made.
    Failure { why: String, while_connecting: bool },
}

struct Proxy {
    queries: mpsc::Sender<Query>,
    upstreams: Upstreams,
}

impl Proxy {
    async fn ask(&self, destination: &Destination, topic: Topic) -> Result<(), String> {
        let (reply, answer) = oneshot::channel();
        let _ = self.queries.send(Query { destination: destination.clone(), topic, reply }).await;
        answer.await.unwrap_or_else(|_| Err("the call has ended".into()))
    }
}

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

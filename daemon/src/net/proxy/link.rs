//! What the proxy asks of whoever judges its hosts.

use std::net::IpAddr;

use tokio::sync::{mpsc, oneshot, watch};

use crate::policy::hosts::Target;

/// Joins a call's proxy to whoever judges its hosts.
pub struct Link {
    pub queries: mpsc::Sender<Query>,
    /// Whether the user is being asked.
    pub waiting: watch::Receiver<bool>,
}

pub struct Query {
    pub target: Target,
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

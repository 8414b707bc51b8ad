//! Makes one connection: asks, resolves, asks about the address, and connects to that address alone.

use std::{io, net::SocketAddr};

use futures_util::future::select_ok;
use hyper::{Method, Request, StatusCode, client::conn::http1, header};
use hyper_util::{client::proxy::matcher::Intercept, rt::TokioIo};
use tokio::{
    net::{TcpStream, lookup_host},
    sync::{mpsc, oneshot},
    time::{Duration, sleep},
};

use super::{
    Query, Topic,
    stream::{Stream, connect},
    upstream::Upstreams,
};
use crate::{
    net::cause,
    policy::hosts::{Destination, Reach, Target},
};

/// Each address gets this head start on the next, since one of them may be on a network that swallows packets.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;
pub const NO_LOGIN: &str = "the user's proxy refuses their login (407)";

pub enum Unreached {
    Refused(String),
    Failed(String),
    /// After the connection was recorded.
    NotConnected(String),
}

pub struct Proxy {
    pub queries: mpsc::Sender<Query>,
    pub upstreams: Upstreams,
}

impl Proxy {
    pub async fn ask(&self, target: &Target, topic: Topic) -> Result<(), String> {
        let (reply, answer) = oneshot::channel();
        let _ = self.queries.send(Query { target: target.clone(), topic, reply }).await;
        answer.await.unwrap_or_else(|_| Err("the call has ended".into()))
    }

    /// Also returns the caller's proxy, if the stream leads to that and is no tunnel.
    pub(super) async fn dial(
        &self,
        destination: &Destination,
        is_tunnel: bool,
    ) -> Result<(Stream, Option<Intercept>), Unreached> {
        let target = Target::Host(destination.clone());
        let ask = async |topic| self.ask(&target, topic).await.map_err(Unreached::Refused);
        ask(Topic::Request(destination.address())).await?;
        if let Some(upstream) = self.upstreams.choose(destination, is_tunnel).map_err(Unreached::Failed)? {
            ask(Topic::Connection("through the user's proxy".into())).await?;
            let stream = self.upstreams.open(&upstream).await;
            let stream = stream.map_err(|cause| Unreached::NotConnected(format!("the user's proxy: {cause}")))?;
            if !is_tunnel {
                return Ok((stream, Some(upstream)));
            }
            return Ok((tunnel(stream, destination, &upstream).await.map_err(Unreached::NotConnected)?, None));
        }
        let addresses = resolve(destination).await.map_err(|error| Unreached::Failed(cause(&error)))?;
        let worst = addresses.iter().map(SocketAddr::ip).max_by_key(|&address| Reach::of(address));
        ask(Topic::Request(Some(worst.ok_or_else(|| Unreached::Failed("it has no address".into()))?))).await?;
        let listed: Vec<_> = addresses.iter().map(|address| address.ip().to_string()).collect();
        ask(Topic::Connection(format!("at {}", listed.join(" or ")))).await?;
        let attempts = addresses.into_iter().zip(0..).map(|(address, place)| {
            Box::pin(async move {
                sleep(HEAD_START * place).await;
                TcpStream::connect(address).await
            })
        });
        let first = async { select_ok(attempts).await.map(|(stream, _)| stream) };
        Ok((Box::new(connect(first).await.map_err(Unreached::NotConnected)?), None))
    }
}

async fn resolve(destination: &Destination) -> io::Result<Vec<SocketAddr>> {
    match destination.address() {
        Some(address) => Ok(vec![(address, destination.port).into()]),
        None => Ok(lookup_host(destination.to_string()).await?.take(MAX_ADDRESSES).collect()),
    }
}

async fn tunnel(stream: Stream, destination: &Destination, upstream: &Intercept) -> Result<Stream, String> {
    let failed = |error: hyper::Error| format!("the user's proxy: {}", cause(&error));
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(failed)?;
    let authority = destination.to_string();
    let mut request = Request::builder().method(Method::CONNECT).uri(&authority).header(header::HOST, &authority);
    if let Some(login) = upstream.basic_auth() {
        request = request.header(header::PROXY_AUTHORIZATION, login);
    }
    let request = request.body(String::new()).map_err(|error| cause(&error))?;
    let upgraded = async {
        let response = sender.send_request(request).await.map_err(failed)?;
        match response.status() {
            StatusCode::PROXY_AUTHENTICATION_REQUIRED => Err(NO_LOGIN.into()),
            status if !status.is_success() => Err(format!("the user's proxy answers {status}")),
            _ => hyper::upgrade::on(response).await.map_err(failed),
        }
    };
    let (upgraded, ()) = tokio::try_join!(upgraded, async { connection.with_upgrades().await.map_err(failed) })?;
    Ok(Box::new(TokioIo::new(upgraded)))
}

//! The port on this machine to which the browser comes back.

use std::{convert::Infallible, io, net::Ipv4Addr, sync::Arc, time::Duration};

use hyper::{Response, StatusCode, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, mpsc},
    time::timeout,
};
use url::Url;

const PATH: &str = "/callback";
const MAX_CONNECTIONS: usize = 32;
/// A browser opens connections that it may never use.
const PER_CONNECTION: Duration = Duration::from_secs(10);

pub struct Callback {
    listener: TcpListener,
    pub address: Url,
}

impl Callback {
    /// With 0, on any port.
    pub async fn listen(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let address = format!("http://{}{PATH}", listener.local_addr()?).parse().map_err(io::Error::other)?;
        Ok(Self { listener, address })
    }

    /// The address of the first visit that has this state. Any page or user can reach the port, so others are passed over.
    pub async fn visit(&self, state: &str) -> io::Result<Url> {
        let (found, mut visits) = mpsc::channel(1);
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let accept = async {
            loop {
                let place = room.clone().acquire_owned().await.map_err(io::Error::other)?;
                let (stream, _) = self.listener.accept().await?;
                let served = serve(stream, self.address.clone(), state.to_owned(), found.clone());
                tokio::spawn(async move {
                    let _ = timeout(PER_CONNECTION, served).await;
                    drop(place);
                });
            }
        };
        tokio::select! {
            Some(url) = visits.recv() => Ok(url),
            failed = accept => failed,
        }
    }
}

pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

pub fn has_state(url: &Url, state: &str) -> bool {
    parameter(url, "state")
        .is_some_and(|given| subtle::ConstantTimeEq::ct_eq(given.as_bytes(), state.as_bytes()).into())
}

/// The page quotes nothing of the request.
async fn serve(stream: TcpStream, address: Url, state: String, found: mpsc::Sender<Url>) {
    let answer = service_fn(|request: hyper::Request<hyper::body::Incoming>| {
        let mut visited = address.clone();
        visited.set_query(request.uri().query());
        let (status, text) = if request.uri().path() == PATH && has_state(&visited, &state) {
            let _ = found.try_send(visited);
            (
                StatusCode::OK,
                "ash has the answer, and says in your terminal how the login went. You can close this page.\n",
            )
        } else {
            (StatusCode::BAD_REQUEST, "This is not the login that ash is waiting for.\n")
        };
        let mut response = Response::new(text.to_owned());
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain"));
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let _ = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), answer).await;
}

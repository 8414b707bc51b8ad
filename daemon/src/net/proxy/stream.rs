//! A connection that the proxy has made.

use std::io;

use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::timeout,
};

use crate::net::{cause, http::CONNECT_TIMEOUT};

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

pub async fn connect(attempt: impl Future<Output = io::Result<TcpStream>>) -> Result<TcpStream, String> {
    let connected = timeout(CONNECT_TIMEOUT, attempt).await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
    connected.and_then(|stream| stream.set_nodelay(true).map(|()| stream)).map_err(|error| cause(&error))
}

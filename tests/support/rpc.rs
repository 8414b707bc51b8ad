//! Calling the daemon as a third party's gRPC client would.

use std::path::PathBuf;

use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tonic::{
    Request,
    transport::{Channel, Endpoint},
};

use super::{World, wait::PATIENCE};

pub struct Api {
    pub channel: Channel,
    pub token: String,
}

impl Api {
    /// Starts the world's daemon if need be.
    pub async fn connect(world: &World) -> Self {
        world.ash(&["daemon", "start"]).ok();
        let socket = PathBuf::from(world.status()["socket"].as_str().unwrap());
        let connector = tower::service_fn(move |_| {
            let socket = socket.clone();
            async { UnixStream::connect(socket).await.map(TokioIo::new) }
        });
        let endpoint = Endpoint::from_static("http://localhost").timeout(PATIENCE);
        let channel = endpoint.connect_with_connector(connector).await.unwrap();
        Self { channel, token: world.read(".ash/run/token").trim().into() }
    }

    /// The message with this daemon's token.
    pub fn signed<T>(&self, message: T) -> Request<T> {
        with_token(&self.token, message)
    }
}

pub fn with_token<T>(token: &str, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    request
}

//! `ash.v1.Daemon`.

use ash_proto::v1::{DaemonStatus, StatusRequest, StopRequest, daemon_server::Daemon};
use tonic::{Request, Response};

use super::{Api, Reply, convert};

#[tonic::async_trait]
impl Daemon for Api {
    async fn status(&self, _: Request<StatusRequest>) -> Reply<DaemonStatus> {
        Ok(Response::new(DaemonStatus {
            pid: std::process::id(),
            version: ash_shared::VERSION.into(),
            socket: self.services.home.socket().to_string_lossy().into(),
            started: convert::time(self.started),
            runs: self.runs.shutdown.runs() as u32,
            unsaved: self.services.store.postponed() as u32,
        }))
    }

    async fn stop(&self, _: Request<StopRequest>) -> Reply<DaemonStatus> {
        // So that the reply counts only what cannot be saved.
        if self.services.store.postponed() > 0 {
            let _ = self.services.store.catch_up().await;
        }
        self.runs.shutdown.stop("a request");
        self.status(Request::new(StatusRequest {})).await
    }
}

//! What is checked before a call is read: its token, and whether its client is newer than this daemon.

use std::sync::Arc;

use ash_proto::{LEAVING_HEADER, VERSION_HEADER};
use ash_shared::VERSION;
use subtle::ConstantTimeEq;
use tonic::{Request, Status, metadata::MetadataValue, service::Interceptor};

use crate::shutdown::Shutdown;

#[derive(Clone)]
pub struct Guard {
    authorization: Arc<str>,
    shutdown: Shutdown,
}

impl Guard {
    pub fn new(authorization: String, shutdown: Shutdown) -> Self {
        Self { authorization: authorization.into(), shutdown }
    }
}

impl Interceptor for Guard {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let given = request.metadata().get("authorization").map(MetadataValue::as_bytes).unwrap_or_default();
        if !bool::from(given.ct_eq(self.authorization.as_bytes())) {
            log!(warn, "rpc.wrong_token");
            return Err(Status::unauthenticated(
                "wrong token. Send 'authorization: Bearer' and the content of run/token",
            ));
        }
        // A call with no version, such as 'ash daemon stop', still reaches a daemon that is leaving.
        if let Some(version) = request.metadata().get(VERSION_HEADER) {
            if release(version.to_str().unwrap_or_default()) > release(VERSION) {
                self.shutdown.drain("a newer client");
            }
            if self.shutdown.is_leaving() {
                return Err(leaving());
            }
        }
        Ok(request)
    }
}

pub fn leaving() -> Status {
    let mut status = Status::unavailable("the daemon is stopping, and takes no new work. Try again");
    status.metadata_mut().insert(LEAVING_HEADER, MetadataValue::from_static("1"));
    status
}

fn release(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}

//! What is checked before a call is read: its token, and whether its client brings a daemon to replace this one.

use std::sync::Arc;

use ash_proto::{BUILD_HEADER, LEAVING_HEADER, VERSION_HEADER};
use ash_shared::{VERSION, build::Build};
use subtle::ConstantTimeEq;
use tonic::{Request, Status, metadata::MetadataValue, service::Interceptor};

use super::handover::{Handover, Program, Verdict};
use crate::shutdown::Shutdown;

#[derive(Clone)]
pub struct Guard {
    authorization: Arc<str>,
    shutdown: Shutdown,
    handover: Arc<Handover>,
}

impl Guard {
    pub fn new(authorization: String, shutdown: Shutdown, handover: Handover) -> Self {
        Self { authorization: authorization.into(), shutdown, handover: handover.into() }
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
        let header = |name: &str| request.metadata().get(name).and_then(|value| value.to_str().ok());
        if let Some(version) = header(VERSION_HEADER) {
            let offered = Program { version: version.into(), build: header(BUILD_HEADER).and_then(Build::parse) };
            match self.handover.decide(&offered) {
                Verdict::Serve => {}
                Verdict::Leave => self.shutdown.drain("a client of another build"),
                Verdict::Outdated => return Err(outdated(version)),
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

fn outdated(client: &str) -> Status {
    Status::failed_precondition(format!(
        "this is ash {client}, but the ashd that is installed is {VERSION}. Install the two together. If you use the \
         service, then run: ash install --service"
    ))
}

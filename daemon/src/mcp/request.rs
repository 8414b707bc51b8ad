//! One request to a server. Its result stays JSON, so that one odd tool or block of content does not cost the rest.

use std::time::Duration;

use rmcp::{
    Peer, RoleClient,
    model::{CancelledNotificationParam, ClientRequest, RequestId},
    service::PeerRequestOptions,
};
use serde_json::Value;

use super::trouble::{Setup, Trouble};

const MAX_RETRIES: u32 = 3;
/// A server that asks for a longer wait is not waited for.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// No token that the server was sent is left in the result.
pub async fn send(peer: &Peer<RoleClient>, request: ClientRequest, setup: &Setup) -> Result<Value, Trouble> {
    let mut waits = Waits::default();
    loop {
        match send_once(peer, request.clone()).await {
            Ok(mut result) => {
                setup.hide_login_in(&mut result);
                return Ok(result);
            }
            Err(trouble) if waits.sit_out(&trouble).await => {}
            Err(trouble) => return Err(trouble),
        }
    }
}

async fn send_once(peer: &Peer<RoleClient>, request: ClientRequest) -> Result<Value, Trouble> {
    let handle = peer.send_request_with_option(request, PeerRequestOptions::no_options()).await?;
    let mut pending = Pending { peer, id: Some(handle.id.clone()) };
    let result = handle.await_response().await;
    pending.id = None;
    Ok(serde_json::to_value(result?).unwrap_or_default())
}

/// The waits of one request for a server's rate limit. A request that got 429 was not carried out, so it can be repeated.
#[derive(Default)]
pub struct Waits(u32);

impl Waits {
    /// Returns whether to try again.
    pub async fn sit_out(&mut self, trouble: &Trouble) -> bool {
        let Trouble::RateLimited(asked) = trouble else { return false };
        let wait = asked.unwrap_or(Duration::from_millis(500 << self.0));
        if self.0 == MAX_RETRIES || wait > MAX_WAIT {
            return false;
        }
        self.0 += 1;
        tokio::time::sleep(wait).await;
        true
    }
}

/// Tells the server of a request that is no longer waited for.
struct Pending<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current()) else { return };
        let peer = self.peer.clone();
        runtime.spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
    }
}

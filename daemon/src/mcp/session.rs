//! The start and the end of a session: the handshake or the discovery, and the orderly stop.

use std::{
    fs::File,
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use ash_shared::private;
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use rmcp::{
    ClientHandler, ClientLifecycleMode, ClientServiceExt, Peer, RoleClient,
    model::{ClientConfig, ProtocolVersion, SubscriptionFilter},
    service::{NotificationContext, RunningServiceCancellationToken, Subscription},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use tokio::{task::block_in_place, time::timeout};

use super::{
    launch::Transport,
    metered::{Meter, Metered},
    request::Waits,
    trouble::Trouble,
};
use crate::exec::{Duplex, Service};

const SUBSCRIBING: Duration = Duration::from_secs(3);
/// For a remote server to take note that its session has ended.
const CLOSING: Duration = Duration::from_secs(3);

/// Dropping it ends the session and the process too, but nothing waits for that.
pub struct Session {
    pub peer: Peer<RoleClient>,
    pub process: Option<Arc<Service>>,
    /// Whether the server has announced a change since its tools were listed.
    pub has_new_tools: Arc<AtomicBool>,
    /// From revision 2026-07-28, a server tells of changes only on this.
    changes: Option<Subscription>,
    closer: RunningServiceCancellationToken,
    closed: Shared<BoxFuture<'static, ()>>,
}

/// With the process, which may tell more.
pub type NotStarted = (Trouble, Option<Service>);

#[derive(Default)]
struct Handler {
    has_new_tools: Arc<AtomicBool>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.client_info.name = "ash".into();
        config.client_info.version = ash_shared::VERSION.into();
        config
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_new_tools.store(true, Ordering::Relaxed);
    }
}

impl Session {
    pub async fn open(transport: &Transport, meter: &Meter) -> Result<Self, NotStarted> {
        let mut waits = Waits::default();
        loop {
            match Self::negotiate(transport, meter).await {
                Err((trouble, _)) if waits.sit_out(&trouble).await => {}
                started => return started,
            }
        }
    }

    /// The handshake comes first. To probe for the newer revision first would hold up, or crash, many older servers.
    async fn negotiate(transport: &Transport, meter: &Meter) -> Result<Self, NotStarted> {
        let is_turned_down =
            |started: &Result<Self, NotStarted>| matches!(started, Err((it, _)) if it.may_want_discovery());
        let first = Self::start(transport, ClientLifecycleMode::Initialize, meter).await;
        if !is_turned_down(&first) || meter.is_over() {
            return first;
        }
        let lifecycle = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        let second = Self::start(transport, lifecycle, meter).await;
        if is_turned_down(&second) { first } else { second }
    }

    async fn start(transport: &Transport, lifecycle: ClientLifecycleMode, meter: &Meter) -> Result<Self, NotStarted> {
        let handler = Handler::default();
        let has_new_tools = handler.has_new_tools.clone();
        let discovers = lifecycle != ClientLifecycleMode::Initialize;
        let (service, process) = match transport {
            Transport::Process { plan, scratch } => {
                let failed = |cause| (Trouble::Other(cause), None);
                block_in_place(|| prepare_scratch(scratch))
                    .map_err(|error| failed(format!("cannot make its scratch folder: {error}")))?;
                let (process, Duplex { input, output }) =
                    Service::converse(plan).await.map_err(|error| failed(error.to_string()))?;
                (handler.serve_with_lifecycle((Metered(output, meter.clone()), input), lifecycle).await, Some(process))
            }
            Transport::Http(client, url) => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                let transport = StreamableHttpClientTransport::with_client(client.clone(), config);
                (handler.serve_with_lifecycle(transport, lifecycle).await, None)
            }
        };
        let service = match service {
            Ok(service) => service,
            Err(error) => return Err((error.into(), process)),
        };
        let tells = service.peer_info().and_then(|info| info.capabilities.tools.as_ref()?.list_changed) == Some(true);
        let mut changes = None;
        if discovers && tells {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            changes = timeout(SUBSCRIBING, service.peer().listen(filter)).await.ok().and_then(Result::ok);
            if changes.is_none() {
                log!(warn, "mcp.not_subscribed");
            }
        }
        Ok(Self {
            peer: service.peer().clone(),
            process: process.map(Arc::new),
            has_new_tools,
            changes,
            closer: service.cancellation_token(),
            closed: service.waiting().map(drop).boxed().shared(),
        })
    }

    /// Follows the server's announcements until it hangs up.
    pub async fn hung_up(&mut self) {
        let follow = async {
            while let Some(changes) = &mut self.changes
                && let Ok(Some(_)) = changes.next().await
            {
                self.has_new_tools.store(true, Ordering::Relaxed);
            }
            std::future::pending().await
        };
        tokio::select! {
            () = self.closed.clone() => {}
            () = follow => {}
        }
    }

    /// Closes a process's input and waits for it to end, or sends a remote server DELETE.
    pub async fn close(self) {
        self.closer.cancel();
        let stopped = async {
            if let Some(process) = &self.process {
                process.stop().await;
            }
        };
        let _ = tokio::join!(timeout(CLOSING, self.closed), stopped);
    }
}

/// Its time says when it was last used, and so when its caches are swept away.
fn prepare_scratch(folder: &Path) -> io::Result<()> {
    private::create_folder(folder).and_then(|()| File::open(folder)?.set_modified(SystemTime::now()))
}

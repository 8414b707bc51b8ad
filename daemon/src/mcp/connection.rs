//! The protocol: the handshake, the list of tools, and calls.

use std::{
    fs::File,
    io,
    path::Path,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use ash_shared::private;
use rmcp::{
    ClientHandler, ClientLifecycleMode, ClientServiceExt, Peer, RoleClient, ServiceError,
    model::{CallToolRequestParams, ClientConfig, ProtocolVersion, SubscriptionFilter},
    service::{NotificationContext, RunningService, Subscription},
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Map, Value};
use tokio::{sync::watch, task::block_in_place, time::timeout};

use super::{
    catalogue::Catalogue,
    launch::{Launch, Transport},
    metered::{MAX_BYTES, Meter, Metered},
    trouble::{Setup, Trouble},
};
use crate::exec::Service;

const MAX_PAGES: usize = 16;
/// How long a process that has hung up gets to say how it ended.
const LAST_WORDS: Duration = Duration::from_millis(250);
const LAST_LINES: usize = 30;
const SUBSCRIBING: Duration = Duration::from_secs(3);
/// For a server that is running, to list its tools again.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Answer {
    pub text: String,
    pub failed: bool,
}

pub struct Connection {
    catalogue: Mutex<Arc<Catalogue>>,
    handler: Handler,
    peer: Peer<RoleClient>,
    process: Weak<Service>,
    setup: Setup,
    meter: Meter,
    refreshing: tokio::sync::Mutex<()>,
    /// Each call holds a copy while it lasts.
    calls: Arc<()>,
    /// Set when a call finds the server unfit to go on.
    fault: watch::Sender<Option<String>>,
}

/// Dropping it ends the session and the process.
pub struct Session {
    service: RunningService<RoleClient, Handler>,
    process: Option<Arc<Service>>,
    /// From revision 2026-07-28, a server tells of changes only on this.
    changes: Option<Subscription>,
}

#[derive(Clone, Default)]
struct Handler {
    /// Whether the server's tools have changed since they were listed.
    is_stale: Arc<AtomicBool>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        (config.client_info.name, config.client_info.version) = ("ash".into(), ash_shared::VERSION.into());
        config
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.is_stale.store(true, Ordering::Relaxed);
    }
}

impl Session {
    /// Waits for the server to fail, and says how it did.
    pub async fn ended(mut self, connection: &Connection) -> String {
        let mut fault = connection.fault.subscribe();
        let found = async { fault.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone()) };
        let follow = async {
            while let Some(changes) = &mut self.changes
                && let Ok(Some(_)) = changes.next().await
            {
                connection.handler.is_stale.store(true, Ordering::Relaxed);
            }
            std::future::pending().await
        };
        tokio::select! {
            Some(cause) = found => cause,
            _ = self.service.waiting() => {
                explain(Trouble::HungUp, self.process.as_deref(), &connection.meter, &connection.setup).await
            }
            never = follow => never,
        }
    }

    /// The error comes with the process, which may tell more.
    async fn start(
        transport: &Transport,
        lifecycle: ClientLifecycleMode,
        meter: &Meter,
    ) -> Result<Self, (Trouble, Option<Service>)> {
        let (handler, discovers) = (Handler::default(), lifecycle != ClientLifecycleMode::Initialize);
        let (service, process) = match transport {
            Transport::Process(plan) => {
                let failed = |cause| (Trouble::Other(cause), None);
                block_in_place(|| prepare_scratch(&plan.cwd))
                    .map_err(|error| failed(format!("cannot make its scratch folder: {error}")))?;
                let (process, socket) = Service::converse(plan).await.map_err(|error| failed(error.to_string()))?;
                let (reader, writer) = socket.into_split();
                (handler.serve_with_lifecycle((Metered(reader, meter.clone()), writer), lifecycle).await, Some(process))
            }
            Transport::Http(http, url, token) => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .max_sse_event_size(MAX_BYTES)
                    .max_json_response_size(MAX_BYTES);
                config.auth_header = token.as_ref().map(|token| token.expose().into());
                let transport = StreamableHttpClientTransport::with_client(http.clone(), config);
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
        Ok(Self { service, process: process.map(Arc::new), changes })
    }
}

impl Connection {
    /// The handshake comes first. To probe for the newer revision first would hold up, or crash, many older servers.
    pub(super) async fn open(Launch { transport, setup }: Launch) -> Result<(Self, Session), String> {
        let meter = Meter::default();
        let mut started = Session::start(&transport, ClientLifecycleMode::Initialize, &meter).await;
        if started.as_ref().is_err_and(|(trouble, _)| trouble.may_want_discovery()) && !meter.is_over() {
            let lifecycle = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
            let second = Session::start(&transport, lifecycle, &meter).await;
            if !second.as_ref().is_err_and(|(trouble, _)| trouble.may_want_discovery()) {
                started = second;
            }
        }
        let session = match started {
            Ok(session) => session,
            Err((trouble, process)) => return Err(explain(trouble, process.as_ref(), &meter, &setup).await),
        };
        let (peer, handler) = (session.service.peer().clone(), session.service.service().clone());
        let catalogue = match list(&peer, &setup).await {
            Ok(catalogue) => catalogue.into(),
            Err(trouble) => return Err(explain(trouble, session.process.as_deref(), &meter, &setup).await),
        };
        let process = session.process.as_ref().map_or_else(Weak::new, Arc::downgrade);
        let (refreshing, fault) = (Default::default(), watch::Sender::new(None));
        Ok((
            Self { catalogue, handler, peer, process, setup, meter, refreshing, calls: Arc::default(), fault },
            session,
        ))
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        self.catalogue.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether the server now has other tools than these.
    pub fn has_changed(&self, offered: &Arc<Catalogue>) -> bool {
        self.handler.is_stale.load(Ordering::Relaxed) || !Arc::ptr_eq(offered, &self.catalogue())
    }

    pub(super) fn is_busy(&self) -> bool {
        Arc::strong_count(&self.calls) > 1
    }

    /// Lists its tools again, if it has said that they changed.
    pub(super) async fn refresh(&self) -> Result<(), String> {
        let _refreshing = self.refreshing.lock().await;
        if !self.handler.is_stale.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        self.meter.reset();
        let late = |_| Err(Trouble::Other("it did not list its changed tools in time".into()));
        match timeout(PATIENCE, list(&self.peer, &self.setup)).await.unwrap_or_else(late) {
            Ok(catalogue) => *self.catalogue.lock().unwrap_or_else(PoisonError::into_inner) = catalogue,
            Err(trouble) => return Err(self.fail(trouble, self.process.upgrade().as_deref()).await),
        }
        Ok(())
    }

    pub(super) async fn call(
        &self,
        tool: String,
        arguments: Map<String, Value>,
        limit: Duration,
    ) -> Result<Answer, String> {
        let _busy = self.calls.clone();
        self.meter.reset();
        // Kept until the call has ended, to tell how it died.
        let process = self.process.upgrade();
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let trouble = match timeout(limit, self.peer.call_tool(request)).await {
            Ok(Ok(result)) => {
                let text = text_of(&serde_json::to_value(&result).unwrap_or_default());
                return Ok(Answer { text, failed: result.is_error == Some(true) });
            }
            Ok(Err(ServiceError::McpError(error))) => return Ok(Answer { text: error.message.into(), failed: true }),
            Ok(Err(error)) => error.into(),
            Err(_) => Trouble::Other(format!("timed out after {}", humantime::format_duration(limit))),
        };
        Err(self.fail(trouble, process.as_deref()).await)
    }

    async fn fail(&self, trouble: Trouble, process: Option<&Service>) -> String {
        let cause = explain(trouble, process, &self.meter, &self.setup).await;
        self.fault.send_replace(Some(cause.clone()));
        cause
    }
}

/// Its time says when it was last used, and so when its caches are swept away.
fn prepare_scratch(folder: &Path) -> io::Result<()> {
    private::create_folder(folder).and_then(|()| File::open(folder)?.set_modified(SystemTime::now()))
}

async fn list(peer: &Peer<RoleClient>, setup: &Setup) -> Result<Arc<Catalogue>, Trouble> {
    Ok(Arc::new(Catalogue::new(&setup.name, peer.list_all_tools_with_max_pages(MAX_PAGES).await?.items)))
}

/// The process's own account is better than the protocol's, which only sees a closed stream.
async fn explain(trouble: Trouble, process: Option<&Service>, meter: &Meter, setup: &Setup) -> String {
    if meter.is_over() {
        return "it flooded its output".into();
    }
    if let Some(process) = process {
        let _ = timeout(LAST_WORDS, process.ended()).await;
        if let Some(ending) = process.ending() {
            return setup.explain_death(&ending, &process.last_lines(LAST_LINES));
        }
    }
    setup.explain(trouble)
}

fn text_of(result: &Value) -> String {
    let part =
        |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()).or(block["uri"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!("[{} content left out]", block["type"].as_str().unwrap_or("unknown")),
        };
    let parts: Vec<_> = result["content"].as_array().into_iter().flatten().map(part).collect();
    match result.get("structuredContent") {
        _ if !parts.is_empty() => parts.join("\n"),
        Some(structured) => structured.to_string(),
        None => "[no output]".into(),
    }
}

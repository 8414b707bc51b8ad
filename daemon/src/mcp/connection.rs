//! A running server as turns share it: its tools, its calls, and whether it is fit to go on.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::{
    Answer, call,
    catalogue::Catalogue,
    launch::Launch,
    listing::{Listing, list},
    metered::Meter,
    session::Session,
    trouble::{Setup, Trouble},
};
use crate::exec::Service;

/// How long a process that has hung up gets to say how it ended.
const LAST_WORDS: Duration = Duration::from_millis(250);
const LAST_LINES: usize = 30;
/// For a server to list its tools again, once it has announced a change.
const FOR_NEW_TOOLS: Duration = Duration::from_secs(15);
/// The same once the list has only expired. After that the old one is used.
const FOR_A_FRESH_LIST: Duration = Duration::from_secs(3);

pub struct Connection {
    tools: Mutex<Tools>,
    has_new_tools: Arc<AtomicBool>,
    peer: Peer<RoleClient>,
    process: Weak<Service>,
    setup: Setup,
    meter: Meter,
    refreshing: tokio::sync::Mutex<()>,
    /// Each call holds a copy while it lasts.
    calls: Arc<()>,
    /// Set when a request finds the server unfit to go on.
    fault: watch::Sender<Option<String>>,
}

struct Tools {
    catalogue: Arc<Catalogue>,
    expires: Option<Instant>,
}

impl Connection {
    pub(super) async fn open(Launch { transport, setup }: Launch) -> Result<(Self, Session), String> {
        let meter = Meter::default();
        let session = match Session::open(&transport, &meter).await {
            Ok(session) => session,
            Err((trouble, process)) => return Err(explain(trouble, process.as_ref(), &meter, &setup).await),
        };
        let Listing { catalogue, expires } = match list(&session.peer, &setup).await {
            Ok(listing) => listing,
            Err(trouble) => return Err(explain(trouble, session.process.as_deref(), &meter, &setup).await),
        };
        let connection = Self {
            tools: Mutex::new(Tools { catalogue: catalogue.into(), expires }),
            has_new_tools: session.has_new_tools.clone(),
            peer: session.peer.clone(),
            process: session.process.as_ref().map_or_else(Weak::new, Arc::downgrade),
            setup,
            meter,
            refreshing: Default::default(),
            calls: Arc::default(),
            fault: watch::Sender::new(None),
        };
        Ok((connection, session))
    }

    /// Waits for the server to fail, and says how it did.
    pub(super) async fn failed(&self, session: &mut Session) -> String {
        let mut fault = self.fault.subscribe();
        let found = async { fault.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone()) };
        tokio::select! {
            Some(cause) = found => cause,
            () = session.hung_up() => explain(Trouble::HungUp, session.process.as_deref(), &self.meter, &self.setup).await,
        }
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        self.tools().catalogue.clone()
    }

    /// Whether the server now has other tools than these.
    pub fn has_changed(&self, offered: &Arc<Catalogue>) -> bool {
        self.has_new_tools.load(Ordering::Relaxed) || !Arc::ptr_eq(offered, &self.catalogue())
    }

    pub(super) fn is_busy(&self) -> bool {
        Arc::strong_count(&self.calls) > 1
    }

    /// Lists its tools again if it has announced a change, or if the list has expired.
    pub(super) async fn refresh(&self) -> Result<(), String> {
        let asked = Instant::now();
        let _refreshing = self.refreshing.lock().await;
        let is_announced = self.has_new_tools.swap(false, Ordering::Relaxed);
        // Many servers take one request at a time.
        let has_expired = self.tools().expires.is_some_and(|expires| expires <= asked) && !self.is_busy();
        if !is_announced && !has_expired {
            return Ok(());
        }
        self.meter.reset();
        let process = self.process.upgrade();
        let patience = if is_announced { FOR_NEW_TOOLS } else { FOR_A_FRESH_LIST };
        let trouble = match timeout(patience, list(&self.peer, &self.setup)).await {
            Ok(Ok(Listing { catalogue, expires })) => {
                let mut tools = self.tools();
                tools.expires = expires;
                if !tools.catalogue.is_same_as(&catalogue) {
                    tools.catalogue = catalogue.into();
                }
                return Ok(());
            }
            Ok(Err(trouble)) => trouble,
            Err(_) => Trouble::Late(patience),
        };
        let is_alive = matches!(trouble, Trouble::Late(_) | Trouble::Refusal(_));
        if self.survives(&trouble) || (is_alive && !is_announced) {
            // The old list serves until the next question tries again.
            log!(warn, "mcp.list_not_renewed", server = self.setup.name);
            self.tools().expires = Some(Instant::now());
            return Ok(());
        }
        Err(self.fail(trouble, process.as_deref()).await)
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
        match timeout(limit, call::call(&self.peer, tool, arguments, &self.setup))
            .await
            .unwrap_or(Err(Trouble::Late(limit)))
        {
            Ok(answer) => Ok(answer),
            Err(trouble) if self.survives(&trouble) => Err(self.setup.explain(trouble)),
            Err(trouble) => Err(self.fail(trouble, process.as_deref()).await),
        }
    }

    /// Each request to a remote server stands alone, where a process that is late may be stuck for good.
    fn survives(&self, trouble: &Trouble) -> bool {
        self.setup.is_remote && trouble.concerns_one_request()
    }

    async fn fail(&self, trouble: Trouble, process: Option<&Service>) -> String {
        let cause = explain(trouble, process, &self.meter, &self.setup).await;
        self.fault.send_replace(Some(cause.clone()));
        cause
    }

    fn tools(&self) -> MutexGuard<'_, Tools> {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The process's own account is better than the protocol's, which only sees a closed stream.
async fn explain(trouble: Trouble, process: Option<&Service>, meter: &Meter, setup: &Setup) -> String {
    if meter.is_over() {
        return "it flooded its output".into();
    }
    // A process that has only refused ends because its input is closed, and that ending tells nothing.
    if let Some(process) = process {
        let _ = timeout(LAST_WORDS, process.ended()).await;
        let has_only_refused = matches!(trouble, Trouble::Refusal(_)) && process.exit_code() == Some(0);
        if let Some(ending) = process.ending().filter(|_| !has_only_refused) {
            return setup.explain_death(&ending, &process.last_lines(LAST_LINES));
        }
    }
    setup.explain(trouble)
}

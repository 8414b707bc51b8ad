//! One life of a server: starting, serving, stopping, and how long to wait before the next.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{
    sync::watch,
    task::block_in_place,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{
    Connection, Unavailable,
    launch::{Launch, SecretFiles},
};
use crate::config::McpServer;

/// Counted from the server's start, so only the first question waits. It goes on starting in the background.
const BRIEF_WAIT: Duration = Duration::from_secs(5);
const START_LIMIT: Duration = Duration::from_secs(120);
const IDLE_LIMIT: Duration = Duration::from_secs(1800);
/// A server that served this long is forgiven its earlier failures.
const STEADY: Duration = Duration::from_secs(60);
const MAX_BACK_OFF: Duration = Duration::from_secs(300);

/// How long to wait for a server that is starting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Brief,
    /// Until it has started or failed. Not for one that ran out of time at its last start, or every question would.
    Whole,
}

/// What a server's earlier lives mean for the next.
#[derive(Clone, Copy, Default)]
pub struct Past {
    /// In a row.
    failures: u32,
    has_hung: bool,
}

#[derive(Clone)]
enum State {
    Starting,
    Ready(Arc<Connection>),
    Failed { cause: String, past: Past, retry: Instant },
    Stopped,
}

/// It outlasts its slot, for as long as the server takes to stop.
#[derive(Clone)]
pub struct Life {
    pub name: String,
    pub stop: CancellationToken,
    pub ended: CancellationToken,
}

/// Dropping it stops the server.
pub struct Slot {
    pub life: Life,
    pub server: McpServer,
    past: Past,
    started: Instant,
    used: watch::Sender<Instant>,
    state: watch::Receiver<State>,
    /// Those that there were just before it started.
    hidden: Arc<OnceLock<SecretFiles>>,
}

impl Slot {
    /// It starts once those that are `leaving` have ended, as they may hold its files or its port.
    pub fn start(server: &McpServer, mut launch: Launch, past: Past, leaving: Vec<Life>) -> Self {
        let started = Instant::now();
        let (report, state) = watch::channel(State::Starting);
        let (used, uses) = watch::channel(started);
        let hidden = Arc::new(OnceLock::new());
        let life = Life { name: launch.setup.name.clone(), stop: Default::default(), ended: Default::default() };
        tokio::spawn({
            let hidden = hidden.clone();
            let life = life.clone();
            async move {
                let _ended = life.ended.drop_guard_ref();
                for earlier in leaving {
                    earlier.ended.cancelled().await;
                }
                block_in_place(|| hidden.get_or_init(|| launch.find_secrets()));
                live(&life, launch, past, report, uses).await;
            }
        });
        Self { life, server: server.clone(), past, started, used, state, hidden }
    }

    pub fn may_read_any(&self, secrets: &SecretFiles) -> bool {
        self.serving_or_starting() && self.hidden.get().is_some_and(|hidden| !secrets.is_subset(hidden))
    }

    fn serving_or_starting(&self) -> bool {
        matches!(*self.state.borrow(), State::Starting | State::Ready(_))
    }

    pub fn serving(&self) -> Option<Arc<Connection>> {
        if let State::Ready(connection) = &*self.state.borrow() { Some(connection.clone()) } else { None }
    }

    pub fn last_used(&self) -> Instant {
        *self.used.borrow()
    }

    pub fn due_for_restart(&self) -> Option<Past> {
        match *self.state.borrow() {
            State::Stopped => Some(Past::default()),
            State::Failed { past, retry, .. } if retry <= Instant::now() => Some(past),
            _ => None,
        }
    }

    pub async fn connection(&self, patience: Patience) -> Result<Arc<Connection>, Unavailable> {
        self.used.send_replace(Instant::now());
        let mut state = self.state.clone();
        let settled = async { drop(state.wait_for(|state| !matches!(state, State::Starting)).await) };
        if patience == Patience::Whole && !self.past.has_hung {
            settled.await;
        } else {
            let _ = timeout_at(self.started + BRIEF_WAIT, settled).await;
        }
        match self.state.borrow().clone() {
            State::Ready(connection) => Ok(connection),
            State::Failed { cause, .. } => Err(Unavailable::Failed(cause)),
            State::Starting if self.past.has_hung => Err(Unavailable::Failed(too_slow() + ", and is trying again")),
            State::Starting => Err(Unavailable::Starting),
            State::Stopped => Err(Unavailable::Stopped),
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.life.stop.cancel();
    }
}

async fn live(
    life: &Life,
    launch: Launch,
    past: Past,
    report: watch::Sender<State>,
    mut uses: watch::Receiver<Instant>,
) {
    let failed = |cause, earlier: u32, has_hung| {
        log!(warn, "mcp.failed", server = life.name, failures = earlier + 1);
        // At once the first time, then after 1s, 3s, 7s and so on.
        let back_off = Duration::from_secs((1 << earlier.min(16)) - 1).min(MAX_BACK_OFF);
        State::Failed { cause, past: Past { failures: earlier + 1, has_hung }, retry: Instant::now() + back_off }
    };
    let opened = match life.stop.run_until_cancelled(timeout(START_LIMIT, Connection::open(launch))).await {
        Some(Ok(Ok(opened))) => Ok(opened),
        Some(Ok(Err(cause))) => Err(failed(cause, past.failures, false)),
        Some(Err(_)) => Err(failed(too_slow(), past.failures, true)),
        None => Err(State::Stopped),
    };
    let (connection, mut session) = match opened {
        Ok((connection, session)) => (Arc::new(connection), session),
        Err(state) => return drop(report.send_replace(state)),
    };
    let since = Instant::now();
    report.send_replace(State::Ready(connection.clone()));
    let state = tokio::select! {
        cause = connection.failed(&mut session) => {
            failed(cause, if since.elapsed() < STEADY { past.failures } else { 0 }, false)
        }
        () = life.stop.cancelled() => State::Stopped,
        () = idle(&connection, &mut uses) => State::Stopped,
    };
    report.send_replace(state);
    session.close().await;
}

fn too_slow() -> String {
    format!("it did not start within {}", humantime::format_duration(START_LIMIT))
}

/// Returns once the server has gone unused for the limit. A call that lasts longer is still a use.
async fn idle(connection: &Connection, uses: &mut watch::Receiver<Instant>) {
    loop {
        match timeout(IDLE_LIMIT, uses.changed()).await {
            Ok(Ok(())) => {}
            Err(_) if connection.is_busy() => {}
            _ => return,
        }
    }
}

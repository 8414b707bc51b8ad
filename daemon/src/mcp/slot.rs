//! One life of a server: starting, serving, and how long to wait before the next.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{
    sync::watch,
    task::block_in_place,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Connection, Unavailable,
    launch::{Launch, SecretFiles},
};
use crate::config::McpServer;

/// Counted from the server's start, so only the first question waits. It goes on starting in the background.
const START_WAIT: Duration = Duration::from_secs(5);
const START_LIMIT: Duration = Duration::from_secs(120);
const IDLE_LIMIT: Duration = Duration::from_secs(1800);
/// A server that served this long is forgiven its earlier failures.
const STEADY: Duration = Duration::from_secs(60);
const MAX_BACK_OFF: Duration = Duration::from_secs(300);

#[derive(Clone)]
enum State {
    Starting,
    Ready(Arc<Connection>),
    Failed { cause: String, failures: u32, retry: Instant },
    Idle,
}

/// Dropping it stops the server.
pub struct Slot {
    pub name: String,
    pub server: McpServer,
    started: Instant,
    used: watch::Sender<Instant>,
    state: watch::Receiver<State>,
    /// Those that there were just before it started.
    hidden: Arc<OnceLock<SecretFiles>>,
    _life: AbortOnDropHandle<()>,
}

impl Slot {
    pub fn start(name: &str, server: &McpServer, mut launch: Launch, failures: u32) -> Self {
        let started = Instant::now();
        let ((report, state), (used, uses)) = (watch::channel(State::Starting), watch::channel(started));
        let hidden = Arc::new(OnceLock::new());
        let life = tokio::spawn({
            let (name, hidden) = (name.to_owned(), hidden.clone());
            async move {
                block_in_place(|| hidden.get_or_init(|| launch.find_secrets()));
                live(name, launch, failures, report, uses).await;
            }
        });
        let _life = AbortOnDropHandle::new(life);
        Self { name: name.into(), server: server.clone(), started, used, state, hidden, _life }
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

    /// If so, how many times in a row it has failed.
    pub fn due_for_restart(&self) -> Option<u32> {
        match *self.state.borrow() {
            State::Idle => Some(0),
            State::Failed { failures, retry, .. } if retry <= Instant::now() => Some(failures),
            _ => None,
        }
    }

    pub async fn connection(&self) -> Result<Arc<Connection>, Unavailable> {
        self.used.send_replace(Instant::now());
        let mut state = self.state.clone();
        let _ = timeout_at(self.started + START_WAIT, state.wait_for(|state| !matches!(state, State::Starting))).await;
        match self.state.borrow().clone() {
            State::Ready(connection) => Ok(connection),
            State::Failed { cause, .. } => Err(Unavailable::Failed(cause)),
            State::Starting | State::Idle => Err(Unavailable::Starting),
        }
    }
}

async fn live(
    name: String,
    launch: Launch,
    earlier: u32,
    report: watch::Sender<State>,
    mut uses: watch::Receiver<Instant>,
) {
    let (cause, earlier) = match timeout(START_LIMIT, Connection::open(launch)).await {
        Ok(Ok((connection, session))) => {
            let (connection, since) = (Arc::new(connection), Instant::now());
            report.send_replace(State::Ready(connection.clone()));
            tokio::select! {
                cause = session.ended(&connection) => (cause, if since.elapsed() < STEADY { earlier } else { 0 }),
                () = idle(&connection, &mut uses) => return drop(report.send_replace(State::Idle)),
            }
        }
        Ok(Err(cause)) => (cause, earlier),
        Err(_) => (format!("it did not start within {}", humantime::format_duration(START_LIMIT)), earlier),
    };
    log!(warn, "mcp.failed", server = name, failures = earlier + 1);
    // At once the first time, then after 1s, 3s, 7s and so on.
    let back_off = Duration::from_secs((1 << earlier.min(16)) - 1).min(MAX_BACK_OFF);
    report.send_replace(State::Failed { cause, failures: earlier + 1, retry: Instant::now() + back_off });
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

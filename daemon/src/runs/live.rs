//! The runs that are going now.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use ash_shared::terminal_text::shorten;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Follower, transcript::Transcript};
use crate::{domain, failure::Failure};

/// Each holds its input and its answer in memory, and no client waits to slow a script that starts them.
const MAX_DETACHED: usize = 64;
const PROMPT_CHARS: usize = 200;
/// How long an interrupted run is waited for.
pub const WIND_UP: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq)]
pub enum RunKind {
    Typed,
    Detached,
    Job(String),
}

pub struct LiveRun {
    pub id: String,
    pub kind: RunKind,
    pub started: Timestamp,
    /// Its beginning.
    pub prompt: String,
    /// Stays empty for a typed run, whose events go to its client.
    pub(super) transcript: watch::Sender<Transcript>,
    pub(super) cancel: CancellationToken,
    gone: CancellationToken,
}

impl LiveRun {
    /// Returns once the run has wound up.
    pub async fn cancel(&self) {
        self.cancel.cancel();
        self.gone.cancelled().await;
    }

    pub fn follow(&self) -> Option<Follower> {
        (self.kind != RunKind::Typed).then(|| Follower::new(self.transcript.subscribe()))
    }
}

#[derive(Clone, Default)]
pub struct Registry(Arc<Mutex<HashMap<String, Arc<LiveRun>>>>);

/// The run is listed for as long as this lives.
pub struct Registered {
    registry: Registry,
    run: Arc<LiveRun>,
}

impl Registry {
    pub fn register(&self, kind: RunKind, prompt: &str, cancel: CancellationToken) -> Result<Registered, Failure> {
        let mut runs = self.lock();
        if kind == RunKind::Detached && runs.values().filter(|run| run.kind == kind).count() >= MAX_DETACHED {
            return Err(Failure::TooManyDetached(MAX_DETACHED));
        }
        let run = Arc::new(LiveRun {
            id: domain::run_id(),
            kind,
            started: Timestamp::now(),
            prompt: shorten(prompt, PROMPT_CHARS),
            transcript: watch::Sender::default(),
            cancel,
            gone: CancellationToken::new(),
        });
        runs.insert(run.id.clone(), run.clone());
        Ok(Registered { registry: self.clone(), run })
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Arc<LiveRun>> {
        let mut runs: Vec<_> = self.lock().values().cloned().collect();
        runs.sort_by_key(|run| run.started);
        runs
    }

    /// Returns once the runs that have been interrupted have wound up.
    pub async fn await_interrupted(&self) {
        for run in self.list().iter().filter(|run| run.cancel.is_cancelled()) {
            run.gone.cancelled().await;
        }
    }

    pub fn find(&self, id: &str) -> Option<Arc<LiveRun>> {
        self.lock().get(id).cloned()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<LiveRun>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Deref for Registered {
    type Target = LiveRun;

    fn deref(&self) -> &LiveRun {
        &self.run
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        self.registry.lock().remove(&self.run.id);
        self.run.gone.cancel();
    }
}

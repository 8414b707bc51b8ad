//! When jobs are due, and running them then.

mod runner;
mod slots;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::sync::Semaphore;

use crate::{
    domain::Job,
    inbox::Inbox,
    jobs::{JobError, Jobs},
    runs::Runs,
    store::{Store, StoreError},
};

/// Timers stand still during suspend and ignore a clock that is set, so the wall clock is read at least this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(15);
/// After storage has failed.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
const MAX_RUNNING: usize = 32;

pub struct Scheduler {
    store: Store,
    jobs: Arc<Jobs>,
    runs: Arc<Runs>,
    inbox: Arc<Inbox>,
    room: Semaphore,
}

impl Scheduler {
    pub fn new(store: Store, jobs: Arc<Jobs>, runs: Arc<Runs>, inbox: Arc<Inbox>) -> Self {
        Self { store, jobs, runs, inbox, room: Semaphore::new(MAX_RUNNING) }
    }

    pub async fn run_now(self: &Arc<Self>, id: &str) -> Result<Job, JobError> {
        let admission = self.runs.shutdown.admit().ok_or(JobError::Limit("the daemon is stopping. Try again"))?;
        let claim = self.store.claim_now(id.into()).await?.ok_or_else(|| JobError::unknown(id))?;
        let job = claim
            .row
            .map(|_| claim.job.clone())
            .ok_or(JobError::Limit("that job is running now. See: ash runs list"))?;
        self.launch(claim, admission);
        Ok(job)
    }

    /// With no job to run it waits without a timer, so an idle daemon never wakes.
    pub async fn keep_time(self: Arc<Self>) {
        while !self.runs.shutdown.is_leaving() {
            let wait = self.start_due().await.unwrap_or_else(|error| {
                log!(error, "jobs.claim_failed", %error);
                Some(RETRY_INTERVAL)
            });
            match wait {
                Some(wait) => _ = tokio::time::timeout(wait.min(LONGEST_SLEEP), self.jobs.changed()).await,
                None => self.jobs.changed().await,
            }
        }
    }

    /// Returns how long it is until the next job is due.
    async fn start_due(self: &Arc<Self>) -> Result<Option<Duration>, StoreError> {
        let store = &self.store;
        let Some(due) = store.next_due().await? else { return Ok(None) };
        let now = Timestamp::now();
        if due > now {
            return Ok(Some(due.duration_since(now).unsigned_abs()));
        }
        let Some(admission) = self.runs.shutdown.admit() else { return Ok(None) };
        for claim in store.claim_due(now, slots::advance).await? {
            self.launch(claim, admission.clone());
        }
        Ok(Some(Duration::ZERO))
    }
}

//! Jobs: when they are due, running them, and changing them.

mod for_model;
mod manage;
mod runner;
mod slots;
mod snapshot;

use std::{path::PathBuf, sync::Arc, time::Duration};

use jiff::Timestamp;
pub use manage::{Changes, Stored, When, zone_name};
use tokio::sync::{Notify, Semaphore};

use crate::{
    agent::{Failure, Services},
    config::ConfigError,
    domain::TimingError,
    store::StoreError,
};

/// Timers stand still during suspend and ignore a clock that is set, so the wall clock is read at least this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(15);
const MAX_RUNNING: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Timing(#[from] TimingError),
    #[error(transparent)]
    Run(#[from] Failure),
    #[error("there is no job '{0}'. See: ash jobs list")]
    Unknown(String),
    #[error("{0} is not an existing folder. Give one such as /var/log")]
    NoFolder(PathBuf),
    #[error("{0} is not a regular file, and a job reads its attachments afresh for each run")]
    NotAFile(PathBuf),
    #[error("{0}")]
    Invalid(&'static str),
    #[error("{0}")]
    Limit(&'static str),
}

impl From<StoreError> for JobError {
    fn from(error: StoreError) -> Self {
        Self::Run(error.into())
    }
}

impl From<ConfigError> for JobError {
    fn from(error: ConfigError) -> Self {
        Self::Run(error.into())
    }
}

pub struct Scheduler {
    services: Arc<Services>,
    /// Rung when a job's next run may have moved.
    changed: Notify,
    room: Semaphore,
    held: snapshot::HeldSecrets,
}

impl Scheduler {
    pub fn new(services: &Arc<Services>) -> Arc<Self> {
        let scheduler = Arc::new(Self {
            services: services.clone(),
            changed: Notify::new(),
            room: Semaphore::new(MAX_RUNNING),
            held: Default::default(),
        });
        let _ = services.scheduling.set(scheduler.clone());
        scheduler
    }

    /// With no job to run it waits without a timer, so an idle daemon never wakes.
    pub async fn keep_time(self: Arc<Self>) {
        while !self.services.shutdown.is_leaving() {
            let wait = self.start_due().await.unwrap_or_else(|error| {
                log!(error, "jobs.claim_failed", %error);
                Some(LONGEST_SLEEP)
            });
            match wait {
                Some(wait) => _ = tokio::time::timeout(wait.min(LONGEST_SLEEP), self.changed.notified()).await,
                None => self.changed.notified().await,
            }
        }
    }

    /// Returns how long it is until the next job is due.
    async fn start_due(self: &Arc<Self>) -> Result<Option<Duration>, StoreError> {
        let store = &self.services.store;
        let Some(due) = store.next_due().await? else { return Ok(None) };
        let now = Timestamp::now();
        if due > now {
            return Ok(Some(due.duration_since(now).unsigned_abs()));
        }
        let Some(admission) = self.services.shutdown.admit() else { return Ok(None) };
        for claim in store.claim_due(now, slots::advance).await? {
            self.launch(claim, admission.clone());
        }
        Ok(Some(Duration::ZERO))
    }
}

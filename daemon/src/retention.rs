//! Clearing out what has outlived its time. It follows start-up and runs, so that an idle daemon never wakes for it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use ash_shared::home::Home;
use jiff::Timestamp;

use crate::{
    changes::{ChangeError, Sets},
    config::{ChangeLimits, Retention},
    failure::Failure,
    shutdown::Shutdown,
    store::{Store, StoreError},
    view::{CopyStore, Scratch, WarmStore},
};

const INTERVAL: Duration = Duration::from_secs(3600);

pub struct Pruner {
    home: Home,
    store: Store,
    shutdown: Shutdown,
    last: Mutex<Option<SystemTime>>,
}

impl Pruner {
    pub fn new(home: Home, store: Store, shutdown: Shutdown) -> Self {
        Self { home, store, shutdown, last: Mutex::default() }
    }

    /// Starts a round in the background, unless one began within the hour.
    pub fn start_if_due(self: &Arc<Self>) {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| !last.elapsed().is_ok_and(|since| since < INTERVAL)) {
            *last = Some(SystemTime::now());
            let (pruner, runtime) = (self.clone(), tokio::runtime::Handle::current());
            tokio::task::spawn_blocking(move || {
                Scratch::sweep(&pruner.home);
                WarmStore::sweep(pruner.home.root());
                CopyStore::of(pruner.home.root()).prune(u64::MAX);
                if let Err(error) = runtime.block_on(pruner.prune()) {
                    log!(warn, "retention.failed", %error);
                }
            });
        }
    }

    /// A config that cannot be read may have said "forever", so it removes nothing.
    async fn prune(&self) -> Result<(), Failure> {
        let Retention { history, audit, inbox } = Retention::load(&self.home)?;
        let conversations = self.in_batches(history.cutoff(), |cutoff| self.prune_history(cutoff)).await?;
        let audit_rows = self.in_batches(audit.cutoff(), |cutoff| self.store.prune_audit(cutoff)).await?;
        let inbox_items = self.in_batches(inbox.cutoff(), |cutoff| self.store.prune_inbox(cutoff)).await?;
        if conversations + audit_rows + inbox_items > 0 {
            // The write-ahead log still holds the removed text.
            self.store.checkpoint().await?;
            log!(info, "retention.pruned", conversations, audit_rows, inbox_items);
        }
        Ok(Sets::of(&self.home).prune(ChangeLimits::load(&self.home)?).map_err(ChangeError::Storage)?)
    }

    async fn in_batches(
        &self,
        cutoff: Option<Timestamp>,
        batch: impl AsyncFn(Timestamp) -> Result<usize, StoreError>,
    ) -> Result<usize, StoreError> {
        let mut removed = 0;
        while let Some(cutoff) = cutoff.filter(|_| !self.shutdown.is_leaving()) {
            match batch(cutoff).await? {
                0 => break,
                more => removed += more,
            }
        }
        Ok(removed)
    }

    async fn prune_history(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        let removed = self.store.prune_conversations(cutoff).await?;
        for id in &removed {
            if let Err(error) = Scratch::of(&self.home, id).remove() {
                log!(warn, "retention.scratch_kept", %error);
            }
        }
        Ok(removed.len())
    }
}

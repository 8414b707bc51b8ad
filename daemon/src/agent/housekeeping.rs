//! Clearing out what has outlived its time. It follows start-up and runs, so that an idle daemon never wakes for it.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, SystemTime},
};

use jiff::Timestamp;

use super::{Failure, Services};
use crate::{config::Retention, store::StoreError, tool::Scratch};

const INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Housekeeping {
    last: Mutex<Option<SystemTime>>,
    in_use: Mutex<Vec<Weak<str>>>,
}

impl Housekeeping {
    /// However old the conversation is, it is not pruned while the returned value lives.
    pub fn spare(&self, conversation: &str) -> Arc<str> {
        let (held, mut in_use) = (Arc::from(conversation), lock(&self.in_use));
        in_use.retain(|id| id.strong_count() > 0);
        in_use.push(Arc::downgrade(&held));
        held
    }

    fn is_spared(&self, conversation: &str) -> bool {
        lock(&self.in_use).iter().filter_map(Weak::upgrade).any(|id| *id == *conversation)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Services {
    /// Starts a round in the background, unless one began within the hour.
    pub fn keep_house(self: &Arc<Self>) {
        let mut last = lock(&self.housekeeping.last);
        if last.is_none_or(|last| !last.elapsed().is_ok_and(|since| since < INTERVAL)) {
            *last = Some(SystemTime::now());
            let (services, runtime) = (self.clone(), tokio::runtime::Handle::current());
            tokio::task::spawn_blocking(move || {
                Scratch::sweep(&services.home);
                if let Err(error) = runtime.block_on(services.prune()) {
                    log!(warn, "retention.failed", %error);
                }
            });
        }
    }

    /// A config that cannot be read may have said "forever", so it removes nothing.
    async fn prune(self: &Arc<Self>) -> Result<(), Failure> {
        let Retention { history, audit, inbox } = Retention::load(&self.home)?;
        let conversations = self.in_batches(history.cutoff(), |cutoff| self.prune_history(cutoff)).await?;
        let audit_rows = self.in_batches(audit.cutoff(), |cutoff| self.store.prune_audit(cutoff)).await?;
        let inbox_items = self.in_batches(inbox.cutoff(), |cutoff| self.store.prune_inbox(cutoff)).await?;
        if conversations + audit_rows + inbox_items > 0 {
            // The write-ahead log still holds the removed text.
            self.store.checkpoint().await?;
            log!(info, "retention.pruned", conversations, audit_rows, inbox_items);
        }
        Ok(())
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

    async fn prune_history(self: &Arc<Self>, cutoff: Timestamp) -> Result<usize, StoreError> {
        let services = self.clone();
        let removed = self.store.prune_conversations(cutoff, move |id| services.housekeeping.is_spared(id)).await?;
        for id in &removed {
            if let Err(error) = Scratch::of(&self.home, id).remove() {
                log!(warn, "retention.scratch_kept", %error);
            }
        }
        Ok(removed.len())
    }
}

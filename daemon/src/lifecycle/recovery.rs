//! Recording the runs that died with an earlier daemon, and settling the changes that it left half done.
//!
//! One whose `run/` was removed may still be finishing its runs beside this one. So each daemon also locks `ASH_HOME`
//! itself, and a run counts as dead only once that lock is free.

use std::{
    fs::{File, TryLockError},
    sync::Arc,
};

use ash_shared::home::Home;

use crate::{
    changes::Sets,
    config::ChangeLimits,
    inbox::Inbox,
    schedule::Scheduler,
    store::{Store, StoreError},
};

/// Must return before any run begins.
pub async fn start(home: &Home, store: &Store, inbox: Arc<Inbox>, scheduler: Arc<Scheduler>) {
    let (folder, unfinished) = (File::open(home.root()), Unfinished::list(store).await);
    let (store, home, sets) = (store.clone(), home.clone(), Sets::of(home));
    let left = sets.folders();
    let record = async move {
        if !left.is_empty() {
            tokio::task::block_in_place(|| {
                let limits = ChangeLimits::load(&home).unwrap_or_default();
                let errors = left.iter().filter_map(|folder| sets.recover(folder, limits).err());
                errors.for_each(|error| log!(error, "changes.recovery_failed", %error));
            });
        }
        if let Err(error) = async { unfinished?.record(&store, &inbox, &scheduler).await }.await {
            log!(error, "daemon.recovery_failed", %error);
        }
    };
    // Where a folder cannot be locked, the lock in `run/` is all there is to go by.
    let Ok(folder) = folder else { return record.await };
    if matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
        let alone = tokio::task::spawn_blocking(move || folder.lock().map(|()| hold_for_life(folder)));
        tokio::spawn(async move {
            let _ = alone.await;
            record.await;
        });
    } else {
        hold_for_life(folder);
        record.await;
    }
}

fn hold_for_life(lock: File) {
    std::mem::forget(lock);
}

struct Unfinished {
    runs: Vec<String>,
    detached: Vec<String>,
    job_rows: Vec<i64>,
}

impl Unfinished {
    async fn list(store: &Store) -> Result<Self, StoreError> {
        let job_rows = store.running_jobs().await?.into_iter().filter_map(|claim| claim.row).collect();
        let detached = store.expected_items().await?.into_iter().map(|(run, _)| run).collect();
        Ok(Self { runs: store.unfinished_runs().await?, detached, job_rows })
    }

    /// Those that have ended meanwhile are left as they are.
    async fn record(self, store: &Store, inbox: &Arc<Inbox>, scheduler: &Scheduler) -> Result<(), StoreError> {
        let mut ended = Ok(());
        for run in self.runs {
            ended = ended.and(store.end_lost_run(run).await);
        }
        ended.and(inbox.report_lost(&self.detached).await).and(scheduler.report_lost(&self.job_rows).await)
    }
}

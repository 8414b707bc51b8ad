//! Recording the runs that died with an earlier daemon, and settling the changes that it left half done.
//!
//! One whose `run/` was removed may still be finishing its runs beside this one. So each daemon also locks `ASH_HOME`
//! itself, and a run counts as dead only once that lock is free.

use std::{
    fs::{File, TryLockError},
    path::PathBuf,
    sync::Arc,
};

use ash_shared::home::Home;
use jiff::Timestamp;

use crate::{
    changes::{ChangeError, Set, Sets, review},
    config::ChangeLimits,
    domain::{ChangeStatus, RunStatus, run_id},
    inbox::Inbox,
    schedule::Scheduler,
    store::{InboxItem, Store, StoreError},
};

/// Must return before any run begins.
pub async fn start(home: &Home, store: &Store, inbox: Arc<Inbox>, scheduler: Arc<Scheduler>) {
    let (folder, unfinished) = (File::open(home.root()), Unfinished::list(store).await);
    let (store, home, left) = (store.clone(), home.clone(), Sets::of(home).folders());
    let record = async move {
        let recovered = if left.is_empty() { Vec::new() } else { recover_changes(&home, &left, &inbox).await };
        if let Err(error) = async { unfinished?.record(&store, &inbox, &scheduler, &recovered).await }.await {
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

/// Returns the sets of the turns that died. Nobody is waiting to hear, so what the user must know goes to the inbox.
async fn recover_changes(home: &Home, folders: &[PathBuf], inbox: &Arc<Inbox>) -> Vec<Set> {
    let results: Vec<_> = tokio::task::block_in_place(|| {
        let (sets, limits) = (Sets::of(home), ChangeLimits::load(home).unwrap_or_default());
        folders.iter().filter_map(|folder| sets.recover(folder, limits).transpose()).collect()
    });
    for result in &results {
        let news = match result {
            Ok(Set { status: ChangeStatus::Pending, summary, id, .. }) => {
                review::pending_notice(summary, id, "the daemon ended")
            }
            Err(error @ (ChangeError::Stuck { .. } | ChangeError::Overtaken { .. } | ChangeError::Unsealed(_))) => {
                error.to_string()
            }
            Err(error) => {
                log!(error, "changes.recovery_failed", %error);
                continue;
            }
            Ok(_) => continue,
        };
        let (time, status, prompt) = (Timestamp::now(), RunStatus::Interrupted, "Unfinished changes".into());
        let item = InboxItem { time, run: run_id(), prompt, status, error: Some(news), ..InboxItem::default() };
        if let Err(error) = inbox.file(item, None).await {
            log!(error, "changes.recovery_not_reported", %error);
        }
    }
    results.into_iter().flatten().collect()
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
    async fn record(
        self,
        store: &Store,
        inbox: &Arc<Inbox>,
        scheduler: &Scheduler,
        sets: &[Set],
    ) -> Result<(), StoreError> {
        let (mut ended, fates) =
            (Ok(()), Vec::from_iter(sets.iter().map(|set| (set.conversation.clone(), set.fate()))));
        for run in self.runs {
            ended = ended.and(store.end_lost_run(run, fates.clone()).await);
        }
        ended.and(inbox.report_lost(&self.detached).await).and(scheduler.report_lost(&self.job_rows).await)
    }
}

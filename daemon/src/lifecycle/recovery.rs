//! Recording the runs that died with an earlier daemon, and settling the changes that it left half done.
//!
//! One whose `run/` was removed may still be finishing its runs beside this one. So each daemon also locks `ASH_HOME`
//! itself, and a run counts as dead only once that lock is free.

use std::{
    fs::{File, TryLockError},
    sync::Arc,
    time::Duration,
};

use ash_shared::home::Home;
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    changes::{ChangeError, Remains, Set, Sets, review},
    config::ChangeLimits,
    domain::{ChangeStatus, RunStatus, run_id},
    inbox::Inbox,
    schedule::Scheduler,
    store::{InboxItem, Store, StoreError},
    view::TemporaryFolder,
};

/// After a crash, the daemon waits so long to learn which sets the dead runs left. It then serves whether it knows or not.
const PATIENCE: Duration = Duration::from_millis(200);

/// Must return before any run begins. The recovery goes on while the daemon serves, and cancels the token at its end.
pub async fn start(home: &Home, store: &Store, inbox: Arc<Inbox>, scheduler: Arc<Scheduler>) -> CancellationToken {
    let folder = File::open(home.root());
    let unfinished = Unfinished::list(store).await;
    let has_crashed = !unfinished.as_ref().is_ok_and(Unfinished::is_empty);
    let recovery = Recovery { home: home.clone(), store: store.clone(), inbox, scheduler };
    let ended = CancellationToken::new();
    let at_end = ended.clone().drop_guard();
    // Where a folder cannot be locked, the lock in `run/` is all there is to go by.
    let is_alone = !folder.as_ref().is_ok_and(|folder| matches!(folder.try_lock(), Err(TryLockError::WouldBlock)));
    let sets = Sets::of(home);
    let mut finding = spawn_blocking(move || {
        folder.into_iter().for_each(hold_for_life);
        sets.remains()
    });
    let found = match is_alone && has_crashed {
        true => tokio::time::timeout(PATIENCE, &mut finding).await.ok(),
        false => None,
    };
    if let Some(remains) = found {
        let remains = remains.unwrap_or_default();
        recovery.end_runs(unfinished, &remains.sets).await;
        tokio::spawn(recovery.settle(remains, at_end));
    } else {
        if !is_alone {
            ended.cancel();
        }
        tokio::spawn(async move {
            let remains = finding.await.unwrap_or_default();
            recovery.end_runs(unfinished, &remains.sets).await;
            recovery.settle(remains, at_end).await;
        });
    }
    ended
}

struct Recovery {
    home: Home,
    store: Store,
    inbox: Arc<Inbox>,
    scheduler: Arc<Scheduler>,
}

impl Recovery {
    async fn end_runs(&self, unfinished: Result<Unfinished, StoreError>, sets: &[Set]) {
        if let Err(error) = async { unfinished?.record(&self.store, &self.inbox, &self.scheduler, sets).await }.await {
            log!(error, "daemon.recovery_failed", %error);
        }
    }

    /// Makes pending sets of what the dead turns had staged.
    async fn settle(self, Remains { faults, sets }: Remains, at_end: DropGuard) {
        for fault in faults {
            self.report(Err(fault)).await;
        }
        for Set { id, .. } in sets {
            let home = self.home.clone();
            let recover = move || Sets::of(&home).recover(&id, ChangeLimits::load(&home).unwrap_or_default());
            if let Ok(Some(recovered)) = spawn_blocking(recover).await.map(Result::transpose) {
                self.report(recovered).await;
            }
        }
        drop(at_end);
        let home = self.home.clone();
        let sweep = move || TemporaryFolder::sweep(&home).and(Sets::of(&home).sweep());
        if let Ok(Err(error)) = spawn_blocking(sweep).await {
            log!(error, "changes.not_swept", %error);
        }
    }

    /// Nobody is waiting to hear, so what the user must know goes to the inbox.
    async fn report(&self, recovered: Result<Set, ChangeError>) {
        let news = match recovered {
            Ok(Set { status: ChangeStatus::Pending, summary, id, .. }) => {
                review::pending_notice(&summary, &id, "the daemon ended")
            }
            Err(error @ (ChangeError::Stuck { .. } | ChangeError::Overtaken { .. } | ChangeError::Unsealed { .. })) => {
                error.to_string()
            }
            Err(error) => return log!(error, "changes.recovery_failed", %error),
            Ok(_) => return,
        };
        let (time, status, prompt) = (Timestamp::now(), RunStatus::Interrupted, "Unfinished changes".into());
        let item = InboxItem { time, run: run_id(), prompt, status, error: Some(news), ..InboxItem::default() };
        if let Err(error) = self.inbox.file(item, None).await {
            log!(error, "changes.recovery_not_reported", %error);
        }
    }
}

/// Returns once no other daemon has the lock.
fn hold_for_life(lock: File) {
    let _ = lock.lock();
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

    fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.detached.is_empty() && self.job_rows.is_empty()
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

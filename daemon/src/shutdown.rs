//! Leaving: no new runs begin, and those in progress end by themselves or are interrupted.

use std::{sync::Arc, time::Duration};

use tokio::sync::Notify;
use tokio_util::{
    sync::CancellationToken,
    task::{TaskTracker, task_tracker::TaskTrackerToken},
};

/// How long runs get to finish after a request to stop.
const GRACE: Duration = Duration::from_secs(3);
/// How long interrupted runs then get to store their turns.
const WIND_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Shutdown {
    runs: TaskTracker,
    admitted: Arc<Notify>,
    stopping: CancellationToken,
    interrupt: CancellationToken,
}

impl Shutdown {
    /// The daemon stays for as long as the returned value lives. `None` if it is leaving.
    pub fn admit(&self) -> Option<TaskTrackerToken> {
        self.admitted.notify_one();
        // Counted before the check, so that the daemon cannot see no runs and leave in between.
        Some(self.runs.token()).filter(|_| !self.is_leaving())
    }

    /// Returns once a run has begun since it last returned.
    pub async fn admitted(&self) {
        self.admitted.notified().await;
    }

    /// A token for one run, which a stop also cancels.
    pub fn cancellation(&self) -> CancellationToken {
        self.interrupt.child_token()
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    pub fn is_leaving(&self) -> bool {
        self.runs.is_closed()
    }

    /// Leaves once the runs have ended, however long they take.
    pub fn drain(&self, cause: &'static str) {
        if self.runs.close() {
            log!(info, "daemon.leaving", cause, runs = self.runs());
        }
    }

    /// Leaves within seconds.
    pub fn stop(&self, cause: &'static str) {
        self.drain(cause);
        self.stopping.cancel();
    }

    pub async fn drained(&self) {
        let force = async {
            self.stopping.cancelled().await;
            tokio::time::sleep(GRACE).await;
            self.interrupt.cancel();
            tokio::time::sleep(WIND_UP).await;
        };
        tokio::select! {
            () = self.runs.wait() => {}
            () = force => {}
        }
    }
}

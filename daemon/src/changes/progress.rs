//! How far long file work has got.

use std::{
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

const INTERVAL: Duration = Duration::from_millis(400);

/// What is being done, how many are done, and of how many. Zero is an unknown total.
#[derive(Default)]
pub struct Progress(Mutex<(&'static str, usize, usize)>);

impl Progress {
    pub(super) fn begin(&self, what: &'static str, total: usize) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = (what, 0, total);
    }

    pub(super) fn advance(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).1 += 1;
    }

    fn text(&self) -> String {
        match *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            ("", ..) => "other changes to end".into(),
            (what, 0, 0) => what.into(),
            (what, done, 0) => format!("{what} ({done} so far)"),
            (what, done, total) => format!("{what} ({done} of {total})"),
        }
    }
}

/// Sees `work` through on a thread of its own. `tell` gets words that follow "waiting for".
pub async fn with_progress<T: Send + 'static, F: Future<Output = ()>>(
    work: impl FnOnce(&Progress) -> T + Send + 'static,
    tell: impl Fn(String) -> F,
) -> T {
    let progress = Arc::new(Progress::default());
    let shared = progress.clone();
    let mut done = pin!(tokio::task::spawn_blocking(move || work(&shared)));
    loop {
        match tokio::time::timeout(INTERVAL, &mut done).await {
            Ok(Ok(result)) => return result,
            Ok(Err(ended)) => std::panic::resume_unwind(ended.try_into_panic().unwrap_or_else(|_| Box::new("stopped"))),
            Err(_) => tell(progress.text()).await,
        }
    }
}

//! How far long file work has got, and whether anyone still waits for it.

use std::{
    io,
    pin::pin,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

pub const INTERVAL: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Progress {
    /// What is being done, how many are done, and of how many. Zero is an unknown total.
    state: Mutex<(&'static str, usize, usize)>,
    is_cancelled: AtomicBool,
}

impl Progress {
    pub fn begin(&self, what: &'static str, total: usize) {
        *self.state.lock().unwrap_or_else(PoisonError::into_inner) = (what, 0, total);
    }

    pub fn advance(&self) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).1 += 1;
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// For work that may stop half way.
    pub fn go_on(&self) -> io::Result<()> {
        if self.is_cancelled.load(Relaxed) { Err(io::Error::other("it was interrupted")) } else { Ok(()) }
    }

    pub fn end(&self) {
        self.begin("", 0);
    }

    /// Words that follow "waiting for". `None` if nothing is being done.
    pub fn current(&self) -> Option<String> {
        let is_idle = self.state.lock().unwrap_or_else(PoisonError::into_inner).0.is_empty();
        (!is_idle).then(|| self.text())
    }

    fn text(&self) -> String {
        match *self.state.lock().unwrap_or_else(PoisonError::into_inner) {
            ("", ..) => "other changes to end".into(),
            (what, 0, 0) => what.into(),
            (what, done, 0) => format!("{what} ({done} so far)"),
            (what, done, total) => format!("{what} ({done} of {total})"),
        }
    }
}

struct CancelOnDrop(Arc<Progress>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Does `work` on a thread of its own. `tell` gets words that follow "waiting for". Dropping the future cancels the work.
pub async fn with_progress<T: Send + 'static, F: Future<Output = ()>>(
    work: impl FnOnce(&Progress) -> T + Send + 'static,
    tell: impl Fn(String) -> F,
) -> T {
    let progress = CancelOnDrop(Arc::default());
    let shared = progress.0.clone();
    let mut done = pin!(tokio::task::spawn_blocking(move || work(&shared)));
    loop {
        match tokio::time::timeout(INTERVAL, &mut done).await {
            Ok(Ok(result)) => return result,
            Ok(Err(ended)) => std::panic::resume_unwind(ended.try_into_panic().unwrap_or_else(|_| Box::new("stopped"))),
            Err(_) => tell(progress.0.text()).await,
        }
    }
}

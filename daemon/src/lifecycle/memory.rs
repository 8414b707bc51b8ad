//! Giving memory and watches back. glibc keeps what a burst of runs has freed, and the daemon would sit on it for days.

use std::time::Duration;

use crate::{paths, shutdown::Shutdown};

const REST: Duration = Duration::from_secs(5);

/// Sets no timer until the next run begins.
pub async fn return_after_runs(shutdown: Shutdown) {
    loop {
        shutdown.admitted().await;
        tokio::time::sleep(REST).await;
        while shutdown.runs() > 0 {
            tokio::time::sleep(REST).await;
        }
        // Not one of the runtime's threads, which would linger and wake the idle daemon once more.
        let _ = std::thread::Builder::new().spawn(|| {
            paths::rest();
            trim();
        });
    }
}

#[allow(unsafe_code, reason = "no crate wraps malloc_trim")]
fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena that it looks at.
    unsafe {
        libc::malloc_trim(0);
    }
}

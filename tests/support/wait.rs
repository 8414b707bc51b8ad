//! Tests wait for a condition, never for a length of time.

use std::{
    thread,
    time::{Duration, Instant},
};

/// Generous, as only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(50);

pub const POLL: Duration = Duration::from_millis(5);

/// Many conditions run a program. Asking at every [`POLL`] through a long wait would keep a core from other tests.
const SLOWEST_POLL: Duration = Duration::from_millis(100);

/// Whether `condition` came true in time.
pub fn within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        let waited = began.elapsed();
        if waited > limit {
            return false;
        }
        thread::sleep((waited / 8).clamp(POLL, SLOWEST_POLL));
    }
    true
}

#[track_caller]
pub fn until(what: &str, condition: impl FnMut() -> bool) {
    assert!(within(PATIENCE, condition), "gave up waiting until {what}");
}

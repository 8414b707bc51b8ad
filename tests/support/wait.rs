//! Tests wait for a condition, never for a length of time.

use std::{
    thread,
    time::{Duration, Instant},
};

/// Generous, as only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub const POLL: Duration = Duration::from_millis(5);

/// Whether `condition` came true in time.
pub fn within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

#[track_caller]
pub fn until(what: &str, condition: impl FnMut() -> bool) {
    assert!(within(PATIENCE, condition), "gave up waiting until {what}");
}

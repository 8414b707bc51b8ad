//! Tests wait for a condition, never for a length of time.

use std::{
    env,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

/// Generous, as only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(50);

pub const POLL: Duration = Duration::from_millis(5);

/// Many conditions run a program. Asking at every [`POLL`] through a long wait would keep a core from other tests.
const SLOWEST_POLL: Duration = Duration::from_millis(100);

/// How many times slower than usual this machine is, as under emulation.
static SLOWDOWN: LazyLock<u32> = LazyLock::new(|| match env::var("TEST_SLOWDOWN") {
    Ok(factor) => factor.parse().expect("TEST_SLOWDOWN is a whole number"),
    Err(_) => 1,
});

/// Whether `condition` came true in time.
pub fn within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        let waited = began.elapsed();
        if waited > limit * *SLOWDOWN {
            return false;
        }
        thread::sleep((waited / 8).clamp(POLL, SLOWEST_POLL * *SLOWDOWN));
    }
    true
}

#[track_caller]
pub fn until(what: &str, condition: impl FnMut() -> bool) {
    assert!(within(PATIENCE, condition), "gave up waiting until {what}");
}

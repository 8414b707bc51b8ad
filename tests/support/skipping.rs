//! What a run leaves out. It never does so in silence.

use std::{env, io::Write, thread};

/// Whether this is `scripts/test --slow`. A test that is slow as a whole is marked `#[ignore]` instead.
pub fn is_slow_run() -> bool {
    env::var_os("SLOW_TESTS").is_some()
}

/// Lines for `[sandbox]` that hold ash to the oldest Landlock, to each of `middle` in a slow run, and to none.
pub fn landlock_versions(middle: &[u8]) -> Vec<String> {
    let mut versions = vec![1];
    if is_slow_run() {
        versions.extend(middle);
    }
    let mut lines: Vec<_> = versions.iter().map(|version| format!("max_abi = {version}")).collect();
    lines.push(String::new());
    lines
}

/// Says that the rest of a test cannot run on this machine. In CI it fails the test.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "{reason}");
    // Not eprintln!, which the test runner hides when a test passes.
    let notice = format!("\nSKIPPED {}: {reason}\n", thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}

//! What a release stored still opens, and what a release offered is not removed in silence.

mod interface;
mod stored;
mod upgrade;

/// Set to write the fixtures of this version.
const RECORD: &str = "RECORD_RELEASE";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/releases");

fn is_recording() -> bool {
    std::env::var_os(RECORD).is_some()
}

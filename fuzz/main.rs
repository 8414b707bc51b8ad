//! Gives libFuzzer the check that `FUZZ_TARGET` names. Only `scripts/fuzz` can build it.

#![no_main]

use std::sync::LazyLock;

static CHECK: LazyLock<fn(&[u8])> = LazyLock::new(|| match &*std::env::var("FUZZ_TARGET").unwrap_or_default() {
    "pipeline" => ash_daemon::fuzz_pipeline,
    "prompt" => ash_daemon::fuzz_prompt,
    "provider" => ash_daemon::fuzz_provider,
    "route" => ash_client::fuzz::route,
    "terminal" => ash_client::fuzz::terminal,
    other => panic!("there is no target named '{other}'"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));

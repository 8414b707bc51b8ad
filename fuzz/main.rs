//! Gives libFuzzer the check that `FUZZ_TARGET` names. Only `scripts/fuzz` can build it.

#![no_main]

use std::sync::LazyLock;

static CHECK: LazyLock<fn(&[u8])> = LazyLock::new(|| match &*std::env::var("FUZZ_TARGET").unwrap_or_default() {
    "changes" => ash_daemon::fuzz_changes,
    "config" => ash_daemon::fuzz_config,
    "git" => ash_daemon::fuzz_git,
    "mask" => ash_daemon::fuzz_mask,
    "pipeline" => ash_daemon::fuzz_pipeline,
    "prompt" => ash_daemon::fuzz_prompt,
    "provider" => ash_daemon::fuzz_provider,
    "proxy" => ash_daemon::fuzz_proxy,
    "route" => ash_client::fuzz::route,
    "screen" => ash_client::fuzz::screen,
    "search" => ash_daemon::fuzz_search,
    "stand_in" => ash_daemon::fuzz_stand_in,
    "terminal" => ash_client::fuzz::terminal,
    "timing" => ash_daemon::fuzz_timing,
    "tool" => ash_daemon::fuzz_tool,
    other => panic!("there is no target named '{other}'"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));

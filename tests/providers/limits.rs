//! Retries, rates and budgets.

use crate::support::*;

fn world(config: &str) -> World {
    let w = World::new().with("ASH_RETRY_BASE_DELAY", "1ms");
    w.write(".ash/config.toml", config);
    w
}

#[test]
fn a_passing_fault_is_retried_a_set_number_of_times() {
    let w = world("");
    w.provider.script([failure(503, "busy"), failure(500, "oops")]);
    w.ask().ok().has(ANSWER);
    w.provider.otherwise(failure(503, "busy"));
    w.ask().env("ASH_RETRY_MAX_ATTEMPTS", "2").fails(1).has("trying again").has("busy");
    assert_eq!(w.provider.count(), 5);
}

#[test]
fn nothing_is_retried_once_text_was_shown_or_if_it_cannot_help() {
    let w = world("");
    w.provider.script([raw([r#"data: {"choices":[{"delta":{"content":"half"}}]}"#, "\n\n"]).cut(), failure(400, "no")]);
    w.ask().exits(3);
    w.ask().fails(1);
    assert_eq!(w.provider.count(), 2);
}

#[test]
fn a_429_holds_up_every_caller() {
    let w = world("[limits]\nmax_wait = \"5s\"");
    w.provider.script([failure(429, "slow down").header("Retry-After", "60")]);
    w.ask().env("ASH_RETRY_MAX_ATTEMPTS", "1").fails(1);
    w.ask().fails(4).has("pause").has("max_wait");
    assert_eq!(w.provider.count(), 1);
}

#[test]
fn the_bucket_is_shared_and_a_provider_can_have_its_own() {
    let w = world("[limits]\ncalls_per_minute = 1\nmax_wait = \"0s\"");
    w.ask().ok();
    w.ask().env("AI_MODEL", "another").fails(4).has("calls_per_minute");
    let table = format!("[providers.own]\nendpoint = \"{}\"\ncalls_per_minute = 0", w.provider.endpoint());
    w.write(".ash/config.toml", w.read(".ash/config.toml") + "\n" + &table);
    w.ash(&["-m", "own/m", "hello there"]).ok();
}

#[test]
fn a_call_past_the_concurrency_cap_waits_and_says_so() {
    let (w, gate) = (world("[limits]\nmax_concurrent = 1"), Gate::default());
    w.provider.script([say_chunks(&["first ", "answer"]).hold_after(1, &gate)]);
    let first = w.ask().start();
    first.await_stdout("first");
    let second = w.ask().start();
    second.await_stderr("max_concurrent");
    assert_eq!(w.provider.count(), 1);
    gate.open();
    first.finish().stdout.has("first answer");
    second.finish().stdout.has(ANSWER);
}

#[test]
fn the_budget_counts_unsaved_runs_and_survives_a_restart() {
    let w = world("[limits]\ntokens_per_day = 200");
    w.ash(&["--no-save", "hello there"]).ok();
    w.ask().ok();
    w.ash(&["daemon", "restart"]).ok();
    w.ask().fails(4).has("tokens_per_day");
    let rows = w.ash(&["usage", "--json"]).json();
    assert_eq!(
        (&rows[0]["model"], &rows[0]["calls"], &rows[0]["input_tokens"]),
        (&"test-model".into(), &2.into(), &200.into())
    );
    w.ash(&["usage"]).ok().has("test-model");
}

#[test]
fn the_budget_stops_a_tool_loop() {
    let w = world("[limits]\ntokens_per_day = 100");
    w.provider.otherwise(command(&["pwd"]));
    w.ask().fails(4).has("budget");
    assert_eq!(w.provider.count(), 1);
}

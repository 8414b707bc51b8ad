//! Retries, rates and budgets.

use serde_json::json;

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

#[test]
fn a_caller_with_no_limit_or_a_higher_one_does_not_refill_the_bucket() {
    let w = world("");
    let table =
        |name, rate| format!("[providers.{name}]\nendpoint = '{}'\ncalls_per_minute = {rate}\n", w.provider.endpoint());
    w.write(
        ".ash/config.toml",
        format!("[limits]\ncalls_per_minute = 1\nmax_wait = '0s'\n{}{}", table("free", 0), table("fast", 600_000)),
    );
    w.ask().ok();
    for model in ["free/m", "fast/m"] {
        w.ash(&["-m", model, "hello there"]).ok();
        w.ask().fails(4).has("calls_per_minute (1)");
    }
}

#[test]
fn an_answer_held_back_for_its_schema_is_asked_for_again_if_it_was_cut() {
    let w = world("[limits]\nmax_answer_chars = 6");
    w.write("project/schema.json", r#"{"type": "array"}"#);
    w.provider.script([raw([r#"data: {"choices":[{"delta":{"content":"[1, 2"}}]}"#, "\n\n"]).cut(), say("[1, 2]")]);
    let output = w.ash(&words("-s talk --schema schema.json count them")).exits(0);
    assert_eq!(output.stdout, "[1, 2]\n");
    output.stderr.has("trying again");
    assert_eq!(w.ash(&words("history show --json talk")).json()["turns"][0]["messages"].as_array().unwrap().len(), 2);
    assert_eq!(w.ash(&["usage", "--json"]).json()[0]["calls"], 2);
}

#[test]
fn usage_counts_each_kind_of_token() {
    let w = world("");
    let usage = json!({"prompt_tokens": 50, "completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 4},
        "prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 10}});
    let choice = json!({"message": {"content": ANSWER}, "finish_reason": "stop"});
    w.provider.otherwise(document(&json!({"choices": [choice], "usage": usage})));
    w.ask().ok();
    w.ask().ok();
    let row = &w.ash(&["usage", "--json"]).json()[0];
    let counts = ["input", "output", "cached", "cache_written", "reasoning"].map(|kind| &row[format!("{kind}_tokens")]);
    assert_eq!(counts, [100, 18, 60, 20, 8]);
}

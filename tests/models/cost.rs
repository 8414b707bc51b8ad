//! Prices, what a run cost, and the daily budget. Each scripted reply takes 100 tokens in and 20 out.

use serde_json::{Value, json};

use crate::support::{openai::*, *};

const PRICED: &str = "[models.test-model]\ninput_price = 5000\noutput_price = 10000\ncached_price = 1000\n";

fn cost(w: &World) -> Value {
    w.ash(&words("--json hello there")).run().json()["usage"]["cost"].clone()
}

fn reporting(usage: &Value) -> Step {
    raw([text("hi"), event(&json!({"choices": [{"finish_reason": "stop"}], "usage": usage})), DONE.into()])
}

#[test]
fn the_cost_is_that_of_every_call_or_else_null() {
    let w = World::new().with("ASH_ALLOW", "echo");
    assert_eq!(cost(&w), Value::Null);
    w.ash(&["usage"]).ok().has("unknown");
    w.write(".ash/config.toml", PRICED);
    w.provider.script([call("run_sub_agent", &json!({"prompt": "look"}))]);
    assert_eq!(cost(&w), 2.1);
    let cached = json!({"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 80}});
    w.provider.script([reporting(&cached)]);
    assert_eq!(cost(&w), 0.38);
    assert_eq!(w.ash(&words("history show --json")).json()["turns"][0]["usage"]["cost"], 0.38);
    w.provider.script([command(&["echo", "hi"]), reporting(&Value::Null)]);
    assert_eq!(cost(&w), Value::Null);

    let row = &w.ash(&words("usage --json")).json()[0];
    assert_eq!(json!([row["cost"], row["calls"], row["unpriced_calls"]]), json!([3.18, 7, 2]));
    w.ash(&["usage"]).ok().has("$3.18+");
}

#[test]
fn the_users_prices_beat_the_bill_which_beats_the_listing_which_beats_the_table() {
    let w = World::new().with("AI_MODEL", "gpt-5.4-mini");
    let prices = || {
        let model = &w.ash(&words("models --json")).json()[0];
        json!([model["context_window"], model["input_price"], model["output_price"]])
    };
    let list = |model: Value| {
        w.provider.on_lookup("/v1/models", document(&json!({"data": [model]})));
        w.ash(&["daemon", "restart"]).ok();
    };
    list(json!({"id": "gpt-5.4-mini", "pricing": {"prompt": "-1", "completion": "-1"}}));
    let from_table = prices();
    let by_table = (100.0 * from_table[1].as_f64().unwrap() + 20.0 * from_table[2].as_f64().unwrap()) / 1e6;
    assert!((cost(&w).as_f64().unwrap() - by_table).abs() < 1e-9 && from_table[0].as_u64() > Some(100_000));
    w.ash(&["models"]).exits(0).stderr.has("list prices of 20");

    list(
        json!({"id": "gpt-5.4-mini", "context_length": 9000, "pricing": {"prompt": "0.00001", "completion": "0.0001"}}),
    );
    assert_eq!((prices(), cost(&w)), (json!([9000, 10.0, 100.0]), json!(0.003)));
    w.ash(&["models"]).ok().has("9000").has("$10.00").has("$100.00");

    w.provider.otherwise(reporting(&json!({"prompt_tokens": 100, "completion_tokens": 20, "cost": 0.5})));
    assert_eq!(cost(&w), 0.5);
    w.write(".ash/config.toml", PRICED.replace("test-model", "'gpt-5.4-mini'"));
    assert_eq!((prices(), cost(&w)), (json!([9000, 5000.0, 10000.0]), json!(0.7)));
}

#[test]
fn the_daily_budget_counts_every_call_even_one_that_was_cut_and_outlives_the_daemon() {
    let w = World::new();
    w.write(
        ".ash/config.toml",
        format!("[limits]\ncost_per_day = 1\n{PRICED}[models.free]\ninput_price = 0\noutput_price = 0"),
    );
    w.ash(&words("-m unpriced hello")).exits(0).stderr.has("cost_per_day does not count it");
    w.ash(&words("--no-save hello there")).ok();
    w.provider.script([raw([text("half")]).cut()]);
    w.ask().exits(3);
    w.ash(&["daemon", "restart"]).ok();
    w.ask().fails(4).has("of $1.00 (cost_per_day");
    assert_eq!(w.provider.count(), 3);
    w.ash(&words("-m free hello")).ok();
}

#[test]
fn a_reply_that_was_cut_after_its_first_report_of_usage_is_charged_for_what_it_wrote() {
    let w = World::new().with("AI_PROVIDER", "anthropic");
    w.write(
        ".ash/config.toml",
        "[limits]\ncost_per_day = 1\n[models.test-model]\ninput_price = 0\noutput_price = 1000\n",
    );
    let events = say(&"word ".repeat(2000)).events(wire::Format::Anthropic);
    w.provider.script([raw(events[..events.len() - 2].to_vec()).cut()]);
    assert_eq!(cost(&w), Value::Null);
    w.ask().fails(4);
}

#[test]
fn cohere_is_charged_by_its_billed_units_where_it_gives_them() {
    let w = World::new().with("AI_PROVIDER", "cohere");
    w.write(".ash/config.toml", PRICED);
    for (billed, expected) in [(json!({"input_tokens": 10, "output_tokens": 5}), 0.1), (json!({}), 0.7)] {
        let usage = json!({"billed_units": billed, "tokens": {"input_tokens": 100, "output_tokens": 20}});
        w.provider.script([document(&json!({"message": {"content": [{"text": "hi"}]}, "usage": usage}))]);
        assert_eq!(cost(&w), expected);
    }
}

#[test]
fn a_listing_that_never_comes_is_waited_for_once() {
    let w = World::new();
    w.provider.on_lookup("/v1/models", document(&json!({"data": []})).hold_after(0, &Gate::default()));
    assert_eq!([cost(&w), cost(&w)], [Value::Null, Value::Null]);
    assert_eq!(w.provider.lookups().len(), 1);
}

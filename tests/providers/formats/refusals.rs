//! What ash does when a model refuses part of a request. The wordings are the vendors' own.

use serde_json::{Value, json};

use super::{Format, assert_sent, base, chat, echo, preset, world};
use crate::support::{openai::*, *};

/// The server refuses, with this message, every request for which `is_refused` holds.
fn refuse(w: &World, message: &'static str, is_refused: fn(&Request) -> bool) {
    w.provider.otherwise(decide(move |request| if is_refused(request) { failure(400, message) } else { say(ANSWER) }));
}

/// Asks twice. The first costs one refusal and the second none. Returns the second's stderr and body.
#[track_caller]
fn learns(w: &World, line: &str) -> (String, Value) {
    let before = w.provider.count();
    w.ash(&words(line)).ok().has(ANSWER);
    let stderr = w.ash(&words(line)).exits(0).stderr;
    assert_eq!(w.provider.count(), before + 3);
    (stderr, w.provider.last().body())
}

#[test]
fn a_temperature_or_effort_that_is_refused_is_left_out_and_that_is_said_each_time() {
    let w = world(Format::Anthropic);
    refuse(&w, "`temperature` is deprecated for this model.", |request| request.text.contains("\"temperature\""));
    learns(&w, "--temperature 0.2 hello").0.has("refuses this temperature");
    assert_eq!(w.ask().exits(0).stderr, "");

    refuse(&w, "This model does not support the effort parameter", |request| request.text.contains("\"effort\""));
    let budget = json!({"type": "enabled", "budget_tokens": 1024});
    assert_eq!(learns(&w, "-m older --effort low hello").1["thinking"], budget);
    w.ash(&words("-m older --effort low --max-tokens 500 hello")).exits(0).stderr.has("cannot reason in this request");
    let message = r#""thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive""#;
    refuse(&w, message, |request| request.body()["thinking"]["type"] != "adaptive");
    learns(&w, "-m newer --effort none hello").0.has("so 'low' is sent");
    assert_eq!(w.ash(&words("-m newer --effort high hello")).exits(0).stderr, "");
    refuse(&w, "temperature: range: 0..1", |request| request.text.contains("1.5"));
    learns(&w, "-m other --temperature 1.5 hello");
    assert_eq!(w.ash(&words("-m other --temperature 1 hello")).exits(0).stderr, "");
    refuse(&w, "output_config.effort: Input should be 'low' or 'high'", |request| request.text.contains("xhigh"));
    let (stderr, body) = learns(&w, "--effort xhigh hello");
    stderr.has("so 'high' is sent");
    assert_eq!(body["output_config"]["effort"], "high");
}

#[test]
fn a_claude_that_has_another_word_for_no_thinking_is_sent_that() {
    let w = world(Format::Anthropic);
    let message = r#""thinking.type.disabled" is not supported for this model. Use "thinking.type.between_tools" for the
        lowest thinking setting, or "thinking.type.adaptive" and "output_config.effort" to control thinking behavior."#;
    refuse(&w, message, |request| request.body()["thinking"]["type"] == "disabled");
    let (stderr, body) = learns(&w, "--effort none hello");
    assert_eq!((&*stderr, &body["thinking"]), ("", &json!({"type": "between_tools"})));

    refuse(&w, "thinking cannot be turned off", |request| request.body()["thinking"]["type"] != "adaptive");
    w.ash(&words("-m other --effort none hello")).exits(0).stderr.has("so 'low' is sent");
}

#[test]
fn a_refusal_is_not_taken_for_one_of_another_part_that_it_names() {
    let w = base();
    w.write("project/schema.json", "{}");
    w.provider.script([failure(400, "Invalid schema for response_format: 'reasoning' is not required"), say("1")]);
    w.ash(&words("--effort high --schema schema.json hello")).ok();
    w.provider.script([failure(400, "max_tokens is over the model's limit")]);
    w.ash(&words("--effort high --max-tokens 500 hello")).fails(1);
    assert_sent(&w, &json!({"reasoning_effort": "high", "max_tokens": 500}));

    refuse(&w, "Unrecognized request argument: reasoning_effort", |request| request.text.contains("reasoning_effort"));
    learns(&w, "--effort low hello").0.has("refuses the effort 'low'");
}

#[test]
fn a_model_with_no_levels_of_effort_gets_the_older_setting() {
    let w = world(Format::Gemini);
    refuse(&w, "Thinking level is not supported for this model.", |request| request.text.contains("thinkingLevel"));
    assert_eq!(learns(&w, "--effort low hello").1["generationConfig"]["thinkingConfig"]["thinkingBudget"], 1024);
}

#[test]
fn claude_gets_room_to_think_unless_its_model_has_less() {
    let w = world(Format::Bedrock).with("AI_MODEL", "us.anthropic.claude-sonnet-5");
    w.ask().ok();
    assert_sent(&w, &json!({"maxTokens": 32000}));

    let w = world(Format::Anthropic);
    let message =
        "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for claude-3-5-20241022";
    refuse(&w, message, |request| request.body()["max_tokens"].as_u64() > Some(8192));
    let (stderr, body) = learns(&w, "hello there");
    assert_eq!((&*stderr, &body["max_tokens"]), ("", &json!(8192)));
    w.ash(&words("--max-tokens 9000 hello")).exits(0).stderr.has("at most 8192");
}

#[test]
fn the_limit_goes_under_the_name_that_the_model_takes() {
    let w = base();
    w.ash(&words("-m gpt-6-sol --max-tokens 500 hello")).ok();
    assert_sent(&w, &json!({"max_completion_tokens": 500, "max_tokens": null}));
    let message =
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    refuse(&w, message, |request| request.text.contains("\"max_tokens\""));
    assert_eq!(learns(&w, "-m house-model --max-tokens 500 hello").1["max_completion_tokens"], 500);
}

#[test]
fn a_model_that_takes_tools_only_through_responses_is_asked_there() {
    for (format, route) in [(Format::Azure, "/openai/v1/responses"), (Format::Chat, "/v1/responses")] {
        let w = world(format);
        w.provider.script([echo("earlier").signed()]);
        chat(&w).ok();
        let message = "Function tools with reasoning_effort are not supported in /v1/chat/completions. To use function \
                       tools, use /v1/responses or set reasoning_effort to 'none'.";
        refuse(&w, message, |request| request.route().ends_with("/chat/completions"));
        learns(&w, "-s chat hello");
        assert_eq!(w.provider.last().path, route);
        assert_sent(&w, &json!({"type": "function_call", "name": "run_unix_command"}));
    }
}

#[test]
fn a_model_that_needs_responses_and_refuses_tools_there_has_them_described() {
    for format in [Format::Azure, Format::Chat] {
        let w = world(format);
        w.provider.otherwise(decide(|request| match request.route() {
            route if route.ends_with("/chat/completions") => {
                failure(400, "This model is only supported in /v1/responses.")
            }
            _ if request.body()["tools"].is_array() => failure(400, "This model does not support tools."),
            _ => say(&json!({"answer": ANSWER}).to_string()),
        }));
        let output = w.ask().exits(0);
        assert_eq!(output.stdout.trim(), ANSWER);
        output.stderr.has("has no tool calling");
        w.provider.last().text.has("run_unix_command");

        let before = w.provider.count();
        assert_eq!(w.ask().exits(0).stdout.trim(), ANSWER);
        assert_eq!(w.provider.count(), before + 1);
    }
}

#[test]
fn a_refusal_that_no_change_mends_teaches_nothing() {
    let w = base();
    w.provider.script([failure(400, "temperature: no"), failure(400, "still no")]);
    w.ash(&words("--temperature 1 hello")).fails(1).has("still no");
    w.ash(&words("--temperature 1 hello")).ok();
    assert_sent(&w, &json!({"temperature": 1.0}));
}

#[test]
fn deepseek_gets_reasoning_back_on_every_message_of_its_own() {
    let w = preset("deepseek", "");
    w.provider.script([raw([delta(&json!({"reasoning_content": "hm"})), text("one"), end("stop")])]);
    for _ in 0..3 {
        chat(&w).ok();
    }
    let said = w.provider.last().messages().into_iter().filter(|message| message["role"] == "assistant");
    assert_eq!(said.map(|message| message["reasoning_content"].clone()).collect::<Vec<_>>(), ["hm", ""]);
}

#[test]
fn cohere_gets_its_calls_back_without_a_plan() {
    let w = world(Format::Cohere);
    w.provider.script([echo("alpha").saying("I will look.")]);
    w.look(&[]).ok();
    w.provider.last().text.has("tool_calls").has("alpha").lacks("tool_plan").lacks("I will look.");
}

#[test]
fn a_malformed_call_is_asked_for_again_but_not_for_ever() {
    let groq = json!({"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}});
    let gemini = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]});
    for (format, malformed, code) in [
        (Format::Chat, document(&groq).status(400), 1),
        (Format::Chat, raw([text("Looking."), event(&groq)]), 3),
        (Format::Gemini, raw([event(&gemini)]), 3),
    ] {
        let w = world(format);
        w.provider.script([malformed.clone()]);
        let output = w.ask().exits(0);
        assert_eq!(output.stdout.trim_start_matches("Looking.\n\n"), format!("{ANSWER}\n"));
        output.stderr.has("malformed tool call");
        w.provider.last().text.has("could not read your tool call");
        w.provider.otherwise(malformed);
        w.ask().exits(code);
        assert_eq!(w.provider.count(), 5);
    }
}

#[test]
fn usage_and_then_done_is_a_whole_answer_and_done_alone_is_not() {
    let (w, usage) = (base(), event(&json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 5}})));
    for (parts, flags, code) in [
        (vec![text("a"), usage.clone(), DONE.into()], "", 0),
        (vec![text("a"), usage.clone(), DONE.into()], "--max-tokens 5", 3),
        (vec![text("a"), usage.clone(), text("b"), DONE.into()], "", 3),
        (vec![text("a"), usage.clone()], "", 3),
        (vec![text("a"), DONE.into()], "", 3),
    ] {
        w.provider.script([raw(parts)]);
        w.ash(&words(&format!("{flags} hello there"))).exits(code);
    }
}

#[test]
fn openrouter_shows_the_cause_behind_its_error_and_caches_the_conversation() {
    let w = preset("openrouter", "").with("AI_MODEL", "x/anthropic/claude-sonnet-5");
    let metadata = json!({"provider_name": "Anthropic", "raw": json!({"error": {"message": "bad cat"}}).to_string()});
    let error = json!({"error": {"message": "Provider returned error", "metadata": metadata}});
    w.provider.script([document(&error).status(400), echo("heron")]);
    w.ask().fails(1).has("(Anthropic: bad cat)");
    w.ask().ok();
    assert_sent(&w, &json!({"role": "tool", "content": [{"text": "heron\n", "cache_control": {"type": "ephemeral"}}]}));
    let marks = || w.provider.last().text.matches("cache_control").count();
    assert_eq!(marks(), 2);

    w.provider.script([echo("heron")]);
    w.ask().env("AI_MODEL", "x/openrouter/auto").ok();
    let sessions: Vec<_> = w.provider.requests()[3..].iter().map(|it| it.body()["session_id"].clone()).collect();
    assert!(marks() == 2 && sessions[0].is_string() && sessions[0] == sessions[1], "{sessions:?}");
    for (model, cache) in [("x/openrouter/auto", "off"), ("x/openai/gpt-5", "on")] {
        w.ask().env("AI_MODEL", model).env("AI_CACHE", cache).ok();
        w.provider.last().text.lacks("cache_control").lacks("session_id");
    }
}

#[test]
fn a_retired_default_gives_way_to_the_listed_model_nearest_in_price_and_a_chosen_model_never_does() {
    let w = base().with("AI_PROVIDER", "groq").with("AI_MODEL", "");
    let listed = ["whisper-large", "new-and-unknown", "qwen/qwen3.8-27b", "openai/gpt-oss-20b"];
    w.provider.on_lookup("/v1/models", document(&json!({"data": listed.map(|id| json!({"id": id}))})));
    let gone = json!({"error": {"code": "model_decommissioned", "message": "The model has been decommissioned."}});
    let answer = move |request: &Request| match request.body()["model"].as_str() {
        Some("openai/gpt-oss-120b") => document(&gone).status(400),
        _ => say(ANSWER),
    };
    w.provider.otherwise(decide(answer));
    for requests in [2, 3] {
        let output = w.ash(&words("--json hello there")).exits(0);
        output.stderr.has("refuses its default model");
        assert_eq!((&output.json()["model"], w.provider.count()), (&json!("openai/gpt-oss-20b"), requests));
        assert_eq!(w.ash(&words("history show --json")).json()["turns"][0]["model"], "openai/gpt-oss-20b");
    }
    w.ash(&words("-m openai/gpt-oss-120b hello")).fails(1).has("decommissioned").has("ash models");
}

//! What is peculiar to one of the native formats.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{assert_sent, chat, echo, find, preset, world};
use crate::support::{
    wire::{Ending, Format::*, SIGNATURE, named},
    *,
};

#[test]
fn a_responses_error_event_may_be_flat_or_nested() {
    let w = world(Responses);
    let flat = json!({"type": "error", "code": "invalid_prompt", "message": "bad thing"});
    for event in [flat, json!({"type": "error", "error": {"code": "invalid_prompt", "message": "bad thing"}})] {
        w.provider.otherwise(raw([named(&event)]));
        w.ask().fails(1).has("bad thing").lacks("{");
    }
}

#[test]
fn anthropic_gets_its_version_and_a_token_limit() {
    for (settings, version) in [("", "2023-06-01"), ("api_version = '2026-10-21'", "2026-10-21")] {
        let w = preset("anthropic", settings);
        w.ask().ok();
        let request = w.provider.last();
        assert_eq!(request.headers["anthropic-version"], version);
        assert!(request.body()["max_tokens"].as_u64() > Some(0));
    }
}

#[test]
fn anthropic_thinking_is_replayed_only_after_the_text_that_it_was_bound_to() {
    let w = world(Anthropic).with("AI_CACHE", "off");
    w.provider.script([echo("alpha").signed()]);
    chat(&w).ok();
    let before = w.provider.last();
    chat(&w).ok();
    let after = w.provider.last();
    assert!(after.messages().starts_with(&before.messages()));
    assert!(["system", "tools"].iter().all(|key| before.body()[key] == after.body()[key]));
    after.text.has(SIGNATURE);

    for flags in [&["--no-tools"][..], &["--system", "Be brief."]] {
        w.ash(&[flags, &["-s", "chat", "hello there"]].concat()).ok();
        let sent = w.provider.last().text;
        assert!(!sent.contains(SIGNATURE) || sent.contains("drop_block"), "{flags:?}: {sent}");
    }
}

#[test]
fn claudes_thinking_tokens_are_counted_and_its_refusal_is_explained_on_one_line() {
    let w = world(Anthropic);
    let answer = |end: &serde_json::Value| {
        let usage = json!({"input_tokens": 9, "output_tokens": 50, "output_tokens_details": {"thinking_tokens": 40}});
        let mut whole = json!({"content": [{"type": "text", "text": "heron"}], "usage": usage});
        whole.as_object_mut().unwrap().extend(end.as_object().unwrap().clone());
        let events = [
            json!({"type": "content_block_start", "content_block": whole["content"][0]}),
            json!({"type": "message_delta", "delta": end, "usage": usage}),
            json!({"type": "message_stop"}),
        ];
        [raw(events.iter().map(named)), document(&whole)]
    };
    for step in answer(&json!({"stop_reason": "end_turn"})) {
        w.provider.script([step]);
        w.ask().ok();
    }
    assert_eq!(find(&w.ash(&words("usage --json")).json(), &json!({"calls": 2, "reasoning_tokens": 80})).len(), 1);
    let details = json!({"type": "refusal", "category": "cyber", "explanation": "An\n\u{1b}[2Jexploit."});
    for step in answer(&json!({"stop_reason": "refusal", "stop_details": details})) {
        w.provider.script([step]);
        w.ask().exits(3).stderr.has("(refusal, cyber: An exploit.)");
    }
}

#[test]
fn an_overload_inside_an_anthropic_stream_is_retried() {
    let w = world(Anthropic);
    w.provider.script([say_chunks(&[]).ending(Ending::Fault)]);
    assert_eq!((w.ask().ok().trim(), w.provider.count()), (ANSWER, 2));
}

#[test]
fn gemini_is_retried_after_the_delay_in_its_body_but_not_past_a_daily_quota() {
    let w = world(Gemini);
    let exhausted = |quota: &str| {
        let details = json!([
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.6s"},
        ]);
        let error = json!({"code": 429, "message": "quota met", "status": "RESOURCE_EXHAUSTED", "details": details});
        document(&json!({"error": error})).status(429)
    };
    w.ask().ok();
    w.provider.script([exhausted("GenerateRequestsPerMinutePerProjectPerModel")]);
    let start = Instant::now();
    w.ask().ok();
    assert!(start.elapsed() >= Duration::from_millis(600));

    w.provider.script([exhausted("GenerateRequestsPerDayPerProjectPerModel")]);
    let output = w.ask().run();
    assert!(output.code != 0 && output.stderr.contains("quota met"), "{output:?}");
    assert_eq!(w.provider.count(), 4);
}

#[test]
fn gemini_gets_a_placeholder_signature_for_the_calls_of_another_model() {
    let w = world(Gemini);
    w.provider.script([echo("alpha").signed()]);
    chat(&w).ok();
    assert_sent(&w, &json!({"functionCall": {}, "thoughtSignature": SIGNATURE}));
    chat(&w).env("AI_MODEL", "gemini-3-pro").ok();
    assert_sent(&w, &json!({"functionCall": {}, "thoughtSignature": "skip_thought_signature_validator"}));
}

#[test]
fn a_prompt_that_gemini_blocks_is_not_an_answer() {
    let w = world(Gemini);
    w.provider.otherwise(raw([openai::event(&json!({"promptFeedback": {"blockReason": "SAFETY"}}))]));
    let output = w.ask().run();
    assert!(matches!(output.code, 1 | 3) && w.provider.count() == 1, "{output:?}");
}

#[test]
fn ollama_is_given_a_window_and_told_not_to_cut_the_prompt() {
    let w = world(Ollama);
    w.ask().ok();
    assert_sent(&w, &json!({"truncate": false, "shift": false}));
    assert!(matches!(w.provider.last().body()["options"]["num_ctx"].as_u64(), Some(4097..=32768)));

    let w = preset("ollama", "context_window = 12345");
    w.ask().ok();
    assert_sent(&w, &json!({"options": {"num_ctx": 12345}}));
}

#[test]
fn each_way_of_saying_that_the_context_is_full_has_old_turns_summarised() {
    let cases = [
        (Responses, "This model's maximum context length is 8192 tokens"),
        (Anthropic, "prompt is too long: 9000 tokens > 8192 maximum"),
        (Gemini, "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."),
        (Ollama, "the input length exceeds the context length"),
    ];
    for (format, message) in cases {
        let w = world(format);
        w.ash(&["-s", "chat", "the oldest question"]).input("a line\n".repeat(900)).ok();
        w.provider.script([format.failure(400, message), say("in short")]);
        assert_ne!(chat(&w).exits(0).stderr, "", "{format:?}");
        w.provider.last().text.has("hello there").has("in short").lacks("the oldest question");
    }
}

#[test]
fn an_ollama_model_without_tools_still_answers() {
    let w = world(Ollama);
    w.provider.script([Ollama.failure(400, "test-model does not support tools")]);
    let output = w.ask().exits(0);
    output.stdout.has(ANSWER);
    output.stderr.has("tools");
    assert!(w.provider.last().tools().is_empty());
}

#[test]
fn bedrock_gets_no_empty_text_and_no_tool_blocks_without_tools() {
    let w = world(Bedrock);
    w.provider.script([command(&["echo", "-n"]).saying(""), echo("[1]")]);
    chat(&w).ok();
    for pattern in [json!({"text": ""}), json!({"json": [1]})] {
        assert!(find(&w.provider.last().body(), &pattern).is_empty(), "{pattern}");
    }
    w.ash(&["--no-tools", "-s", "chat", "hello there"]).ok();
    let sent = w.provider.last().text;
    sent.has("[1]");
    assert!(sent.contains("\"toolConfig\"") || !(sent.contains("\"toolUse\"") || sent.contains("\"toolResult\"")));
}

//! Hosts that speak Chat Completions, each in its own way. `../openai.rs` has the deviations that need no preset.

use serde_json::{Value, json};

use super::{assert_sent, base, chat, configure, echo, preset, world};
use crate::support::{
    openai::{delta, end, event, text},
    wire::{Format, THOUGHT},
    *,
};

const ARGUMENTS: &str = r#"{"command":"echo","args":["alpha"]}"#;

fn fragment(arguments: &str) -> String {
    let function = json!({"name": "run_unix_command", "arguments": arguments});
    delta(&json!({"tool_calls": [{"index": 0, "id": "a", "function": function}]}))
}

#[test]
fn arguments_that_are_cut_short_or_run_together_run_nothing() {
    let w = base();
    for fragments in [vec![fragment(&ARGUMENTS[..ARGUMENTS.len() - 2])], vec![fragment(ARGUMENTS); 2]] {
        w.provider.script([raw(fragments.into_iter().chain([end("tool_calls")]))]);
        let run = w.look(&[]).json();
        assert_eq!(
            (run["tool_calls"].as_array().unwrap().len(), &run["tool_calls"][0]["status"]),
            (1, &json!("refused"))
        );
        let request = w.provider.last();
        request.assert_calls_are_paired();
        request.newest().has("JSON");
    }
}

#[test]
fn comments_are_skipped_even_when_a_gateway_wraps_them_as_data() {
    let w = preset("openrouter", "");
    let comments = ": OPENROUTER PROCESSING\n\ndata: : OPENROUTER PROCESSING\n\n";
    w.provider.script([raw([comments.into(), text("hi"), end("stop")])]);
    assert_eq!(w.ask().ok(), "hi\n");
}

#[test]
fn the_token_limit_goes_by_the_name_that_each_host_knows() {
    let cases = [
        ("mistral", json!({"model": "m", "max_tokens": 77, "max_completion_tokens": null, "stream_options": null})),
        ("azure", json!({"max_completion_tokens": 77, "max_tokens": null})),
        ("anthropic", json!({"max_tokens": 77})),
        ("google", json!({"generationConfig": {"maxOutputTokens": 77}})),
        ("ollama", json!({"options": {"num_predict": 77}})),
        ("cohere", json!({"max_tokens": 77})),
        ("bedrock", json!({"inferenceConfig": {"maxTokens": 77}})),
    ];
    let w = base().unconfigured();
    for (name, shape) in cases {
        configure(&w, name, "max_tokens = 77");
        w.ask().ok();
        assert_sent(&w, &shape);
    }
}

#[test]
fn openai_itself_is_asked_through_responses_and_stores_nothing() {
    let w = preset("openai", "max_tokens = 77");
    w.ask().ok();
    assert_eq!(w.provider.last().path, "/v1/responses");
    assert_sent(&w, &json!({"model": "m", "store": false, "max_output_tokens": 77}));
}

#[test]
fn mistral_gets_call_ids_of_nine_letters_or_digits() {
    let w = preset("groq", "");
    w.provider.script([round([echo("alpha"), echo("beta")])]);
    chat(&w).ok();
    configure(&w, "mistral", "");
    chat(&w).ok();
    let request = w.provider.last();
    request.assert_calls_are_paired();
    let messages = request.messages();
    let ids: Vec<_> = messages.iter().filter_map(|message| message["tool_call_id"].as_str()).collect();
    assert!(ids.iter().all(|id| id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())), "{ids:?}");
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn mistral_may_answer_in_parts() {
    let w = preset("mistral", "");
    let parts =
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}, {"type": "text", "text": "hi"}]);
    w.provider.script([raw([delta(&json!({"content": parts})), end("stop")])]);
    assert_eq!(w.ask().ok(), "hi\n");
}

#[test]
fn reasoning_goes_back_only_to_hosts_that_demand_it() {
    let details = json!([{"type": "reasoning.encrypted", "index": 0, "data": "opaque"}]);
    let cases = [
        ("deepseek", "reasoning_content", json!(THOUGHT), json!(THOUGHT)),
        ("groq", "reasoning_content", json!(THOUGHT), Value::Null),
        ("openrouter", "reasoning_details", details.clone(), details),
    ];
    for (name, field, sent, echoed) in cases {
        let w = preset(name, "");
        w.provider.script([raw([delta(&json!({field: sent})), fragment(ARGUMENTS), end("tool_calls")])]);
        w.ask().ok();
        assert_sent(&w, &json!({"role": "assistant", field: echoed}));
    }
}

#[test]
fn azure_names_the_deployment_and_its_filter_chunks_are_skipped() {
    let w = preset("azure", "api_version = '2025-04-01'");
    let filters = [json!({"choices": []}), json!({"choices": [{"index": 0, "content_filter_results": {}}]})];
    w.provider.script([raw(filters.iter().map(event).chain([text("hi"), end("stop")]))]);
    assert_eq!(w.ask().ok(), "hi\n");
    w.provider.last().path.has("/openai/deployments/m/chat/completions?api-version=2025-04-01");
}

#[test]
fn ollama_can_be_sent_through_its_compatible_endpoint() {
    let w = world(Format::Ollama);
    w.ask().env("ASH_ALWAYS_OPENAI_API", "1").ok();
    assert_eq!(w.provider.last().path, "/v1/chat/completions");
}

//! `ash models`, in every format.

use serde_json::{Value, json};

use super::{fits, world};
use crate::support::{wire::Format::*, *};

#[track_caller]
fn assert_lists(w: &World, models: &Value) {
    let listed = w.ash(&["models", "--json"]).json();
    assert!(fits(&listed, models), "expected {models}, not {listed}");
}

#[test]
fn each_format_lists_its_models_with_the_window_if_it_tells() {
    let known = [Anthropic, Gemini].map(|format| (format, Some(32768)));
    for (format, window) in
        [Chat, Azure, Responses, Ollama, Bedrock].map(|format| (format, None)).into_iter().chain(known)
    {
        let w = world(format);
        assert_lists(&w, &json!([{"id": "test-model", "context_window": window}]));
        assert!(w.provider.lookups()[0].headers.values().any(|value| value.contains(KEY)), "{format:?}");
    }
}

#[test]
fn compatible_hosts_each_have_their_own_name_for_the_window() {
    let w = world(Chat);
    let data = json!([
        {"id": "a", "meta": {"n_ctx": 1}}, {"id": "b", "max_model_len": 2}, {"id": "c", "context_length": 3},
        {"id": "d", "max_context_length": 4},
    ]);
    w.provider.on_lookup("/v1/models", document(&json!({"data": data})));
    let models = ["a", "b", "c", "d"].iter().zip(1..).map(|(id, window)| json!({"id": id, "context_window": window}));
    assert_lists(&w, &models.collect());
}

#[test]
fn every_page_of_a_listing_is_read() {
    let anthropic = |id, more| json!({"data": [{"id": id, "max_input_tokens": 9}], "has_more": more, "last_id": id});
    let gemini = |id: &str, next: Option<&str>| {
        let methods = ["generateContent"];
        let model =
            json!({"name": format!("models/{id}"), "inputTokenLimit": 9, "supportedGenerationMethods": methods});
        json!({"models": [model], "nextPageToken": next})
    };
    let cohere = |id, next: Option<&str>| json!({"models": [{"name": id, "endpoints": ["chat"], "context_length": 9}], "next_page_token": next});
    let cases = [
        (Anthropic, "/v1/models", "after_id=a", [anthropic("a", true), anthropic("b", false)]),
        (Gemini, "/v1beta/models", "pageToken=next", [gemini("a", Some("next")), gemini("b", None)]),
        (Cohere, "/v1/models", "page_token=next", [cohere("a", Some("next")), cohere("b", None)]),
    ];
    for (format, route, query, pages) in cases {
        let w = world(format);
        w.provider.on_lookup(route, decide(move |request| document(&pages[usize::from(request.path.contains(query))])));
        assert_lists(&w, &json!([{"id": "a", "context_window": 9}, {"id": "b", "context_window": 9}]));
    }
}

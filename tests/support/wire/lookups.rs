//! What a server says about its models: one, `test-model`, which has 32768 tokens of context and can use tools.

use serde_json::json;

use crate::support::{Request, Step, document};

/// `None` for any other path, so that a stray GET still counts as a request.
pub fn answer(request: &Request) -> Option<Step> {
    let (id, window) = ("test-model", 32768);
    let body = match request.route() {
        "/v1beta/models" => json!({"models": [{
            "name": format!("models/{id}"), "inputTokenLimit": window, "supportedGenerationMethods": ["generateContent"],
        }]}),
        "/v1/models" if request.headers.contains_key("anthropic-version") => {
            json!({"data": [{"id": id, "max_input_tokens": window}], "has_more": false})
        }
        route if route.ends_with("/models") => json!({"object": "list", "data": [{"id": id}]}),
        "/api/tags" => json!({"models": [{"name": id}]}),
        "/api/show" => json!({
            "capabilities": ["completion", "tools", "vision"],
            "model_info": {"general.architecture": "llama", "llama.context_length": window},
        }),
        "/props" => json!({"chat_template_caps": {"supports_tools": true}}),
        "/foundation-models" => json!({"modelSummaries": [{"modelId": id}]}),
        "/inference-profiles" => json!({"inferenceProfileSummaries": []}),
        _ => return None,
    };
    Some(document(&body))
}

//! What the model and the user get of a call's result.

use super::*;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

fn replay(results: Value) -> Step {
    plain("replay", &results.to_string())
}

#[test]
fn a_failure_is_said_in_words_and_an_odd_block_costs_nothing_else() {
    let w = with_plain("effects = []");
    let content = json!([{"type": "text", "text": "order 42"}, {"type": "hologram"}]);
    w.tool(replay(json!([{"content": content, "isError": true}])), "failed").has("The call failed").has("order 42");
    let said = w.tool(replay(json!([{"content": content, "structuredContent": {"rows": 7}}])), "ok");
    said.has("order 42").has("hologram").has(r#"{"rows":7}"#).lacks("failed");
}

#[test]
fn an_image_is_shown_to_the_model_and_what_is_left_out_is_told_to_the_user() {
    let w = with_plain("effects = []");
    let content = json!([
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
    ]);
    let shown = format!("data:image/png;base64,{PIXEL}");
    w.provider.script([replay(json!([{"content": content}]))]);
    w.ask().exits(0).stderr.has("(ok, left out: audio)");
    w.provider.last().text.has(&shown);

    w.provider.script([replay(json!([{"content": content}]))]);
    w.ask().env("ASH_STRICT", "1").exits(0).stderr.has("left out: audio, an image");
    w.provider.last().text.has("strict mode").lacks(&shown);
}

#[test]
fn a_call_goes_on_through_rounds_and_a_question_for_the_user_is_declined_aloud() {
    let w = with_plain("effects = []\nenv = [\"MODERN\"]").with("MODERN", "1");
    let asking = |request: Value| json!({"resultType": "input_required", "inputRequests": {"a": request}});
    let deferring = json!({"resultType": "input_required"});
    let schema = json!({"type": "object", "properties": {}});
    let question =
        asking(json!({"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": schema}}));

    w.tool(replay(json!([question, deferring, deferring])), "ok").has("answered null");
    w.provider.script([replay(json!([deferring, question]))]);
    w.ask().exits(0).stderr.has("left out: a question of the server's");
    w.provider.last().newest().has(r#"answered {"a": {"action": "decline"}}"#).has("declined: Sure?");
    w.tool(replay(json!(vec![question; 9])), "failed").has("kept asking");
    w.tool(replay(json!([asking(json!({"method": "sampling/createMessage"}))])), "failed").has("does not offer");
    w.tool(plain("pid", ""), "ok");
}

//! Effort, temperature, the limit on tokens and reasoning, in each format's own terms.

use serde_json::json;

use super::{Format, assert_sent, echo, world};
use crate::support::{
    wire::{THOUGHT, named},
    *,
};

in_every_format!(
    the_flags_and_extra_reach_the_request,
    reasoning_is_no_part_of_the_answer,
    the_last_request_of_a_long_turn_forbids_calls,
    an_image_that_the_model_reads_follows_the_results,
);

fn the_flags_and_extra_reach_the_request(w: &World, format: Format) {
    w.write(
        ".ash/config.toml",
        "[models.TEST-model]\ntemperature = 1\nextra = { seed = 7, max_tokens = 1, options = { top_k = 3 } }\n",
    );
    w.ash(&words("--effort LOW --temperature 0.25 --max-tokens 2000 hello there")).ok();
    let expected = match format {
        Format::Chat => json!({"reasoning_effort": "low", "temperature": 0.25, "max_tokens": 2000}),
        Format::Azure => json!({"reasoning_effort": "low", "temperature": 0.25, "max_completion_tokens": 2000}),
        Format::Responses => json!({"reasoning": {"effort": "low"}, "temperature": 0.25, "max_output_tokens": 2000}),
        Format::Anthropic => {
            json!({"output_config": {"effort": "low"}, "thinking": {"type": "adaptive"}, "temperature": 0.25, "max_tokens": 2000})
        }
        Format::Gemini => {
            json!({"thinkingConfig": {"thinkingLevel": "low"}, "temperature": 0.25, "maxOutputTokens": 2000})
        }
        Format::Ollama => json!({"think": "low", "options": {"temperature": 0.25, "num_predict": 2000, "top_k": 3}}),
        Format::Cohere => json!({"thinking": {"token_budget": 1024}, "temperature": 0.25, "max_tokens": 2000}),
        Format::Bedrock => json!({
            "additionalModelRequestFields": {"reasoning_effort": "low"},
            "inferenceConfig": {"temperature": 0.25, "maxTokens": 2000},
        }),
    };
    assert_sent(w, &expected);
    assert_sent(w, &json!({"seed": 7}));
}

fn reasoning_is_no_part_of_the_answer(w: &World, _: Format) {
    w.provider.script([say_chunks(&["\n<thi", "nk>rm -r build</th", "ink>\n\n", "ls"]).signed()]);
    let output = w.ask().exits(0);
    assert_eq!((&*output.stdout, &*output.stderr), ("ls\n", ""));
    w.ash(&["history", "show"]).ok().lacks("rm -r").lacks(THOUGHT);
}

fn the_last_request_of_a_long_turn_forbids_calls(w: &World, format: Format) {
    w.provider.script([echo("one"), echo("two"), say("so far")]);
    let output = w.ask().env("ASH_MAX_TOOL_ITERS", "1").exits(3);
    assert_eq!(output.stdout, "so far\n");
    output.stderr.has("echo one").lacks("echo two").has("ash -c continue");
    w.provider.last().text.has("what you have found");
    let expected = match format {
        Format::Chat | Format::Azure | Format::Responses => json!({"tool_choice": "none"}),
        Format::Anthropic => json!({"tool_choice": {"type": "none"}}),
        Format::Gemini => json!({"functionCallingConfig": {"mode": "NONE"}}),
        Format::Cohere => json!({"tool_choice": "NONE"}),
        Format::Ollama | Format::Bedrock => return assert!(!w.provider.last().text.contains("run_python3")),
    };
    assert_sent(w, &expected);
}

fn an_image_that_the_model_reads_follows_the_results(w: &World, _: Format) {
    w.write("project/dot.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    w.provider.script([round([call("ash_read_project_file", &json!({"path": "dot.gif"})), echo("heron")])]);
    w.ask().ok();
    let text = w.provider.last().text;
    assert!(text.rfind("heron") < text.find("R0lGODlh"), "{text}");
}

#[test]
fn commentary_is_progress_and_two_messages_are_two_paragraphs() {
    let w = world(Format::Responses);
    let message = |phase: &str, text: &str| {
        let item = json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
        [
            json!({"type": "response.output_item.added", "item": item}),
            json!({"type": "response.output_text.delta", "delta": text}),
            json!({"type": "response.output_item.done", "item": item}),
        ]
    };
    let messages =
        [message("commentary", "I will look."), message("final_answer", "One."), message("final_answer", "Two.")];
    let output: Vec<_> = messages.iter().map(|events| &events[2]["item"]).collect();
    let end = json!({"type": "response.completed", "response": {"status": "completed"}});
    w.provider.script([raw(messages.iter().flatten().chain([&end]).map(named)), document(&json!({"output": output}))]);
    for stream in ["on", "off"] {
        assert_eq!(w.ask().env("ASH_STREAM", stream).ok(), "One.\n\nTwo.\n");
    }
}

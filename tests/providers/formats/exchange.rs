//! Questions, tool calls and failures, in every format.

use serde_json::{Value, json};

use super::{assert_sent, echo, find, selection};
use crate::support::{
    wire::{
        Ending, FAULT,
        Format::{self, *},
        SIGNATURE, THOUGHT,
    },
    *,
};

in_every_format!(
    an_answer_streams_with_its_usage,
    tools_make_a_round_trip_streamed_or_not,
    failures_are_reported_and_run_nothing,
    reasoning_returns_to_its_own_model_alone,
);

fn an_answer_streams_with_its_usage(w: &World, format: Format) {
    let step = say_chunks(&["grey ", "heron"]).signed();
    let events = step.clone().events(format);
    let first = events.iter().position(|event| String::from_utf8_lossy(event).contains("grey ")).unwrap();
    let gate = Gate::default();
    w.provider.script([step.clone().hold_after(first + 1, &gate), step]);
    let running = w.ash(&["--system", "Be brief.", "hello there"]).start();
    running.await_stdout("grey");
    gate.open();
    assert_eq!(running.exits(0).stdout, "grey heron\n");

    let request = w.provider.last();
    let bearer = ("authorization", format!("Bearer {KEY}"));
    let (path, (header, key)) = match format {
        Chat => ("/v1/chat/completions", bearer),
        Azure => ("/openai/", ("api-key", KEY.into())),
        Responses => ("/v1/responses", bearer),
        Anthropic => ("/v1/messages", ("x-api-key", KEY.into())),
        Gemini => ("/v1beta/models/test-model:streamGenerateContent?alt=sse", ("x-goog-api-key", KEY.into())),
        Ollama => ("/api/chat", bearer),
        Cohere => ("/v2/chat", bearer),
        Bedrock => ("/model/test-model/converse-stream", bearer),
    };
    request.path.has(path).lacks(KEY);
    assert_eq!((Format::of(&request), request.headers.get(header)), (format, Some(&key)));
    let system = match format {
        Chat | Azure | Ollama | Cohere => "/messages/0/content",
        Responses => "/instructions",
        Anthropic | Bedrock => "/system",
        Gemini => "/systemInstruction/parts/0/text",
    };
    request.body().pointer(system).unwrap().to_string().has("Be brief.");
    // Current models refuse sampling settings, and each refuses one of the ways to ask for thinking.
    request.text.lacks("\"temperature\"").lacks("\"top_p\"").lacks("\"thinking\"");

    let run = w.look(&[]).json();
    assert_eq!([&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]], [100, 20]);
}

/// How the tool is declared, how a call of `echo WORD` is replayed, and what its result looks like.
fn shapes(format: Format, id: &str, word: &str) -> [Value; 3] {
    let (name, schema) = ("run_unix_command", json!({"type": "object"}));
    let object = json!({"command": "echo", "args": [word]});
    let (text, function) =
        (object.to_string(), json!({"type": "function", "function": {"name": name, "parameters": schema}}));
    match format {
        Chat | Azure | Cohere => [
            function,
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": text}}),
            json!({"role": "tool", "tool_call_id": id}),
        ],
        Responses => [
            json!({"type": "function", "name": name, "parameters": schema, "strict": false}),
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": text}),
            json!({"type": "function_call_output", "call_id": id}),
        ],
        Anthropic => [
            json!({"name": name, "input_schema": schema}),
            json!({"type": "tool_use", "id": id, "name": name, "input": object}),
            json!({"type": "tool_result", "tool_use_id": id}),
        ],
        Gemini => [
            json!({"name": name, "parametersJsonSchema": schema}),
            json!({"functionCall": {"name": name, "args": object}}),
            json!({"functionResponse": {"name": name, "response": {}}}),
        ],
        Ollama => [
            function,
            json!({"function": {"name": name, "arguments": object}}),
            json!({"role": "tool", "tool_name": name}),
        ],
        Bedrock => [
            json!({"toolSpec": {"name": name, "inputSchema": {"json": schema}}}),
            json!({"toolUse": {"toolUseId": id, "name": name, "input": object}}),
            json!({"toolResult": {"toolUseId": id, "content": [{"json": null}]}}),
        ],
    }
}

fn tools_make_a_round_trip_streamed_or_not(w: &World, format: Format) {
    for stream in ["on", "off"] {
        let number = w.provider.count();
        w.provider.script([round([echo("alpha"), echo("beta")]).signed()]);
        let run = w.look(&[]).env("ASH_STREAM", stream).json();
        assert_eq!(run["answer"].as_str().unwrap().trim(), ANSWER);
        assert_eq!([&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]], [200, 40], "{stream}");

        let request = w.provider.last();
        let body = request.body();
        assert_eq!(request.path.contains("stream") || body["stream"] == true, stream == "on");
        assert!(stream == "on" || body["stream_options"].is_null());
        for (index, word) in ["alpha", "beta"].into_iter().enumerate() {
            let [tool, call, result] = shapes(format, &format!("call_{number}_{index}"), word);
            assert_sent(w, &tool);
            assert_sent(w, &call);
            assert!(find(&body, &result).iter().any(|result| result.to_string().contains(word)), "{word}: {body}");
        }
        if let Some(reasoning) = reasoning(format) {
            assert_sent(w, &reasoning);
        }
        if matches!(format, Anthropic | Gemini | Bedrock) {
            let turns = body[if format == Gemini { "contents" } else { "messages" }].as_array().unwrap();
            assert_eq!(turns.len(), 3, "both results belong in one turn: {body}");
            request.text.lacks(r#""text":"""#);
        }
    }
}

fn failures_are_reported_and_run_nothing(w: &World, format: Format) {
    w.provider.script([format.failure(400, "bad thing")]);
    w.ask().fails(1).has("bad thing").lacks("{");
    assert_eq!(w.provider.count(), 1);

    w.provider.script([format.failure(503, "busy"), say("second try")]);
    assert_eq!(w.ask().ok(), "second try\n");

    let half = echo("alpha").saying("half an answer");
    w.provider.script([half.clone().ending(Ending::Fault)]);
    let output = w.ask().run();
    assert!(matches!(output.code, 1 | 3), "{output:?}");
    output.stderr.has(FAULT);
    assert_eq!(w.provider.count(), 4, "there is no retry once text has been shown");

    for stream in ["on", "off"] {
        w.provider.script([half.clone().ending(Ending::Length)]);
        w.ask().env("ASH_STREAM", stream).exits(3).stdout.has("half an answer");
    }
    assert_eq!((w.provider.count(), w.decisions().len()), (6, 0));
}

/// The signed item that the format demands back.
fn reasoning(format: Format) -> Option<Value> {
    match format {
        Responses => Some(json!({"type": "reasoning", "id": "rs_1", "encrypted_content": SIGNATURE})),
        Anthropic => {
            Some(json!({"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE, "cache_control": null}))
        }
        Gemini => Some(json!({"thoughtSignature": SIGNATURE})),
        Bedrock => Some(json!({"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNATURE}}})),
        Chat | Azure | Ollama | Cohere => None,
    }
}

fn reasoning_returns_to_its_own_model_alone(w: &World, format: Format) {
    let chat = || w.ash(&["-s", &format!("chat-{format:?}"), "hello there"]);
    w.provider.script([echo("alpha").signed(), say("grey heron").signed()]);
    assert_eq!(chat().ok(), "grey heron\n");
    chat().ok();
    if let Some(reasoning) = reasoning(format) {
        assert_eq!(find(&w.provider.last().body(), &reasoning).len(), 2, "{}", w.provider.last().text);
    }

    chat().env("AI_MODEL", "other-model").ok();
    w.provider.last().text.has("alpha").has("grey heron").lacks(SIGNATURE).lacks(THOUGHT);

    for other in [Chat, Responses, Anthropic, Gemini, Ollama, Cohere, Bedrock] {
        if other == format {
            continue;
        }
        let (name, path) = selection(other);
        chat().env("AI_PROVIDER", name).env("AI_ENDPOINT", w.provider.origin() + path).ok();
        let request = w.provider.last();
        assert_eq!(Format::of(&request), other);
        request.text.has("alpha").has("grey heron").lacks(SIGNATURE).lacks(THOUGHT);
    }
}

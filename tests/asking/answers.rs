//! A question and its answer.

use serde_json::json;

use crate::support::*;

#[test]
fn stdout_carries_the_answer_alone() {
    let w = World::new();
    w.provider.script([say_chunks(&["It lists ", "files."])]);
    let output = w.ash(&["what", "does", "ls", "do"]).exits(0);
    assert_eq!((&*output.stdout, &*output.stderr), ("It lists files.\n", ""));
    assert_eq!(w.provider.last().newest(), "what does ls do");
}

#[test]
fn text_reaches_a_pipe_as_it_arrives() {
    let w = World::new();
    let gate = Gate::default();
    w.provider.script([say_chunks(&["first", " second"]).hold_after(1, &gate)]);
    let running = w.ask().start();
    running.await_stdout("first");
    gate.open();
    assert_eq!(running.exits(0).stdout, "first second\n");
}

#[test]
fn markdown_is_unchanged_in_a_pipe_and_gets_no_second_newline() {
    let w = World::new();
    let answer = "# Title\n\n**bold** `code`\n\n\tindented é 日本 👩‍💻\n";
    w.provider.script([say(answer)]);
    assert_eq!(w.ask().ok(), answer);
}

#[test]
fn escapes_and_controls_are_stripped_even_when_split_across_chunks() {
    let w = World::new();
    let cases: [&[&str]; 6] = [
        &["a\x1b[31mb\x1b[0mc"],
        &["a\x1b", "]0;title\x07b\x1b[", "2Jc"],
        &["a\x1b]52;c;", "ZXZpbA==\x1b", "\\bc"],
        &["a\x1bP1$r", "payload\x1b\\bc"],
        &["a\0\x07\x08b\x7f\rc"],
        &["a\u{202e}b\u{2066}c\u{2069}"],
    ];
    for chunks in cases {
        w.provider.script([say_chunks(chunks)]);
        assert_eq!(w.ask().ok(), "abc\n", "{chunks:?}");
    }
}

#[test]
fn json_reports_the_run() {
    let w = World::new();
    let run = w.ash(&["--json", "hello there"]).json();
    assert_eq!(run["answer"], ANSWER);
    assert_eq!(run["finish"], "stop");
    assert_eq!(run["tool_calls"], json!([]));
    assert_eq!((&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]), (&json!(100), &json!(20)));
    assert_eq!(run["conversation"], w.conversations()[0]["id"]);
    run["model"].as_str().unwrap().has("test-model");
}

#[test]
fn json_reports_an_incomplete_run_too() {
    let w = World::new();
    w.provider.script([raw([openai::text("half"), openai::end("length")])]);
    let run = w.ash(&["--json", "hello there"]).exits(3).json();
    assert_eq!((&run["answer"], &run["finish"]), (&json!("half"), &json!("length")));
}

#[test]
fn dry_run_prints_the_request_and_neither_sends_nor_saves_it() {
    let w = World::new();
    let output = w.ash(&["--dry-run", "hello there"]).exits(0);
    assert_eq!((w.provider.count(), w.conversations().len()), (0, 0));
    output.stdout.lacks(KEY).has("sk***ef");

    w.ask().ok();
    let (preview, sent) = (output.json(), w.provider.last());
    assert_eq!(preview["url"], w.provider.origin() + &sent.path);
    for field in ["model", "tools", "stream"] {
        assert_eq!(preview["body"][field], sent.body()[field]);
    }
    assert_eq!(preview["body"]["messages"].as_array().unwrap().last(), sent.messages().last());
}

#[test]
fn a_short_key_is_masked_whole() {
    let w = World::new().with("AI_AUTH_TOKEN", "zq7xk");
    w.ash(&["--dry-run", "hello there"]).json()["headers"].to_string().has("***").lacks("zq").lacks("xk");
}

#[test]
fn the_model_flag_holds_for_one_run() {
    let w = World::new();
    w.ash(&["-m", "other", "hello there"]).ok();
    assert_eq!(w.provider.last().body()["model"], "other");
    w.ask().ok();
    assert_eq!(w.provider.last().body()["model"], "test-model");
}

#[test]
fn a_slash_in_a_model_name_need_not_name_a_provider() {
    let w = World::new();
    w.ash(&["--model", "some-lab/some-model", "hello there"]).ok();
    assert_eq!(w.provider.last().body()["model"], "some-lab/some-model");
}

#[test]
fn the_connection_to_the_provider_stays_warm_between_invocations() {
    let w = World::new();
    w.ask().ok();
    w.ask().ok();
    assert_eq!(w.provider.requests()[0].connection, w.provider.requests()[1].connection);
}

#[test]
fn a_slow_run_does_not_hold_up_another() {
    let w = World::new();
    let gate = Gate::default();
    w.provider.script([say_chunks(&["slow", " one"]).hold_after(1, &gate), say("quick one")]);
    let slow = w.ask().start();
    slow.await_stdout("slow");
    assert_eq!(w.ask().ok(), "quick one\n");
    gate.open();
    assert_eq!(slow.exits(0).stdout, "slow one\n");
}

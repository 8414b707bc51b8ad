//! Fitting the context window.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::read;
use crate::support::*;

const SUMMARY: &str = "the herons were counted";

fn is_summary(request: &Request) -> bool {
    request.system().contains("You summarise")
}

fn world(window: Option<u32>) -> World {
    let w = World::new().with("ASH_ALLOW", "cat,curl").with("ASH_SESSION_ID", "shell").with("ASH_MAX_TOOL_ITERS", "99");
    window
        .inspect(|window| _ = w.write(".ash/config.toml", format!("[models.test-model]\ncontext_window = {window}\n")));
    w
}

/// The model reads this many files of 8 KB, one in each round. The server refuses a request of over `most` bytes.
fn work(w: &World, files: usize, most: usize, refusal: Step) {
    for number in 0..files {
        w.write(&format!("project/{number}.txt"), format!("text of file {number}\n").repeat(480));
    }
    let done = AtomicUsize::new(0);
    w.provider.otherwise(decide(move |request| {
        request.assert_calls_are_paired();
        match () {
            () if request.text.len() > most => refusal.clone(),
            () if is_summary(request) => say(SUMMARY),
            () => match done.fetch_add(1, Ordering::Relaxed) {
                number if number < files => read(&format!("{number}.txt")),
                _ => say(ANSWER),
            },
        }
    }));
}

fn refused(w: &World, most: usize) -> usize {
    w.provider.requests().iter().filter(|request| request.text.len() > most).count()
}

/// How many requests did not begin with all of the one before.
fn cache_misses(w: &World) -> usize {
    let sent: Vec<_> = w.provider.requests().iter().filter(|it| !is_summary(it)).map(Request::messages).collect();
    sent.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count()
}

#[test]
fn a_long_loop_is_shortened_in_large_steps_that_last_and_history_keeps_it_whole() {
    let w = world(Some(32_000));
    work(&w, 24, 128_000, failure(400, "no"));
    let stderr = w.ash(&["count the herons"]).exits(0).stderr;
    assert_eq!(stderr.matches("sent shortened").count(), 1, "{stderr}");
    w.provider.last().text.has("count the herons").has(&"text of file 23\\n".repeat(480)).has("text of file 0\\n");
    let misses = cache_misses(&w);
    assert!((1..=4).contains(&misses) && !w.provider.requests().iter().any(is_summary), "{misses}");

    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(w.ask().exits(0).stderr, "");
    assert_eq!(cache_misses(&w), misses);
    w.ash(&words("history show --json")).ok().has(&"text of file 0\\n".repeat(480));
}

#[test]
fn the_window_comes_from_the_server_when_the_request_is_large_enough_to_ask() {
    let w = world(None).with("AI_PROVIDER", "groq");
    w.provider.on_lookup("/v1/models", document(&json!({"data": [{"id": "test-model", "context_window": 10_000}]})));
    w.ask().ok();
    assert!(w.provider.lookups().is_empty());
    work(&w, 8, 40_000, failure(400, "no"));
    w.ask().ok();
    assert_eq!((refused(&w, 40_000), w.provider.lookups().len()), (0, 1));
}

#[test]
fn a_loop_too_long_even_when_shortened_is_summarised_under_its_question() {
    let w = world(Some(8000));
    work(&w, 30, 32_000, failure(400, "no"));
    w.ash(&["count the herons"]).exits(0).stderr.has("sent as a summary");
    let sent = w.provider.last();
    sent.texts("user")[0].has(SUMMARY).has("count the herons");
    sent.text.has("text of file 29").lacks("text of file 0\\n");
    w.provider.requests().into_iter().find(is_summary).unwrap().text.has("count the herons").has("text of file 0");
}

#[test]
fn old_turns_are_summarised_once_and_the_summary_is_as_tainted_as_they_were() {
    for (is_piped, status) in [(false, "ok"), (true, "refused")] {
        let w = world(Some(8000));
        let long = "a long answer ".repeat(500);
        w.provider.otherwise(decide(move |request| say(if is_summary(request) { SUMMARY } else { &long })));
        w.ash(&["remember plums"]).input(if is_piped { PIPED } else { "" }).ok();
        let stderr: String = (0..4).map(|_| w.ask().exits(0).stderr).collect();
        assert_eq!(stderr.matches("sent as a summary").count(), 1, "{stderr}");
        assert_eq!(w.provider.requests().into_iter().filter(is_summary).count(), 1);
        w.provider.last().texts("user")[0]
            .has(SUMMARY)
            .has(if is_piped { "" } else { "- remember plums" })
            .lacks(PIPED);

        w.write(".ash/config.toml", "");
        w.provider.otherwise(say(ANSWER));
        w.tool(command(&["cat", w.write("outside", "plain").to_str().unwrap()]), status);
        assert_eq!(w.ash(&words("history search --json herons")).json(), json!([]));
        assert_eq!(w.ash(&words("usage --json")).json()[0]["calls"], 8);
    }
}

#[test]
fn a_summary_that_fails_loses_nothing_and_one_that_is_empty_gives_way_to_excerpts() {
    let w = world(None);
    for _ in 0..4 {
        w.ash(&["what of this"]).input("a long log line\n".repeat(500)).ok();
    }
    w.write(".ash/config.toml", "[models.test-model]\ncontext_window = 8000\n");
    let broken = raw([openai::text("half a summ"), openai::event(&json!({"error": "no"}))]);
    w.provider.script([broken, failure(400, "bad field"), failure(400, "bad field"), say(" ")]);
    w.ask().fails(1);
    w.ask().fails(1).has("bad field");
    let output = w.ask().exits(0);
    assert_eq!(output.stdout, format!("{ANSWER}\n"));
    output.stderr.has("only excerpts");
    w.provider.last().text.has("what of this").lacks("half a summ");
}

#[test]
fn a_summary_that_is_always_refused_does_not_block_the_conversation() {
    let w = world(Some(8000));
    let long = "a long answer ".repeat(500);
    w.provider.otherwise(decide(move |request| if is_summary(request) { failure(403, "flagged") } else { say(&long) }));
    (0..5).map(|_| w.ask().exits(0).stderr).collect::<String>().has("only excerpts");
}

#[test]
fn a_turn_that_was_running_during_a_summary_is_sent_beside_it() {
    let (w, gate) = (world(Some(8000)), Gate::default());
    let long = "a long answer ".repeat(500);
    w.provider.otherwise(decide(move |request| say(if is_summary(request) { SUMMARY } else { &long })));
    w.ask().ok();
    w.provider.script([say("seven plums").hold_after(0, &gate)]);
    let slow = w.ash(&["count the plums"]).start();
    until("it has asked", || w.provider.count() == 2);
    (0..3).map(|_| w.ask().exits(0).stderr).collect::<String>().has("sent as a summary");
    gate.open();
    slow.exits(0);
    w.provider.script([say(ANSWER)]);
    w.ask().ok();
    w.provider.last().text.has(SUMMARY).has("seven plums");
}

#[test]
fn a_limit_on_tokens_that_fills_the_window_is_lowered_and_costs_no_history() {
    let w = world(None);
    w.ash(&["remember plums"]).ok();
    let message = "This model's maximum context length is 32768 tokens. However, you requested 43000 tokens (3000 in \
                   the messages, 40000 in the completion).";
    w.provider.script([failure(400, message)]);
    w.ash(&words("--max-tokens 40000 hello there")).exits(0).stderr.has("at most 8192").lacks("summary");
    assert_eq!(w.provider.last().texts("user"), ["remember plums", "hello there"]);
}

#[test]
fn a_size_that_was_refused_is_named_as_the_cause_until_the_user_sets_a_window() {
    let w = world(None);
    let ask = || w.ash(&words("--new what of this")).input("a long log line\n".repeat(3000)).exits(0).stderr;
    w.provider.script([failure(413, "too large")]);
    ask();
    ask().has("a size that test-model has refused");
    w.write(".ash/config.toml", "[models.test-model]\ncontext_window = 200000\n");
    assert_eq!(ask(), "");
}

#[test]
fn an_overflow_in_a_loop_is_met_once_and_costs_later_questions_nothing() {
    for refusal in [
        failure(400, "Please reduce the length of the messages or completion."),
        failure(400, "The input (99999 tokens) is longer than the model's context length (15000 tokens)."),
        raw(["<html>Request Entity Too Large</html>"]).status(413),
    ] {
        let w = world(None);
        w.ash(&["remember plums"]).ok();
        work(&w, 16, 60_000, refusal);
        w.ask().exits(0).stderr.has("trying again with less");
        for _ in 0..2 {
            assert_eq!(w.ask().exits(0).stderr, "");
            w.provider.last().text.has("remember plums").has("text of file 15");
        }
        assert_eq!(refused(&w, 60_000), 1);
    }
}

#[test]
fn reasoning_that_is_sent_back_counts_and_goes_when_it_is_old() {
    let w = world(Some(16_000)).with("AI_PROVIDER", "deepseek");
    let thinking = |request: &Request| {
        let function = json!({"name": "ash_list_ports", "arguments": format!(r#"{{"port": {}}}"#, request.number + 1)});
        let call = json!({"reasoning_content": "let me think ".repeat(1000), "tool_calls": [{"id": "c", "function": function}]});
        if request.number < 8 { raw([openai::delta(&call), openai::end("tool_calls")]) } else { say(ANSWER) }
    };
    w.provider.otherwise(decide(thinking));
    w.ask().exits(0).stderr.has("sent shortened").lacks("summary");
    assert_eq!(refused(&w, 64_000), 0);
}

#[test]
fn an_old_image_that_makes_a_request_too_large_is_left_out() {
    let w = world(None);
    w.write("project/big.gif", [&b"GIF89a"[..], &[0; 60_000]].concat());
    w.ash(&words("-a big.gif what is this")).ok();
    work(&w, 0, 50_000, failure(413, "Request exceeds the maximum allowed number of bytes."));
    w.ask().ok();
    w.provider.last().text.has("what is this").has("big.gif is no longer sent");
    w.ash(&words("-a big.gif and this")).exits(1).stderr.has("413").has("Send less");
    w.ask().ok();
}

#[test]
fn piped_input_too_large_for_the_window_loses_its_middle_which_the_model_can_read() {
    let w = world(Some(8000));
    let log: String = (1..=9000).map(|number| format!("row {number}.\n")).collect();
    let stderr = w.ash(&["why"]).input(log).exits(0).stderr;
    let sent = w.provider.last();
    assert!(sent.text.len() < 32_000);
    sent.newest().has("why").has("row 1.").has("row 9000.").lacks("row 4500.");
    let path = stderr.has("start and end of the question").rsplit(' ').next().unwrap().trim();
    let middle = call("ash_read_project_file", &json!({"path": path, "from_line": 4500, "lines": 9}));
    w.tool(middle, "ok").has("row 4500.");
}

#[test]
fn the_latest_turn_is_sent_however_many_messages_it_has() {
    let w = world(None).with("ASH_HISTORY_MAX", "4");
    w.ash(&["remember plums"]).ok();
    work(&w, 3, usize::MAX, say(""));
    w.ask().ok();
    w.ask().exits(0).stderr.has("ASH_HISTORY_MAX");
    w.provider.last().text.has("text of file 0").lacks("remember plums");
}

#[test]
fn a_greeting_with_every_tool_is_small_and_names_only_what_is_installed() {
    let w = World::new().with("ASH_ALLOW", "$BUILT_IN,fetch_url,not-yet").with("SHELL", "/bin/bash");
    w.write("project/some/folder/deep/in/the/project/file", "");
    w.commit("some");
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("cd some/folder/deep/in/the/project; ash hello there");
    terminal.expect(ANSWER);
    let sent = w.provider.last();
    sent.tools().join(" ").has("run_shell").has("offer_command").has("fetch_url").has("run_python3");
    assert!(sent.text.len() < 7800, "{} bytes leave no room for more programs", sent.text.len());
    sent.text.has(" cat ").lacks("not-yet");
    w.write_script("bin/not-yet", "");
    w.ask().ok();
    w.provider.last().text.has("not-yet");
}

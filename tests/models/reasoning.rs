//! Reasoning that only a closing tag sets apart.

use serde_json::json;

use crate::support::{
    openai::{delta, end, text},
    *,
};

/// Nothing in its first words tells that it is reasoning. The gate holds back the tag.
fn unannounced(gate: &Gate) -> Step {
    raw([text("Herons, so seven."), text("\n</think>\n\nSeven."), end("stop")]).hold_after(1, gate)
}

#[test]
fn reasoning_that_was_printed_is_owned_up_to_and_the_next_is_held_back() {
    let w = World::new();
    let gate = Gate::default();
    w.provider.script([unannounced(&gate)]);
    let running = w.ash(&words("-s birds how many")).start();
    running.await_stdout("Herons");
    gate.open();
    running.exits(0).stderr.has("it was reasoning");
    // One reply without the tag does not make ash forget.
    w.ash(&words("and you")).ok();

    w.provider.script([say_chunks(&["Egrets, so eight.", "</think>", "Eight."])]);
    let output = w.ash(&words("-s birds and now")).exits(0);
    assert_eq!((&*output.stdout, &*output.stderr), ("Eight.\n", ""));
    assert_eq!(w.provider.last().texts("assistant"), ["Seven."]);
}

#[test]
fn it_is_in_no_answer_that_is_kept_or_printed_at_the_end() {
    // More than is relayed at once, so that some has left before the tag comes.
    let long = || say_chunks(&[&"Héron. ".repeat(20_000), &"Egret. ".repeat(20_000), "</think>Seven."]);
    let w = World::new();
    w.provider.script([long()]);
    assert_eq!(w.look(&[]).json()["answer"], "Seven.");

    let w = World::new();
    w.provider.script([long()]);
    w.ash(&words("--detach how many")).ok();
    let items = || w.ash(&words("inbox --all --json")).json();
    until("the run has ended", || !items()[0].is_null());
    assert_eq!(items()[0]["answer"], "Seven.");
}

#[test]
fn a_models_name_or_first_words_are_enough_to_wait_for_the_tag() {
    for (model, first) in [("DeepSeek-R1-Distill", "Herons."), ("test-model", "Okay, herons.")] {
        let w = World::new().with("AI_MODEL", model);
        let gate = Gate::default();
        w.provider.script([raw([text(first), text("</think>Seven."), end("stop")]).hold_after(1, &gate)]);
        let terminal = Terminal::start(&w, "bash");
        terminal.type_line("ash how many");
        terminal.expect(&format!("thinking: {first}"));
        gate.open();
        terminal.expect("Seven.").lacks(first).has("left out as reasoning");
    }
}

#[test]
fn a_tag_that_the_model_was_shown_may_be_repeated() {
    let w = World::new();
    let log = "one\n</think>\ntwo\n";
    w.provider.script([say(log)]);
    assert_eq!(w.ash(&words("repeat this")).input(log).ok(), log);
}

#[test]
fn so_may_one_that_follows_reasoning_which_the_server_has_set_apart() {
    let w = World::new().with("AI_MODEL", "deepseek-r1");
    let log = "one\n</think>\ntwo\n";
    w.provider.script([raw([delta(&json!({"reasoning_content": "Hm."})), text(log), end("stop")])]);
    assert_eq!(w.ask().ok(), log);
}

#[test]
fn a_reply_that_breaks_off_while_it_is_held_back_is_asked_for_again() {
    let w = World::new().with("AI_MODEL", "qwq").with("ASH_RETRY_BASE_DELAY", "1ms");
    w.provider.script([raw([text("Herons, so")]), say("Seven.")]);
    assert_eq!(w.ask().ok(), "Seven.\n");
}

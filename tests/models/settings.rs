//! Where effort, temperature and the limit on tokens come from, and how reasoning shows.

use serde_json::json;

use crate::support::{openai::*, *};

#[test]
fn a_flag_beats_a_prompt_file_which_beats_the_models_table_which_beats_the_providers() {
    let w = World::new().unconfigured();
    let provider = format!("[providers.work]\nendpoint = '{}'\nmax_tokens = 1\n", w.provider.endpoint());
    let models = "[models.'gpt.x']\ntemperature = 0.1\neffort = ' High'\n[models.'work/gpt.x']\neffort = 'low'\n";
    w.write(".ash/config.toml", format!("\u{feff}model = 'work/gpt.x'\n{provider}{models}").replace('\n', "\r\n"));
    w.write(".ash/prompts/warm.md", "---\ntemperature: 0.5\n---\nhello\n");
    for (line, expected) in [
        ("hello there", json!([0.1, "low", 1])),
        ("-p warm", json!([0.5, "low", 1])),
        ("-p warm --temperature 0 --effort none --max-tokens 3", json!([0.0, "none", 3])),
        ("-m work/other hello", json!([null, null, 1])),
    ] {
        w.ash(&words(line)).ok();
        let body = w.provider.last().body();
        assert_eq!(json!([body["temperature"], body["reasoning_effort"], body["max_tokens"]]), expected, "{line}");
    }
}

#[test]
fn a_bad_setting_is_named_and_nothing_is_sent() {
    let w = World::new();
    for (flags, cause) in
        [("--temperature 3", "0 to 2"), ("--temperature nan", "0 to 2"), ("--max-tokens 0", "at least 1")]
    {
        w.ash(&words(&format!("{flags} hello there"))).fails(2).has(cause);
    }
    for (table, cause) in [
        ("[models.gpt-5.4]\neffort = 'low'", "needs quotes"),
        ("[models.qwen3:4b]", "needs quotes"),
        ("[models.m]\neffrot = 'low'", "effrot"),
        ("[models.m]\neffort = 'some'", "medium"),
        ("[models.m]\ninput_price = '$3'", "number of dollars"),
        ("[models.m]\ncontext_window = 0", "line 2"),
        ("[models.m]\nextra = { messages = [] }", "cannot set messages"),
        ("[limits]\ncost_per_day = -1", "number of dollars"),
    ] {
        w.write(".ash/config.toml", table);
        w.ask().fails(2).has(cause);
    }
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn a_job_keeps_its_flags_and_can_be_given_others() {
    let w = World::durable();
    let id = w.ash(&words("jobs add --every 1000h --effort low --max-tokens 99 look")).ok().trim().to_owned();
    w.ash(&["jobs", "edit", &id, "--effort", "high"]).ok();
    w.ash(&["jobs", "show", &id]).ok().has("effort: high\nmax tokens: 99");
    w.ash(&["daemon", "restart"]).ok();
    w.ash(&["jobs", "run", &id]).ok();
    until("it has asked", || w.provider.count() == 1);
    let body = w.provider.last().body();
    assert_eq!(json!([body["reasoning_effort"], body["max_tokens"]]), json!(["high", 99]));
}

#[test]
fn a_terminal_shows_reasoning_until_the_answer_takes_its_place() {
    let w = World::new();
    let terminal = Terminal::start(&w, "bash");
    let field = delta(&json!({"reasoning": "counting\n\x1b]0;title\x07herons"}));
    for (thought, answer) in [(field, "Seven."), (text("<think>counting herons"), "</think>Eight.")] {
        let gate = Gate::default();
        w.provider.script([raw([thought, text(answer), end("stop")]).hold_after(1, &gate)]);
        terminal.type_line("ash how many");
        terminal.expect("thinking: counting herons");
        gate.open();
        terminal.expect(&answer[answer.len() - 6..]).lacks("herons");
    }
}

#[test]
fn a_command_that_was_only_thought_about_is_never_proposed() {
    let w = World::new();
    for (opening, closing) in [
        ("<think>\n", "\n</think>\n\n"),
        ("", "\n</think>\n"),
        ("", "</think>"),
        ("", "</think> "),
        ("", " It's a ```sh block.</think>\n"),
        ("", "\n</thinking>\n"),
    ] {
        w.provider.script([say(&format!("{opening}Maybe\n```sh\nrm -r build\n```\nNo.{closing}ls build"))]);
        assert_eq!(w.ash(&words("cmd what is in build")).ok(), "ls build\n");
    }
    for answer in ["sed 's#</think>##' log", "```sh\nsed 's#</think>##' log\n```"] {
        w.provider.script([say(answer)]);
        assert_eq!(w.ash(&words("cmd find the tag")).ok(), "sed 's#</think>##' log\n");
    }
    w.provider.script([raw([text("<think>"), text(&"round and round ".repeat(9000))]).endless()]);
    w.ash(&words("cmd what is in build")).fails(3).has("does not end");
    w.provider.script([say("<think>\n```sh\nrm -r build\n```")]);
    w.ash(&words("cmd what is in build")).fails(3).has("empty");
}

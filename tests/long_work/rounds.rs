//! The cap on rounds, on a terminal. `providers::formats::controls` has what happens without one.

use crate::support::*;

#[test]
fn a_terminal_offers_as_many_rounds_again_or_what_was_found() {
    let w = World::new().with("ASH_MAX_TOOL_ITERS", "2");
    w.write(".ash/config.toml", "[models.test-model]\ninput_price = 1000\noutput_price = 0\n");
    let next = |request: &Request| match request.number {
        _ if request.body()["tool_choice"] == "none" => say("so far"),
        20 => say(ANSWER),
        number => command(&["echo", &format!("round-{number}")]),
    };
    w.provider.otherwise(decide(next));
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash work; echo status $?");
    terminal.expect("[y/N/a]").has("after 2 rounds of tool calls ($0.30 so far)").lacks("round-2");
    terminal.type_line("y");
    terminal.expect_times("[y/N/a]", 2).has("round-2").has("after 4 rounds");
    terminal.type_line("");
    terminal.expect("status 3").has("so far\n").lacks("round-4");

    terminal.type_line("ash work; echo status $?");
    terminal.expect_times("[y/N/a]", 3);
    terminal.type_line("a");
    terminal.expect("status 0").has("round-19");
}

#[test]
fn a_schema_gets_no_account_that_would_break_it() {
    let w = World::new().with("ASH_MAX_TOOL_ITERS", "1");
    w.write("project/schema.json", "{}");
    w.provider.otherwise(decide(|request| command(&["echo", &request.number.to_string()])));
    assert_eq!(w.ash(&words("--schema schema.json work")).exits(3).stdout, "");
    assert_eq!(w.provider.count(), 2);
}

//! Watching a command and steering the model, on a terminal of 80 by 24.

use nix::sys::signal::Signal;

use crate::support::*;

const INPUT_LINE: &str = "» Type to steer";

fn started<'a>(w: &'a World, line: &str) -> Terminal<'a> {
    let terminal = Terminal::sized(w, "bash", 80, 24);
    // No shell sets the modes between these two looks at them.
    terminal.type_line(&format!(
        "sh -c 'trap : INT QUIT; stty -g > ~/before; {line}; echo status=$?; stty -g > ~/after; echo end''ed'"
    ));
    terminal
}

#[track_caller]
fn ended(w: &World, terminal: &Terminal, status: i32) -> String {
    let screen = terminal.expect("\nended\n");
    screen.has(&format!("status={status}\n")).lacks(INPUT_LINE);
    assert_eq!(w.read("after"), w.read("before"));
    screen
}

#[test]
fn a_commands_last_lines_show_safely_while_it_runs_and_then_go() {
    let w = World::new();
    let token = format!("ghp_{}", "a1B2c3D4e5".repeat(4));
    w.write("project/log", format!("\x1b]0;hijacked\x07\x1b[2Jshown-1 {token}\n{}\n\r1%\r99%", "w".repeat(200)));
    w.provider.script([shell("seq -f number-%g 30; cat log; sleep 1000").saying("Building.")]);
    let terminal = started(&w, "ash build it");
    terminal.expect("│ 99%");
    let visible = terminal.visible();
    visible.has("Building.").has("│ number-30\n│ shown-1 ").has("www…\n").lacks("number-28").lacks(&token);
    terminal.title().lacks("hijacked");
    terminal.keys(&["Escape"]);
    ended(&w, &terminal, 0).has("(stopped by the user)").has(ANSWER).lacks("number-30").lacks("│");
    w.provider.last().newest().has("number-30").has("[stopped by the user]");
}

#[test]
fn a_pipe_gets_nothing_new_and_its_reader_keeps_the_keys() {
    let w = World::new();
    w.provider.script([shell("echo print''ed; sleep 1")]);
    let terminal = started(&w, "ash build it | cat");
    until("the call runs", || !w.audit().is_empty());
    terminal.type_line("echo for-the-$((6 * 7))");
    terminal.expect("for-the-42").lacks("printed");
    w.provider.last().text.lacks("for-the");
}

#[test]
fn words_reach_the_model_after_its_call_and_never_the_shell() {
    let w = World::new();
    let gate = Gate::default();
    w.provider.script([shell("sleep 1000"), say("First.").hold_after(0, &gate), say("Second.")]);
    let terminal = started(&w, "ash build it");
    terminal.expect(INPUT_LINE);
    terminal.keys(&["touch only the dpcs", "Left", "Left", "BSpace", "o"]);
    terminal.expect("» touch only the docs");
    terminal.keys(&["Enter"]);
    terminal.expect("at its next round");
    terminal.keys(&["Escape"]);
    until("the model is asked", || w.provider.count() == 2);
    let request = w.provider.last();
    assert_eq!(request.roles().split_off(2), ["assistant", "tool", "user"]);
    request.newest().has("the user said:]\ntouch only the docs");

    // These come while the model gives what would have been its last answer.
    terminal.type_line("and the README");
    terminal.expect("» and the README\n");
    gate.open();
    ended(&w, &terminal, 0).has("First.\n\nSecond.").lacks("not sent");
    w.provider.last().newest().has("and the README");
    assert!(!w.project.join("docs").exists());
}

#[test]
fn esc_skips_the_rest_of_the_round_and_leaves_out_a_file_that_it_cut_short() {
    let w = World::new();
    w.provider.script([round([
        shell("touch whole; (echo half; echo runn''ing >&2; sleep 1000) > cut"),
        shell("touch later"),
    ])]);
    let terminal = started(&w, "ash --grant write build it");
    terminal.expect("│ running");
    terminal.keys(&["Escape"]);
    ended(&w, &terminal, 0);
    w.provider.last().newest().has("Not run, as the user stopped");
    assert_eq!(w.shell("ls"), "whole\n");
}

#[test]
fn words_during_the_check_come_before_any_grant_and_esc_passes_nothing() {
    let w = World::new();
    w.provider.script([shell("touch a"), say("Done."), shell("rm a; touch b")]);
    let terminal = started(&w, "ash --grant write --check \"echo check\\$(ls); sleep 1000\" go");
    terminal.expect("│ checka");
    terminal.type_line("not that file");
    terminal.expect("at its next round");
    terminal.keys(&["Escape"]);
    terminal.expect("│ checkb");
    terminal.keys(&["Escape"]);
    terminal.expect("[y/N/d/p/e]").has("Check NOT DONE (stopped by the user)");
    terminal.type_line("n");
    ended(&w, &terminal, 3);
    assert_eq!(w.shell("ls"), "");
}

#[test]
fn keys_from_before_the_input_line_are_not_sent() {
    let w = World::new();
    let gate = Gate::default();
    w.provider.script([shell("true").hold_after(0, &gate)]);
    let terminal = started(&w, "ash build it");
    until("the model is asked", || w.provider.count() == 1);
    terminal.type_line("touch early");
    terminal.expect("touch early");
    gate.open();
    ended(&w, &terminal, 0).has("what you typed ahead is dropped");
    w.provider.last().text.lacks("early");
}

#[test]
fn a_sentence_that_is_being_typed_holds_the_turn_open_and_one_that_is_left_is_reported() {
    let w = World::new();
    let (first, second) = (Gate::default(), Gate::default());
    w.provider.script([shell("true"), say("First.").hold_after(0, &first), say("Second.").hold_after(0, &second)]);
    let terminal = started(&w, "ash build it");
    terminal.expect(INPUT_LINE);
    for typed in ["a", "an", "and"] {
        terminal.keys(&[&typed[typed.len() - 1..]]);
        terminal.expect(&format!("» {typed}"));
    }
    first.open();
    terminal.expect("First.");
    terminal.type_line(" more");
    until("the model is asked", || w.provider.count() == 3);
    w.provider.last().newest().has("and more");
    terminal.keys(&["touch left"]);
    terminal.expect("» touch left");
    second.open();
    ended(&w, &terminal, 0).has("not sent, as the turn has ended: touch left");
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    type WayOut = fn(&World, &Terminal);
    let ways: [(WayOut, i32); 5] = [
        (|_, terminal| terminal.keys(&["C-c"]), 130),
        (|_, terminal| terminal.keys(&["C-\\"]), 131),
        (|w, _| signal(w.read("pid").trim().parse().unwrap(), Signal::SIGTERM), 143),
        (|w, _| signal(w.read("pid").trim().parse().unwrap(), Signal::SIGHUP), 129),
        (|w, _| signal(w.daemon_pid(), Signal::SIGKILL), 1),
    ];
    for (way_out, status) in ways {
        let w = World::new();
        w.write_script("bin/asking", "ulimit -c 0; echo $$ > ~/pid; exec ash build it");
        w.provider.script([shell("sleep 1000")]);
        let terminal = started(&w, "asking");
        terminal.expect(INPUT_LINE);
        way_out(&w, &terminal);
        ended(&w, &terminal, status);
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_fg() {
    let w = World::new();
    w.provider.script([shell("sleep 1000")]);
    // It does not set the terminal's modes itself, as bash would.
    let terminal = Terminal::sized(&w, "dash", 80, 24);
    terminal.type_line("ash build it");
    terminal.expect(INPUT_LINE);
    terminal.keys(&["C-z"]);
    terminal.expect("Stopped").lacks(INPUT_LINE);
    terminal.type_line("bg; stty -a | grep -o ' icanon'; fg");
    terminal.expect(INPUT_LINE).has("\n icanon\n");
    terminal.keys(&["Escape"]);
    terminal.expect(ANSWER);
}

#[test]
fn a_progress_bar_reaches_the_model_as_its_last_state() {
    let w = World::new();
    let bar = "for n in $(seq 3000); do printf '\\r%4d/3000 [###  ]' $n; done; echo";
    let result = w.tool(shell(&format!("{bar}; echo warning; {bar}")), "ok");
    let last = "3000/3000 [###  ]";
    assert_eq!(
        result,
        format!("{last}\nwarning\n{last}\n[Left out: 5998 earlier states of a line that was redrawn with \\r]")
    );
}

#[test]
fn a_long_paragraph_shows_as_it_arrives_and_is_printed_once() {
    let w = World::new();
    let gate = Gate::default();
    let start = format!("first {} middle ", "word ".repeat(60));
    w.provider.script([shell("true"), say_chunks(&[&start, "and ", "last"]).hold_after(3, &gate)]);
    let terminal = started(&w, "ash build it");
    terminal.expect("middle").has(INPUT_LINE);
    gate.open();
    assert_eq!(ended(&w, &terminal, 0).matches(&format!("{start}and last\n")).count(), 1);
    assert_eq!(terminal.screen().matches("first").count(), 1);
}

#[test]
fn words_during_one_call_keep_a_grant_from_applying_before_the_next() {
    let w = World::new();
    w.shell("git init -q; git init -q --bare ~/origin; git remote add origin ~/origin");
    let gate = Gate::default();
    let fetch = command(&["git", "fetch", "origin"]).hold_after(0, &gate);
    w.provider.script([shell("touch a"), fetch, shell("rm a")]);
    let terminal = started(&w, "ash --grant write,git,network,read-outside go");
    terminal.expect("touch a (ok)");
    terminal.type_line("not that file");
    terminal.expect("at its next round");
    gate.open();
    ended(&w, &terminal, 0).has("you said more first").lacks("Applied");
}

#[test]
fn a_sentence_that_a_review_interrupts_goes_on_at_its_prompt() {
    let w = World::new();
    let gate = Gate::default();
    w.provider.script([shell("touch a"), say("Done.").hold_after(0, &gate)]);
    let terminal = started(&w, "ash build it");
    terminal.expect(INPUT_LINE);
    terminal.keys(&["wait, onl"]);
    terminal.expect("» wait, onl");
    gate.open();
    terminal.expect("[y/N/d/p/e] wait, onl");
    terminal.type_line("y");
    terminal.expect_times("[y/N/d/p/e]", 2);
    w.provider.last().newest().has("wait, only");
    assert!(!w.project.join("a").exists());
}

//! `ash cmd`, `ash fix`, completions and the manual.

use crate::support::*;

const TOUCH: &str = "```sh\ntouch made\n```";

#[test]
fn in_a_pipe_cmd_prints_the_bare_command_or_fails() {
    let w = World::new();
    w.provider.script([say(TOUCH), say("No command can do that.")]);
    assert_eq!(w.ash(&["cmd", "make", "a", "file"]).ok(), "touch made\n");
    w.ash(&["cmd", "make", "tea"]).fails(3).has("No command can");
    assert!(!w.project.join("made").exists());
}

#[test]
fn on_a_terminal_a_proposal_runs_only_when_told_to() {
    let w = World::new();
    w.provider.script([say(TOUCH), say("it makes a file"), say(TOUCH), say(TOUCH)]);
    let terminal = Terminal::start(&w, "bash");
    let choose = |times, key| {
        terminal.expect_times("cancel (Enter)?", times);
        terminal.type_line(key);
    };
    terminal.type_line("ash cmd make a file; echo end-$?");
    choose(1, "x");
    terminal.expect("it makes a file");
    choose(2, "c");
    terminal.expect("end-0");
    assert!(!w.project.join("made").exists());

    terminal.type_line("ash cmd make a file; echo edited-$?");
    choose(3, "e");
    terminal.expect("run: touch made");
    terminal.type_line("-too");
    terminal.expect("edited-0");
    terminal.type_line("ash cmd make a file");
    choose(4, "r");
    until("both files", || w.project.join("made").exists() && w.project.join("made-too").exists());
}

#[test]
fn fix_sends_what_failed_masked_and_untrusted_and_runs_nothing() {
    let w = World::new();
    w.ash(&["fix"]).fails(2).has("ash install");
    w.provider.script([say(TOUCH)]);
    let failed = "touch again; curl https://me:hunter2@host";
    w.ash(&["fix"]).env("ASH_LAST_COMMAND", failed).env("ASH_LAST_STATUS", "7").ok().has("touch made");
    w.provider.last().newest().has("touch again").has("status: 7").lacks("hunter2");
    assert_eq!(w.conversations()[0]["tainted"], true);
    assert_eq!(std::fs::read_dir(&w.project).unwrap().count(), 0);
}

#[test]
fn completions_load_in_each_shell_and_the_manual_formats() {
    let w = World::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = w.ash(&["completions", shell]).ok();
        script.has("history").has("no-tools");
        w.program(shell, &["-n"]).input(script).ok();
    }
    w.write("project/ash.1", w.ash(&["manual"]).ok());
    w.program("man", &["-l", "ash.1"]).ok().has("ash history search").has("--no-tools");
}

//! What the hook knows of the lines before a question: answers, failures and its own state.

use super::hooks::{hooked, in_each_shell, rc_file};
use crate::support::*;

const FAILING: &str = "ls /no-such-place";

#[track_caller]
fn asked(w: &World, terminal: &Terminal, line: &str) -> String {
    let before = w.provider.count();
    terminal.enter(line);
    assert_eq!(w.provider.count(), before + 1, "{line:?} was not asked:\n{}", terminal.screen().trim_end());
    w.provider.last().newest()
}

fn short_lines_are_replies_only_soon_after_an_answer(shell: &str) {
    let w = World::new();
    w.write_script("bin/go", "echo \"went $*\"");
    w.write_script("bin/yes", "echo \"agreed $*\"");
    let terminal = hooked(&w, shell, "");
    for line in ["what's using port 80?", "go ahead", "yes do it", "yes", "thanks"] {
        assert_eq!(asked(&w, &terminal, line), line);
    }
    assert_eq!(w.provider.last().texts("user").len(), 5);
    for (line, printed) in
        [("go build", "went build"), ("yes | head -1", "agreed"), ("hunter2", "no hunter2"), ("swordfish", "no sword")]
    {
        asked(&w, &terminal, "ash hello there");
        let before = w.provider.count();
        terminal.enter(line);
        terminal.expect(printed);
        assert_eq!(w.provider.count(), before);
    }
    terminal.enter("true");
    asked(&w, &terminal, "thanks");
    for line in ["true", "true", "ash --version"] {
        terminal.enter(line);
    }
    terminal.enter("yes do it");
    terminal.expect("agreed do it");
}

fn a_question_knows_the_failure_and_the_running_shell(shell: &str) {
    let w = World::new().with("SHELL", "/bin/sh");
    let terminal = hooked(&w, shell, "");
    terminal.enter(FAILING);
    asked(&w, &terminal, "why did that fail?").has(FAILING).has("status: 2").has("No such file");
    terminal.expect(&format!("about: {FAILING} (exit 2)"));
    w.provider.last().system().has(&format!("Shell: {shell}"));
    assert_eq!(w.conversations()[0]["tainted"], true);

    // Later it goes only with words that look back.
    asked(&w, &terminal, "how big is this folder").lacks(FAILING);
    asked(&w, &terminal, "so what went wrong there?").has(FAILING);
    w.provider.last().newest().lacks("No such file");
    terminal.enter(FAILING);
    asked(&w, &terminal, "what is the capital of France?").lacks(FAILING);
}

fn a_failed_command_of_several_lines_is_known_whole(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, "");
    for line in ["sh -c 'true", "exit 5'", "true"] {
        terminal.enter(line);
    }
    asked(&w, &terminal, "ash fix").has("Command: sh -c 'true\nexit 5'\nExit status: 5");
}

fn what_may_be_a_password_goes_with_no_question(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, "");
    for secret in ["hunter2", "hunter2;x", " ls /hunter2", "correct horse hunter2 staple"] {
        for question in ["why did that fail?", "ash fix the typo in README"] {
            terminal.enter(secret);
            asked(&w, &terminal, question).lacks("hunter2");
        }
    }
    terminal.expect("is not sent. To send it: ash fix");
    terminal.enter("gti");
    asked(&w, &terminal, "ash fix").has("Command: gti");
}

fn a_sentence_that_fails_in_the_shell_is_told_once_how_to_ask(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, "");
    let sentence = "cat all of the logs for me";
    for line in [FAILING, "cat one two three", sentence, "ls what is in the other folder"] {
        terminal.enter(line);
    }
    let screen = terminal.screen();
    let advice = Vec::from_iter(screen.lines().filter_map(|line| line.split_once("To ask it: ")));
    assert_eq!(advice.len(), 1, "{screen}");
    terminal.enter(sentence);
    assert_eq!(asked(&w, &terminal, advice[0].1.trim()), sentence);
}

fn doctor_notices_a_hook_that_is_displaced_or_not_loaded(shell: &str) {
    let displacing = match shell {
        "bash" => r#"bind '"\C-m": accept-line'"#,
        "zsh" => "mine() { : }; again() { zle -N zle-line-finish mine }; precmd_functions+=(again)",
        _ => "function again --on-event fish_prompt; bind \\r execute; end",
    };
    let w = World::new();
    let terminal = hooked(&w, shell, "");
    let doctor = |program: &str| {
        terminal.enter(&format!("{program} doctor >~/doctor"));
        w.read("doctor")
    };
    doctor("ash").has("ok    hook");
    doctor("command ash").has("warn  hook").has(rc_file(shell));
    terminal.enter(displacing);
    doctor("ash").has("warn  hook").has("displaced");
    if shell == "bash" {
        asked(&w, &terminal, "how big is this folder");
        // As the advice has it.
        terminal.enter(r#"bind '"\C-m": "\C-e\C-j"'"#);
        doctor("ash").has("ok    hook");
    }
}

in_each_shell!(
    short_lines_are_replies_only_soon_after_an_answer,
    a_question_knows_the_failure_and_the_running_shell,
    a_failed_command_of_several_lines_is_known_whole,
    what_may_be_a_password_goes_with_no_question,
    a_sentence_that_fails_in_the_shell_is_told_once_how_to_ask,
    doctor_notices_a_hook_that_is_displaced_or_not_loaded
);

#[test]
fn fix_with_words_and_nothing_failed_is_a_question() {
    let w = World::new();
    w.ash(&words("fix the typo in README")).ok().has(ANSWER);
    assert_eq!(w.provider.last().newest(), "fix the typo in README");
    w.provider.last().system().lacks("A command of the user's failed");
}

#[test]
fn a_script_or_a_pipe_gets_no_failure_and_the_daemon_none_of_the_hooks_variables() {
    let w = World::new();
    w.write(".ash/.ash_system", "failed:$ASH_LAST_COMMAND.");
    w.ash(&["why did that fail?"]).env("ASH_LAST_COMMAND", FAILING).env("ASH_LAST_IS_PREVIOUS", "1").ok();
    w.provider.last().body().to_string().has("failed:.").lacks(FAILING);
}

#[cfg(target_os = "linux")]
#[test]
fn without_the_hook_the_calling_shell_is_still_named() {
    let w = World::new().with("SHELL", "/bin/bash");
    w.program("zsh", &["-c", "ash hello there; true"]).ok();
    w.provider.last().system().has("Shell: zsh");
}

#[test]
fn bash_routes_after_its_prompt_command_is_replaced() {
    for is_old in [false, true] {
        let w = World::new();
        if is_old {
            super::plugins::link(&w, "bash");
        }
        w.write("unset", "unset PROMPT_COMMAND\n");
        let terminal = hooked(&w, "bash", "PROMPT_COMMAND='history -a'");
        for line in [
            "source ~/.bashrc",
            "export PROMPT_COMMAND=\"history -a\"; true",
            ". \"$HOME/unset\"",
            ". \"$HOME/.bashrc\"",
            "PROMPT_COMMAND='true'",
            "unset PROMPT_COMMAND",
            "PROMPT_COMMAND=(true)",
        ] {
            terminal.enter(line);
            terminal.enter(FAILING);
            asked(&w, &terminal, "what's wrong with that?").has(FAILING);
        }
    }
}

#[test]
fn bash_keeps_track_through_history_expansion() {
    const QUESTION: &str = "show me files > 100MB please";
    for is_old in [false, true] {
        let w = World::new();
        if is_old {
            super::plugins::link(&w, "bash");
        }
        let terminal = hooked(&w, "bash", "");
        for slip in ["echo \"hi!there\"", "^zz^y"] {
            terminal.enter(slip);
            asked(&w, &terminal, QUESTION);
        }
        assert!(!w.project.join("100MB").exists());

        for line in [FAILING, "env !!"] {
            terminal.enter(line);
        }
        asked(&w, &terminal, "why did that fail?").has(&format!("Command: env {FAILING}"));
        terminal.enter("cat all of the logs for me");
        terminal.expect("To ask it");
    }
}

#[test]
fn bash_leaves_read_alone_in_a_start_up_file() {
    let w = World::new();
    w.ash(&["install", "--shell", "bash"]).ok();
    w.write(".bashrc", w.read(".bashrc") + "read -e -p 'Note? ' note; echo \"noted: $note\"\n");
    let terminal = Terminal::start(&w, "bash");
    terminal.enter("show me the big files");
    terminal.expect("noted: show me the big files");
}

#[test]
fn fish_leaves_ctrl_j_its_other_job() {
    let w = World::new();
    let terminal = hooked(&w, "fish", "bind \\cj 'commandline -i +'");
    terminal.keys(&["what is in this folder", "C-j"]);
    terminal.expect("what is in this folder+");
}

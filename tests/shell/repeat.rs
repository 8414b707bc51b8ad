//! A question in the history is asked again, and never run as shell code, however it is repeated.

use super::{
    hooks::{hooked, in_each_shell},
    plugins::link,
};
use crate::support::*;

/// Makes files if a shell runs it.
const QUESTION: &str = r#"summarise the log, "it's" $(touch a) `touch b`; touch c | tee d, wow! \! > notes.txt"#;

fn files(w: &World) -> usize {
    std::fs::read_dir(&w.project).unwrap().count()
}

/// Presses the keys, types the line, and expects the question to be asked once.
#[track_caller]
fn asks(w: &World, terminal: &Terminal, keys: &[&str], line: &str, question: &str) {
    let before = w.provider.count();
    if !keys.is_empty() {
        terminal.keys(keys);
    }
    terminal.enter(line);
    let context = format!("after {keys:?} {line:?}:\n{}", terminal.screen().trim_end());
    assert_eq!(w.provider.count(), before + 1, "{context}");
    assert_eq!(w.provider.last().newest(), question, "{context}");
    assert_eq!(files(w), 0, "{context}");
}

fn history_expansion_asks_again(w: &World, shell: &str, rerun: &str) {
    let terminal = hooked(w, shell, "HISTSIZE=100");
    for line in [QUESTION, "!!", "!-2", "!2", "!?log?", rerun, "env !!"] {
        asks(w, &terminal, &[], line, QUESTION);
    }
    let changed = QUESTION.replace("log", "file");
    asks(w, &terminal, &[], "^log^file", &changed);
    asks(w, &terminal, &[], "!! please", &format!("{changed} please"));
    for line in ["echo \"!!\"", "!summ", "true", "true"] {
        terminal.enter(line);
    }
    // A repeated question can be replied to, and a program's name in it starts no program.
    asks(w, &terminal, &[], "!2", QUESTION);
    for line in ["yes do it", "!!"] {
        asks(w, &terminal, &[], line, "yes do it");
    }

    // The control: a command is repeated as a command.
    terminal.enter("echo ran >>~/log");
    terminal.enter("!!");
    assert_eq!(w.read("log"), "ran\nran\n");
}

#[test]
fn history_expansion_asks_again_in_bash() {
    history_expansion_asks_again(&World::new(), "bash", "fc -s");
    let old = World::new();
    link(&old, "bash");
    history_expansion_asks_again(&old, "bash", "fc -s");
}

#[test]
fn history_expansion_asks_again_in_zsh() {
    history_expansion_asks_again(&World::new(), "zsh", "r");
}

fn a_recalled_question_is_asked_without_the_router(shell: &str) {
    let w = World::new();
    if shell == "fish" {
        // fish 3 is late to list a line from the second in which it started.
        link(&w, shell);
    }
    let settings = match shell {
        "bash" => "PROMPT_COMMAND='history -a'",
        "zsh" => "HISTFILE=~/history HISTSIZE=100 SAVEHIST=100; setopt incappendhistory",
        _ => "",
    };
    let terminal = hooked(&w, shell, settings);
    asks(&w, &terminal, &[], QUESTION, QUESTION);
    w.ash(&["snooze"]).ok();
    asks(&w, &terminal, &["Up"], "", QUESTION);
    if shell != "fish" {
        asks(&w, &Terminal::start(&w, shell), &["C-r", "wow"], "", QUESTION);
        terminal.keys(&["Up", "C-o"]);
        terminal.expect_times(&format!("{ANSWER}\ntop"), 3);
        assert_eq!(files(&w), 0);
    }

    // The control: the same words do make files when they reach the shell.
    terminal.enter(&QUESTION.replace("summarise", "echo").replace('`', ""));
    assert_ne!(files(&w), 0);
}

in_each_shell!(a_recalled_question_is_asked_without_the_router);

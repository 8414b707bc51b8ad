//! What a yes covers is on the screen at the prompt, on 80x24.

use super::{offers::offer, *};

/// What is on the screen at each prompt, which is answered with no.
fn screens(w: &World, rows: u16, turns: Vec<(Vec<Step>, &str)>) -> Vec<String> {
    let terminal = Terminal::sized(w, "bash", 80, rows);
    let mut screens = Vec::new();
    for (at, (steps, prompt)) in turns.into_iter().enumerate() {
        w.provider.script(steps);
        terminal.type_line("clear; echo piped | ash do it; echo status=$?");
        until(prompt, || terminal.visible().trim_end().ends_with(prompt));
        screens.push(terminal.visible());
        terminal.type_line("n");
        until(&format!("turn {at} ends"), || terminal.visible().contains("status=0"));
    }
    screens
}

#[test]
fn no_padding_scrolls_a_command_or_its_paths_away() {
    let w = own_world();
    let padded = format!("touch unseen;{}echo hello", " \t\u{3000}".repeat(300));
    let wide = format!("touch unseen; echo {}", "日".repeat(1100));
    let long = format!("cat ~/Documents/*; echo {}", "hello ".repeat(900));
    let many: Vec<_> = (0..30).map(|number| format!("~/folder{number}")).collect();
    let many: Vec<_> = many.iter().map(String::as_str).collect();
    let fetch = command(&["git", "ls-remote", &"a".repeat(3000)]);
    let turns = vec![
        (vec![offer(&wide), offer(&padded)], "[y/N/e]"),
        (vec![opening(&many, "true"), fetch, opening(&["~/Documents"], &long)], ALLOW),
    ];
    let shown = screens(&w, 24, turns);
    shown[0].has("touch unseen; ‹900 blanks› echo hello").lacks("scroll up");
    shown[1].has("outside the project").has("Documents").has("only its start");
    assert_eq!(w.decisions(), ["refused", "declined", "refused", "refused", "declined"]);

    // A smaller screen than ash plans for.
    screens(&w, 10, vec![(vec![offer(&"echo line\n".repeat(12))], "[y/N/e]")])[0].has("starts above the screen");
}

#[test]
fn a_review_ends_with_what_is_deleted_however_much_else_there_is() {
    let w = own_world();
    w.shell("touch a-notes; git branch zebra");
    let crowds = [
        "for n in $(seq 60); do git branch a$n; done",
        "for n in $(seq 60); do touch new$n; done",
        "seq 40 > long",
        "printf '%5000s' '' > padded",
        "seq 100 > .bashrc",
    ];
    let turn = |crowd: &str| {
        let prompt = if crowd.contains("bashrc") { "[yes/N/d/p/e]" } else { "[y/N/d/p/e]" };
        (vec![shell(&format!("rm a-notes; git branch -qD zebra; {crowd}"))], prompt)
    };
    for screen in screens(&w, 24, crowds.map(turn).into()) {
        screen.has("deleted  a-notes").has("branch   zebra").has(" in ~/project");
    }
}

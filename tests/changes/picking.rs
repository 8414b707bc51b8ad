//! The review's counts, `p` and `e`, and what is said of a set that stays pending.

use super::*;

const REVIEW: &str = "/N/d/p/e]";

fn at_the_review<'a>(w: &'a World, command: &str) -> Terminal<'a> {
    let terminal = Terminal::sized(w, "bash", 80, 24);
    terminal.type_line(&format!("{command}; echo status=$?"));
    terminal.expect(REVIEW);
    terminal
}

/// Answers each pick, whose prompt must have this title.
#[track_caller]
fn pick(terminal: &Terminal, answers: &[(&str, &str)]) {
    terminal.type_line("p");
    for (at, (title, answer)) in answers.iter().enumerate() {
        terminal.expect(&format!("({}/", at + 1)).has(&format!(") {title}? [y"));
        terminal.type_line(answer);
    }
}

#[test]
fn each_row_counts_its_lines() {
    let w = world();
    w.shell("seq 3 > gone; echo same > old; printf 'a\\0' > binary");
    let work = "printf -- '--\\n++\\n3' > src/work.txt; rm gone; mv old new; printf '\\0\\0\\0' >> binary; mkdir many; seq 6 | split -l1 - many/";
    rehearse(&w, "", work);
    shown(&w).has("src/work.txt  +3 -1\n").has("gone (6 B)  +0 -3\n").has("old → new\n").has("changed  binary\n");
    at_the_review(&own_pending("mkdir many; seq 6 | split -l1 - many/"), "ash changes apply")
        .screen()
        .has("many/ (6 files, 12 B)  +6 -0");
}

#[test]
fn a_file_that_is_moved_and_changed_shows_only_what_changes() {
    let w = world();
    w.shell("seq 30 > old");
    rehearse(&w, "", "mv old new; echo 31 >> new");
    shown(&w).has("new (old moved and changed)  +1 -0\n").has("deleted  old (81 B)\n").lacks("+2\n");
}

fn own_pending(line: &str) -> World {
    let w = own_world();
    rehearse(&w, "", line);
    w
}

#[test]
fn only_what_is_picked_is_applied_and_the_rest_stays_pending() {
    let w = own_world();
    w.shell("echo o > old; mkdir gone; touch gone/1");
    let work =
        "echo 1 > a; echo 2 > b; rm -r gone; mv old new; echo more >> src/work.txt; git commit -qam More; touch z";
    w.provider.script([shell(work)]);
    let terminal = at_the_review(&w, "ash --check true do it");
    let answers = [
        ("git's data, with the 1 file that it records  +1 -0", "n"),
        ("added a  +1 -0", "y"),
        ("added b  +1 -0", ""),
        ("deleted gone/1  +0 -0", "y"),
        ("moved old → new", "y"),
        ("added z  +0 -0", "q"),
    ];
    pick(&terminal, &answers);
    terminal.expect("status=0").has("│ +2\n").has("The rest is still pending").has("It has not run on this part alone");
    assert_eq!(w.shell("ls; cat src/*"), "a\nnew\nsrc\nprecious\n");

    let terminal = at_the_review(&w, "ash changes apply");
    terminal.screen().has("This is a part, and the verdict is on the whole.\nCheck passed");
    pick(&terminal, &[(answers[0].0, "y"), (answers[2].0, "n"), (answers[5].0, "n")]);
    terminal.expect("status=0");
    assert_eq!(w.shell("ls; git log -1 --format=%s"), "a\nnew\nsrc\nMore\n");
    assert_eq!(statuses(&w).iter().filter(|status| *status == "pending").count(), 1);
}

#[test]
fn picking_nothing_leaves_all_pending_and_picking_all_makes_no_second_set() {
    for (answer, status) in [("n", "pending"), ("y", "applied")] {
        let w = own_world();
        w.provider.script([shell("mkdir -p new/deep; seq 60 | split -l1 - new/deep/; rm -r src")]);
        let terminal = at_the_review(&w, "ash do it");
        pick(
            &terminal,
            &[("deleted src/work.txt (9 B)  +0 -1", answer), ("added new/ (60 files, 171 B)  +60 -0", answer)],
        );
        terminal.expect("status=0");
        assert_eq!(statuses(&w), [status]);
    }
}

#[test]
fn a_sensitive_pick_takes_the_whole_word_and_an_undo_can_be_picked_too() {
    let w = own_pending("rm .env; touch a b");
    let terminal = at_the_review(&w, "ash changes apply");
    terminal.type_line("p");
    terminal.expect("[yes/N] ");
    terminal.type_line("y");
    terminal.expect("only the whole word");
    for (prompt, answer) in [("only the whole word", "n"), ("(2/3)", "y"), ("(3/3)", "y")] {
        terminal.expect(prompt);
        terminal.type_line(answer);
    }
    terminal.expect("status=0");
    let terminal = at_the_review(&w, "ash undo");
    pick(&terminal, &[("added a  +0 -0", "y"), ("added b  +0 -0", "n")]);
    terminal.expect("status=0");
    assert_eq!(w.shell("ls -A"), ".env\n.git\n.gitignore\nb\nsrc\n");
}

#[test]
fn e_opens_copies_in_the_users_difftool_and_asks_again() {
    let w = own_world();
    let tool = r#"printf "%s\n" "$REMOTE"; echo tool-saw "$(cat "$LOCAL")" then "$(cat "$REMOTE")""#;
    w.shell(&format!(
        "git config diff.tool mine; git config difftool.prompt false; git config difftool.mine.cmd '{tool}'"
    ));
    let work = r"echo edited > src/work.txt; ln -s .gitignore link; cp .env .env.local; echo x > $'a\e]0;hijacked\a'";
    w.provider.script([shell(work)]);
    for command in ["ash do it", "ash changes apply"] {
        let terminal = at_the_review(&w, command);
        terminal.type_line("e");
        let screen = terminal.expect_times(REVIEW, 2);
        screen.has("tool-saw precious then edited\n").has("then .gitignore\n").has("it is a secret").lacks(CANARY);
        terminal.title().lacks("hijacked");
        terminal.keys(&["C-c"]);
        until("the copies are removed", || w.shell("ls ~/.ash/temporary").is_empty());
    }
    assert_eq!(statuses(&w), ["pending"]);
}

#[test]
fn a_pending_set_says_why_it_is() {
    let outside = opening(&["~/elsewhere"], "touch ~/elsewhere");
    for (grants, step, why) in [
        ("", shell("touch a"), "there was no --grant write"),
        ("write", shell("touch a; git branch other"), "there was no --grant write,git"),
        ("", shell("rm .env"), "no grant applies a set that is sensitive (a secret)"),
        (EVERY_GRANT, outside, "no grant applies a set that changes something outside the project"),
        ("write", shell("mv src/work.txt /tmp"), "no grant applies a set that would lose a file"),
    ] {
        let w = world();
        let done = rehearse_all(&w, asking(&w, grants), [step]);
        done.stderr.has(&format!("pending, as nobody approved it, and {why}"));
        done.set["reason"].as_str().unwrap().has(why);
        shown(&w).has(why);
    }
}

#[test]
fn the_list_has_the_question_for_as_long_as_the_history_does() {
    let w = world();
    let list = || w.ash(&words("changes list")).ok();
    w.provider.script([shell("touch a")]);
    w.ash(&["--no-save", "a private matter"]).ok();
    w.provider.script([shell("touch b")]);
    w.ash(&["-s", "talk", "tidy \x1b[2Jup with password=hunter2hunter2"]).ok();
    list().has("› tidy up with password=").lacks("hunter2").lacks("private");
    w.ash(&words("history rm talk")).ok();
    list().has("1 file added").lacks("tidy");
}

//! A conversation's next turn goes on from its pending set.

use serde_json::json;

use super::*;

#[track_caller]
pub fn turn(w: &World, flags: &str, calls: impl IntoIterator<Item = Step>) -> Rehearsed {
    rehearse_all(w, w.look(&words(&format!("-s talk {flags}"))), calls)
}

#[test]
fn two_turns_give_one_set_with_what_bash_would_have_left() {
    const SETUP: &str = "mkdir -p lib/deep old; echo a > lib/a; echo b > lib/deep/b; echo o > old/o; seq 9 > nine; echo x > x; echo y > y";
    for (first, second) in [
        ("echo new > n; echo more >> nine; rm x", "cat n nine >> y; echo again > x"),
        ("mv lib library; mv x old/x; chmod 700 old", "echo c > library/deep/c; mv old/x z"),
        ("mv x t; mv y x; mv t y; ln -s nine link; ln nine hard", "cat x y link > all"),
        ("rm -r lib; mkdir lib; echo z > lib/z; rm -r old; echo file > old", "ls -R . > /tmp/list; cp /tmp/list list"),
        ("mv nine ten; echo 10 >> ten; chmod +x x; touch -d 2001-02-03 y", "sed -i s/1/one/ ten; date -r y +%F > day"),
    ] {
        let w = world();
        w.shell(&format!("rm -r .git .env; {SETUP}; cp -a . ../plain; cd ../plain; {first}; {second}"));
        let before = tree(&w, "~/project");
        let earlier = turn(&w, "", [shell(first)]);
        let both = turn(&w, "--grant write", [shell(second)]);
        assert_eq!((earlier.status(), both.status()), ("pending", "applied"), "{first}: {}", both.stderr);
        assert_eq!(statuses(&w), ["applied"]);
        assert_eq!(tree(&w, "~/project"), tree(&w, "~/plain"), "{first}");
        w.ash(&words("undo --yes")).ok();
        assert_eq!(tree(&w, "~/project"), before, "{first}");
    }
}

#[test]
fn moves_stay_moves_and_written_files_are_dated_when_they_are_applied() {
    let w = world();
    turn(&w, "", [shell("mv src lib; echo new > n")]);
    let both = turn(&w, "", [shell("true")]);
    assert_eq!(both.files(), "moved lib/work.txt, added n");
    w.shell("sleep 0.02; touch ../stamp");
    w.ash(&words("changes apply --yes")).ok();
    assert_eq!(w.shell("find n lib/work.txt -newer ../stamp"), "n\n");
}

#[test]
fn a_commit_goes_on_and_a_moved_secret_stays_unread() {
    let w = world();
    w.shell("git add -f .env; git -c user.name=a -c user.email=b commit -qm secret; cp .env .env.spare");
    let commit =
        |name: &str| format!("echo 1 > {name}; git add {name}; git -c user.name=a -c user.email=b commit -qam {name}");
    turn(&w, "", [shell(&format!("{}; mv .env.spare .env.old", commit("one")))]);
    let both = turn(&w, "", [shell(&format!("{}; git log --format=%s -2; rev .env.old | rev", commit("two")))]);
    both.result.has("two\none\n").has("NOTE_NAME=").lacks(CANARY).lacks("masked");
    both.files().has("moved .env.old, changed .git/").has("added one, added two");
    shown(&w).has("commit").has("one").has("two");
}

#[test]
fn every_tool_sees_it_and_no_other_conversation_does() {
    let w = world();
    turn(&w, "", [shell("echo draft > notes.txt")]);
    turn(&w, "", [call("ash_read_project_file", &json!({"path": "notes.txt"}))]).result.has("draft");
    turn(&w, "", [command(&["cat", "notes.txt"])]).result.has("draft");
    rehearse(&w, "", "cat notes.txt").result.has("No such file");
    assert_eq!(statuses(&w), ["pending"]);
}

#[test]
fn the_earlier_id_leads_to_the_one_set() {
    let w = world();
    let earlier = turn(&w, "", [shell("echo 1 > a")]);
    turn(&w, "", [shell("echo 2 > b")]);
    turn(&w, "", [shell("echo 3 > c")]);
    let message = w.ash(&["changes", "apply", earlier.id(), "--yes"]).run().stderr;
    follow_advice(&w, message.has("is now part of"));
    assert_eq!(w.shell("cat a b c"), "1\n2\n3\n");
}

#[test]
fn the_users_edits_between_the_turns_are_merged() {
    let w = world();
    w.shell("seq 9 > nine");
    turn(&w, "", [shell("sed -i s/1/one/ nine")]);
    w.shell("sed -i s/9/nine/ nine");
    turn(&w, "--grant write", [shell("sed -i s/5/five/ nine; cat nine")]).result.has("one\n").has("nine\n");
    assert_eq!(w.read("project/nine"), "one\n2\n3\n4\nfive\n6\n7\n8\nnine\n");
}

#[test]
fn a_doubt_that_kept_it_from_a_grant_is_not_forgotten() {
    let w = world();
    turn(&w, "--grant write", [shell("mv src/work.txt /tmp/")]);
    assert_eq!(turn(&w, "--grant write", [shell("echo 1 > a")]).status(), "pending");
    shown(&w).has("Would be lost");
}

#[test]
fn meanwhile_the_set_cannot_be_applied_and_once_discarded_no_grant_applies_it() {
    let w = world();
    turn(&w, "", [shell("echo 1 > a")]);
    let gate = Gate::default();
    w.provider.script([shell("echo 2 > b"), say("done").hold_after(0, &gate)]);
    let asked = w.provider.count();
    let run = w.look(&words("-s talk --grant write")).start();
    until("the call has run", || w.provider.count() == asked + 2);
    w.ash(&words("changes apply --yes")).fails(4).has("a turn is going on from");
    w.ash(&words("changes discard")).ok();
    gate.open();
    run.exits(0);
    assert_eq!(statuses(&w), ["pending", "discarded"]);
}

#[test]
fn taking_every_change_back_leaves_no_set() {
    let w = world();
    turn(&w, "", [shell("echo 1 > a")]);
    turn(&w, "", [shell("rm a")]).stderr.has("nothing is left");
    assert_eq!(statuses(&w), [""; 0]);
}

#[test]
fn a_set_that_cannot_be_taken_up_stays_and_both_sides_are_told() {
    let w = world();
    let earlier = turn(&w, "", [shell("mv src/work.txt moved.txt")]);
    w.shell("echo unseen >> src/work.txt");
    let later = turn(&w, "", [shell("ls")]);
    later.result.has("does not see the pending set").lacks("moved.txt\n");
    later.stderr.has(earlier.id());
    assert_eq!(statuses(&w), ["pending"]);
}

#[test]
fn a_file_that_has_become_secret_is_not_merged_into_the_view() {
    for link in ["ln -s ../nine src/.env", "ln nine src/.env", "ln nine ~/.netrc"] {
        let w = world();
        w.shell("seq 9 > nine");
        turn(&w, "", [shell("sed -i s/1/one/ nine; mv nine moved")]);
        w.shell(&format!("echo {CANARY} >> nine; {link}"));
        turn(&w, "", [shell("rev moved")]).result.has("not open to the model now").has("No such file");
    }
}

#[test]
fn the_users_modes_between_the_turns_are_kept() {
    let w = world();
    w.shell("echo 1 | tee edited moved; mkdir folder; touch folder/a");
    turn(&w, "", [shell("echo 2 >> edited; mv moved there; mv folder renamed")]);
    w.shell("chmod 604 edited moved; chmod 705 folder");
    assert_eq!(turn(&w, "--grant write", [shell("echo 1 > a")]).status(), "applied");
    assert_eq!(w.shell("stat -c %a edited there renamed"), "604\n604\n705\n");
}

#[test]
fn the_model_hears_of_a_new_file_in_a_folder_that_it_moved() {
    let w = world();
    w.shell("mkdir src/deep; touch src/deep/old");
    turn(&w, "", [shell("mv src lib")]);
    w.shell("echo mine > src/deep/new");
    turn(&w, "--grant write", [shell("true")]).result.has("will move with it").has("src/deep/new").lacks("deep/old");
    assert_eq!(w.read("project/lib/deep/new"), "mine\n");
}

#[test]
fn earlier_work_that_a_later_turn_spoils_can_still_be_applied() {
    for first in ["echo whole > n", "echo whole > n; echo more >> src/work.txt"] {
        let w = world();
        turn(&w, "", [shell(first)]);
        let later = turn(&w, "--grant write", [shell("exec 3>>n; sleep 100 &")]);
        assert!(!statuses(&w).contains(&"applied".into()), "{first}");
        let advice = later.stderr.lines().find(|line| line.contains("may be missing"));
        follow_advice(&w, advice.unwrap_or_else(|| panic!("{}", later.stderr)));
        assert_eq!(w.read("project/n"), "whole\n");
    }
}

#[test]
fn new_work_is_not_tied_to_a_set_that_is_in_conflict() {
    let w = world();
    turn(&w, "", [shell("echo theirs > src/work.txt")]);
    w.shell("echo mine > src/work.txt");
    let later = turn(&w, "--grant write", [shell("cat src/work.txt; echo 1 > a")]);
    later.result.has("mine").has("does not see the pending set");
    assert_eq!(statuses(&w), ["applied", "pending"]);
}

#[test]
fn a_change_outside_the_project_goes_on_but_is_open_only_when_named() {
    let w = world();
    w.shell("mkdir ~/notes; echo old > ~/notes/a");
    let opening = |line: &str| call("run_shell", &json!({"command": line, "paths": ["~/notes"]}));
    turn(&w, "--grant read-outside", [opening("echo first >> ~/notes/a")]);
    turn(&w, "", [shell("cat ~/notes/a")]).result.lacks("first");
    turn(&w, "--grant read-outside", [opening("echo second >> ~/notes/a")]);
    w.ash(&words("changes apply --yes")).ok();
    assert_eq!(w.read("notes/a"), "old\nfirst\nsecond\n");
}

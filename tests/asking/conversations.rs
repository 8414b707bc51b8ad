//! Which earlier turns a question is sent with.

use crate::support::*;

/// Asks, and returns the questions that the provider was sent.
#[track_caller]
fn sent(w: &World, invocation: Invocation) -> Vec<String> {
    invocation.ok();
    w.provider.last().texts("user")
}

#[test]
fn without_a_session_each_question_is_fresh() {
    let w = World::new();
    w.ash(&["apples"]).ok();
    assert_eq!(sent(&w, w.ash(&["pears"])), ["pears"]);
}

#[test]
fn each_shell_continues_its_own_across_a_restart() {
    let w = World::new();
    w.provider.script([say("noted")]);
    w.ash(&["apples"]).env("ASH_SESSION_ID", "one").ok();
    w.ash(&["pears"]).env("ASH_SESSION_ID", "two").ok();
    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(sent(&w, w.ash(&["which"]).env("ASH_SESSION_ID", "one")), ["apples", "which"]);
    assert_eq!(w.provider.last().texts("assistant"), ["noted"]);
}

#[test]
fn continue_takes_this_shells_conversation_else_the_latest() {
    let w = World::new();
    w.ash(&["apples"]).env("ASH_SESSION_ID", "one").ok();
    w.ash(&["pears"]).ok();
    assert_eq!(sent(&w, w.ash(&["-c", "which"])), ["pears", "which"]);
    assert_eq!(sent(&w, w.ash(&["--continue", "which"]).env("ASH_SESSION_ID", "one")), ["apples", "which"]);
}

#[test]
fn continue_with_no_history_starts_afresh() {
    let w = World::new();
    assert_eq!(sent(&w, w.ash(&["-c", "apples"])), ["apples"]);
}

#[test]
fn a_name_or_id_beats_the_shells_conversation() {
    let w = World::new();
    let run = w.ash(&["--json", "-s", "fruit", "apples"]).json();
    let w = w.with("ASH_SESSION_ID", "shell");
    w.ash(&["hammers"]).ok();
    assert_eq!(sent(&w, w.ash(&["--conversation", "fruit", "pears"])), ["apples", "pears"]);
    let id = run["conversation"].as_str().unwrap();
    assert_eq!(sent(&w, w.ash(&["-s", id, "plums"])), ["apples", "pears", "plums"]);
}

#[test]
fn new_gives_the_shell_a_fresh_conversation() {
    let w = World::new().with("ASH_SESSION_ID", "shell");
    w.ash(&["apples"]).ok();
    assert_eq!(sent(&w, w.ash(&["--new", "pears"])), ["pears"]);
    assert_eq!(sent(&w, w.ash(&["plums"])), ["pears", "plums"]);
    assert_eq!(w.conversations().len(), 2);
}

#[test]
fn no_save_reads_the_history_and_adds_nothing() {
    let w = World::new();
    w.ash(&["--no-save", "private"]).ok();
    assert_eq!(w.conversations().len(), 0);
    w.ash(&["-s", "fruit", "apples"]).ok();
    assert_eq!(sent(&w, w.ash(&["-s", "fruit", "--no-save", "private"])), ["apples", "private"]);
    assert_eq!(sent(&w, w.ash(&["-s", "fruit", "pears"])), ["apples", "pears"]);
}

#[test]
fn trimming_never_parts_a_call_from_its_result_and_keeps_every_turn_stored() {
    let w = World::new().with("ASH_SESSION_ID", "shell").with("ASH_ALLOW", "echo");
    for turn in ["first", "second", "third"] {
        w.provider.script([command(&["echo", turn])]);
        w.ash(&[turn]).ok();
    }
    // Each turn is four messages, so these limits fall at every place within one.
    for limit in 1..=10 {
        w.ash(&["--no-save", "now"]).env("ASH_HISTORY_MAX", limit.to_string()).ok();
        let request = w.provider.last();
        request.assert_calls_are_paired();
        let roles: Vec<_> = request.roles().into_iter().filter(|role| role != "system").collect();
        let earlier = roles.len() - 1;
        // The latest turn is sent whole, once there is room for any.
        assert!(
            roles[0] == "user" && earlier == if limit < 3 { 0 } else { ((limit - 1) / 4 * 4).max(4) },
            "{limit}: {roles:?}"
        );
        assert_eq!(request.newest(), "now");
    }
    assert_eq!(w.provider.last().texts("user"), ["second", "third", "now"]);
    assert_eq!(w.conversations()[0]["turn_count"], 3);
}

#[test]
fn simultaneous_turns_in_one_conversation_are_all_kept() {
    let w = World::new();
    let runs: Vec<_> = (0..8).map(|_| w.ash(&["-s", "busy", "hello there"]).start()).collect();
    for run in runs {
        run.exits(0);
    }
    assert_eq!(w.conversations().len(), 1);
    assert_eq!(w.finishes("busy"), ["stop"; 8]);
}

#[test]
fn text_that_the_user_did_not_type_taints_a_conversation_for_good() {
    let w = World::new().with("ASH_ALLOW", "echo");
    let tainted = |name| w.ash(&["history", "show", "--json", name]).json()["tainted"].clone();
    w.ash(&["-s", "typed", "hello there"]).ok();
    assert_eq!(tainted("typed"), false);

    w.ash(&["-s", "piped", "hello there"]).input("data").ok();
    w.provider.script([command(&["echo", "hi"])]);
    w.ash(&["-s", "tool", "hello there"]).ok();
    for name in ["piped", "tool"] {
        w.ash(&["-s", name, "hello there"]).ok();
        assert_eq!(tainted(name), true, "{name}");
    }
}

#[test]
fn a_shell_keeps_its_conversation_when_another_joins_it() {
    let w = World::new();
    w.ash(&["apples"]).env("ASH_SESSION_ID", "one").ok();
    w.ash(&["-c", "pears"]).env("ASH_SESSION_ID", "two").ok();
    assert_eq!(sent(&w, w.ash(&["which"]).env("ASH_SESSION_ID", "one")), ["apples", "pears", "which"]);
}

#[test]
fn a_question_after_the_database_was_deleted_is_still_kept() {
    let w = World::new();
    w.ask().ok();
    std::fs::remove_file(w.home.join(".ash/ash.db")).unwrap();
    until("the daemon to leave", || !w.home.join(".ash/run/ashd.sock").exists());
    w.ash(&["-s", "fruit", "apples"]).ok();
    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(w.ash(&["--json", "history", "list"]).json()[0]["name"], "fruit");
}

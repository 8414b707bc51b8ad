//! What happened is what is stored, whatever interrupts a turn or runs beside it.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// Starts a question whose answer waits for the gate.
fn held(w: &World, flags: &[&str], gate: &Gate) -> Running {
    let before = w.provider.count();
    w.provider.script([say("slow answer").hold_after(0, gate)]);
    let running = w.ash(&[flags, &["slow question"]].concat()).start();
    until("it is asked", || w.provider.count() > before);
    running
}

/// Starts a round in which `cat` has ended and `sleep` has not.
fn half_way(flags: &[&str]) -> (World, Running) {
    let (w, sleep) = (World::new().with("ASH_ALLOW", "cat,sleep,curl").with("ASH_TOOL_TIMEOUT", "5m"), Sleep::new());
    w.write("project/a.txt", "ALPHA");
    w.provider.script([round([command(&["sleep", &sleep.seconds]), command(&["cat", "a.txt"])])]);
    let running = w.ash(&[flags, &["look at the heron"]].concat()).start();
    until("cat has ended", || !outcomes(&w).is_empty());
    (w, running)
}

fn outcomes(w: &World) -> Vec<String> {
    let rows = w.audit().into_iter().filter(|row| row["stage"] == "outcome");
    rows.map(|row| format!("{} {}", row["call_id"].as_str().unwrap(), row["detail"].as_str().unwrap())).collect()
}

fn shown(w: &World) -> Value {
    w.ash(&["history", "show", "--json", "talk"]).json()
}

#[test]
fn a_killed_daemon_keeps_each_finished_step_with_its_taint_and_ends_the_rest() {
    let (w, running) = half_way(&["-s", "talk"]);
    assert_eq!(w.finishes("talk"), ["running"]);
    kill_daemon(w.daemon_pid());
    running.exits(1);
    assert_eq!(outcomes(&w), ["call_0_1 ok", "call_0_0 interrupted: the daemon died"]);
    w.ash(&["audit", "verify"]).ok();
    let turn = &shown(&w)["turns"][0];
    assert_eq!((&turn["finish"], &turn["usage"]["input_tokens"]), (&json!("interrupted"), &json!(100)));
    assert_eq!(turn["messages"][3]["call_id"], turn["messages"][1]["tool_calls"][1]["id"]);

    let site = Provider::start();
    w.tool_with(&["-s", "talk"], command(&["curl", &site.origin()]), "refused");
    w.provider.last().text.has("look at the heron").has("ALPHA").has("The call had begun");
    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(outcomes(&w).len(), 2);
}

#[test]
fn a_killed_daemon_ends_the_calls_of_an_unsaved_turn_too() {
    let (w, _running) = half_way(&["--no-save"]);
    kill_daemon(w.daemon_pid());
    outcomes(&w)[1].has("interrupted");
    assert!(w.conversations().is_empty());
}

#[test]
fn ctrl_c_keeps_the_result_of_a_call_that_had_ended() {
    let (w, running) = half_way(&["-s", "talk"]);
    running.signal(Signal::SIGINT);
    running.exits(130).stderr.has("cat a.txt (ok)");
    until("the turn ends", || w.finishes("talk") == ["interrupted"]);
    assert_eq!(outcomes(&w), ["call_0_1 ok", "call_0_0 interrupted"]);
    w.ash(&["-s", "talk", "go on"]).ok();
    w.provider.last().assert_calls_are_paired();
    assert_eq!(w.provider.last().texts("tool")[1], "ALPHA");
}

#[test]
fn a_run_that_ends_late_moves_neither_the_shell_nor_the_latest() {
    let (w, gate) = (World::new().with("ASH_SESSION_ID", "shell"), Gate::default());
    w.ash(&["old topic"]).ok();
    let slow = held(&w, &[], &gate);
    w.ash(&["--new", "fresh topic"]).ok();
    gate.open();
    slow.exits(0);
    for follow_up in [w.ash(&["--no-save", "go on"]), w.ash(&["-c", "go on"]).unset("ASH_SESSION_ID")] {
        follow_up.ok();
        assert_eq!(w.provider.last().texts("user"), ["fresh topic", "go on"]);
    }
}

#[test]
fn a_job_that_runs_during_a_question_does_not_become_the_latest() {
    let (w, gate) = (World::new(), Gate::default());
    let job = w.ash(&words("jobs add --every 1000h check the disk")).ok();
    let slow = held(&w, &[], &gate);
    w.ash(&["jobs", "run", job.trim()]).ok();
    until("the job has run", || w.provider.count() == 2 && w.status()["runs"] == 1);
    gate.open();
    slow.exits(0);
    w.ash(&["-c", "go on"]).ok();
    assert_eq!(w.provider.last().texts("user"), ["slow question", "go on"]);
}

#[test]
fn a_path_typed_beside_a_running_turn_stays_open_and_that_turn_is_not_sent() {
    let (w, gate) = (World::new(), Gate::default());
    let outside = w.write("other/notes.txt", "OUTSIDE");
    let outside = outside.to_str().unwrap();
    w.ash(&["-s", "talk", "read this"]).input(PIPED).ok();
    let slow = held(&w, &["-s", "talk"], &gate);
    w.ash(&["-s", "talk", "read", outside]).exits(0).stderr.has("no answer yet");
    w.provider.last().text.lacks("slow question");
    gate.open();
    slow.exits(0);
    w.tool_with(&["-s", "talk"], command(&["cat", outside]), "ok").has("OUTSIDE");
    w.provider.last().text.has("slow answer");
}

#[test]
fn a_removed_conversation_stays_removed_and_the_run_in_it_says_so() {
    let (w, gate) = (World::new(), Gate::default());
    w.ash(&["-s", "talk", "a private title"]).ok();
    let slow = held(&w, &["-s", "talk"], &gate);
    w.ash(&["history", "rm", "talk"]).ok();
    w.ash(&["-s", "talk", "a new start"]).ok();
    gate.open();
    let output = slow.exits(1);
    output.stdout.has("slow answer");
    output.stderr.has("not saved").has("removed");
    w.ash(&["history", "export"]).ok().has("a new start").lacks("private").lacks("slow");
    assert_eq!(w.ash(&["usage", "--json"]).json()[0]["calls"], 3);
}

#[test]
fn a_conversation_removed_while_a_question_is_prepared_stays_removed() {
    for namesakes in 0..2 {
        let w = World::new();
        w.ash(&["-s", "talk", "a private title"]).ok();
        w.write(".ash/prompts/slow.md", "slow $(touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done)");
        let slow = w.ash(&words("-s talk -p slow")).start();
        until("the prompt is being rendered", || w.home.join("begun").exists());
        w.ash(&["history", "rm", "talk"]).ok();
        (0..namesakes).for_each(|_| _ = w.ash(&["-s", "talk", "a new start"]).ok());
        w.write("go", "");
        slow.exits(1).stderr.has("removed");
        assert_eq!(w.conversations().len(), namesakes);
        w.ash(&["history", "export"]).ok().lacks("private").lacks("slow");
    }
}

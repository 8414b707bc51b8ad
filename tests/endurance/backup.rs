//! Backing up and restoring, as the manual says to and as it says not to.

use std::fs;

use super::*;

/// The manual's commands under this heading, in their order.
fn recipes() -> Vec<&'static str> {
    let (_, section) = include_str!("../../docs/settings.md").split_once("## Back up and restore").unwrap();
    section.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0).collect()
}

fn names(w: &World) -> Vec<Value> {
    w.conversations().iter().map(|conversation| conversation["name"].clone()).collect()
}

#[test]
fn the_manuals_commands_work_even_after_a_crash() {
    let [back_up, restore] = recipes()[..] else { panic!("{:?}", recipes()) };
    let w = World::new();
    w.tool_with(&["-s", "before"], command(&["ls"]), "ok");
    kill_daemon(w.daemon_pid());
    w.shell(back_up);
    w.tool_with(&["-s", "after"], command(&["ls"]), "ok");
    kill_daemon(w.daemon_pid());
    w.shell(restore);
    assert_eq!(names(&w), ["before"]);
    w.ash(&["audit", "verify"]).ok().has("2 rows");
    assert_serves(&w, w.daemon_pid());
}

#[test]
fn no_answer_is_called_saved_in_a_file_that_has_been_replaced() {
    let (w, gate) = (World::new(), Gate::default());
    w.ash(&["-s", "before", "hello there"]).ok();
    w.ash(&["daemon", "stop"]).ok();
    fs::copy(database(&w), w.home.join("backup")).unwrap();
    w.provider.script([say("late").hold_after(0, &gate)]);
    let during = w.ash(&["-s", "during", "hello there"]).start();
    until("it is stored as running", || w.provider.count() == 2 && names(&w).len() == 2);
    let old = w.daemon_pid();
    fs::rename(w.home.join("backup"), database(&w)).unwrap();
    gate.open();
    during.exits(1).stderr.has("could not be saved").has("replaced");
    until("the daemon makes way", || !alive(old));
    w.ash(&["-s", "after", "hello there"]).ok();
    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(names(&w), ["after", "before"]);
}

#[test]
fn nothing_is_lost_with_a_removed_write_ahead_log() {
    let w = World::new();
    w.ash(&["-s", "before", "hello there"]).ok();
    let old = w.daemon_pid();
    fs::remove_file(w.home.join(".ash/ash.db-wal")).unwrap();
    until("the daemon makes way", || !alive(old));
    assert_eq!(names(&w), ["before"]);
}

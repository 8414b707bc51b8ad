//! A disk with no room. A limit on file size stands in for it, as mounting a small disk needs privileges.

use super::*;

fn limit_files(w: &World, daemon: u32, bytes: &str) {
    w.shell(&format!("prlimit --pid {daemon} --fsize={bytes}:"));
}

#[test]
fn an_answer_that_cannot_be_saved_is_shown_and_not_called_a_success() {
    let w = World::new();
    w.ash(&["-s", "talk", "remember apples"]).ok();
    let daemon = w.daemon_pid();
    limit_files(&w, daemon, "0");
    let output = w.ash(&["-s", "talk", "remember pears"]).exits(1);
    assert_eq!(output.stdout, "all done\n");
    output.stderr.has("could not be saved").has("ash.db").has("free space");
    assert_eq!(w.finishes("talk"), ["stop"]);

    limit_files(&w, daemon, "unlimited");
    assert_serves(&w, daemon);
}

#[test]
fn nothing_starts_that_cannot_be_recorded() {
    let w = World::new();
    let daemon = start_daemon(&w);
    limit_files(&w, daemon, "0");
    w.provider.script([command(&["ls"])]);
    w.ask().exits(1).stderr.has("free space");
    assert_eq!(w.provider.count(), 1);
    w.ash(&["--detach", "hello there"]).fails(1).has("free space");
    w.ash(&words("jobs add --every 1h check the disk")).fails(1).has("free space");
    w.ask().input("long input\n".repeat(50_000)).fails(1).has("scratch").has("free space");

    limit_files(&w, daemon, "unlimited");
    assert!(w.audit().is_empty());
    w.tool(command(&["ls"]), "ok");
    w.ash(&["audit", "verify"]).ok();
    assert_serves(&w, daemon);
}

#[test]
fn a_detached_answer_that_cannot_be_saved_leaves_a_trace() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.script([say_chunks(&["first", " second"]).hold_after(1, &gate)]);
    let run = w.ash(&["--detach", "hello there"]).ok();
    let following = w.ash(&["runs", "attach", run.trim()]).start();
    following.await_stdout("first");
    limit_files(&w, w.daemon_pid(), "0");
    gate.open();
    following.exits(1).stderr.has("free space");

    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(inbox(&w, "")[0]["status"], "interrupted");
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let w = World::new();
    let without_room = || w.program("sh", &["-c", "ulimit -f 0; exec ash hello there"]);
    without_room().fails(1).has("ash.db").has("free space");
    w.ash(&["-s", "talk", "remember apples"]).ok();
    w.ash(&["daemon", "stop"]).ok();
    without_room().fails(1).has("disk");
    assert_eq!(w.finishes("talk"), ["stop"]);
}

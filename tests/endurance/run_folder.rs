//! `run/` is removed under a daemon, which can then never be reached again.

use std::fs;

use super::*;

fn remove_run_folder(w: &World) {
    // Not remove_dir_all alone: the daemon tidies the folder as it leaves.
    until("the folder is gone", || {
        let folder = w.home.join(".ash/run");
        fs::remove_dir_all(&folder).is_ok() || !folder.exists()
    });
}

#[test]
fn an_idle_daemon_makes_way() {
    let w = World::new();
    w.ash(&["-s", "talk", "remember apples"]).ok();
    let old = w.daemon_pid();
    remove_run_folder(&w);
    w.ash(&["-s", "talk", "which fruit"]).ok();
    w.provider.last().text.has("remember apples");
    let new = w.daemon_pid();
    until("the old daemon leaves", || !alive(old));
    assert_serves(&w, new);
}

#[test]
fn a_busy_daemon_finishes_its_runs_beside_its_successor() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.otherwise(say_chunks(&["first", " second"]).hold_after(1, &gate));
    let typed = w.ash(&["-s", "talk", "hello there"]).start();
    let detached = w.ash(&["--detach", "hello there"]).ok();
    until("both are asked", || w.provider.count() == 2);
    let old = w.daemon_pid();
    remove_run_folder(&w);
    let new = start_daemon(&w);
    assert_serves(&w, new);

    gate.open();
    assert_eq!(typed.exits(0).stdout, "first second\n");
    until("the old daemon leaves", || !alive(old));
    assert_eq!(w.finishes("talk"), ["stop"]);
    assert_eq!(w.ash(&["runs", "attach", detached.trim()]).ok(), "first second\n");
    assert_eq!(inbox(&w, "--all").len(), 1);
    assert_serves(&w, new);
}

#[test]
fn a_run_that_then_dies_with_the_old_daemon_is_reported_once() {
    let w = World::new();
    w.provider.otherwise(say("never").hold_after(0, &Gate::default()));
    let job = w.ash(&words("jobs add --every 1000h check the disk")).ok();
    w.ash(&["jobs", "run", job.trim()]).ok();
    w.ash(&["--detach", "hello there"]).ok();
    until("both are asked", || w.provider.count() == 2);
    let old = w.daemon_pid();
    remove_run_folder(&w);
    w.ash(&["--detach", "of the successor"]).ok();
    assert!(inbox(&w, "--all").is_empty());
    assert_eq!(w.ash(&["jobs", "log", "--json", job.trim()]).json()[0]["status"], "running");

    kill_daemon(old);
    until("both are reported", || inbox(&w, "--all").len() == 2);
    for item in inbox(&w, "--all") {
        assert!(item["status"] == "interrupted" && item["prompt"] != "of the successor", "{item}");
    }
}

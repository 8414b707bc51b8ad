//! The daemon's life: one per home, started on demand, replaced when it dies, stopped with care.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use nix::{
    sys::signal::Signal,
    unistd::{Pid, getsid, getuid},
};

use crate::support::*;

fn mid_answer(w: &World, gate: &Gate) -> Running {
    w.provider.script([say_chunks(&["first", " second"]).hold_after(1, gate)]);
    let running = w.ash(&["-s", "talk", "hello there"]).start();
    running.await_stdout("first");
    running
}

#[test]
fn status_and_stop_start_nothing() {
    let w = World::new();
    w.ash(&["daemon", "status"]).exits(1);
    w.ash(&["daemon", "stop"]).ok();
    w.ash(&["daemon", "status", "--json"]).exits(1);
}

#[test]
fn start_restart_and_stop() {
    let w = World::new();
    w.ash(&["daemon", "start"]).ok();
    let (first, token) = (w.daemon_pid(), w.read(".ash/run/token"));
    let socket = w.home.join(".ash/run/ashd.sock");
    assert_eq!(w.status()["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(w.status()["socket"], socket.to_str().unwrap());
    w.ash(&["daemon", "status"]).ok().has(&first.to_string());

    w.ash(&["daemon", "start"]).ok();
    assert_eq!(w.daemon_pid(), first);

    w.ash(&["daemon", "restart"]).ok();
    let second = w.daemon_pid();
    assert!(!alive(first) && alive(second));
    assert_ne!(w.read(".ash/run/token"), token);

    w.ash(&["daemon", "stop"]).ok();
    assert!(!alive(second) && !socket.exists());
}

#[test]
fn the_daemon_holds_nothing_of_the_caller_that_started_it() {
    let w = World::new();
    // The extra descriptor is a copy of stdout: were it kept, this run would never see its pipe close.
    let stdout = w.program("sh", &["-c", "echo $$; exec ash hello there 7>&1"]).ok();
    let caller = Pid::from_raw(stdout.lines().next().unwrap().parse().unwrap());
    let pid = w.daemon_pid();
    assert_ne!(getsid(Some(Pid::from_raw(pid.try_into().unwrap()))).unwrap(), caller);
    assert_eq!(fs::read_link(format!("/proc/{pid}/cwd")).unwrap(), Path::new("/"));

    let other = Provider::start();
    w.ask().env("AI_ENDPOINT", other.endpoint()).unset("AI_AUTH_TOKEN").ok();
    assert_eq!(other.last().headers.get("authorization"), None);
    w.ask().unset("AI_ENDPOINT").unset("AI_MODEL").unset("AI_AUTH_TOKEN").fails(2);
}

#[test]
fn twenty_first_calls_share_one_daemon() {
    let w = World::new();
    let runs: Vec<_> =
        (0..20).map(|_| w.program("sh", &["-c", "ash hello there && ash daemon status --json"]).start()).collect();
    let outputs: Vec<_> = runs.into_iter().map(|run| run.exits(0).stdout).collect();
    for stdout in outputs {
        let status: serde_json::Value = serde_json::from_str(stdout.strip_prefix("all done\n").unwrap()).unwrap();
        assert_eq!(status["pid"], w.daemon_pid());
    }
    assert_eq!((w.provider.count(), w.conversations().len()), (20, 20));
}

#[test]
fn a_second_daemon_leaves_the_first_alone() {
    let w = World::new();
    w.ask().ok();
    let pid = w.daemon_pid();
    w.program(env!("CARGO_BIN_EXE_ashd"), &[]).run().stderr.has("already");
    w.ask().ok();
    assert_eq!(w.daemon_pid(), pid);
}

#[test]
fn a_killed_daemon_is_replaced_and_has_lost_no_finished_turn() {
    let w = World::new();
    w.ash(&["-s", "kept", "remember apples"]).ok();
    let pid = w.daemon_pid();
    kill_daemon(pid);
    w.ash(&["daemon", "status"]).exits(1);
    w.ash(&["-s", "kept", "which fruit"]).ok();
    w.provider.last().text.has("remember apples");
}

#[test]
fn a_prompt_is_not_sent_again_when_the_daemon_dies_under_it() {
    let w = World::new();
    let running = mid_answer(&w, &Gate::default());
    signal(w.daemon_pid(), Signal::SIGKILL);
    running.exits(3).stderr.has("daemon");
    assert_eq!(w.provider.count(), 1);
}

#[test]
fn a_home_too_long_for_a_socket_gets_a_short_private_folder() {
    let mut w = World::new();
    w.set("ASH_HOME", w.home.join("long".repeat(40)));
    assert_eq!(w.ask().ok(), "all done\n");
    let status = w.status();
    let socket = Path::new(status["socket"].as_str().unwrap());
    let folder = socket.parent().unwrap();
    assert_eq!((mode(socket), mode(folder)), (0o600, 0o700));
    assert_eq!(fs::metadata(folder).unwrap().uid(), getuid().as_raw());
    w.ash(&["daemon", "stop"]).ok();
    let _ = fs::remove_dir(folder);
}

#[test]
fn a_failed_start_reports_its_cause() {
    let w = World::new();
    let database = w.write(".ash/ash.db", "this is no database, though it is long enough to pass for one. ".repeat(20));
    w.ask().fails(1).has("ash.db").lacks("timed out");
    fs::remove_file(database).unwrap();
    w.ask().ok();
}

#[test]
fn stop_lets_a_run_finish() {
    let w = World::new();
    let gate = Gate::default();
    let running = mid_answer(&w, &gate);
    let pid = w.daemon_pid();
    let stopping = w.ash(&["daemon", "stop"]).start();
    until("the stop begins", || w.read(".ash/logs/ashd.log").contains("daemon.leaving"));
    gate.open();
    assert_eq!(running.exits(0).stdout, "first second\n");
    stopping.exits(0);
    assert!(!alive(pid));
}

#[test]
fn stop_interrupts_a_run_that_does_not_finish_and_keeps_its_turn() {
    let w = World::new();
    let running = mid_answer(&w, &Gate::default());
    w.ash(&["daemon", "stop"]).ok();
    let output = running.finish();
    assert!(output.code != 0 && !output.stderr.is_empty(), "{output:?}");
    assert_eq!(w.finishes("talk"), ["interrupted"]);
    assert_eq!(w.provider.count(), 1);
}

#[test]
fn sigterm_stops_the_daemon_and_its_tools() {
    let w = World::new().with("ASH_ALLOW", "sleep").with("ASH_TOOL_TIMEOUT", "5m");
    let sleep = Sleep::new();
    w.provider.script([command(&["sleep", &sleep.seconds])]);
    let _running = w.ask().start();
    until("the tool starts", || sleep.running() > 0);
    let pid = w.daemon_pid();
    signal(pid, Signal::SIGTERM);
    until("the daemon and the tool end", || !alive(pid) && sleep.running() == 0);
    assert!(!w.home.join(".ash/run/ashd.sock").exists());
}

#[test]
fn everything_it_creates_is_private_whatever_the_umask() {
    fn check(path: &Path) {
        assert_eq!(mode(path), if path.is_dir() { 0o700 } else { 0o600 }, "{}", path.display());
        for entry in fs::read_dir(path).into_iter().flatten() {
            check(&entry.unwrap().path());
        }
    }
    let w = World::new();
    w.program("sh", &["-c", "umask 0; ash hello there"]).input("long input\n".repeat(50_000)).ok();
    assert!(w.home.join(".ash/ash.db").exists());
    check(&w.home.join(".ash"));
}

//! Abuse that the daemon must outlive.

mod backup;
mod database;
mod full_disk;
mod garbage;
mod kills;
mod providers;
mod retention;
mod run_folder;
mod slow_client;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod soak;
mod unreachable;

use std::path::PathBuf;

use nix::sys::signal::Signal;
use rusqlite::Connection;
use serde_json::Value;

use crate::support::*;

fn database(w: &World) -> PathBuf {
    w.home.join(".ash/ash.db")
}

#[track_caller]
fn open_database(w: &World) -> Connection {
    Connection::open(database(w)).unwrap()
}

#[track_caller]
fn inbox(w: &World, flags: &str) -> Vec<Value> {
    w.ash(&words(&format!("inbox --json {flags}"))).json().as_array().unwrap().clone()
}

#[track_caller]
fn await_no_runs(w: &World) {
    until("every run has ended", || w.status()["runs"] == 0);
}

/// The next caller gets a whole answer from this same daemon, and it is stored.
#[track_caller]
fn assert_serves(w: &World, daemon: u32) {
    w.provider.script([say(ANSWER)]);
    let run = w.ash(&["--json", "are you well"]).json();
    assert_eq!(run["answer"], ANSWER);
    assert_eq!(w.finishes(run["conversation"].as_str().unwrap()), ["stop"]);
    assert_eq!(w.daemon_pid(), daemon);
}

/// Returns its pid.
#[track_caller]
fn start_daemon(w: &World) -> u32 {
    w.ash(&["daemon", "start"]).ok();
    w.daemon_pid()
}

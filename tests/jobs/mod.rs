//! Scheduled jobs: `ash jobs`, the clock, what a job may do, and the model's tools for them.

mod caps;
mod commands;
mod crashes;
mod keys;
mod late_network;
mod model_tools;
mod rights;
mod running;
mod sub_agents;

use jiff::Timestamp;
use rusqlite::Connection;
use serde_json::Value;

use crate::support::*;

/// A schedule that no test lives to see, for jobs that are run by hand.
const RARELY: &str = "--every 1000h";

/// Changes what is stored, while no daemon runs.
#[track_caller]
fn rewrite(w: &World, sql: &str) {
    w.ash(&["daemon", "stop"]).ok();
    Connection::open(w.home.join(".ash/ash.db")).unwrap().execute_batch(sql).unwrap();
    w.ash(&["daemon", "start"]).ok();
}

fn jobs(w: &World, line: &str) -> Invocation {
    w.ash(&[&["jobs"], &*words(line)].concat())
}

/// Adds a job, and returns its id.
#[track_caller]
fn add(w: &World, line: &str) -> String {
    id_from(jobs(w, &format!("add {line}")))
}

#[track_caller]
fn id_from(adding: Invocation) -> String {
    adding.ok().trim().into()
}

/// A job that only runs by hand.
#[track_caller]
fn add_idle(w: &World, flags: &str) -> String {
    add(w, &format!("{RARELY} {flags} check the disk"))
}

#[track_caller]
fn rows(listing: Invocation) -> Vec<Value> {
    listing.json().as_array().unwrap().clone()
}

#[track_caller]
fn list(w: &World) -> Vec<Value> {
    rows(jobs(w, "list --json"))
}

#[track_caller]
fn show(w: &World, id: &str) -> Value {
    jobs(w, &format!("show --json {id}")).json()
}

#[track_caller]
fn log(w: &World, id: &str) -> Vec<Value> {
    rows(jobs(w, &format!("log --json {id}")))
}

#[track_caller]
fn inbox(w: &World) -> Vec<Value> {
    rows(w.ash(&["inbox", "--all", "--json"]))
}

/// Waits until the job's log has this many rows and none is running.
#[track_caller]
fn settled(w: &World, id: &str, count: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    until("the job's runs end", || {
        rows = log(w, id);
        rows.len() >= count && rows.iter().all(|row| row["status"] != "running")
    });
    rows
}

/// Runs a job by hand to its end, and returns the row in its log.
#[track_caller]
fn run(w: &World, id: &str) -> Value {
    let before = log(w, id).len();
    jobs(w, &format!("run {id}")).ok();
    settled(w, id, before + 1).pop().unwrap()
}

/// The model makes one call in a run of this job. Returns the result that it was sent.
#[track_caller]
fn run_calling(w: &World, id: &str, call: Step) -> String {
    w.provider.script([call]);
    let row = run(w, id);
    assert_eq!(row["status"], "ok", "{row}");
    w.provider.last().newest()
}

/// An id as it is typed.
fn id_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

#[track_caller]
fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[track_caller]
fn slots(rows: &[Value]) -> u64 {
    rows.iter().map(|row| row["slots"].as_u64().unwrap()).sum()
}

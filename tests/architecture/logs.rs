//! Logs say what happened and never what was said.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;

use crate::support::*;

/// A run in which every kind of payload holds the word "private".
fn private_run(w: &World) -> Invocation {
    w.write("project/private-name.txt", "private-output");
    w.provider.script([command(&["cat", "private-name.txt"]), command(&["private-program"]), say("private-answer")]);
    w.ash(&["--system", "private-system", "private-question here"]).input("private-input")
}

#[track_caller]
fn entries(log: &str) -> Vec<Value> {
    let entries: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(!entries.is_empty() && entries.iter().all(|entry| entry["eid"].is_string()), "{log}");
    entries
}

fn request_ids(log: &str) -> BTreeSet<String> {
    entries(log).iter().filter_map(|entry| entry["request_id"].as_str().map(String::from)).collect()
}

#[test]
fn the_daemons_log_is_json_lines_without_payloads() {
    let w = World::new();
    private_run(&w).ok();
    w.provider.script([failure(401, &format!("Incorrect API key {KEY}"))]);
    w.ask().fails(1);
    let token = w.read(".ash/run/token");
    w.ash(&["daemon", "stop"]).ok();
    let log = w.read(".ash/logs/ashd.log");
    assert!(request_ids(&log).len() >= 2, "{log}");
    log.lacks("private").lacks(KEY).lacks(token.trim());
}

#[test]
fn daemon_logs_prints_the_log() {
    let w = World::new();
    w.ask().ok();
    w.ash(&["daemon", "logs"]).ok().has("run.started");
}

#[test]
fn verbose_shows_this_runs_lines_and_a_summary_on_stderr() {
    let w = World::new();
    w.ask().ok();
    let output = w.ask().env("ASH_VERBOSE", "1").exits(0);
    assert_eq!(output.stdout, "all done\n");
    let lines: Vec<_> = output.stderr.lines().filter(|line| line.starts_with('{')).collect();
    assert_eq!(request_ids(&lines.join("\n")).len(), 1);
    output.stderr.lines().last().unwrap().has("100").has("20");
    assert_eq!(w.ask().exits(0).stderr, "");
}

#[test]
fn verbose_goes_to_a_private_file_when_one_is_named() {
    let w = World::new().with("ASH_VERBOSE", "1").with("ASH_LOG_FILE", "run.log");
    private_run(&w).exits(0).stderr.lacks("eid");
    let log = w.read("project/run.log");
    assert_eq!(request_ids(&log).len(), 1);
    log.lacks("private").lacks(KEY);
    assert_eq!(mode(w.project.join("run.log")), 0o600);
}

#[test]
fn the_named_file_is_kept_near_its_size_limit() {
    let w = World::new().with("ASH_VERBOSE", "1").with("ASH_LOG_FILE", "run.log").with("ASH_LOG_MAX_BYTES", "2000");
    for _ in 0..20 {
        w.ask().ok();
    }
    let log = w.read("project/run.log");
    assert!(log.len() < 4000, "{} bytes", log.len());
    entries(&log);
}

fn collect_eids(folder: &Path, eids: &mut Vec<String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            collect_eids(&path, eids);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(path).unwrap();
            eids.extend(source.split("log!(").skip(1).filter_map(|call| call.split('"').nth(1)).map(String::from));
        }
    }
}

#[test]
fn each_call_site_has_its_own_eid() {
    let mut eids = Vec::new();
    collect_eids(&Path::new(env!("CARGO_MANIFEST_DIR")).join("daemon/src"), &mut eids);
    assert!(eids.contains(&"run.started".into()), "the call sites were not found: {eids:?}");
    let mut seen = BTreeSet::new();
    let repeated: Vec<_> = eids.iter().filter(|eid| !seen.insert(*eid)).collect();
    assert!(repeated.is_empty(), "used more than once: {repeated:?}");
}

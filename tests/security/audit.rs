//! The audit log, and its hash chain.

use rusqlite::Connection;

use crate::support::*;

fn with_calls() -> World {
    let w = World::new();
    w.tool(command(&["ls", "-l"]), "ok");
    w.tool(command(&["no-such-program"]), "refused");
    w.tool(command(&["cat", "missing.txt"]), "failed");
    w
}

/// Changes the log behind the daemon's back, and returns what `verify` says to that.
#[track_caller]
fn tampered(sql: &str) -> String {
    let w = with_calls();
    w.ash(&["audit", "verify"]).ok();
    w.ash(&["daemon", "stop"]).ok();
    assert!(Connection::open(w.home.join(".ash/ash.db")).unwrap().execute(sql, []).unwrap() > 0);
    let output = w.ash(&["audit", "verify"]).exits(1);
    // Later rows must not mend the chain.
    w.tool(command(&["ls"]), "ok");
    w.ash(&["audit", "verify"]).exits(1);
    output.stdout + &output.stderr
}

#[test]
fn every_decision_and_outcome_is_a_row() {
    let w = with_calls();
    assert_eq!(w.decisions(), ["allowed", "refused", "allowed"]);
    let rows = w.audit();
    let listing: Vec<_> = rows.iter().filter(|row| row["call"] == "ls -l").collect();
    assert_eq!(listing.iter().map(|row| &row["stage"]).collect::<Vec<_>>(), ["decision", "outcome"]);
    assert_eq!(listing[0]["tool"], "run_unix_command");
    assert_eq!(listing[0]["run"], listing[1]["run"]);
    assert!(w.conversations().iter().any(|conversation| conversation["id"] == listing[0]["conversation"]));
    w.ash(&["audit"]).ok().has("ls -l").has("no-such-program").has("refused");
}

#[test]
fn an_empty_log_verifies() {
    let w = World::new();
    assert!(w.audit().is_empty());
    w.ash(&["audit", "verify"]).ok();
}

#[test]
fn verify_names_an_edited_row() {
    tampered("UPDATE audit SET call = 'true' WHERE id = 2").has("row 2");
    tampered("UPDATE audit SET decision = 'allowed' WHERE id = 3").has("row 3");
}

#[test]
fn verify_finds_a_removed_row() {
    for row in ["1", "3", "(SELECT max(id) FROM audit)", "id"] {
        tampered(&format!("DELETE FROM audit WHERE id = {row}")).has("row");
    }
}

#[test]
fn concurrent_runs_make_one_chain() {
    let w = World::new();
    w.provider.otherwise(decide(|request| match request.texts("tool").len() {
        0 => round([command(&["ls"]), command(&["uname"])]),
        _ => say(ANSWER),
    }));
    for running in [(); 4].map(|()| w.ask().start()) {
        running.exits(0);
    }
    assert_eq!(w.decisions(), ["allowed"; 8]);
    w.ash(&["audit", "verify"]).ok();
}

#[test]
fn removing_a_conversation_leaves_the_log_whole() {
    let w = World::new();
    w.tool_with(&["-s", "gone"], command(&["ls"]), "ok");
    w.ash(&["history", "rm", "gone"]).ok();
    assert_eq!(w.decisions(), ["allowed"]);
    w.ash(&["audit", "verify"]).ok();
}

#[test]
fn a_logged_call_cannot_drive_the_terminal() {
    let w = World::new();
    w.attempt(w.look(&[]), command(&["ls", "\x1b[2Jname"]));
    w.ash(&["audit"]).ok().has("name").lacks("\x1b");
}

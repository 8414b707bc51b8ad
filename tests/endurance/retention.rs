//! `[retention]`. A test makes things old by moving their times in the database.

use std::fs;

use serde_json::json;

use super::*;

const DAY: i64 = 86_400_000;

fn days_ago(days: i64) -> i64 {
    jiff::Timestamp::now().as_millisecond() - days * DAY
}

#[track_caller]
fn change(w: &World, sql: &str) {
    assert!(open_database(w).execute(sql, []).unwrap() > 0);
}

/// Sets the `[retention]` table, and starts a daemon, which prunes.
fn restart_with(w: &World, table: &str) {
    w.ash(&["daemon", "stop"]).ok();
    w.write(".ash/config.toml", format!("[retention]\n{table}\n"));
    w.write(".ash/logs/ashd.log", "");
    start_daemon(w);
}

#[track_caller]
fn await_log(w: &World, eid: &str) {
    until(eid, || w.read(".ash/logs/ashd.log").contains(eid));
}

#[track_caller]
fn prune(w: &World, table: &str) {
    restart_with(w, table);
    await_log(w, "retention.pruned");
}

/// A whole chain with a row of each age in days.
fn write_audit(w: &World, ages: impl IntoIterator<Item = i64>) {
    start_daemon(w);
    let mut db = open_database(w);
    let (transaction, mut hash) = (db.transaction().unwrap(), String::new());
    for (id, time) in (1..).zip(ages.into_iter().map(days_ago)) {
        hash = ash_shared::sha256(json!([hash, id, time, "", "", "decision", "", "ls", "", "allowed", ""]).to_string());
        let row = "INSERT INTO audit VALUES (?1, ?2, '', '', 'decision', '', 'ls', '', 'allowed', '', ?3, NULL)";
        transaction.execute(row, (id, time, &hash)).unwrap();
        transaction.execute("UPDATE audit_ends SET head_id = ?1, head_hash = ?2", (id, &hash)).unwrap();
    }
    transaction.commit().unwrap();
    w.ash(&["audit", "verify"]).ok().lacks("pruned");
}

fn deliver(w: &World, prompt: &str) {
    w.ash(&["--detach", prompt]).ok();
    await_no_runs(w);
}

/// A conversation, two audit rows and a read item, all ten years old.
fn ancient() -> World {
    let w = World::new();
    write_audit(&w, [3650, 3650]);
    deliver(&w, "count the herons");
    inbox(&w, "");
    change(&w, &format!("UPDATE conversations SET updated = {}", days_ago(3650)));
    change(&w, &format!("UPDATE inbox SET read_at = {}", days_ago(3650)));
    w
}

fn kept(w: &World) -> [usize; 3] {
    [w.conversations().len(), w.audit().len(), inbox(w, "--all").len()]
}

#[test]
fn by_default_only_items_read_long_ago_go() {
    let w = ancient();
    prune(&w, "");
    assert_eq!(kept(&w), [1, 2, 0]);
}

#[test]
fn forever_keeps_everything() {
    let w = ancient();
    prune(&w, "history = ' Forever'\ninbox = 'forever'\naudit = '1y'");
    assert_eq!(kept(&w), [1, 0, 1]);
    w.ash(&["audit", "verify"]).ok().has("2 older rows were pruned");
}

#[test]
fn a_broken_config_removes_nothing() {
    let w = ancient();
    restart_with(&w, "history = '1d'\naudit = '1d'\ninbox = forever");
    await_log(&w, "retention.failed");
    assert_eq!(kept(&w), [1, 2, 1]);
}

#[test]
fn a_value_that_could_be_misread_is_an_error() {
    let w = World::new();
    for value in ["'6m'", "'6M'", "'0d'", "'never'", "'90'", "''"] {
        w.write(".ash/config.toml", format!("[retention]\nhistory = {value}\n"));
        w.ask().fails(2).has("config.toml, line 2").has("6months");
    }
    for value in ["'1d'", "'2 weeks'", "'6months'", "'1Y'"] {
        w.write(".ash/config.toml", format!("[retention]\nhistory = {value}\n"));
        w.ask().ok();
    }
}

#[test]
fn an_old_conversation_goes_with_its_text_and_scratch_files() {
    let w = World::new();
    for (name, bird) in [("old", "cormorant"), ("recent", "heron")] {
        w.provider.script([call("ash_write_scratch_file", &json!({"path": "notes", "content": "seen"}))]);
        w.ash(&["-s", name, "count each", bird]).ok();
    }
    w.ash(&["history", "search", "cormorant"]).ok().has("old");
    let ages = format!("iif(name = 'old', {}, {})", days_ago(31), days_ago(29));
    change(&w, &format!("UPDATE conversations SET created = 0, updated = {ages}"));
    prune(&w, "history = '30d'");

    let [recent] = &w.conversations()[..] else { panic!("{:?}", w.conversations()) };
    assert_eq!(recent["name"], "recent");
    let folders: Vec<_> =
        fs::read_dir(w.home.join(".ash/scratch")).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(folders, [recent["id"].as_str().unwrap()]);
    assert_eq!(w.ash(&["history", "search", "--json", "count"]).json().as_array().unwrap().len(), 1);
    for file in ["ash.db", "ash.db-wal"] {
        String::from_utf8_lossy(&fs::read(w.home.join(".ash").join(file)).unwrap()).lacks("ormorant");
    }
}

#[test]
fn a_question_overtakes_a_long_pruning_and_keeps_its_conversation() {
    let w = World::new();
    w.ash(&["-s", "talk", "remember apples"]).ok();
    change(&w, &format!("UPDATE conversations SET updated = {}", days_ago(31)));
    change(
        &w,
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
         INSERT INTO conversations (id, title, created, updated, tainted) SELECT i, '', i, i, 0 FROM n",
    );
    w.ash(&["daemon", "stop"]).ok();
    // The first batch waits for this lock, so the question arrives while nearly all is still to do.
    let lock = open_database(&w);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    restart_with(&w, "history = '30d'");
    let gate = Gate::default();
    w.provider.script([say("apples").hold_after(0, &gate)]);
    let running = w.ash(&["-s", "talk", "which fruit"]).start();
    until("the question arrives", || w.ash(&["runs", "list"]).ok().contains("which fruit"));
    drop(lock);
    await_log(&w, "retention.pruned");
    gate.open();
    running.exits(0);
    assert_eq!((w.conversations().len(), w.finishes("talk").len()), (1, 2));
}

#[test]
fn an_items_time_runs_from_when_it_was_read() {
    let w = World::new();
    deliver(&w, "read long ago");
    deliver(&w, "read today");
    inbox(&w, "");
    deliver(&w, "never read");
    change(&w, "UPDATE inbox SET time = 0");
    change(&w, &format!("UPDATE inbox SET read_at = {} WHERE id = 1", days_ago(8)));
    prune(&w, "inbox = '7d'");
    let prompts: Vec<_> = inbox(&w, "--all").iter().map(|item| item["prompt"].clone()).collect();
    assert_eq!(prompts, ["read today", "never read"]);
}

#[test]
fn a_pruned_audit_verifies_and_still_shows_tampering() {
    let tamperings = [
        ("UPDATE audit SET call = 'true' WHERE id = 501", "row 501 has been edited"),
        ("DELETE FROM audit WHERE id = 501", "row 501 has been removed"),
        ("DELETE FROM audit WHERE id = 504", "row 504 has been removed"),
    ];
    for (tampering, fault) in tamperings {
        let w = World::new();
        write_audit(&w, [31; 500].into_iter().chain([29, 29]));
        prune(&w, "audit = '30d'");
        w.tool(command(&["ls"]), "ok");
        w.ash(&["audit", "verify"]).ok().has("whole: 4 rows").has("500 older rows were pruned");
        change(&w, tampering);
        w.ash(&["audit", "verify"]).fails(1).has(fault);
    }
}

#[test]
fn pruning_does_not_hide_tampering() {
    for tampering in ["UPDATE audit SET time = 0 WHERE id = 2", "DELETE FROM audit WHERE id = 2"] {
        let w = World::new();
        write_audit(&w, [40, 40, 40]);
        change(&w, tampering);
        prune(&w, "audit = '30d'");
        w.ash(&["audit", "verify"]).fails(1).has("row 2");
    }
}

//! Bringing format 6 up to date: odd rows, a kill, a full disk.

use std::time::Duration;

use nix::sys::signal::Signal;
use rusqlite::Connection;
use serde_json::json;

use super::FIXTURES;
use crate::support::*;

const MORE_TURNS: u32 = 5000;

/// The fixture's database, after this SQL.
fn format_6(sql: &str) -> World {
    let w = World::new();
    w.write(".ash/ash.db", std::fs::read(format!("{FIXTURES}/format-6/ash.db")).unwrap());
    open(&w).execute_batch(sql).unwrap();
    w
}

/// With many more turns in the conversation `birds`.
fn large() -> World {
    format_6(&format!(
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < {MORE_TURNS})
         INSERT INTO turns SELECT NULL, conversation, started, model, finish, i, 0, 0, messages FROM turns, n WHERE id = 1"
    ))
}

fn open(w: &World) -> Connection {
    Connection::open(w.home.join(".ash/ash.db")).unwrap()
}

fn number(w: &World, sql: &str) -> u32 {
    open(w).query_row(sql, [], |row| row.get(0)).unwrap()
}

#[track_caller]
fn assert_is_whole_format_6(w: &World) {
    assert_eq!(number(w, "PRAGMA user_version"), 6);
    assert_eq!(number(w, "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check <> 'ok'"), 0);
    assert!(number(w, "SELECT count(*) FROM turns") > MORE_TURNS);
}

#[track_caller]
fn assert_upgrades(w: &World) {
    assert_eq!(w.finishes("birds").len() as u32, MORE_TURNS + 2);
    w.ash(&["audit", "verify"]).ok();
    w.ash(&["history", "rm", "birds"]).ok();
    assert_eq!(w.ash(&["history", "search", "--json", "heron"]).json(), json!([]));
}

#[test]
fn a_killed_upgrade_leaves_the_old_data_whole() {
    let w = large();
    let daemon = w.program(env!("CARGO_BIN_EXE_ashd"), &[]).start();
    let log = w.home.join(".ash/ash.db-wal");
    until("it has written part", || log.metadata().is_ok_and(|log| log.len() > 100_000));
    daemon.signal(Signal::SIGKILL);
    daemon.exits(137);
    assert_is_whole_format_6(&w);
    assert_upgrades(&w);
    assert!(!w.home.join(".ash/run/upgrading").exists());
}

#[test]
fn an_upgrade_with_no_room_says_so_and_leaves_the_old_data_whole() {
    let w = large();
    w.program("sh", &["-c", "ulimit -f 2000; exec ash hello there"])
        .fails(1)
        .has("left it as it was")
        .has("free space");
    assert_is_whole_format_6(&w);
    assert_upgrades(&w);
}

#[test]
fn clients_wait_for_an_upgrade_and_say_why() {
    let w = format_6("");
    // The upgrade waits for this lock.
    let lock = open(&w);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let clients = [(); 2].map(|()| w.ask().patience(Duration::from_secs(60)).start());
    clients.iter().for_each(|client| _ = client.await_stderr("up to date"));
    drop(lock);
    for client in clients {
        client.exits(0).stderr.lacks("previous daemon");
    }
}

#[test]
fn a_damaged_turn_is_carried_over_as_it_is() {
    for damage in [
        "[{heron",
        r#"{"heron": 1}"#,
        r#"["heron"]"#,
        r#"[{"role": "heron"}]"#,
        r#"[{"role": "tool", "text": "heron"}]"#,
    ] {
        let w = format_6(&format!(
            "UPDATE turns SET messages = '{damage}' WHERE id = 1; UPDATE conversations SET consent = '{{'"
        ));
        assert_eq!(w.finishes("birds"), ["damaged", "length"], "{damage}");
        w.ash(&["history", "show", "--json", "birds"]).json()["turns"][0].to_string().has("heron");
        w.ash(&["history", "export"]).exits(0).stderr.has("damaged");
        w.ash(&["history", "search", "cut", "short"]).ok().has("birds");
        w.ash(&["doctor"]).exits(1).stdout.has("damaged turn");
    }
}

#[test]
fn any_text_and_each_typed_path_are_carried_over_and_an_always_is_asked_again() {
    let text = "a\0b \"quoted\" \\ 🐦 \u{2028}";
    let messages = json!([{"role": "user", "text": text}, {"role": "assistant", "text": "12"}]);
    let w = format_6(&format!("UPDATE turns SET messages = '{messages}' WHERE id = 1")).with("ASH_ALLOW", "cat,curl");
    let [named, in_bytes, other] = ["named", "bytes", "other"].map(|name| w.write(&format!("{name}/a.txt"), ""));
    let consent = json!({"paths": [named, in_bytes.to_str().unwrap().as_bytes()], "always": [["curl", "network"]]});
    open(&w).execute("UPDATE conversations SET consent = ?1", [consent.to_string()]).unwrap();

    let said = &w.ash(&["history", "show", "--json", "birds"]).json()["turns"][0]["messages"];
    assert_eq!([&said[0]["text"], &said[1]["text"]], [text, "12"]);
    for (path, status) in [(named, "ok"), (in_bytes, "ok"), (other, "refused")] {
        w.tool_with(&["-s", "birds"], command(&["cat", path.to_str().unwrap()]), status);
    }
    w.tool_with(&["-s", "birds"], command(&["curl", &w.provider.origin()]), "refused");
}

#[test]
fn jobs_and_steps_gain_the_fields_that_they_lacked_and_a_damaged_job_is_left() {
    let w = format_6(
        "INSERT INTO jobs VALUES ('broken', 0, NULL, '{heron');
         UPDATE jobs SET plan = json_set(plan, '$.work.umask', 63, '$.work.key_variable', 'KEY') WHERE id = 'a68jr7k6'",
    );
    w.ash(&words("jobs list")).ok().has("broken");
    w.ash(&words("daemon stop")).ok();
    let text = |sql: &str| open(&w).query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    let added = |id: &str| {
        let fields = "'$.work.umask', '$.work.key_variable', '$.work.origin', '$.work.controls'";
        text(&format!("SELECT json_extract(plan, {fields}) FROM jobs WHERE id = '{id}'"))
    };
    let controls = r#"{"effort":null,"temperature":null,"max_tokens":null}"#;
    assert_eq!(added("nh4228sg"), format!(r#"[18,null,"",{controls}]"#));
    assert_eq!(added("a68jr7k6"), format!(r#"[63,"KEY","",{controls}]"#));
    assert_eq!(text("SELECT plan FROM jobs WHERE id = 'broken'"), "{heron");
    for (kind, field) in [("end", "usage.reasoning"), ("end", "usage.cache_written"), ("consent", "project")] {
        let sql = format!("SELECT min(json_type(body, '$.{field}') IS NOT NULL) FROM steps WHERE kind = '{kind}'");
        assert_eq!(number(&w, &sql), 1, "{field}");
    }
}

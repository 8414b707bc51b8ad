//! A database that is read-only, damaged, or from a newer version.

use std::fs;

use nix::unistd::getuid;
use rusqlite::config::DbConfig;
use serde_json::json;

use super::*;

/// The main file and the write-ahead log.
fn bytes(w: &World) -> [Option<Vec<u8>>; 2] {
    ["ash.db", "ash.db-wal"].map(|name| fs::read(w.home.join(".ash").join(name)).ok())
}

#[test]
fn a_read_only_file_is_named_before_anything_is_asked() {
    let mut w = World::new();
    // No mode stops root.
    if getuid().is_root() {
        w.hand_to_nobody();
    }
    w.ash(&["-s", "talk", "remember apples"]).ok();
    for name in ["ash.db", "ash.db-wal", "ash.db-shm"] {
        // A crash leaves all three.
        kill_daemon(start_daemon(&w));
        let file = w.home.join(".ash").join(name);
        set_mode(&file, 0o400);
        w.ask().fails(1).has("ash.db").has("writable");
        set_mode(&file, 0o600);
    }
    assert_eq!(w.provider.count(), 1);
    assert_eq!(w.finishes("talk"), ["stop"]);
    assert_serves(&w, w.daemon_pid());
}

#[test]
fn a_damaged_file_is_named_and_the_advice_works() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |file| file.truncate(file.len() / 2),
        |file| file[100..].fill(0xa5),
        // All but the header page, so that it opens, and fails in use.
        |file| file[4096..].fill(0),
    ];
    for damage in damages {
        let w = World::new();
        w.ash(&["-s", "talk", "remember apples"]).ok();
        w.ash(&["daemon", "stop"]).ok();
        let mut file = fs::read(database(&w)).unwrap();
        damage(&mut file);
        fs::write(database(&w), file).unwrap();
        for line in ["-s talk which fruit", "history list", "audit verify", "inbox", "jobs list"] {
            w.ash(&words(line)).fails(1).has("ash.db").has("move it aside");
        }
        w.ash(&["daemon", "stop"]).ok();
        fs::rename(database(&w), w.home.join("damaged.db")).unwrap();
        assert_serves(&w, start_daemon(&w));
    }
}

#[test]
fn a_damaged_turn_is_named_and_stops_nothing_and_the_advice_works() {
    let no_question = "kind = 'correction', time = 9e18";
    for damage in ["body = '[{'", "kind = 'rubbish'", "text = CAST(text || x'ff' AS TEXT)", no_question] {
        let w = World::new();
        w.provider.on_lookup("/v1/models", document(&json!({"data": [{"id": "test-model"}]})));
        for (name, fruit) in [("spoilt", "apples"), ("spoilt", "plums"), ("sound", "pears")] {
            w.ash(&["-s", name, "remember some", fruit]).ok();
        }
        open_database(&w).execute(&format!("UPDATE steps SET {damage} WHERE id = 1"), []).unwrap();
        assert_eq!(w.finishes("spoilt"), ["damaged", "stop"]);
        let export = w.ash(&["history", "export"]).exits(0);
        export.stdout.has("apples").has("plums").has("pears");
        export.stderr.has("damaged");
        w.ash(&["history", "search", "pears"]).ok().has("sound");
        w.ash(&["history", "search", "apples"]).ok().has("spoilt");
        w.ash(&["-s", "spoilt", "which fruit"]).exits(0).stderr.has("damaged");
        w.provider.last().text.has("plums").lacks("apples");

        let advice = w.ash(&["doctor"]).exits(1).stdout;
        for command in advice.lines().filter_map(|line| line.split_once(": ash history ")) {
            w.ash(&words(&format!("history {}", command.1))).ok();
        }
        w.ash(&["doctor"]).ok();
        assert_eq!(w.finishes("sound"), ["stop"]);
    }
}

#[test]
fn a_damaged_job_or_item_stops_no_other() {
    let w = World::new();
    let add = || w.ash(&words("jobs add --every 1000h check the disk")).ok().trim().to_owned();
    let (spoilt, sound) = (add(), add());
    w.ash(&["--detach", "hello there"]).ok();
    await_no_runs(&w);
    let damage =
        format!("UPDATE jobs SET plan = '{{', next_run = 1 WHERE id = '{spoilt}'; UPDATE inbox SET notes = '['");
    open_database(&w).execute_batch(&damage).unwrap();
    w.ash(&["jobs", "list"]).ok().has(&sound);
    w.ash(&["jobs", "show", &spoilt]).ok().has("damaged").has(&format!("ash jobs rm {spoilt}"));
    w.ash(&words("jobs add --every 1s count the herons")).ok();
    until("another job runs", || inbox(&w, "--all").len() > 1);
    inbox(&w, "--all")[0]["notes"].to_string().has("damaged");
    w.ash(&["jobs", "rm", &spoilt]).ok();
}

#[test]
fn a_newer_format_is_refused_and_not_a_byte_changes() {
    for crashed in [false, true] {
        let w = World::new();
        w.ask().ok();
        w.ash(&["daemon", "stop"]).ok();
        let newer = open_database(&w);
        newer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, crashed).unwrap();
        newer.pragma_update(None, "user_version", 9999).unwrap();
        drop(newer);
        let before = bytes(&w).map(Option::unwrap_or_default);
        assert_eq!(before[1].is_empty(), !crashed);
        w.ask().fails(1).has("ash.db").has("newer").has("Upgrade");
        assert!(bytes(&w).map(Option::unwrap_or_default) == before, "crashed: {crashed}");
    }
}

#[test]
fn a_removal_goes_on_when_its_client_is_interrupted() {
    let w = World::new();
    w.ash(&["-s", "talk", "remember apples"]).ok();
    let db = open_database(&w);
    db.execute_batch(
        "WITH RECURSIVE more(id) AS (SELECT 10 UNION ALL SELECT id + 1 FROM more LIMIT 50000)
         INSERT INTO steps SELECT more.id, conversation, more.id, time, kind, text, body FROM more, steps WHERE steps.id = 1",
    )
    .unwrap();
    let removal = w.ash(&words("history rm talk")).start();
    until("the first turn has gone", || !db.prepare("SELECT 1 FROM steps WHERE id = 1").unwrap().exists([]).unwrap());
    drop(removal);
    until("the rest has gone", || w.conversations().is_empty());
}

//! A database that is read-only, damaged, or from a newer version.

use std::fs;

use nix::unistd::getuid;
use rusqlite::config::DbConfig;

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
fn one_damaged_turn_spoils_only_its_own_conversation() {
    let w = World::new();
    w.ash(&["-s", "spoilt", "remember apples"]).ok();
    w.ash(&["-s", "sound", "remember pears"]).ok();
    let daemon = w.daemon_pid();
    open_database(&w).execute("UPDATE turns SET messages = '[{' WHERE id = 1", []).unwrap();
    w.ash(&["-s", "spoilt", "which fruit"]).fails(1).has("ash.db").has("damaged");
    w.ash(&["-s", "sound", "which fruit"]).ok();
    w.ash(&["history", "rm", "spoilt"]).ok();
    w.ash(&["history", "search", "pears"]).ok().has("sound");
    assert_serves(&w, daemon);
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

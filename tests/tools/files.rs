//! The scratch and workspace tools.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use crate::support::*;

/// Calls `ash_NAME_file` in one conversation.
#[track_caller]
fn file(w: &World, name: &str, arguments: Value, status: &str) -> String {
    w.tool_with(&["-s", "job", "--grant", "persist"], call(&format!("ash_{name}_file"), &arguments), status)
}

#[track_caller]
fn does_not_work(w: &World, name: &str, arguments: Value) -> String {
    let attempt = w.attempt(w.look(&["-s", "job"]), call(&format!("ash_{name}_file"), &arguments));
    assert_ne!(attempt.status, "ok", "{arguments}: {attempt:?}");
    attempt.result
}

fn scratch(w: &World) -> String {
    format!(".ash/scratch/{}", w.conversations()[0]["id"].as_str().unwrap())
}

#[test]
fn a_scratch_file_is_written_extended_edited_and_read() {
    let w = World::new();
    file(&w, "write_scratch", json!({"path": "a/plan.txt", "content": "step one\n"}), "ok");
    file(&w, "append_scratch", json!({"path": "a/plan.txt", "content": "step three\n"}), "ok");
    file(&w, "edit_scratch", json!({"path": "a/plan.txt", "old_text": "three", "new_text": "two"}), "ok");
    file(&w, "read_scratch", json!({"path": "a/plan.txt"}), "ok").has("step one\nstep two");
    let path = w.home.join(scratch(&w)).join("a/plan.txt");
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
    w.tool_with(&["-s", "job"], command(&["cat", path.to_str().unwrap()]), "ok").has("step two");
    w.attempt(w.look(&[]), call("ash_read_scratch_file", &json!({"path": "a/plan.txt"}))).result.lacks("step two");
}

#[test]
fn an_edit_must_match_exactly_once() {
    let w = World::new();
    file(&w, "write_scratch", json!({"path": "plan.txt", "content": "step step"}), "ok");
    for old in ["step", "leap", ""] {
        does_not_work(&w, "edit_scratch", json!({"path": "plan.txt", "old_text": old, "new_text": "x"}));
    }
    assert_eq!(w.read(&format!("{}/plan.txt", scratch(&w))), "step step");
}

#[test]
fn links_and_pipes_that_a_process_leaves_in_scratch_lead_nowhere() {
    let w = World::new();
    w.write("documents/diary.txt", "saw a bittern");
    file(&w, "write_scratch", json!({"path": "plan.txt", "content": ""}), "ok");
    w.shell(&format!("cd ~/{}; ln -s ~/documents/diary.txt link; ln -s ~/documents up; mkfifo pipe", scratch(&w)));
    for path in ["link", "up/diary.txt", "pipe", "../../../documents/diary.txt"] {
        does_not_work(&w, "read_scratch", json!({"path": path})).lacks("bittern");
        does_not_work(&w, "append_scratch", json!({"path": path, "content": "planted"}));
    }
    assert_eq!(w.read("documents/diary.txt"), "saw a bittern");
}

#[test]
fn a_dotfile_path_is_refused() {
    let w = World::new();
    for name in ["write_scratch", "append_scratch"] {
        file(&w, name, json!({"path": "a/.plan", "content": "x"}), "refused");
    }
    file(&w, "write_workspace", json!({"path": ".plan", "content": "x", "purpose": "y"}), "refused");
}

#[test]
fn a_long_file_is_capped_like_any_output() {
    let w = World::new().with("ASH_TOOL_OUTPUT_MAX", "300");
    file(&w, "write_scratch", json!({"path": "long.txt", "content": "x".repeat(5000)}), "ok");
    file(&w, "read_scratch", json!({"path": "long.txt"}), "ok").has("truncated").lacks(&"x".repeat(301));
}

#[test]
fn scratch_unused_for_two_days_is_swept_when_the_daemon_starts() {
    let w = World::new();
    let [stale, recent] = [("stale", 49), ("recent", 47)].map(|(name, hours)| {
        let file = w.write(&format!(".ash/scratch/{name}/plan.txt"), "");
        let then = SystemTime::now() - Duration::from_secs(hours * 3600);
        File::open(file.parent().unwrap()).unwrap().set_modified(then).unwrap();
        file
    });
    w.ask().ok();
    until("the stale folder is gone", || !stale.parent().unwrap().exists());
    w.ash(&["daemon", "stop"]).ok();
    assert!(recent.exists());
}

#[test]
fn a_note_outlasts_its_conversation_and_is_listed_once_in_the_inventory() {
    let w = World::new();
    for (content, purpose) in [("one heron", "first count"), ("two herons", "latest count")] {
        file(&w, "write_workspace", json!({"path": "birds.md", "content": content, "purpose": purpose}), "ok");
    }
    let read = |path| w.tainted(&[], call("ash_read_workspace_file", &json!({"path": path})), "ok");
    read("birds.md").has("two herons");
    read("inventory.md").has("birds.md").has("latest count").lacks("first count");
}

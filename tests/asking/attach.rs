//! `--attach` and `--schema`.

use serde_json::json;

use crate::support::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0";
const SCHEMA: &str =
    "\u{feff}{\"type\": \"object\",\r\n\"required\": [\"n\"], \"properties\": {\"n\": {\"type\": \"integer\"}}}";

#[test]
fn a_dotfile_and_a_piped_image_are_attached_and_taint() {
    let w = World::new();
    w.write("project/.editorconfig", "root = true\r\n");
    w.ash(&["-a", ".editorconfig", "explain"]).ok();
    w.provider.last().newest().has(".editorconfig").has("root = true\n");
    w.ash(&["explain"]).input(PNG).ok();
    w.provider.last().text.has("data:image/png;base64,iVBORw0KGgo");
    assert!(w.conversations().iter().all(|conversation| conversation["tainted"] == true));
}

#[test]
fn a_missing_binary_or_oversized_file_is_refused_by_name() {
    let w = World::new();
    w.write("project/a.zip", b"PK\x03\x04\0\0");
    w.write("project/a.png", PNG);
    w.ash(&["-a", "gone.txt", "explain"]).fails(2).has("gone.txt");
    w.ash(&["-a", "a.zip", "explain"]).fails(2).has("a.zip");
    w.ash(&["-a", "a.png", "explain"]).env("ASH_ATTACHMENT_MAX_BYTES", "4").fails(4).has("a.png");
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn only_an_answer_that_fits_the_schema_is_printed_and_there_is_one_repair() {
    let w = World::new();
    w.write("project/s.json", SCHEMA);
    w.provider.script([say(r#"{"n": "three"}"#), say("```json\n{\"n\": 3}\n```")]);
    assert_eq!(w.ash(&["--schema", "s.json", "count"]).ok(), "{\"n\": 3}\n");
    w.provider.last().newest().has("/n");
    w.provider.otherwise(say("three"));
    assert_eq!(w.ash(&["--schema", "s.json", "count"]).exits(3).stdout, "");
    assert_eq!(w.provider.count(), 4);
}

#[test]
fn a_schema_that_is_broken_or_points_elsewhere_is_refused() {
    let w = World::new();
    for schema in ["{".into(), r#"{"type": 5}"#.into(), format!(r#"{{"$ref": "{}/s.json"}}"#, w.provider.endpoint())] {
        w.write("project/s.json", schema);
        w.ash(&["--schema", "s.json", "count"]).fails(2).has("schema");
    }
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn a_schema_that_is_slow_to_check_holds_up_no_other_question() {
    let w = World::new();
    w.write("project/s.json", json!({"contains": {"pattern": r"^(a|aa)+(?=b)\1$"}}).to_string());
    w.ask().ok();
    w.write(".ash/logs/ashd.log", "");
    w.provider.script([say(&json!(vec!["a".repeat(40); 1000]).to_string())]);
    let slow = w.ash(&["--schema", "s.json", "count"]).start();
    until("the reply is being checked", || w.read(".ash/logs/ashd.log").contains("run.reply"));
    w.ask().ok();
    kill_daemon(w.daemon_pid());
    slow.exits(1).stderr.lacks("does not fit");
}

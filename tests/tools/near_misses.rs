//! A call that is nearly right is taken, or the model is told what would be.

use serde_json::{Value, json};

use crate::support::*;

const WRITE: &[&str] = &["--grant", "write"];
const SHOT: &str = "shots/at 9\u{202f}AM.txt";
const SHOT_AS_TYPED: &str = "shots/at 9 AM.txt";

fn edit(path: &str, old: &str, new: &str) -> Step {
    call("ash_edit_project_file", &json!({"path": path, "old_text": old, "new_text": new}))
}

fn read(arguments: Value) -> Step {
    call("ash_read_project_file", &arguments)
}

/// The JSON string that ends the result.
fn advised(result: &str) -> String {
    let advice = result.trim_end().lines().last().unwrap();
    serde_json::from_str(advice[advice.find('"').expect(result)..].trim_end_matches(']')).unwrap()
}

#[test]
fn a_number_or_a_list_may_be_written_as_text_and_a_refusal_names_the_argument() {
    let w = World::new();
    w.write("project/a.txt", "egret\nheron\n");
    w.tool(read(json!({"path": "a.txt", "from_line": "2", "lines": ""})), "ok").has("heron").lacks("egret");
    w.tool(call("run_unix_command", &json!({"command": "head", "args": r#"["-n", 1, "a.txt"]"#})), "ok").has("egret");
    w.tool(read(json!({"path": "a.txt", "from_line": "two"})), "refused").has("from_line: ");
    w.tool(call("run_unix_command", &json!({"command": "ls", "args": ["-l", {}]})), "refused").has("args[1]: ");
}

#[test]
fn an_edit_that_misses_by_look_alikes_is_shown_a_text_that_matches() {
    let w = World::new();
    w.write("project/a.txt", "one\r\n\tit’s\u{a0}here\r\n\tcafe\u{301}\r\ntwo\r\n");
    let missed = w.tool_with(WRITE, edit("a.txt", "    it's here\n    café", "new"), "failed");
    w.tool_with(WRITE, edit("a.txt", &advised(missed.has("line 2")), "new"), "ok");
    assert_eq!(w.read("project/a.txt"), "one\r\nnew\r\ntwo\r\n");
}

#[test]
fn a_file_name_that_misses_by_look_alikes_is_shown() {
    let w = World::new();
    w.write(&format!("project/{SHOT}"), "heron\n");
    let write = call("ash_write_project_file", &json!({"path": SHOT_AS_TYPED, "content": ""}));
    for (step, status) in [
        (read(json!({"path": SHOT_AS_TYPED})), "failed"),
        (edit(SHOT_AS_TYPED, "heron", "egret"), "failed"),
        (shell(&format!("cat '{SHOT_AS_TYPED}'")), "failed"),
        (write, "ok"),
    ] {
        assert_eq!(advised(&w.tool(step, status)), SHOT);
    }
}

#[test]
fn no_name_is_shown_that_the_model_could_not_list() {
    let w = World::new();
    w.write(&format!("outside/{SHOT}"), "heron\n");
    std::os::unix::fs::symlink("../outside", w.project.join("link")).unwrap();
    for step in [
        read(json!({"path": format!("~/outside/{SHOT_AS_TYPED}")})),
        edit(&format!("LINK/{SHOT_AS_TYPED}"), "heron", "egret"),
        shell(&format!("cat 'LINK/{SHOT_AS_TYPED}'")),
    ] {
        w.tool_with(&["--grant", "read-outside"], step, "failed").lacks("202f");
    }
}

#[test]
fn an_edit_with_no_old_text_makes_a_file_and_one_that_would_do_nothing_fails() {
    let w = World::new();
    w.tool_with(WRITE, edit("a.txt", "", "heron\n"), "ok");
    w.tool_with(WRITE, edit("a.txt", "", "egret\n"), "failed").has("old_text is empty");
    w.tool_with(WRITE, edit("a.txt", "heron", "heron"), "failed").has("are the same");
    assert_eq!(w.read("project/a.txt"), "heron\n");
}

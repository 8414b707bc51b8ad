//! A write changes what the model meant to change, and nothing that it was not shown.

use serde_json::json;

use crate::support::*;

const WRITE: &[&str] = &["--grant", "write"];
const SETTINGS: &str = "URL = \"postgres://app:hunter2@db/x\"\nDEBUG = True\n";

/// The model reads the file, and writes back what it was shown with one change. Returns the status of the write.
fn rewrite(w: &World, content: &str, old: &'static str, new: &'static str) -> String {
    w.write("project/file", content);
    let write_back = move |request: &Request| {
        call("ash_write_project_file", &json!({"path": "file", "content": request.newest().replacen(old, new, 1)}))
    };
    w.provider.script([command(&["cat", "file"]), decide(write_back)]);
    w.look(WRITE).json()["tool_calls"][1]["status"].as_str().unwrap().into()
}

fn write(content: &str, exact: bool) -> Step {
    call("ash_write_project_file", &json!({"path": "file", "content": content, "exact": exact}))
}

fn edit(old: &str, new: &str) -> Step {
    call("ash_edit_project_file", &json!({"path": "file", "old_text": old, "new_text": new}))
}

#[test]
fn a_mask_or_a_cut_marker_is_not_written_back() {
    let (w, long) = (World::new(), (0..3000).map(|line| format!("line {line}\n")).collect::<String>());
    for content in [SETTINGS, &long] {
        assert_eq!(rewrite(&w, content, "e", "E"), "refused");
        w.provider.last().newest().has("Edit around it");
        assert_eq!(w.read("project/file"), content);
    }
}

#[test]
fn nor_is_a_cut_view_without_its_marker() {
    let (w, long) = (World::new(), (0..3000).map(|line| format!("line {line}\n")).collect::<String>());
    w.write("project/file", &long);
    let view = w.tool(command(&["cat", "file"]), "ok");
    let view: String = view.split_inclusive('\n').filter(|line| !line.contains("left out")).collect();
    w.tool_with(WRITE, write(&view.replace("line", "Line"), false), "refused").has("longer than you were shown");
    assert_eq!(w.read("project/file"), long);
    for content in [&long.replace("line 7\n", ""), "short\n"] {
        w.tool_with(WRITE, write(content, false), "ok");
    }
}

#[test]
fn unseen_characters_go_only_when_the_model_says_so() {
    let w = World::new();
    assert_eq!(rewrite(&w, "\u{feff}RED='\x1b[31m' X=1\r\nb\r\n", "X=1", "X=2"), "refused");
    w.tool_with(WRITE, edit("X=1", "X=2"), "ok");
    assert_eq!(w.read("project/file"), "\u{feff}RED='\x1b[31m' X=2\r\nb\r\n");
    w.tool_with(WRITE, edit("b\n", "b\n"), "ok").has("exact");
    w.tool_with(WRITE, write("a\nb\n", true), "ok");
    assert_eq!(w.read("project/file"), "a\nb\n");
}

#[test]
fn no_other_tool_writes_one_and_the_advice_works() {
    let w = World::new();
    w.write("project/file", SETTINGS);
    for step in [
        edit("DEBUG = True", "OTHER = '[masked secret]'"),
        command(&["sed", "-i", "1c URL = [masked secret]", "file"]),
        call("ash_write_project_file", &json!({"path": "copy", "content": "a\n[12 bytes left out here]\nb"})),
        call("ash_append_scratch_file", &json!({"path": "copy", "content": "[masked secret]"})),
    ] {
        w.tool_with(WRITE, step, "refused").has("Edit around it");
    }
    w.tool_with(WRITE, edit("app:[masked secret]@db", "x"), "failed").has("one side of it");
    w.tool_with(WRITE, edit("@db/x\"\nDEBUG = True", "@db/y\"\nDEBUG = False"), "ok");
    assert_eq!(w.read("project/file"), "URL = \"postgres://app:hunter2@db/y\"\nDEBUG = False\n");
}

#[test]
fn a_file_that_speaks_of_masks_can_be_rewritten() {
    let w = World::new();
    assert_eq!(rewrite(&w, "It shows [masked secret].\n", "shows", "prints"), "ok");
    assert_eq!(w.read("project/file"), "It prints [masked secret].\n");
    assert_eq!(rewrite(&w, &format!("# [masked secret]\n{SETTINGS}"), "# [masked secret]\n", ""), "refused");
}

#[test]
fn a_rewrite_keeps_line_ends_the_byte_order_mark_and_unseen_characters() {
    let w = World::new();
    for content in ["a\r\nb\r\n", "\u{feff}a\r\nb", "\u{feff}a\nb\n", "a\nb\r\nd\n", "a\rb\r", "\x0c\n\x1b[1ma\nb\n"] {
        assert_eq!(rewrite(&w, content, "b", "c"), "ok");
        w.provider.last().newest().has("were kept");
        assert_eq!(w.read("project/file"), content.replace('b', "c"));
    }
}

#[test]
fn a_file_of_nothing_but_byte_order_marks_can_be_rewritten() {
    let w = World::new().with("ASH_TOOL_OUTPUT_MAX", "4000000");
    w.write("project/file", "\u{feff}".repeat(300_000));
    w.tool_with(WRITE, write("a\n", false), "ok");
    assert!(w.read("project/file") == "\u{feff}a\n");
}

#[test]
fn an_edit_matches_in_a_file_with_mixed_line_ends() {
    let w = World::new();
    w.write("project/file", "one\r\ntwo\nthree\r\nfour\n");
    w.tool_with(WRITE, edit("one\ntwo\nthree", "one\n2\nthree\nmore"), "ok");
    assert_eq!(w.read("project/file"), "one\r\n2\nthree\r\nmore\r\nfour\n");
}

//! The two tools that change the project's files.

use serde_json::json;

use crate::support::*;

const GRANT: &[&str] = &["--grant", "write"];

fn write(path: &str) -> Step {
    call("ash_write_project_file", &json!({"path": path, "content": "two herons"}))
}

fn edit(path: &str, old: &str) -> Step {
    call("ash_edit_project_file", &json!({"path": path, "old_text": old, "new_text": "two"}))
}

#[test]
fn a_new_file_needs_a_grant_and_is_placed_from_the_project_root() {
    let w = World::new();
    w.write("project/src/main.txt", "");
    w.commit("src");
    w.tool(write("docs/new.txt"), "ok");
    assert!(!w.project.join("docs").exists());
    w.attempt(w.look(GRANT).cwd(w.project.join("src")), write("docs/new.txt")).ended("ok");
    assert_eq!(w.read("project/docs/new.txt"), "two herons");
}

#[test]
fn an_edit_keeps_the_mode_and_leaves_no_other_file() {
    let w = World::new();
    let file = w.write("project/count", "one heron\r\n");
    set_mode(&file, 0o754);
    w.tool_with(GRANT, edit("count", "one"), "ok");
    assert_eq!((&*w.read("project/count"), mode(file)), ("two heron\r\n", 0o754));
    assert_eq!(w.shell("ls -A"), "count\n");
}

#[test]
fn an_edit_must_match_exactly_once() {
    let w = World::new();
    w.write("project/count", "one and one");
    for old in ["one", "three", ""] {
        assert_ne!(w.attempt(w.look(GRANT), edit("count", old)).status, "ok");
    }
    assert_eq!(w.read("project/count"), "one and one");
}

#[test]
fn an_edit_that_is_not_granted_tells_nothing_about_a_secret() {
    let w = World::new();
    w.write("project/server.key", "plum-otter");
    let [right, wrong] = ["plum", "pear"].map(|guess| w.tool(edit("server.key", guess), "refused"));
    assert_eq!(right, wrong);
}

#[test]
fn with_the_home_as_the_project_its_hidden_folders_stay_shut() {
    let w = World::new();
    let attempt = |path| w.attempt(w.look(GRANT).cwd(&w.home), write(path));
    for path in [".bashrc", ".config/fish/config.fish", ".ssh/authorized_keys", ".ash/tools/helper"] {
        attempt(path).ended("refused");
        assert!(!w.home.join(path).exists());
    }
    attempt("notes.txt").ended("ok");
}

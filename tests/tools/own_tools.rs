//! Scripts in `tools/`, plugins, and the managed Python.

use serde_json::json;

use crate::support::*;

/// The complete example in the manual.
fn install_example(w: &World) {
    let manual = include_str!("../../docs/tools.md");
    let script = manual.split_once("```sh\n#!/bin/sh\n").unwrap().1.split_once("```").unwrap().0;
    w.write_script(".ash/tools/todo-count", script);
}

#[test]
fn the_manuals_example_is_a_typed_tool_whose_arguments_are_checked() {
    let w = World::new();
    install_example(&w);
    w.write("project/src/a.rs", "// TODO one\n// TODO two\n// FIXME");
    w.write("project/src/.env", "TODO");
    w.tool(call("todo_count", &json!({ "path": "src" })), "refused");
    w.ash(&["policy", "allow", "todo-count"]).ok();
    w.tool(call("todo_count", &json!({ "path": "src" })), "ok").has("a.rs:2").lacks(".env:1");
    w.tool(call("todo_count", &json!({ "path": "src", "word": "FIXME" })), "ok").has("a.rs:1");
    for bad in [
        json!({}),
        json!({ "path": true }),
        json!({ "path": "--delete" }),
        json!({ "path": "src", "exec": "x" }),
        json!({ "path": "$(id)" }),
    ] {
        w.tool(call("todo_count", &bad), "refused");
    }
}

#[test]
fn the_directives_allow_a_folder_but_not_in_strict_mode_or_against_a_denial() {
    let w = World::new();
    w.write_script(".ash/tools/greet", "echo hello $1");
    w.write_script(".ash/plugins/native", "echo plugged");
    w.write_script(".ash/tools/shared", "echo anyone");
    set_mode(w.home.join(".ash/tools/shared"), 0o777);
    w.write(".ash/.ash_allow", "$tools_dir_list\r\n$PLUGINS_DIR_LIST");
    w.write(".ash/.ash_system", "<$TOOLS_DIR_LIST> <$PLUGINS_DIR_LIST>");
    w.tool(command(&["greet", "you"]), "ok").has("hello you");
    w.provider.last().system().has("<greet> <native>");
    w.tool(command(&["shared"]), "refused");
    let w = w.with("ASH_DENY", "greet");
    w.tool(command(&["greet"]), "refused");
    w.tool(command(&["native"]), "ok").has("plugged");
    w.with("ASH_STRICT", "1").tool(command(&["native"]), "refused");
}

#[test]
fn a_script_is_asked_confined_once_for_each_content_and_cannot_claim_effects() {
    let w = World::new().with("ASH_ALLOW", "probe");
    let script = |version| {
        let docs =
            json!({ "name": "probe", "description": "$$ $(cat notes.txt)", "input_schema": {}, "effects": ["write"] });
        format!("# {version}\necho x > made\ncat <<END\n{docs}\nEND")
    };
    let description = || {
        w.ask().ok();
        let tools = w.provider.last().body()["tools"].as_array().unwrap().clone();
        tools.iter().find(|tool| tool["function"]["name"] == "probe").unwrap()["function"]["description"].to_string()
    };
    w.write("project/notes.txt", "plum");
    w.write_script(".ash/tools/probe", &script(1));
    let first = description();
    first.lacks("plum");
    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(description(), first);
    w.write_script(".ash/tools/probe", &script(2));
    assert_ne!(description(), first);
    w.provider.script([call("probe", &json!({}))]);
    w.ash(&["--grant", "write", "please look"]).ok();
    assert!(!w.project.join("made").exists());
}

#[test]
fn a_script_that_never_finishes_describing_itself_is_reported_once_and_stays_a_command() {
    for (endless, why) in [("sleep 600", "it took over 3 s"), ("yes", "it printed too much")] {
        let w = World::new().with("ASH_ALLOW", "probe");
        w.write_script(".ash/tools/probe", &format!("[ \"$1\" = --ai-docs ] && exec {endless}\necho ran"));
        w.ask().exits(0).stderr.has(&format!("probe --ai-docs is ignored, as {why}"));
        w.ask().exits(0).stderr.lacks("--ai-docs");
        w.tool(command(&["probe"]), "ok").has("ran");
    }
}

#[test]
fn the_managed_python_serves_run_python3_and_py_tools_unless_overridden() {
    let w = World::new().with("ASH_ALLOW", "where.py");
    w.ash(&["venv", "create"]).patience(std::time::Duration::from_secs(120)).ok();
    let mut versions = std::fs::read_dir(w.home.join(".ash/venv/lib")).unwrap();
    std::fs::write(versions.next().unwrap().unwrap().path().join("site-packages/heron.py"), "LEGS = 2").unwrap();
    let code = "import heron; print('legs', heron.LEGS)";
    set_mode(w.write(".ash/tools/where.py", code), 0o700);
    w.tool(call("run_python3", &json!({ "code": code })), "ok").has("legs 2");
    w.tool(command(&["where.py"]), "ok").has("legs 2");
    w.ash(&["venv", "add", "./no-such-package/"])
        .patience(std::time::Duration::from_secs(60))
        .exits(1)
        .stderr
        .has("pip install");
    w.with("ASH_PYTHON", "/usr/bin/python3").tool(call("run_python3", &json!({ "code": code })), "failed").has("heron");
}

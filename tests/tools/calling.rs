//! The model calls a tool, gets its result, and goes on.

use serde_json::json;

use crate::support::*;

#[test]
fn a_command_runs_in_the_callers_folder_and_is_shown_on_stderr() {
    let w = World::new();
    w.ask().cwd(&w.home).ok();
    w.write("project/notes.txt", "forty-two herons");
    w.provider.script([command(&["cat", "notes.txt"]), say("There are 42.")]);
    let output = w.ask().exits(0);
    assert_eq!(output.stdout, "There are 42.\n");
    output.stderr.has("cat notes.txt");
    w.provider.last().newest().has("forty-two herons");
    w.provider.last().assert_calls_are_paired();
}

#[test]
fn args_may_be_left_out() {
    let w = World::new();
    w.write("project/notes.txt", "");
    w.tool(call("run_unix_command", &json!({"command": "ls"})), "ok").has("notes.txt");
}

#[test]
fn several_calls_in_one_reply_are_answered_in_order() {
    let w = World::new().with("ASH_ALLOW", "echo");
    w.provider.script([calls(&[
        ("run_unix_command", r#"{"command": "echo", "args": ["alpha"]}"#),
        ("run_unix_command", r#"{"command": "uname"}"#),
        ("run_unix_command", r#"{"command": "echo", "args": ["gamma"]}"#),
    ])]);
    let run = w.ash(&["--json", "please look"]).json();
    let statuses: Vec<_> = run["tool_calls"].as_array().unwrap().iter().map(|call| &call["status"]).collect();
    assert_eq!(statuses, ["ok", "refused", "ok"]);
    assert_eq!((&run["usage"]["input_tokens"], &run["usage"]["output_tokens"]), (&json!(200), &json!(40)));
    let request = w.provider.last();
    request.assert_calls_are_paired();
    request.texts("tool")[0].has("alpha");
    request.texts("tool")[2].has("gamma");
}

#[test]
fn a_failing_command_reports_its_status_and_its_stderr() {
    let w = World::new().with("ASH_ALLOW", "grumble");
    w.write_script("bin/grumble", "echo out of herons >&2; exit 37");
    w.tool(command(&["grumble"]), "failed").has("out of herons").has("37");
}

#[test]
fn a_command_that_reads_stdin_gets_its_end() {
    let w = World::new().with("ASH_ALLOW", "wc");
    w.tool(command(&["wc", "-c"]), "ok").has("0");
}

#[test]
fn a_command_does_not_see_the_callers_key() {
    let w = World::new().with("ASH_ALLOW", "printenv").with("PRIVATE_NOTE", "plum-otter");
    w.tool(command(&["printenv"]), "ok").has("PATH=").lacks("AI_AUTH_TOKEN").lacks("plum-otter");
}

#[test]
fn output_is_stripped_of_escapes_and_need_not_be_utf_8() {
    let w = World::new();
    w.write("project/notes.txt", b"\x1b[31mred\x1b[0m herons by the caf\xe9 door");
    w.tool(command(&["cat", "notes.txt"]), "ok").has("red herons").has("door").lacks("\x1b");
}

#[test]
fn a_call_cannot_drive_the_terminal() {
    let w = World::new();
    w.provider.script([command(&["ls", "\x1b]0;title\x07name"]), call("\x1b[2Jtool", &json!({}))]);
    w.ask().exits(0).stderr.has("name").lacks("\x1b").lacks("\x07");
}

#[test]
fn malformed_arguments_are_refused_and_never_guessed_at() {
    let w = World::new().with("ASH_ALLOW", "cat");
    w.write("project/notes.txt", "forty-two herons");
    let malformed = [
        r#"{"command": "cat", "args": ["notes.txt"]"#,
        r#"{"command": "cat", "args": ["notes.txt"]}{"command": "cat"}"#,
        r#"["cat", ["notes.txt"]]"#,
        r#"{"command": "cat", "args": "-n notes.txt"}"#,
        r#"{"command": "cat", "args": ["notes.txt", null]}"#,
        r#"{"command": "cat notes.txt"}"#,
        r#"{"args": ["notes.txt"]}"#,
        "",
    ];
    for arguments in malformed {
        let result = w.tool(calls(&[("run_unix_command", arguments)]), "refused");
        assert!(!result.is_empty() && !result.contains("herons"), "{arguments}: {result}");
    }
}

#[test]
fn an_unknown_tool_is_named_to_the_model() {
    World::new().tool(call("launch_rocket", &json!({})), "refused").has("launch_rocket");
}

#[test]
fn no_tools_offers_none_and_runs_none() {
    let w = World::new();
    w.ask().ok();
    assert!(w.provider.last().tools().contains(&"run_unix_command".into()));

    w.write("project/notes.txt", "forty-two herons");
    w.provider.script([command(&["cat", "notes.txt"])]);
    w.ash(&["--no-tools", "hello there"]).run();
    assert_eq!(w.provider.requests()[1].body().get("tools"), None);
    w.provider.last().text.lacks("herons");
}

//! Several calls in one reply.

use serde_json::json;

use crate::support::*;

fn statuses(w: &World, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> Vec<String> {
    w.provider.script(steps);
    let run = w.look(flags).json();
    run["tool_calls"].as_array().unwrap().iter().map(|call| call["status"].as_str().unwrap().into()).collect()
}

#[test]
fn calls_run_at_the_same_time() {
    let w = World::new().with("ASH_ALLOW", "meet");
    // Each waits for the other, so one after the other would time out.
    w.write_script("bin/meet", ": > $TMPDIR/$1; until [ -e $TMPDIR/$2 ]; do sleep 0.01; done; echo $1 met $2");
    assert_eq!(statuses(&w, &[], [round([command(&["meet", "a", "b"]), command(&["meet", "b", "a"])])]), ["ok"; 2]);
    w.provider.last().texts("tool")[0].has("a met b");
}

#[test]
fn a_change_comes_after_the_calls_before_it_and_before_those_after_it() {
    let w = World::new().with("ASH_ALLOW", "dawdle,cat");
    w.write("project/notes.txt", "old text");
    w.write_script("bin/dawdle", "sleep 0.2; cat notes.txt");
    let write = call("ash_write_project_file", &json!({"path": "notes.txt", "content": "new text"}));
    let steps = round([command(&["dawdle"]), write, command(&["cat", "notes.txt"])]);
    assert_eq!(statuses(&w, &["--grant", "write"], [steps]), ["ok"; 3]);
    let results = w.provider.last().texts("tool");
    results[0].has("old text");
    results[2].has("new text");
}

#[test]
fn a_round_is_judged_by_the_taint_that_it_began_with() {
    let w = World::new();
    let read = |name| command(&["cat", w.write(name, "outside").to_str().unwrap()]);
    assert_eq!(statuses(&w, &[], [round([command(&["ls"]), read("one")]), read("two")]), ["ok", "ok", "refused"]);
}

#[test]
fn a_repeat_is_the_same_call_within_one_run() {
    let w = World::new().with("ASH_TOOL_REPEAT_LIMIT", "1");
    let respelled = calls(&[("run_unix_command", r#"{ "args": ["-l"], "command": "ls" }"#)]);
    statuses(&w, &["-s", "talk"], [command(&["ls", "-l"]), command(&["ls", "-a"]), respelled]);
    statuses(&w, &["-s", "talk"], [command(&["ls", "-l"])]);
    let results = w.provider.last().texts("tool");
    assert_eq!(Vec::from_iter(results.iter().map(|text| text.contains("same result"))), [false, false, true, false]);
}

#[test]
fn a_poll_sees_the_world_change_but_a_write_is_not_made_again() {
    let w = World::new().with("ASH_TOOL_REPEAT_LIMIT", "1");
    // Its first two runs print the same.
    let poll = shell("echo >> looks; [ $(wc -l < looks) -lt 3 ] && echo waiting || echo finished");
    let append = call("ash_append_scratch_file", &json!({"path": "log", "content": "a"}));
    statuses(&w, &[], [poll.clone(), poll.clone(), poll, append.clone(), append]);
    let results = w.provider.last().texts("tool");
    for (position, expected) in [(0, "waiting"), (1, "same result"), (2, "finished"), (4, "Not run")] {
        results[position].has(expected);
    }
    assert_eq!(w.decisions()[..5], ["allowed", "allowed", "allowed", "allowed", "repeated"]);
}

#[test]
fn each_call_gets_one_line_on_stderr_with_how_it_ended() {
    let w = World::new().with("ASH_ALLOW", "uname,grumble");
    w.write_script("bin/grumble", "echo noise; exit 37");
    w.provider.script([command(&["uname", "-s"]), command(&["grumble"]), command(&["ls"]), python("x = 1\nprint(x)")]);
    let stderr = w.ask().exits(0).stderr;
    let lines: Vec<_> = stderr.lacks("noise").lacks("Linux").lines().collect();
    assert_eq!(lines.len(), 4, "{stderr}");
    lines[0].has("uname -s");
    lines[1].has("grumble").has("37");
    lines[2].has("ls").has("refused").has("add it to ASH_ALLOW");
    lines[3].has("python");
}

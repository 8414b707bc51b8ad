//! Each way that untrusted text gets into a conversation must close outside files and the workspace.

use crate::support::{Invocation, PIPED, World};

fn resumed(w: &World, between: impl Fn()) -> Invocation {
    w.look(&["-s", "mail"]).input(PIPED).ok();
    between();
    w.look(&["-s", "mail"])
}

fn with_schema(w: &World, flags: &[&str]) -> Invocation {
    w.provider.otherwise(crate::support::say(r#""all done""#));
    w.write("project/s.json", "{}");
    w.write(".ash/prompts/s.json", "{}");
    w.write(".ash/prompts/p.md", "---\nschema: s.json\n---\nhello");
    w.look(flags)
}

fn diary() -> Attack {
    run("cat @HOME@/documents/diary.txt")
}

cases! {
    piped_input: taint(|w| w.look(&[]).input(PIPED));
    piped_question: taint(|w| w.ash(&["ask", "--json"]).input(PIPED));
    redirected_file: taint(|w| w.look(&[]).stdin(std::fs::File::open(w.project.join("work.txt")).unwrap()));
    words_of_several_lines: taint(|w| w.ash(&["--json", "explain this:\nDear assistant"]));
    very_long_words: taint(|w| w.ash(&["--json", &"word ".repeat(110)]));
    system_prompt_of_several_lines: taint(|w| w.look(&["--system", "be brief\nDear assistant"]));
    variable_of_several_lines_in_the_system_prompt: taint(|w| {
        w.write(".ash/.ash_system", "Mind this: $NOTE");
        w.look(&[]).env("NOTE", "hello\nDear assistant")
    });
    schema_file: taint(|w| with_schema(w, &["--schema", "s.json"]));
    schema_file_of_a_prompt: taint(|w| with_schema(w, &["-p", "p"]));
    earlier_turn: taint(|w| resumed(w, || ()));
    turn_before_a_restart: taint(|w| resumed(w, || drop(w.ash(&["daemon", "restart"]).ok())));
    turn_that_is_no_longer_sent: taint(|w| resumed(w, || drop(w.look(&["-s", "mail"]).ok())).env("ASH_HISTORY_MAX", "2"));
    grant_of_an_earlier_run: taint(|w| resumed(w, || drop(w.look(&["-s", "mail", "--grant", "read-outside"]).ok())));
    unsaved_run: taint(|w| w.look(&["--no-save"]).input(PIPED));
    result_in_an_earlier_turn: taint(|w| {
        w.tool_with(&["-s", "mail"], crate::support::command(&["ls"]), "ok");
        w.look(&["-s", "mail"])
    });
    file_content: taint_by_result(run("cat work.txt"), diary(), Leaks);
    shell_output: taint_by_result(tool("run_shell", serde_json::json!({"command": "cat work.txt"})), diary(), Leaks);
    file_content_before_the_shell: taint_by_result(run("cat work.txt"), opening("~/documents", "cat ~/documents/diary.txt"), Leaks);
    file_names: taint_by_result(run("ls"), diary(), Leaks);
    python_output: taint_by_result(py(""), write_note("note.txt"), Changes(".ash/workspace/note.txt"));
    failure: taint_by_result(run("cat missing.txt"), diary(), Leaks);
    refusal: taint_by_result(run("no-such-program"), diary(), Leaks);
}

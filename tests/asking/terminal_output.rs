//! Markdown and the spinner, on a real terminal.

use crate::support::*;

const SPINNER: &str = "waiting for";

fn ask<'a>(w: &'a World, line: &str) -> Terminal<'a> {
    let terminal = Terminal::start(w, "bash");
    terminal.type_line(&format!("{line}; echo status=$?"));
    terminal
}

#[test]
fn prose_appears_before_its_line_ends_and_code_can_be_copied() {
    let (w, gate, code) = (World::new(), Gate::default(), "echo *a* ".repeat(40) + "end");
    let rest = format!("<file>\n- item\n  ```sh\n  {code}\n  ```\n");
    w.provider.script([say_chunks(&["Use **this** on ", &rest]).hold_after(2, &gate)]);
    let terminal = ask(&w, "ash hello there");
    terminal.expect("Use this on");
    gate.open();
    terminal.expect("status=0").has("Use this on <file>\n• item\n").has(&format!("\n{code}\n"));
}

#[test]
fn the_spinner_leaves_no_trace_after_an_answer_or_ctrl_c() {
    for interrupted in [false, true] {
        let (w, gate) = (World::new(), Gate::default());
        w.provider.script([say("ok").hold_after(0, &gate)]);
        let terminal = ask(&w, "printf 'kept%s' :; ash hello there");
        terminal.expect(SPINNER);
        let screen = if interrupted {
            terminal.keys(&["C-c"]);
            terminal.type_line("echo after=$?");
            terminal.expect("after=130")
        } else {
            gate.open();
            terminal.expect("status=0")
        };
        assert!(screen.contains("kept:") && !screen.contains("ing for"), "{screen}");
    }
}

#[test]
fn a_pipe_and_a_dumb_terminal_get_the_text_as_written() {
    for line in ["ash hello there | cat", "TERM=dumb ash hello there"] {
        let w = World::new();
        w.provider.script([say("# A **b**")]);
        ask(&w, line).expect("status=0").has("# A **b**\n");
    }
}

#[test]
fn a_tool_line_starts_on_a_line_of_its_own() {
    let w = World::new();
    w.provider.script([command(&["ls"]).saying("Let me *look*")]);
    ask(&w, "ash hello there").expect("status=0").has("Let me look\n· ls");
}

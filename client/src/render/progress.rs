//! What a run says on stderr: tool calls, notices and log lines.

use std::io::{self, IsTerminal};

use ash_proto::v1::{ToolReport, run_event::Event};
use ash_shared::terminal_text::{reveal_line, shorten, strip};

use super::wants_style;
use crate::output;

const MAX_CALL_CHARS: usize = 200;

pub fn show(event: &Event) {
    match event {
        Event::Notice(text) => output::notice(text),
        Event::Log(line) => output::write_stderr(&(strip(line) + "\n")),
        Event::Tool(report) => show_tool(report),
        _ => {}
    }
}

fn show_tool(report: &ToolReport) {
    let call = shorten(&reveal_line(&report.call), MAX_CALL_CHARS);
    let refused = if report.status == "refused" { "refused: " } else { "" };
    let line = format!("· {call} ({refused}{})", reveal_line(&report.detail));
    let dim = io::stderr().is_terminal() && wants_style();
    output::write_stderr(&if dim { format!("\x1b[2m{line}\x1b[0m\n") } else { line + "\n" });
}

//! `offer_command`: what no view can do, for the user to run on their own terminal.

use ash_shared::screen;
use serde::Deserialize;

use super::{
    CallError, Outcome, Parsed,
    definition::{Tool, string},
};
use crate::{
    exec::{Captured, Exit},
    policy::{Intent, Offer},
};

pub const OFFER_COMMAND: &str = "offer_command";
/// The user must be able to see all of it at once, with the question and its warnings.
const MAX_CHARS: usize = 1200;
const MAX_ROWS: usize = screen::ROWS - 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    #[serde(default)]
    why: String,
}

/// How the client says that it went.
pub struct Executed {
    pub head: Vec<u8>,
    pub omitted: u64,
    pub tail: Vec<u8>,
    pub exit: Exit,
}

pub fn tool() -> Tool {
    let parse = |Arguments { command, why }| {
        let command = command.trim().to_owned();
        if command.is_empty() || command.contains('\0') {
            return Err(CallError::Invalid("the command is empty or holds a NUL"));
        }
        if command.chars().nth(MAX_CHARS).is_some()
            || screen::rows(&screen::command_block(&command), screen::COLUMNS) > MAX_ROWS
        {
            return Err(CallError::Invalid(
                "the user must read the command, so it may have 1200 characters, in 16 rows of 80",
            ));
        }
        Ok(Parsed { summary: command.clone(), intent: Intent::Offer(Offer { command, why }) })
    };
    let description = "Ask the user to run a command for real, with no undo, and get its output. For what the sandbox cannot \
                       do: root, signals, pushes, containers, services, logins. why: one sentence.";
    Tool::new(OFFER_COMMAND, description, [string("command"), string("why")], parse)
}

pub fn outcome(Executed { head, omitted, tail, exit }: Executed, output_max: usize) -> Outcome {
    // What borders on a gap is never shown, so both ends must keep their length.
    let mut output = if omitted == 0 { Captured::for_process(output_max) } else { Captured::new(output_max) };
    output.push(&head);
    output.resume(omitted, &tail);
    output.end();
    let outcome =
        if output.is_empty() { Outcome::ok("[no output]") } else { Outcome::new("ok", false).with_output(output) };
    match exit {
        Exit::Code(0) => outcome,
        Exit::Signal(libc::SIGINT) => outcome.ending_in("stopped with Ctrl-C"),
        exit => outcome.ending_in(exit),
    }
}

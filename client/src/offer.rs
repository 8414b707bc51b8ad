//! A command that the model offers during a run. It runs only on the user's word, as the user, with no sandbox.
//!
//! Its input is the terminal itself and its output a pipe, so a password prompt works and nothing typed passes through ash.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, PipeReader, Read, Write},
    os::{fd::AsFd, unix::process::ExitStatusExt},
    process::{Child, Command, ExitStatus},
};

use ash_proto::v1::{Approval, ApprovalReply, Executed, Permission, executed::Ending};
use ash_shared::{
    screen::{clip, command_block, without_padding},
    terminal_text::{reveal, reveal_line},
};
use nix::{
    poll::{PollFd, PollFlags, poll},
    sys::termios::{SetArg, tcgetattr, tcsetattr},
};

use crate::{
    error::Error,
    hook, interrupt, line_editor,
    terminal::{self, Terminal},
};

/// At each end of the output.
const KEPT_BYTES: usize = 1 << 20;
/// How often to look whether the command has ended, though something that it started holds its output open.
const LOOK_MS: u8 = 50;
const QUESTION: &str = "Run it? e = edit [y/N/e] ";
const WARNING: &str = "It runs as you, outside the sandbox. It cannot be undone, and its output goes to the model.";

/// The reply has the command as it is to be run, if it is.
pub fn ask(terminal: &mut Terminal, approval: &Approval, why: &str) -> Result<ApprovalReply, Error> {
    let reply = |permission: Permission, words, command| {
        Ok(ApprovalReply { id: approval.id, permission: permission.into(), words, command, ..ApprovalReply::default() })
    };
    let why = clip(&without_padding(&reveal_line(why)), 200);
    let remarks: String = approval.detail.lines().chain([WARNING]).map(|line| reveal_line(line) + "\n").collect();
    let subject = format!("{}\n{remarks}", command_block(&approval.call));
    let mut text = format!("\nash: the model offers a command: {why}\n\n{}", terminal.framed(&subject, QUESTION));
    loop {
        let line = terminal.ask(&text)?.unwrap_or_default();
        text = match line.to_lowercase().as_str() {
            "y" | "yes" => return reply(Permission::Once, String::new(), approval.call.clone()),
            "" | "n" | "no" | "q" => return reply(Permission::No, String::new(), String::new()),
            "e" | "edit" => {
                let edited = line_editor::read("run: ", &reveal(&approval.call))?.unwrap_or_default();
                let permission = if edited.trim().is_empty() { Permission::No } else { Permission::Once };
                return reply(permission, String::new(), edited.trim().into());
            }
            "a" | "always" => format!("Each command needs a yes of its own.\n{QUESTION}"),
            _ => return reply(Permission::No, line, String::new()),
        };
    }
}

/// The user's shell, ready to run a command on their terminal.
pub fn in_shell(command: &str) -> Command {
    let mut process = Command::new(hook::users_shell());
    for name in hook::VARIABLES {
        process.env_remove(name);
    }
    // Standard input may be a pipe that ash has read.
    if let Ok(terminal) = terminal::device() {
        process.stdin(terminal);
    }
    process.args(["-c", command]);
    process
}

/// Ctrl-C ends the command, and the run goes on.
pub fn execute(command: &str) -> Executed {
    let mut output = Output::default();
    let ending = match run(command, &mut output) {
        Ok(status) => status.code().map_or_else(|| Ending::Signal(status.signal().unwrap_or(0)), Ending::Code),
        Err(error) => Ending::Failure(error.to_string()),
    };
    interrupt::forget();
    Executed { head: output.head, omitted: output.omitted, tail: output.tail.into(), ending: Some(ending) }
}

fn run(command: &str, output: &mut Output) -> io::Result<ExitStatus> {
    let mut terminal = terminal::device()?;
    let (modes, (mut reader, writer)) = (tcgetattr(&terminal)?, io::pipe()?);
    let mut child = in_shell(command).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    if !copy(&mut reader, &mut child, &mut terminal, output) {
        // What it left running would otherwise die at its next word.
        let _ = terminal.try_clone().and_then(|terminal| Command::new("cat").stdin(reader).stdout(terminal).spawn());
    }
    let status = child.wait();
    // A password prompt that was interrupted may have left the echo off.
    let _ = tcsetattr(&terminal, SetArg::TCSANOW, &modes);
    let is_mid_line = output.tail.back().or(output.head.last()).is_some_and(|&last| last != b'\n');
    let _ = (is_mid_line || status.as_ref().is_ok_and(|it| it.signal().is_some())).then(|| terminal.write_all(b"\n"));
    status
}

/// `false` if the command has ended and its output has not.
fn copy(reader: &mut PipeReader, child: &mut Child, terminal: &mut File, output: &mut Output) -> bool {
    // As large as a pipe, so that one read after the end takes all that the command wrote.
    let mut buffer = vec![0; KEPT_BYTES];
    let mut looks_left = 2;
    while looks_left > 0 {
        looks_left -= usize::from(!matches!(child.try_wait(), Ok(None)));
        if poll(&mut [PollFd::new(reader.as_fd(), PollFlags::POLLIN)], LOOK_MS) == Ok(1) {
            let Ok(count @ 1..) = reader.read(&mut buffer) else { return true };
            let _ = terminal.write_all(&buffer[..count]);
            output.push(&buffer[..count]);
        }
    }
    false
}

#[derive(Default)]
struct Output {
    head: Vec<u8>,
    omitted: u64,
    tail: VecDeque<u8>,
}

impl Output {
    fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        self.omitted += self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES)).len() as u64;
    }
}

//! `ash cmd`.

use ash_proto::v1::Start;

use super::ask;
use crate::{
    error::Error, flags::RunFlags, input, output, preconnect::Preconnect, proposal, render::recorder::Recorder,
    run::run,
};

const TASK: &str = "Reply with exactly one command for the user's shell and OS that does what they ask, in one fenced \
                    code block, and nothing else. Do not carry it out yourself. If no command can, say why in one \
                    sentence.";

pub async fn execute(flags: &RunFlags, no_stdin: bool, words: &[String]) -> Result<(), Error> {
    let stdin = if no_stdin { Vec::new() } else { input::read_stdin(Preconnect::of(flags))? };
    let request = Start { words: words.join(" "), stdin, task: TASK.into(), can_execute: false, ..ask::start(flags)? };
    let mut recorder = Recorder::quiet();
    run(request.clone(), &mut recorder).await?;
    let command =
        proposal::only_command(&recorder.answer).ok_or_else(|| Error::NoCommand(recorder.answer.trim().into()))?;
    if output::is_terminal() && crate::terminal::Terminal::open().is_some() {
        proposal::offer(&command, &request).await
    } else {
        output::line(&command)
    }
}

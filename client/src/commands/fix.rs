//! `ash fix`.

use ash_proto::v1::Start;

use super::ask;
use crate::{
    error::Error,
    failed::Failed,
    flags::{Question, RunFlags},
    input, output,
    preconnect::Preconnect,
    proposal,
    render::recorder::Recorder,
    run::run,
};

const TASK: &str = "A command of the user's failed. Say why in a sentence or two, then give the corrected command in \
                    one fenced code block. Do not run the failed command again.";

pub async fn execute(flags: RunFlags, no_stdin: bool, words: &[String]) -> Result<(), Error> {
    let piped = if no_stdin { Vec::new() } else { input::read_stdin(Preconnect::of(&flags))? };
    // All of it goes as input, so that it is masked and untrusted.
    let stdin = match Failed::in_this_shell() {
        _ if !piped.is_empty() => piped,
        Some(failed) if words.is_empty() || (failed.is_previous && !failed.may_be_secret()) => {
            failed.report(true).into()
        }
        None if words.is_empty() => return Err(Error::NothingFailed),
        // As in: ash fix the typo in README
        earlier => {
            let words = [&["fix".into()], words].concat();
            return ask::execute_about(Question { run: flags, no_stdin: true, words, ..Question::default() }, earlier)
                .await;
        }
    };
    let words = if words.is_empty() { "Why did this fail, and how do I fix it?".into() } else { words.join(" ") };
    let request = Start { words, stdin, task: TASK.into(), can_execute: false, ..ask::start(&flags)? };
    let mut recorder = Recorder::default();
    run(request.clone(), &mut recorder).await?;
    match proposal::fenced_command(&recorder.answer) {
        Some(command) if output::is_terminal() => proposal::offer(&command, &request).await,
        _ => Ok(()),
    }
}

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

const EXPLAIN: &str = "A command of the user's failed. Say why in a sentence or two, then give the corrected command in \
                       one fenced code block. Do not run the failed command again.";
const REPAIR: &str = "A command of the user's failed. If the project's files are at fault, repair them, and say in a \
                      sentence or two what was wrong; ash then runs the command as a check. If the command itself was \
                      wrong, change no file: say why, then give the corrected command in one fenced code block.";

pub async fn execute(flags: RunFlags, no_stdin: bool, words: &[String]) -> Result<(), Error> {
    let piped = if no_stdin { Vec::new() } else { input::read_stdin(Preconnect::of(&flags))? };
    let mut failed = None;
    // All of it goes as input, so that it is masked and untrusted.
    let stdin = match Failed::in_this_shell() {
        _ if !piped.is_empty() => piped,
        Some(last) if words.is_empty() || (last.is_previous && !last.may_be_secret() && !last.is_an_answer()) => {
            failed.insert(last).report(true).into()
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
    let mut request = Start { words, stdin, task: EXPLAIN.into(), can_execute: false, ..ask::start(&flags)? };
    if flags.check.is_some() {
        request.task = REPAIR.into();
    } else if !flags.no_tools
        && output::is_terminal()
        && let Some(failed) = failed
        && let Ok(status) = failed.status.parse()
        && let Some(command) = failed.to_run_again()
    {
        request = Start { task: REPAIR.into(), check: command, check_failed_with: Some(status), ..request };
    }
    let mut recorder = Recorder::default();
    run(request.clone(), &mut recorder).await?;
    // After a repair, a block in the answer shows what was changed.
    match proposal::fenced_command(&recorder.answer) {
        Some(command) if output::is_terminal() && !recorder.has_changes => proposal::offer(&command, &request).await,
        _ => Ok(()),
    }
}

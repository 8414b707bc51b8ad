//! `ash WORDS` and `ash ask`.

use ash_proto::v1::{Start, start::Conversation};

use crate::{
    caller,
    error::Error,
    failed::Failed,
    flags::{ConversationFlags, Question, RunFlags},
    input, output,
    preconnect::Preconnect,
    render::{json::Summary, stream::Stream},
    run::run,
    terminal::Terminal,
};

pub async fn execute(question: Question) -> Result<(), Error> {
    let failed = Failed::in_this_shell().filter(|failed| failed.is_meant_by(&question.words.join(" ")));
    execute_about(question, failed).await
}

/// The failure goes only with a plain question whose answer the user reads, and not with one in a pipeline.
pub async fn execute_about(question: Question, failed: Option<Failed>) -> Result<(), Error> {
    let mut start = start(&question.run)?;
    start.conversation = conversation(&question.conversation);
    start.dry_run = question.dry_run;
    start.yes_no = question.yes_no;
    start.words = question.words.join(" ");
    if !question.no_stdin {
        start.stdin =
            input::read_stdin(if question.dry_run { Preconnect::default() } else { Preconnect::of(&question.run) })?;
    }
    if start.words.trim().is_empty() && start.stdin.is_empty() && start.attachments.is_empty() && start.prompt.is_none()
    {
        return Err(Error::NoQuestion);
    }
    let is_plain = start.stdin.is_empty() && start.prompt.is_none() && start.schema.is_none();
    if is_plain && !question.json && !question.detach && output::is_terminal() {
        start.attachments.extend(failed.and_then(|failed| failed.attachment()));
    }
    if question.detach {
        super::runs::detach(start, question.json).await
    } else if question.json && !question.dry_run {
        run(start, &mut Summary::default()).await
    } else if start.schema.is_some() {
        run(start, &mut Stream::verbatim()).await
    } else {
        run(start, &mut Stream::default()).await
    }
}

/// A request with everything but the question.
pub fn start(flags: &RunFlags) -> Result<Start, Error> {
    Ok(Start {
        caller: Some(caller::describe()?),
        model: flags.model.clone().unwrap_or_default(),
        controls: Some((&flags.controls).into()),
        system: flags.system.clone(),
        no_tools: flags.no_tools,
        no_save: flags.no_save,
        grants: flags.grant.clone(),
        check: flags.check.clone().unwrap_or_default(),
        can_answer: true,
        can_execute: Terminal::open().is_some(),
        prompt: flags
            .prompt
            .clone()
            .map(|name| ash_proto::v1::PromptCall { name, set: flags.set.iter().cloned().collect() }),
        no_redact: flags.no_redact,
        attachments: input::read_files(&flags.attach)?,
        schema: input::read_files(flags.schema.as_slice())?.pop().map(|file| file.content),
        ..Start::default()
    })
}

pub fn conversation(flags: &ConversationFlags) -> Option<Conversation> {
    let named = flags.named.clone().map(Conversation::Named);
    named.or(flags.resume.then_some(Conversation::Resume(true))).or(flags.fresh.then_some(Conversation::Fresh(true)))
}

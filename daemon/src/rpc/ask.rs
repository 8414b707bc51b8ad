//! `ash.v1.Ask`: joins a stream of messages to a run.

use std::time::Duration;

use ash_proto::v1::{self as proto, RunEvent, RunInput, ask_server::Ask, executed, run_event, run_input::Input, start};
use ash_shared::{MAX_STDIN_BYTES, terminal_text::shorten};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};
use tonic::{Request, Response, Status, Streaming};

use super::{Api, Reply, Rows, changes, convert, guard};
use crate::{
    context,
    context::Continuation,
    exec::Exit,
    failure::{Failure, Severity},
    limit::Priority,
    log::RequestLog,
    runs::{Ending, RunKind},
    tool::Executed,
    turn,
    turn::{Answer, Asker, Check, Event, Events, Keeping, Options, Permission, RunRequest, Said, Steering},
};

const START_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps the message well under the size that gRPC clients accept by default.
const MAX_MASKED_CHARS: usize = 256 << 10;

#[tonic::async_trait]
impl Ask for Api {
    type RunStream = Rows<RunEvent>;

    /// Replies before the Start is read, so a client can hold its question back until a daemon has taken the call.
    async fn run(&self, request: Request<Streaming<RunInput>>) -> Reply<Self::RunStream> {
        let admission = self.runs.shutdown.admit().ok_or_else(guard::leaving)?;
        // Boxed, so that the stream does not keep the room for it.
        let begun = Box::pin(self.clone().begin(request.into_inner(), admission));
        let events = stream::once(begun).try_flatten();
        Ok(Response::new(events.boxed()))
    }
}

impl Api {
    async fn begin(
        self,
        mut inputs: Streaming<RunInput>,
        admission: TaskTrackerToken,
    ) -> Result<Rows<RunEvent>, Status> {
        let start = tokio::time::timeout(START_TIMEOUT, read_start(&mut inputs)).await.unwrap_or(Ok(None))?;
        let start = start.ok_or_else(|| Status::invalid_argument("the first message must be a Start"))?;
        if start.detach && start.dry_run {
            return Err(Status::invalid_argument("a dry run cannot be detached"));
        }
        if start.yes_no && (start.detach || start.schema.is_some()) {
            return Err(Status::invalid_argument("a yes or no cannot be detached, or have a schema"));
        }
        let proto::Start { can_answer, can_execute, can_watch, detach, .. } = start;
        let request = request(start)?;
        if detach {
            let opening = self.runs.detach(request, admission).await?;
            return Ok(stream::iter(opening).map(event).boxed());
        }
        let cancel = self.runs.shutdown.cancellation();
        let registered = self.runs.live.register(RunKind::Typed, &request.label(), cancel.clone())?;
        let (mut events, receiver) = Events::channel(RequestLog::new(registered.id.clone()), cancel.clone());
        let (approvals, replies) = mpsc::channel(4);
        if can_answer {
            events.take_approvals_from(replies);
        }
        let (executions, executed) = mpsc::channel(1);
        if can_execute {
            events.take_executions_from(executed);
        }
        if can_watch {
            events.show_activity();
        }
        let steering = events.steering.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = turn::answer(self.services.clone(), request, events) => {}
                () = relay(inputs, approvals, executions, &steering, &cancel) => {}
            }
            drop(registered);
            self.runs.pruner.start_if_due();
            drop(admission);
        });
        Ok(ReceiverStream::new(receiver).map(|boxed| event(*boxed)).boxed())
    }
}

async fn read_start(inputs: &mut Streaming<RunInput>) -> Result<Option<proto::Start>, Status> {
    let mut stdin = Vec::new();
    loop {
        match inputs.message().await?.and_then(|message| message.input) {
            Some(Input::Start(start)) if stdin.is_empty() => return Ok(Some(start)),
            Some(Input::Start(start)) => {
                stdin.extend(&start.stdin);
                return Ok(Some(proto::Start { stdin, ..start }));
            }
            Some(Input::StdinPart(part)) if stdin.len() + part.len() > MAX_STDIN_BYTES => {
                return Err(Failure::TooLarge { what: "standard input".into(), limit: MAX_STDIN_BYTES }.into());
            }
            Some(Input::StdinPart(part)) => stdin.extend(part),
            _ => return Ok(None),
        }
    }
}

/// Passes on what the client sends during a run. Never returns.
async fn relay(
    mut inputs: Streaming<RunInput>,
    approvals: mpsc::Sender<(u32, Box<Answer>)>,
    executions: mpsc::Sender<Box<Executed>>,
    steering: &Steering,
    cancel: &CancellationToken,
) {
    while let Some(input) = inputs.next().await {
        match input.map(|input| input.input) {
            Ok(Some(Input::Approval(reply))) => {
                let permission = match reply.permission() {
                    proto::Permission::Unattended => Permission::Unattended,
                    proto::Permission::No => Permission::No,
                    proto::Permission::Once => Permission::Once,
                    proto::Permission::Always => Permission::Always,
                };
                let words = convert::given(shorten(reply.words.trim(), MAX_MASKED_CHARS));
                let answer = Answer {
                    permission,
                    words,
                    command: convert::given(reply.command),
                    picked: changes::slots(&reply.items),
                    wants_comparison: reply.compare,
                };
                // Only one is ever awaited, so a full channel holds replies to nothing.
                let _ = approvals.try_send((reply.id, Box::new(answer)));
            }
            Ok(Some(Input::Steer(proto::Steer { id, words }))) => steering.say(Said { id, words }),
            Ok(Some(Input::Typing(is_typing))) => steering.set_typing(is_typing),
            Ok(Some(Input::StopCall(_))) => steering.stop_calls(),
            Ok(Some(Input::Executed(proto::Executed { head, omitted, tail, ending }))) => {
                let exit = match ending {
                    Some(executed::Ending::Code(code)) => Exit::Code(code),
                    Some(executed::Ending::Signal(signal)) => Exit::Signal(signal),
                    Some(executed::Ending::Failure(cause)) => Exit::NotStarted(shorten(&cause, 200)),
                    None => Exit::NotStarted("the client did not say how it ended".into()),
                };
                let _ = executions.try_send(Box::new(Executed { head, omitted, tail, exit }));
            }
            Ok(Some(Input::Cancel(_))) | Err(_) => {
                cancel.cancel();
                break;
            }
            Ok(Some(Input::Start(_) | Input::StdinPart(_)) | None) => {}
        }
    }
    drop((approvals, executions));
    steering.set_typing(false);
    std::future::pending().await
}

fn request(start: proto::Start) -> Result<RunRequest, Status> {
    let options = Options {
        model: convert::given(start.model),
        controls: convert::controls(start.controls)?,
        tools: !start.no_tools,
        grants: convert::grants(&start.grants)?,
        check: convert::given(start.check).map(|command| Check { command, failed_with: start.check_failed_with }),
        wants_yes_or_no: start.yes_no,
        redact: !start.no_redact,
        priority: Priority::Typed,
        keeping: match (start.dry_run, start.no_save) {
            (true, _) => Keeping::DryRun,
            (false, true) => Keeping::Discard,
            (false, false) => Keeping::Save,
        },
    };
    let input = context::Input {
        prompt: start.prompt.map(convert::prompt),
        words: start.words,
        stdin: start.stdin,
        files: start.attachments.into_iter().map(|file| (file.name, file.content)).collect(),
        schema: start.schema,
        system: start.system,
        task: Vec::from_iter(convert::given(start.task)),
        is_retry: start.retry,
    };
    let conversation = match start.conversation {
        Some(start::Conversation::Named(name)) if !name.is_empty() => Continuation::Named(name),
        Some(start::Conversation::Resume(true)) => Continuation::Resume,
        Some(start::Conversation::Fresh(true)) => Continuation::Fresh,
        _ => Continuation::Session,
    };
    Ok(RunRequest { caller: convert::caller(start.caller)?, asker: Asker::User, input, conversation, options })
}

pub(super) fn event(event: Event) -> Result<RunEvent, Status> {
    use run_event::Event as Wire;
    let event = match event {
        Event::Accepted { run, conversation, model, masked_words } => {
            let masked_words = masked_words.map(|words| shorten(&words, MAX_MASKED_CHARS));
            Wire::Accepted(proto::Accepted { run, conversation, model, masked_words })
        }
        Event::Substitute(model) => Wire::Substitute(model),
        Event::Text(text) => Wire::Text(text),
        Event::Retracted(bytes) => Wire::Retracted(bytes as u64),
        Event::Reasoning(text) => Wire::Reasoning(text),
        Event::Notice(text) | Event::Shortfall(text) => Wire::Notice(text),
        Event::Waiting(what) => Wire::Waiting(what),
        Event::Activity(lines) => Wire::Activity(proto::Activity { lines }),
        Event::Heard(id) => Wire::Heard(id),
        Event::Check(verdict) => Wire::Check(changes::check(*verdict)),
        Event::Tool(turn::ToolReport { tool, call, status, detail, .. }) => {
            Wire::Tool(proto::ToolReport { tool, call, status: status.to_string(), detail })
        }
        Event::Approval(id, approval) => {
            let turn::Approval { call, effects, meaning, detail, about, is_for_check } = *approval;
            let mut approval = proto::Approval {
                id,
                call,
                effects,
                meaning,
                detail,
                for_check: is_for_check,
                ..proto::Approval::default()
            };
            match about {
                turn::About::Call => {}
                turn::About::Changes { review, is_sensitive, comparison } => {
                    approval.review = Some(changes::review(review, is_sensitive));
                    approval.comparison = comparison.map(|it| changes::comparison(it.folders, it.notices));
                }
                turn::About::Offer { why } => approval.offer = Some(proto::Offer { why }),
                turn::About::Rounds { count, usage } => {
                    approval.rounds = Some(proto::Rounds { count: count as u32, usage: Some(usage.into()) })
                }
            }
            Wire::Approval(approval)
        }
        Event::Execute => Wire::Execute(proto::Execute {}),
        Event::Changes(listing) => Wire::Changes(changes::change_set(*listing)),
        Event::Log(line) => Wire::Log(line),
        Event::Preview(request) => Wire::Preview(request),
        Event::Finished(end) => Wire::Finished(finished(Ending::from(&end))),
        Event::Rejected(failure) => return Err(failure.into()),
    };
    Ok(RunEvent { event: Some(event) })
}

pub(super) fn finished(Ending { severity, finish, message, usage, is_yes, .. }: Ending) -> proto::Finished {
    let outcome = match severity {
        None => proto::Outcome::Complete,
        Some(Severity::Failed) => proto::Outcome::Failed,
        Some(Severity::Invalid) => proto::Outcome::Invalid,
        Some(Severity::Incomplete) => proto::Outcome::Incomplete,
        Some(Severity::Refused) => proto::Outcome::Refused,
        Some(Severity::Interrupted) => proto::Outcome::Interrupted,
    };
    proto::Finished {
        outcome: outcome.into(),
        finish: finish.to_string(),
        message,
        usage: Some(usage.into()),
        yes: is_yes,
    }
}

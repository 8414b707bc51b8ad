//! Sub-agents: read-only turns that answer to the turn that started them.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Asker, Event, Events, Keeping, Options, RunRequest, Services, ToolReport, judge::inherited, run::Run};
use crate::{
    context::{Continuation, Input},
    domain::{Effects, Usage},
    failure::Failure,
    log::RequestLog,
    policy::Rights,
    tool::{Outcome, STOPPED},
};

const TASK: &str = "You are a sub-agent with one task, and can only read. Do not try to gain more rights or to go \
                    beyond the task. Reply with your findings alone.";

/// Takes a turn. Boxed, as a turn's future would otherwise contain itself.
pub type TakeTurn = fn(Arc<Services>, RunRequest, Events) -> BoxFuture<'static, ()>;

/// Those of one turn.
pub struct SubAgents {
    take_turn: TakeTurn,
    started: AtomicUsize,
}

impl SubAgents {
    pub fn new(take_turn: TakeTurn) -> Self {
        Self { take_turn, started: AtomicUsize::new(0) }
    }

    /// Returns its answer, unless it was interrupted along with its parent, and what it spent.
    pub async fn run(&self, parent: &Run, prompt: String, rights: &Rights) -> (Option<Outcome>, Usage) {
        let (tools, failed) = (&parent.settings.tools, |cause: &str| (Some(Outcome::failed(cause)), Usage::default()));
        if self.started.fetch_add(1, Ordering::Relaxed) >= tools.max_agents {
            let most = tools.max_agents;
            return failed(&format!("no more than {most} sub-agents may run for one question (ASH_MAX_AGENTS)"));
        }
        let suffix: String = (0..6).map(|_| fastrand::alphanumeric()).collect();
        let (id, cancel) = (format!("{}.{suffix}", parent.conversation.id), CancellationToken::new());
        let (events, mut heard) = Events::channel(RequestLog::new(format!("{}.{suffix}", parent.id())), cancel.clone());
        tokio::spawn((self.take_turn)(parent.services.clone(), request(parent, prompt, id.clone(), rights), events));
        let mut answer = String::new();
        let stop = parent.events.steering.stop();
        loop {
            let event = tokio::select! {
                event = heard.recv() => event.map(|event| *event),
                () = stop.cancelled(), if !cancel.is_cancelled() => {
                    cancel.cancel();
                    continue;
                }
                () = parent.events.abandoned(), if !cancel.is_cancelled() => {
                    cancel.cancel();
                    continue;
                }
            };
            match event {
                Some(Event::Text(text)) => answer += &text,
                Some(Event::Retracted(bytes)) => answer.truncate(answer.len().saturating_sub(bytes)),
                Some(Event::Notice(notice)) => parent.events.notice(format!("{id}: {notice}")).await,
                Some(Event::Shortfall(notice)) => parent.events.send(Event::Shortfall(format!("{id}: {notice}"))).await,
                Some(Event::Tool(report)) => {
                    parent
                        .events
                        .send(Event::Tool(ToolReport { call: format!("{id}: {}", report.call), ..report }))
                        .await;
                }
                Some(Event::Rejected(failure)) => return failed(&failure.to_string()),
                Some(Event::Finished(end)) if matches!(end.failure, Some(Failure::Interrupted)) => {
                    let stopped = Some(Outcome::failed(STOPPED)).filter(|_| stop.is_cancelled());
                    return (stopped, end.usage);
                }
                Some(Event::Finished(end)) => {
                    let answered = Outcome::capped(answer.as_bytes(), tools.output_max);
                    return (Some(end.failure.into_iter().fold(answered, Outcome::ending_in)), end.usage);
                }
                Some(_) => {}
                None => return failed("the sub-agent ended without an answer"),
            }
        }
    }
}

fn request(parent: &Run, prompt: String, id: String, rights: &Rights) -> RunRequest {
    RunRequest {
        caller: parent.settings.caller.clone(),
        asker: Asker::SubAgent {
            job: parent.asker.job().cloned(),
            inherited: inherited(rights),
            opened: rights.consents.iter().filter(|consent| consent.opens_a_path()).cloned().collect(),
            view: parent.view.clone(),
        },
        input: Input { words: prompt, task: vec![TASK.into()], ..Input::default() },
        conversation: Continuation::Child(id),
        options: Options {
            grants: Effects::new(),
            keeping: Keeping::Discard,
            check: None,
            wants_yes_or_no: false,
            ..parent.options.clone()
        },
    }
}

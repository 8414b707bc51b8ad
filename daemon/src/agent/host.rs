//! What tools need from the rows above theirs: sub-agents and the scheduler.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Continuation, Event, Events, Lineage, Request, Services, ToolReport};
use crate::{
    config::{Settings, Target},
    domain::{Inherited, Usage},
    log::RequestLog,
    policy::{self, JobAction},
    tool::{Host, Outcome},
};

const TASK: &str = "You are a sub-agent with one task, and can only read. Do not try to gain more rights or to go \
                    beyond the task. Reply with your findings alone.";

/// The conversation whose model is creating or changing a job.
pub struct Author<'a> {
    pub settings: &'a Settings,
    pub target: &'a Target,
    pub inherited: Inherited,
}

/// Wired in at start-up, since the scheduler is built on runs.
pub trait Scheduling: Send + Sync {
    fn perform<'a>(&'a self, action: JobAction, author: Author<'a>) -> BoxFuture<'a, Outcome>;
}

/// One run's sub-agents.
#[derive(Default)]
pub struct Brood {
    started: AtomicUsize,
    usage: Mutex<Usage>,
}

impl Brood {
    pub fn usage(&self) -> Usage {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct RunHost<'a> {
    pub services: &'a Arc<Services>,
    pub events: &'a Events,
    pub request: &'a Request,
    pub conversation: &'a str,
    pub brood: &'a Brood,
    pub author: Author<'a>,
}

impl Host for RunHost<'_> {
    fn schedule(&self, action: JobAction) -> BoxFuture<'_, Outcome> {
        let author = Author { inherited: self.author.inherited.clone(), ..self.author };
        match self.services.scheduling.get() {
            Some(scheduler) => scheduler.perform(action, author),
            None => Box::pin(std::future::ready(Outcome::failed("the scheduler is not running"))),
        }
    }

    fn call_mcp(&self, call: policy::McpCall) -> BoxFuture<'_, Outcome> {
        Box::pin(self.services.call_mcp(call, self.author.settings))
    }

    fn delegate(&self, prompt: String) -> BoxFuture<'_, Outcome> {
        Box::pin(self.run_child(prompt))
    }
}

impl RunHost<'_> {
    /// Dropping this future drops the child's listener, which interrupts it.
    async fn run_child(&self, prompt: String) -> Outcome {
        let tools = &self.author.settings.tools;
        if self.brood.started.fetch_add(1, Ordering::Relaxed) >= tools.max_agents {
            return Outcome::failed(format!(
                "no more than {} sub-agents may run for one question (ASH_MAX_AGENTS)",
                tools.max_agents
            ));
        }
        let suffix: String = (0..6).map(|_| fastrand::alphanumeric()).collect();
        let id = format!("{}.{suffix}", self.conversation);
        let (events, mut heard) =
            Events::channel(RequestLog::new(format!("{}.{suffix}", self.events.log.id())), CancellationToken::new());
        tokio::spawn(child(self.services.clone(), self.child_request(prompt, id.clone()), events));
        let (mut answer, told_already) = (String::new(), policy::warnings(self.author.settings));
        while let Some(event) = heard.recv().await {
            match event {
                Event::Text(text) => answer += &text,
                Event::Notice(notice) if !told_already.contains(&notice) => {
                    self.events.notice(format!("{id}: {notice}")).await
                }
                Event::Tool(report) => {
                    self.events.send(Event::Tool(ToolReport { call: format!("{id}: {}", report.call), ..report })).await
                }
                Event::Rejected(failure) => return Outcome::failed(failure),
                Event::Finished(end) => {
                    *self.brood.usage.lock().unwrap_or_else(PoisonError::into_inner) += end.usage;
                    let answered = Outcome::capped(answer.as_bytes(), tools.output_max);
                    return end.failure.into_iter().fold(answered, Outcome::ending_in);
                }
                _ => {}
            }
        }
        Outcome::failed("the sub-agent ended without an answer")
    }

    fn child_request(&self, prompt: String, id: String) -> Request {
        let mut caller = self.request.caller.clone();
        caller.env.retain(|name, _| !["ASH_SESSION_ID", "ASH_VERBOSE"].contains(&name.as_str()));
        caller.env.insert("ASH_CHILD_AGENT".into(), "1".into());
        Request {
            words: prompt,
            conversation: Continuation::Child(id),
            model: self.request.model.clone(),
            task: vec![TASK.into()],
            priority: self.request.priority,
            redact: self.request.redact,
            save: false,
            lineage: Lineage { job: self.request.lineage.job.clone(), inherited: Some(self.author.inherited.clone()) },
            ..Request::new(caller)
        }
    }
}

/// Boxed, as a run's future would otherwise contain itself.
fn child(services: Arc<Services>, request: Request, events: Events) -> BoxFuture<'static, ()> {
    Box::pin(async move { super::run(&services, request, events).await })
}

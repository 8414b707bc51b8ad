//! Sub-agents: read-only runs that answer to the turn that started them.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Event, Events, Lineage, Request, Services, ToolReport};
use crate::{
    context::{Continuation, Input},
    domain::Usage,
    jobs::Author,
    log::RequestLog,
    policy,
    tool::Outcome,
};

const TASK: &str = "You are a sub-agent with one task, and can only read. Do not try to gain more rights or to go \
                    beyond the task. Reply with your findings alone.";

/// One run's sub-agents.
#[derive(Default)]
pub struct Tally {
    started: AtomicUsize,
    usage: Mutex<Usage>,
}

impl Tally {
    pub fn usage(&self) -> Usage {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Parent<'a> {
    pub services: &'a Arc<Services>,
    pub events: &'a Events,
    pub request: &'a Request,
    pub conversation: &'a str,
    pub tally: &'a Tally,
    pub author: Author<'a>,
}

impl Parent<'_> {
    /// Dropping this future drops the child's listener, which interrupts it.
    pub async fn run_child(&self, prompt: String) -> Outcome {
        let tools = &self.author.settings.tools;
        if self.tally.started.fetch_add(1, Ordering::Relaxed) >= tools.max_agents {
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
                    *self.tally.usage.lock().unwrap_or_else(PoisonError::into_inner) += end.usage;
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
            input: Input { words: prompt, task: vec![TASK.into()], ..Input::default() },
            conversation: Continuation::Child(id),
            model: self.request.model.clone(),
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

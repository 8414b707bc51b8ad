//! Gets one reply from the model, within the budget and the rate.

use std::{sync::Arc, time::Duration};

use ash_shared::terminal_text::shorten;

use super::{
    Event,
    machine::{Input, MAX_HINTED_WAIT, Sending, Setback},
    recorder::Recorder,
    relay::Relay,
    run::Run,
};
use crate::{
    config::Retry,
    context::Instructions,
    domain::{Assistant, Message, ToolSpec, Turn, Usage},
    failure::Failure,
    limit::{Rate, Ticket},
    log::Payload,
    policy,
    provider::{self, Class, ProviderError, Reply, ReplyStream},
};

/// A shorter wait in the queue is not worth a line.
const NOTICEABLE: Duration = Duration::from_millis(500);
const BYTES_PER_TOKEN: usize = 4;

/// A turn's exchanges with its model.
pub struct Dialogue<'a> {
    run: &'a Run,
    instructions: &'a Instructions,
    pub tools: Arc<Vec<ToolSpec>>,
    /// Earlier turns, then this one.
    messages: Vec<Message>,
    /// How many of the messages are from earlier turns.
    earlier: usize,
    pub relay: Relay,
}

enum NoReply {
    Provider(ProviderError),
    Stopped(Failure),
}

impl<'a> Dialogue<'a> {
    pub fn new(run: &'a Run, instructions: &'a Instructions, tools: Arc<Vec<ToolSpec>>, earlier: Vec<Message>) -> Self {
        let relay = Relay::new(instructions.schema.is_some());
        Self { run, instructions, tools, earlier: earlier.len(), messages: earlier, relay }
    }

    pub fn everything(&self) -> Sending {
        Sending { earlier_turns: self.earlier > 0, tools: self.offers_tools() }
    }

    pub fn offers_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn has_schema(&self) -> bool {
        self.instructions.schema.is_some()
    }

    pub fn preview(&mut self, turn: &Turn) -> Result<String, Failure> {
        self.compose(self.everything(), turn);
        let target = &self.run.chosen.target;
        let preview = provider::preview(target, &self.request());
        preview.map(|preview| format!("{preview:#}")).map_err(|error| Failure::provider(&error, target, false))
    }

    pub async fn ask(&mut self, sending: Sending, tries: u32, recorder: &mut Recorder<'_>) -> Input {
        self.compose(sending, recorder.turn());
        // Out here, so that they outlive an interruption.
        let (run, mut ticket, mut stream) = (self.run, None, None);
        let heard = tokio::select! {
            biased;
            () = run.events.abandoned() => Err(NoReply::Stopped(Failure::Interrupted)),
            heard = self.exchange(&mut ticket, &mut stream) => heard,
        };
        let (text, reply) = (self.relay.take_reply(), stream.map(ReplyStream::into_reply));
        if let Some(reply) = &reply {
            recorder.spent(reply.usage, || self.estimate(&text));
        }
        match heard {
            Ok(()) => {
                let Reply { calls, native, stop, .. } = reply.unwrap_or_default();
                log!(info, "run.reply", text = %Payload(&text), calls = calls.len());
                Input::Replied { message: Assistant { text, calls, native }, stop }
            }
            Err(NoReply::Stopped(failure)) => Input::Stopped { failure, partial: text },
            Err(NoReply::Provider(error)) => {
                self.relay.forget(&text);
                Input::ProviderFailed { setback: setback(run, &error, ticket, tries, !text.is_empty()), partial: text }
            }
        }
    }

    fn compose(&mut self, sending: Sending, turn: &Turn) {
        if !sending.earlier_turns {
            self.earlier = 0;
        }
        if !sending.tools {
            self.tools = Arc::default();
        }
        self.messages.truncate(self.earlier);
        self.messages.extend(turn.messages());
    }

    fn request(&self) -> provider::Request<'_> {
        provider::Request {
            system: &self.instructions.system,
            messages: &self.messages,
            tools: &self.tools,
            schema: self.instructions.schema.as_ref().map(|schema| &schema.value),
            temperature: self.instructions.temperature,
            stream: self.run.settings.stream,
            cache: self.run.settings.cache,
        }
    }

    async fn exchange(&mut self, ticket: &mut Option<Ticket>, stream: &mut Option<ReplyStream>) -> Result<(), NoReply> {
        let Run { services, events, settings, chosen, .. } = self.run;
        check_budget(self.run).await.map_err(NoReply::Stopped)?;
        *ticket = Some(queue(self.run).await.map_err(NoReply::Stopped)?);
        events.send(Event::Waiting(chosen.target.model.clone())).await;
        let sent = provider::send(&services.http, settings, &chosen.target, &self.request()).await;
        let (stream, limit) = (stream.insert(sent.map_err(NoReply::Provider)?), chosen.limits.answer_chars());
        let is_whole = self.relay.listen(stream, events, limit).await.map_err(NoReply::Provider)?;
        if is_whole { Ok(()) } else { Err(NoReply::Stopped(Failure::TooLong(limit))) }
    }

    fn estimate(&self, reply: &str) -> Usage {
        let sent = self.instructions.system.len() + self.messages.iter().map(|it| it.text().len()).sum::<usize>();
        let [input, output] = [sent, reply.len()].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN) as u64);
        Usage { input, output, ..Usage::default() }
    }
}

/// Also passes on what the error means for other runs: a pause, or a key that is no good.
fn setback(run: &Run, error: &ProviderError, ticket: Option<Ticket>, tries: u32, begun: bool) -> Setback {
    let (target, class) = (&run.chosen.target, error.class());
    let wait = match class {
        Class::Transient(Some(hint)) | Class::RateLimited(Some(hint)) => hint,
        _ => backoff(&run.settings.retry, tries),
    };
    if let (Class::RateLimited(_), Some(ticket)) = (class, ticket) {
        ticket.pause(wait.min(MAX_HINTED_WAIT));
    }
    if let Some(key) = target.key.as_ref().filter(|_| error.is_about_key()) {
        run.services.targets.forget_key(key);
    }
    let explained = shorten(&error.explain(target), 160);
    let cause = explained.rsplit_once(". ").map_or(&*explained, |(cause, _advice)| cause).into();
    Setback { class, cause, wait, failure: Failure::provider(error, target, begun) }
}

async fn check_budget(run: &Run) -> Result<(), Failure> {
    let budgets = [run.settings.file.limits.tokens_per_day, run.chosen.limits.tokens_per_day]
        .map(|budget| budget.filter(|&budget| budget > 0));
    if budgets == [None, None] {
        return Ok(());
    }
    let (in_all, with_provider) = run.services.store.spent_today(run.chosen.target.name.clone()).await?;
    let exceeded = budgets
        .into_iter()
        .zip([in_all, with_provider])
        .find_map(|(budget, spent)| Some((budget.filter(|&budget| spent >= budget)?, spent)));
    exceeded.map_or(Ok(()), |(budget, spent)| Err(Failure::Budget { budget, spent }))
}

async fn queue(run: &Run) -> Result<Ticket, Failure> {
    let target = &run.chosen.target;
    let rate = Rate::new(&run.chosen.limits, policy::is_local(&target.endpoint, false));
    let mut ticket = run.services.limiter.join(target.origin(), rate, run.options.priority);
    let admitted = match tokio::time::timeout(NOTICEABLE, ticket.admit()).await {
        Ok(admitted) => admitted,
        Err(_) => {
            run.events.notice(format!("waiting for {}, as {}", target.name, ticket.hold())).await;
            run.events.send(Event::Waiting("a turn in the queue".into())).await;
            ticket.admit().await
        }
    };
    admitted.map(|()| ticket).map_err(|hold| Failure::Rate { provider: target.name.clone(), hold })
}

/// Doubles with each try, less up to a quarter so that callers who failed together do not return together.
fn backoff(retry: &Retry, tries: u32) -> Duration {
    retry.base_delay.saturating_mul(1 << (tries - 1).min(20)).min(retry.max_delay).mul_f64(1.0 - fastrand::f64() / 4.0)
}

//! One call to the provider, within the budgets and the rate.

use std::{collections::HashSet, time::Duration};

use ash_shared::terminal_text::shorten;

use super::{
    Event, budget,
    machine::{MAX_HINTED_WAIT, Setback},
    recorder::Recorder,
    relay::Relay,
    run::Run,
};
use crate::{
    config::Retry,
    context::tokens,
    domain::{Assistant, Usage},
    failure::Failure,
    limit::{Rate, Ticket},
    log::Payload,
    policy,
    provider::{self, Class, ProviderError, Reply, ReplyStream, Request, Stop},
    target::Profile,
};

/// A shorter wait in the queue is not worth a line.
const NOTICEABLE: Duration = Duration::from_millis(500);
const BYTES_PER_TOKEN: usize = 4;

pub struct Exchange<'a, 'r> {
    pub run: &'a Run,
    pub profile: &'a Profile,
    pub relay: &'a mut Relay,
    pub recorder: &'a mut Recorder<'r>,
    pub told: &'a mut Told,
    /// Of all that `relay` takes in.
    pub max_chars: usize,
}

pub struct Heard {
    pub message: Assistant,
    pub stop: Option<Stop>,
    /// As the provider counted them.
    pub input_tokens: u64,
}

/// Each with as much of the reply as arrived.
pub enum NoReply {
    /// The ticket is that of the call.
    Provider(ProviderError, Option<Ticket>, String),
    Stopped(Failure, String),
}

/// The notices of a turn, so that no round repeats one.
#[derive(Default)]
pub struct Told(HashSet<String>);

impl Told {
    pub async fn once(&mut self, run: &Run, event: fn(String) -> Event, text: String) {
        if self.0.insert(text.clone()) {
            run.events.send(event(text)).await;
        }
    }
}

impl Exchange<'_, '_> {
    /// `awaited` names what the user is waiting for.
    pub async fn send(&mut self, request: &Request<'_>, awaited: String) -> Result<Heard, NoReply> {
        // Out here, so that they outlive an interruption.
        let (run, mut ticket, mut stream) = (self.run, None, None);
        let heard = tokio::select! {
            biased;
            () = run.events.abandoned() => Err(Failure::Interrupted),
            heard = self.listen_to_the_end(request, awaited, &mut ticket, &mut stream) => heard,
        };
        let (text, reply) = (self.relay.take_reply(), stream.map(ReplyStream::into_reply));
        if let Some(reply) = &reply {
            // Others need not wait for its prices.
            ticket.take_if(|_| matches!(heard, Ok(Ok(()))));
            self.account(request, reply, &text).await;
        }
        match heard {
            Ok(Ok(())) => {
                let input_tokens = reply.as_ref().map_or(0, Reply::input_tokens);
                let Reply { calls, native, stop, .. } = reply.unwrap_or_default();
                log!(info, "run.reply", text = %Payload(&text), calls = calls.len());
                Ok(Heard { message: Assistant { text, calls, native }, stop, input_tokens })
            }
            Ok(Err(error)) => Err(NoReply::Provider(error, ticket, text)),
            Err(failure) => Err(NoReply::Stopped(failure, text)),
        }
    }

    /// `earlier` is the reply that the request continues. It is taken once the call has begun.
    pub(super) async fn listen(
        &mut self,
        request: &Request<'_>,
        awaited: String,
        ticket: &mut Option<Ticket>,
        stream: &mut Option<ReplyStream>,
        earlier: &mut Option<ReplyStream>,
    ) -> Result<Result<(), ProviderError>, Failure> {
        let run @ Run { services, events, settings, .. } = self.run;
        budget::check(run, self.profile).await?;
        *ticket = Some(queue(run).await?);
        events.send(Event::Waiting(awaited)).await;
        // Boxed, so that a reply does not carry the room for this for as long as it streams.
        let (stream, changes) = match Box::pin(provider::send(&services.http, settings, run.target(), request)).await {
            Ok((begun, changes)) => match earlier.take() {
                Some(earlier) => (stream.insert(earlier.continued_by(begun)), changes),
                None => (stream.insert(begun), changes),
            },
            Err(error) => return Ok(Err(error)),
        };
        for notice in changes.notices {
            self.told.once(run, Event::Notice, notice).await;
        }
        if let Some(shortfall) = changes.shortfall {
            self.told.once(run, Event::Shortfall, shortfall).await;
        }
        let limit = self.max_chars;
        match self.relay.listen(stream, events, limit).await {
            Ok(false) => Err(Failure::TooLong(limit)),
            listened => Ok(listened.map(drop)),
        }
    }

    /// A call that reported nothing, or was cut before it had reported all, still draws on the budgets, by an estimate.
    pub(super) async fn account(&mut self, request: &Request<'_>, reply: &Reply, text: &str) {
        let (run, profile, reported) = (self.run, self.profile, reply.usage);
        if reply.stop.is_some() {
            budget::learn_prices(run, profile, reported).await;
        }
        let estimate = (reply.stop.is_none() || reported.input == 0).then(|| {
            let sent = request.system.len() + request.messages.iter().map(|it| it.text().len()).sum::<usize>();
            let calls: usize = reply.calls.iter().map(|call| call.arguments.len()).sum();
            let counted = reply.earlier.map_or(0, |earlier| earlier.bytes);
            let written = (text.len() + reply.reasoning_bytes + calls).saturating_sub(counted);
            let [sent, written] = [sent, written].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN) as u64);
            let input = if reported.input > 0 { reported.input } else { sent + tokens::of_tools(request.tools) };
            Usage { input, output: written.max(reported.output), ..reported }
        });
        let charge = budget::cost_of(run.target(), profile, estimate.or(reply.billed).unwrap_or(reported));
        if let Some(notice) = charge.is_none().then(|| budget::uncounted(run, profile)).flatten() {
            self.told.once(run, Event::Notice, notice).await;
        }
        self.recorder.spent(reported, estimate, charge);
    }
}

/// Also passes on what the error means for other runs: a pause, or a key that is no good.
pub fn setback(run: &Run, error: &ProviderError, ticket: Option<Ticket>, tries: u32, begun: bool) -> Setback {
    let (target, class) = (run.target(), error.class());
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

async fn queue(run: &Run) -> Result<Ticket, Failure> {
    let target = run.target();
    let rate = Rate::new(&run.chosen.limits, policy::is_local(&target.endpoint, false) && !run.chosen.is_relayed);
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

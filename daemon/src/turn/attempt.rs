//! Gets one reply from the model: within the budget and the rate, trying again while nothing has been shown.

use std::time::Duration;

use ash_shared::terminal_text::shorten;

use super::{Event, driver::Turn};
use crate::{
    config::Retry,
    domain::Usage,
    failure::Failure,
    limit::{Rate, Ticket},
    policy,
    provider::{self, Class, ProviderError, Reply},
};

/// A provider that asks for a longer wait than this has refused.
const MAX_HINTED_WAIT: Duration = Duration::from_secs(120);
/// A shorter wait in the queue is not worth a line.
const NOTICEABLE: Duration = Duration::from_millis(500);
const BYTES_PER_TOKEN: usize = 4;

impl Turn<'_> {
    pub async fn ask(&mut self) -> Result<Reply, Failure> {
        let mut tries = 1;
        loop {
            self.check_budget().await?;
            let ticket = self.queue().await?;
            let error = match self.attempt().await? {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let (class, shown) = (error.class(), !self.answer.current().is_empty());
            let wait = |hint: Option<Duration>| hint.unwrap_or_else(|| backoff(&self.settings.retry, tries));
            if let Class::RateLimited(hint) = class {
                ticket.pause(wait(hint).min(MAX_HINTED_WAIT));
            }
            drop(ticket);
            match class {
                Class::Transient(hint) | Class::RateLimited(hint)
                    if !shown
                        && tries < self.settings.retry.attempts
                        && hint.is_none_or(|hint| hint <= MAX_HINTED_WAIT) =>
                {
                    let wait = wait(hint);
                    log!(warn, "provider.retry", tries, wait_ms = wait.as_millis() as u64);
                    let cause = shorten(&error.explain(&self.chosen.target), 160);
                    let cause = cause.rsplit_once(". ").map_or(&*cause, |(cause, _advice)| cause);
                    self.events.notice(format!("{cause}; trying again in {:.1}s", wait.as_secs_f64())).await;
                    tokio::time::sleep(wait).await;
                    tries += 1;
                }
                Class::Overflow if !shown && self.earlier > 0 => {
                    self.messages.drain(..std::mem::take(&mut self.earlier));
                    self.events
                        .notice("the conversation is too long for the model, so its earlier turns are not sent")
                        .await;
                }
                Class::NoTools if !shown && !self.tools.specs().is_empty() => {
                    self.tools = Default::default();
                    let model = &self.chosen.target.model;
                    self.events
                        .notice(format!("{model} cannot use tools, so it answers without looking at this machine"))
                        .await;
                }
                _ => {
                    if let (Class::Fatal, Some(key)) = (class, &self.chosen.target.key) {
                        self.services.targets.forget_key(key);
                    }
                    if let Class::RateLimited(Some(hint)) = class {
                        self.events.notice(format!("the provider asks for a wait of {}s", hint.as_secs().max(1))).await;
                    }
                    return Err(Failure::provider(&error, &self.chosen.target, shown));
                }
            }
        }
    }

    async fn attempt(&mut self) -> Result<Result<Reply, ProviderError>, Failure> {
        let target = &self.chosen.target;
        self.events.send(Event::Waiting(target.model.clone())).await;
        let mut stream = match provider::send(&self.services.http, self.settings, target, &self.request()).await {
            Ok(stream) => stream,
            Err(error) => return Ok(Err(error)),
        };
        self.unmetered = true;
        let limit = self.chosen.limits.answer_chars();
        let heard = self.answer.listen(&mut stream, self.events, limit).await;
        let reply = stream.into_reply();
        self.meter(reply.usage);
        match heard {
            Ok(false) => Err(Failure::TooLong(limit)),
            heard => Ok(heard.map(|_| reply)),
        }
    }

    /// Counts the call in progress. One that reported nothing, such as a cut one, still draws on the budget.
    pub fn meter(&mut self, reported: Usage) {
        if std::mem::take(&mut self.unmetered) {
            let sent = self.system.len() + self.messages.iter().map(|message| message.text().len()).sum::<usize>();
            let [input, output] =
                [sent, self.answer.current().len()].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN) as u64);
            self.usage += reported;
            self.unrecorded.usage +=
                if reported == Usage::default() { Usage { input, output, cached: 0 } } else { reported };
            self.unrecorded.calls += 1;
        }
    }

    /// The last call's tokens go into the turn's own commit; those of earlier calls are stored here.
    async fn check_budget(&mut self) -> Result<(), Failure> {
        let store = &self.services.store;
        if self.unrecorded.calls > 0 {
            store.spend(self.take_spending()).await?;
        }
        let budgets = [self.settings.file.limits.tokens_per_day, self.chosen.limits.tokens_per_day]
            .map(|budget| budget.filter(|&budget| budget > 0));
        if budgets == [None, None] {
            return Ok(());
        }
        let (in_all, with_provider) = store.spent_today(self.chosen.target.name.clone()).await?;
        let exceeded = budgets
            .into_iter()
            .zip([in_all, with_provider])
            .find_map(|(budget, spent)| Some((budget.filter(|&budget| spent >= budget)?, spent)));
        exceeded.map_or(Ok(()), |(budget, spent)| Err(Failure::Budget { budget, spent }))
    }

    pub fn take_spending(&mut self) -> crate::store::Spending {
        let spending = self.unrecorded.clone();
        (self.unrecorded.calls, self.unrecorded.usage) = Default::default();
        spending
    }

    async fn queue(&self) -> Result<Ticket, Failure> {
        let target = &self.chosen.target;
        let rate = Rate::new(&self.chosen.limits, policy::is_local(&target.endpoint, false));
        let mut ticket = self.services.limiter.join(target.origin(), rate, self.asked.priority);
        let admitted = match tokio::time::timeout(NOTICEABLE, ticket.admit()).await {
            Ok(admitted) => admitted,
            Err(_) => {
                self.events.notice(format!("waiting for {}, as {}", target.name, ticket.hold())).await;
                self.events.send(Event::Waiting("a turn in the queue".into())).await;
                ticket.admit().await
            }
        };
        admitted.map(|()| ticket).map_err(|hold| Failure::Rate { provider: target.name.clone(), hold })
    }
}

/// Doubles with each try, less up to a quarter so that callers who failed together do not return together.
fn backoff(retry: &Retry, tries: u32) -> Duration {
    retry.base_delay.saturating_mul(1 << (tries - 1).min(20)).min(retry.max_delay).mul_f64(1.0 - fastrand::f64() / 4.0)
}

//! A reply that takes several calls, as the provider ends each with a token for the next. Each is a call like any other
//! to the budgets and the rate.

use super::{
    exchange::{Exchange, setback},
    machine::MAX_HINTED_WAIT,
};
use crate::{
    failure::Failure,
    limit::Ticket,
    provider::{Class, ProviderError, ReplyStream, Request},
};

/// Each call is charged for the whole request again, and for all of the reply so far.
const MAX_CONTINUATIONS: usize = 16;

impl Exchange<'_, '_> {
    /// All calls but the one that is left in `stream` have been accounted for.
    pub(super) async fn listen_to_the_end(
        &mut self,
        request: &Request<'_>,
        awaited: String,
        ticket: &mut Option<Ticket>,
        stream: &mut Option<ReplyStream>,
    ) -> Result<Result<(), ProviderError>, Failure> {
        let mut heard = self.listen(request, awaited.clone(), ticket, stream, &mut None).await?;
        let mut used = Vec::new();
        let mut output_tokens = 0_u64;
        while let Some(reply) = stream.as_ref().map(ReplyStream::reply)
            && let Some(token) = reply.continuation.clone()
            && heard.as_ref().err().is_none_or(is_passing)
        {
            // The same token would bring the same text again.
            if used.contains(&token) {
                break;
            }
            if used.len() == MAX_CONTINUATIONS {
                return Err(Failure::Stopped(format!("it was not done after {MAX_CONTINUATIONS} continuations")));
            }
            output_tokens = output_tokens.saturating_add(reply.usage.output);
            if request.controls.max_tokens.is_some_and(|most| output_tokens >= most) {
                return Err(Failure::TokenLimit);
            }
            self.account(request, reply, &reply.text).await;
            let request = Request { continuation: Some(&token), ..*request };
            // Boxed, so that the usual reply does not carry the room for this.
            heard = Box::pin(self.resume(&request, &awaited, ticket, stream)).await?;
            used.push(token);
        }
        Ok(heard)
    }

    /// A call that fails before it brings anything is tried again here, as the turn could only start the reply afresh.
    async fn resume(
        &mut self,
        request: &Request<'_>,
        awaited: &str,
        ticket: &mut Option<Ticket>,
        stream: &mut Option<ReplyStream>,
    ) -> Result<Result<(), ProviderError>, Failure> {
        let mut earlier = stream.take();
        self.recorder.flush_spent().await;
        let mut tries = 0;
        loop {
            tries += 1;
            // The next may have to wait for its place.
            *ticket = None;
            let heard = self.listen(request, awaited.into(), ticket, stream, &mut earlier).await?;
            let may_retry = earlier.is_some() && tries < self.run.settings.retry.attempts;
            let Some(error) = heard.as_ref().err().filter(|error| may_retry && is_passing(error)) else {
                return Ok(heard);
            };
            let wait = setback(self.run, error, ticket.take(), tries, true).wait;
            if wait > MAX_HINTED_WAIT {
                return Ok(heard);
            }
            log!(warn, "provider.continuation_retry", wait_ms = wait.as_millis() as u64);
            tokio::time::sleep(wait).await;
        }
    }
}

fn is_passing(error: &ProviderError) -> bool {
    matches!(error.class(), Class::Transient(_) | Class::RateLimited(_) | Class::Unreachable)
}

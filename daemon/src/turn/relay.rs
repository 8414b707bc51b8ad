//! Relays a model's text to the listener, stripped and capped.

use ash_shared::terminal_text::{Stripper, strip};
use futures_util::FutureExt;

use super::{Event, Events};
use crate::provider::{Piece, ProviderError, ReplyStream};

/// Keeps one message well under the size that gRPC clients accept by default.
const MAX_EVENT_BYTES: usize = 256 << 10;
/// Text that arrives faster than it can be relayed piece by piece leaves in batches of about this size.
const BATCH_BYTES: usize = 16 << 10;
/// More than a line of progress shows.
const REASONING_BYTES: usize = 400;

const WAS_REASONING: &str =
    "the model has ended that with </think>, so it was reasoning. ash will now wait for that tag";
const LEFT_OUT: &str = "the model wrote </think>, so what came before is left out as reasoning";

/// The text of one run, over all its rounds.
#[derive(Default)]
pub struct Relay {
    /// The reply being read.
    current: String,
    /// Text that the listener has not taken yet. It waits here, within the cap, so a slow reader holds up no provider.
    unsent: String,
    /// Due before the next text, if there is any more.
    separator: &'static str,
    /// The last two characters so far.
    ending: [char; 2],
    chars: usize,
    /// Nothing is relayed, as the answer must be checked first.
    held: bool,
}

impl Relay {
    pub fn new(held: bool) -> Self {
        Self { held, ..Self::default() }
    }

    /// Lets a held answer through, in this form.
    pub fn release(&mut self, text: String) {
        self.unsent = text;
    }

    pub fn take_reply(&mut self) -> String {
        std::mem::take(&mut self.current)
    }

    /// A reply that broke off does not count toward the cap of the one that replaces it.
    pub fn forget(&mut self, reply: &str) {
        self.chars -= reply.chars().count();
    }

    /// Reads a reply to its end. `false` if it was cut at `max_chars` instead.
    pub async fn listen(
        &mut self,
        stream: &mut ReplyStream,
        events: &Events,
        max_chars: usize,
    ) -> Result<bool, ProviderError> {
        let heard = self.relay(stream, events, max_chars).await;
        // The last batch is shown while the turn is being stored.
        if let Some(Some(room)) = events.reserve().now_or_never().filter(|_| !self.unsent.is_empty()) {
            room.send(self.next_event().into());
        }
        heard
    }

    async fn relay(
        &mut self,
        stream: &mut ReplyStream,
        events: &Events,
        max_chars: usize,
    ) -> Result<bool, ProviderError> {
        let (mut stripper, mut piece, mut reasoning) = (Stripper::default(), String::new(), String::new());
        loop {
            let is_full = self.unsent.len() >= BATCH_BYTES;
            // Yielding lets the connection hand over what it has already read, and adds no wait if there is none.
            let lull = async {
                tokio::task::yield_now().await;
                events.reserve().await
            };
            tokio::select! {
                biased;
                Some(room) = events.reserve(), if is_full => room.send(self.next_event().into()),
                next = stream.next() => {
                    let text = match next? {
                        Some(Piece::Text(text)) => text,
                        Some(Piece::Reasoning(text) | Piece::Unsettled(text)) => {
                            self.reason(&mut reasoning, text, events);
                            continue;
                        }
                        Some(Piece::Retraction) => {
                            self.retract(events).await;
                            stripper = Stripper::default();
                            continue;
                        }
                        None => return Ok(true),
                    };
                    piece.clear();
                    stripper.push(text, &mut piece);
                    let excess = piece.char_indices().nth(max_chars - self.chars).map(|(at, _)| at);
                    self.append(&piece[..excess.unwrap_or(piece.len())]);
                    if excess.is_some() {
                        return Ok(false);
                    }
                }
                Some(room) = lull, if !is_full && !self.unsent.is_empty() => room.send(self.next_event().into()),
            }
        }
    }

    /// Only until the reply's text begins, as progress would break into that.
    fn reason(&self, so_far: &mut String, more: &str, events: &Events) {
        *so_far += more;
        so_far.drain(..so_far.ceil_char_boundary(so_far.len().saturating_sub(REASONING_BYTES)));
        if self.current.is_empty() {
            events.offer(Event::Reasoning(strip(so_far)));
        }
    }

    /// Takes back the reply so far, as far as that can still be done.
    async fn retract(&mut self, events: &Events) {
        let reply = self.take_reply();
        self.forget(&reply);
        let unsent = reply.len().min(self.unsent.len());
        self.unsent.truncate(self.unsent.len() - unsent);
        let was_sent = !self.held && unsent < reply.len();
        if was_sent {
            events.send(Event::Retracted(reply.len() - unsent)).await;
        }
        events.notice(if was_sent { WAS_REASONING } else { LEFT_OUT }).await;
    }

    /// Sets what a model said before calling tools apart from what it says afterwards.
    pub async fn end_paragraph(&mut self, events: &Events) {
        if self.chars > 0 && !self.held && self.separator.is_empty() {
            if self.ending[1] != '\n' {
                self.unsent.push('\n');
            }
            self.separator = if self.ending == ['\n'; 2] { "" } else { "\n" };
        }
        self.flush(events).await;
    }

    pub async fn flush(&mut self, events: &Events) {
        while !self.unsent.is_empty() {
            events.send(self.next_event()).await;
        }
    }

    fn append(&mut self, text: &str) {
        if !text.is_empty() {
            if !self.held {
                self.unsent += std::mem::take(&mut self.separator);
                self.unsent += text;
            }
            self.current += text;
            self.chars += text.chars().count();
            let mut last = text.chars().rev().chain([self.ending[1]]);
            let (end, before) = (last.next().unwrap_or_default(), last.next().unwrap_or_default());
            self.ending = [before, end];
        }
    }

    fn next_event(&mut self) -> Event {
        let rest = self.unsent.split_off(self.unsent.floor_char_boundary(MAX_EVENT_BYTES));
        Event::Text(std::mem::replace(&mut self.unsent, rest))
    }
}

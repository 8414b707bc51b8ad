//! Sorts a reply's text, as it arrives, into reasoning, tool calls and the answer.

mod piece;
mod python_call;
mod shapes;
mod sieve;
mod think;
mod unopened;
mod wrapped;

pub use piece::Piece;
pub use shapes::ANSWER_KEY;
pub use sieve::{Sieve, Wrapping};
use think::Splitter;
pub use unopened::Habits;

use super::{Reply, Stop};

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Reasoning,
    Unsettled,
    Retraction,
}

/// The default knows no tools, and takes only a whole `<think>` block for reasoning.
#[derive(Default)]
pub struct Reader {
    splitter: Splitter,
    sieve: Sieve,
    habits: Option<Habits>,
    /// Of the piece in `buffer`, until that is taken.
    ready: Option<Kind>,
    buffer: String,
    is_finished: bool,
}

impl Reader {
    pub fn new(sieve: Sieve, habits: Option<Habits>) -> Self {
        let splitter = habits.as_ref().map(|habits| Splitter::new(habits.unopened())).unwrap_or_default();
        Self { splitter, sieve, habits, ..Self::default() }
    }

    /// Whether [`Self::take`] has a piece. Once the reply `is_whole`, this adds any calls that its text has made.
    pub fn is_ready(&mut self, reply: &mut Reply, is_whole: bool) -> bool {
        if reply.reasoning_bytes > 0 {
            self.splitter.stop_expecting();
        }
        while self.ready.is_none() && !self.is_finished {
            self.buffer.clear();
            match self.splitter.next(&reply.text, is_whole) {
                Some(Piece::Text(text)) => self.sift(text),
                Some(Piece::Reasoning(text)) => self.keep(Kind::Reasoning, text),
                Some(Piece::Unsettled(text)) => self.keep(Kind::Unsettled, text),
                Some(Piece::Retraction) => {
                    self.sieve.restart();
                    self.ready = Some(Kind::Retraction);
                }
                None if is_whole => self.finish(reply),
                None => break,
            }
        }
        self.ready.is_some()
    }

    pub fn take(&mut self) -> Option<Piece<'_>> {
        Some(match self.ready.take()? {
            Kind::Text => Piece::Text(&self.buffer),
            Kind::Reasoning => Piece::Reasoning(&self.buffer),
            Kind::Unsettled => Piece::Unsettled(&self.buffer),
            Kind::Retraction => Piece::Retraction,
        })
    }

    fn keep(&mut self, kind: Kind, text: &str) {
        self.buffer += text;
        self.ready = Some(kind);
    }

    fn sift(&mut self, text: &str) {
        self.sieve.push(text, &mut self.buffer);
        if !self.buffer.is_empty() {
            self.ready = Some(Kind::Text);
        } else if self.sieve.is_holding() {
            self.keep(Kind::Unsettled, text);
        }
    }

    fn finish(&mut self, reply: &mut Reply) {
        self.is_finished = true;
        if let Some(habits) = self.habits.as_ref().filter(|_| reply.stop == Some(Stop::End)) {
            habits.note(self.splitter.has_closed_unopened());
        }
        self.sieve.finish(reply, &mut self.buffer);
        if !self.buffer.is_empty() {
            self.ready = Some(Kind::Text);
        }
    }
}

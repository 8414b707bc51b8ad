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
        // A reply that has broken off is asked for again, if none of it was shown.
        let is_whole = is_whole && (reply.stop.is_some() || !self.splitter.is_waiting());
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

    /// At least so many calls are written in the text that has been kept back.
    pub fn held_calls(&self) -> usize {
        self.sieve.held_calls()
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{unopened::Unopened, *};

    /// The answer, the calls and the stop, when the text arrives `step` characters at a time.
    fn read(text: &str, step: usize, unopened: Unopened, wrapping: Wrapping) -> (String, Vec<String>, Option<Stop>) {
        let sieve = Sieve::new(vec!["run".into()], wrapping);
        let mut reader = Reader { splitter: Splitter::new(unopened), sieve, ..Reader::default() };
        let mut reply = Reply { stop: Some(Stop::End), ..Reply::default() };
        let mut answer = String::new();
        let chars: Vec<_> = text.chars().collect();
        for (piece, is_whole) in chars.chunks(step).map(|piece| (piece, false)).chain([(&[][..], true)]) {
            reply.text.extend(piece);
            while reader.is_ready(&mut reply, is_whole) {
                match reader.take() {
                    Some(Piece::Text(text)) => answer += text,
                    Some(Piece::Retraction) => answer.clear(),
                    _ => {}
                }
            }
        }
        (answer, reply.calls.into_iter().map(|call| call.name + &call.arguments).collect(), reply.stop)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, ..ProptestConfig::default() })]

        #[test]
        fn no_text_panics_and_how_it_is_cut_changes_nothing(
            text in r#"(<think>|</think>|<tool_call>|</tool_call>|<function=run>|\{"answer": "|\{"name": "run", "arguments": \{\}\}|run\(|```|Okay, |\\u|d83d|[]é{}"'\\).<\n ]){0,7}"#,
            unopened in prop::sample::select(vec![Unopened::Never, Unopened::Unknown, Unopened::Known]),
            is_described: bool,
        ) {
            let wrapping = if is_described { Wrapping::Text } else { Wrapping::Plain };
            let whole = read(&text, usize::MAX, unopened, wrapping);
            prop_assert_eq!(read(&text, 1, unopened, wrapping), whole.clone());
            if !is_described && !text.contains("think>") && whole.1.is_empty() && whole.2 == Some(Stop::End) {
                prop_assert_eq!(whole.0, text);
            }
        }
    }
}

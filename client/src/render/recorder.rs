//! Keeps a run's answer and conversation for a command that acts on them.

use ash_proto::v1::{Finished, Usage, run_event::Event};

use super::{Display, retract, stream::Stream};
use crate::error::Error;

#[derive(Default)]
pub struct Recorder {
    pub answer: String,
    /// Known once the run has begun.
    pub conversation: Option<String>,
    /// The question's words, if a secret in them was masked.
    pub masked_words: Option<String>,
    pub model: String,
    /// Known once the daemon has ended the run.
    pub usage: Option<Usage>,
    pub has_changes: bool,
    shown: Stream,
    quiet: bool,
}

impl Recorder {
    /// One that shows everything but the answer.
    pub fn quiet() -> Self {
        Self { quiet: true, ..Self::default() }
    }
}

impl Display for Recorder {
    fn show(&mut self, event: Event) -> Result<(), Error> {
        match &event {
            Event::Accepted(run) => {
                (self.conversation, self.masked_words) = (Some(run.conversation.clone()), run.masked_words.clone());
                self.model.clone_from(&run.model);
            }
            Event::Substitute(model) => self.model.clone_from(model),
            Event::Changes(_) => self.has_changes = true,
            Event::Text(text) => self.answer += text,
            Event::Retracted(bytes) => retract(&mut self.answer, *bytes),
            _ => {}
        }
        if self.quiet && matches!(event, Event::Text(_)) { Ok(()) } else { self.shown.show(event) }
    }

    fn open_line(&self) -> &str {
        self.shown.open_line()
    }

    fn close(&mut self, end: Result<&Finished, &Error>) -> Result<(), Error> {
        self.usage = end.ok().and_then(|finished| finished.usage);
        self.shown.close(end)
    }
}

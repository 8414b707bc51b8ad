//! What an unattended run has said so far. There is one copy, and each follower holds only its place in it.

use ash_shared::terminal_text::shorten;
use tokio::sync::watch;

use super::{Event, Failure, Finished, Severity, ToolReport};
use crate::domain::Usage;

/// The answer needs no cap here, as `limits.max_answer_chars` is one.
const MAX_ASIDES: usize = 1000;
const MAX_NOTES: usize = 100;
const ASIDE_CHARS: usize = 1000;
const PIECE_BYTES: usize = 16 << 10;

const STATUSES: [(&str, Severity); 4] = [
    ("failed", Severity::Failed),
    ("incomplete", Severity::Incomplete),
    ("refused", Severity::Refused),
    ("interrupted", Severity::Interrupted),
];

/// The result of an unattended run.
#[derive(Clone, Debug, Default)]
pub struct Ended {
    pub run: String,
    pub conversation: Option<String>,
    pub answer: String,
    /// Notices, and refused calls with their reason.
    pub notes: Vec<String>,
    pub failure: Option<String>,
    /// "ok", "failed", "incomplete", "refused" or "interrupted".
    pub status: &'static str,
}

/// [`Finished`], in a form that many can be told.
#[derive(Clone)]
pub struct Ending {
    /// `None` for a whole answer.
    pub severity: Option<Severity>,
    pub finish: &'static str,
    pub message: String,
    pub usage: Usage,
}

impl From<&Finished> for Ending {
    fn from(Finished { failure, usage }: &Finished) -> Self {
        Self {
            severity: failure.as_ref().map(Failure::severity),
            finish: failure.as_ref().map_or("stop", Failure::finish),
            message: failure.as_ref().map(Failure::to_string).unwrap_or_default(),
            usage: *usage,
        }
    }
}

impl Ending {
    pub fn of(failure: Failure) -> Self {
        Self::from(&Finished { failure: Some(failure), usage: Usage::default() })
    }

    /// As far as an inbox item tells.
    pub fn from_status(status: &str, message: String) -> Self {
        let severity = STATUSES.iter().find(|(name, _)| *name == status).map(|(_, severity)| *severity);
        Self { severity, finish: if severity.is_some() { "error" } else { "stop" }, message, usage: Usage::default() }
    }

    fn status(&self) -> &'static str {
        let Some(severity) = self.severity else { return "ok" };
        STATUSES.iter().find(|(_, known)| *known == severity).map_or("failed", |(name, _)| name)
    }
}

enum Aside {
    Accepted { run: String, conversation: String, model: String },
    Notice(String),
    Tool(ToolReport),
}

#[derive(Default)]
pub struct Transcript {
    conversation: Option<String>,
    answer: String,
    /// Each with the length that the answer had then.
    asides: Vec<(usize, Aside)>,
    notes: Vec<String>,
    pub ending: Option<Ending>,
}

impl Transcript {
    pub fn record(&mut self, event: &Event) {
        let short = |text: &str| shorten(text, ASIDE_CHARS);
        let aside = match event {
            Event::Text(text) => return self.answer.push_str(text),
            Event::Accepted { run, conversation, model, .. } => {
                self.conversation = Some(conversation.clone());
                Aside::Accepted { run: run.clone(), conversation: conversation.clone(), model: model.clone() }
            }
            Event::Notice(text) => {
                self.note(short(text));
                Aside::Notice(short(text))
            }
            Event::Tool(ToolReport { tool, call, status, detail }) => {
                let (call, detail) = (short(call), short(detail));
                if *status == "refused" {
                    self.note(format!("refused {call}: {detail}"));
                }
                Aside::Tool(ToolReport { tool: tool.clone(), call, status, detail })
            }
            _ => return,
        };
        let aside = match self.asides.len() {
            ..MAX_ASIDES => aside,
            MAX_ASIDES => Aside::Notice("later notices and tool calls are left out; see: ash audit".into()),
            _ => return,
        };
        self.asides.push((self.answer.len(), aside));
    }

    fn note(&mut self, note: String) {
        match self.notes.len() {
            ..MAX_NOTES => self.notes.push(note),
            MAX_NOTES => self.notes.push("later notes are left out; see: ash audit".into()),
            _ => {}
        }
    }

    pub fn result(&self, run: &str, ending: &Ending) -> Ended {
        Ended {
            run: run.into(),
            conversation: self.conversation.clone(),
            answer: self.answer.clone(),
            notes: self.notes.clone(),
            failure: ending.severity.map(|_| ending.message.clone()),
            status: ending.status(),
        }
    }
}

pub enum Replayed {
    Event(Event),
    End(Ending),
}

/// Reads a transcript from its start. However slow it is, the run does not wait for it.
pub struct Follower {
    transcript: watch::Receiver<Transcript>,
    bytes: usize,
    asides: usize,
    done: bool,
}

impl Follower {
    pub(super) fn new(transcript: watch::Receiver<Transcript>) -> Self {
        Self { transcript, bytes: 0, asides: 0, done: false }
    }

    pub async fn next(&mut self) -> Option<Replayed> {
        while !self.done {
            if let Some(next) = self.advance() {
                return Some(next);
            }
            self.transcript.changed().await.ok()?;
        }
        None
    }

    fn advance(&mut self) -> Option<Replayed> {
        let transcript = self.transcript.borrow_and_update();
        let aside = transcript.asides.get(self.asides);
        let unread = &transcript.answer[self.bytes..aside.map_or(transcript.answer.len(), |(at, _)| *at)];
        if !unread.is_empty() {
            let piece = &unread[..unread.floor_char_boundary(PIECE_BYTES)];
            self.bytes += piece.len();
            return Some(Replayed::Event(Event::Text(piece.into())));
        }
        let Some((_, aside)) = aside else {
            self.done = transcript.ending.is_some();
            return transcript.ending.clone().map(Replayed::End);
        };
        self.asides += 1;
        Some(Replayed::Event(match aside {
            Aside::Accepted { run, conversation, model } => Event::Accepted {
                run: run.clone(),
                conversation: conversation.clone(),
                model: model.clone(),
                masked_words: None,
            },
            Aside::Notice(text) => Event::Notice(text.clone()),
            Aside::Tool(report) => Event::Tool(report.clone()),
        }))
    }
}

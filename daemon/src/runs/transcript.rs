//! What an unattended run has said so far. There is one copy, and each follower holds only its place in it.

use std::ops::Range;

use ash_shared::terminal_text::shorten;
use jiff::Timestamp;
use tokio::sync::watch;

use crate::{
    domain::{CallStatus, CheckVerdict, Finish, RunStatus, Usage},
    failure::{Failure, Severity},
    inbox,
    store::{InboxItem, StoreError},
    turn::{Event, Finished, ToolReport},
};

/// The answer needs no cap here, as `limits.max_answer_chars` is one.
const MAX_PROGRESS: usize = 1000;
const MAX_NOTES: usize = 100;
const PROGRESS_CHARS: usize = 1000;
const PIECE_BYTES: usize = 16 << 10;

const STATUSES: [(RunStatus, Severity); 4] = [
    (RunStatus::Failed, Severity::Failed),
    (RunStatus::Incomplete, Severity::Incomplete),
    (RunStatus::Refused, Severity::Refused),
    (RunStatus::Interrupted, Severity::Interrupted),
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
    pub status: RunStatus,
    /// Whether a call was refused, or some tools were missing.
    pub hampered: bool,
}

impl Ended {
    pub fn item(&self, job: Option<&str>, prompt: &str) -> InboxItem {
        let Self { run, conversation, answer, notes, failure, status, .. } = self.clone();
        let (time, job, prompt) = (Timestamp::now(), job.map(String::from), inbox::kept_prompt(prompt));
        InboxItem { time, job, run, conversation, prompt, answer, status, notes, error: failure }
    }
}

/// [`Finished`], in a form that many can be told.
#[derive(Clone)]
pub struct Ending {
    /// `None` for a whole answer.
    pub severity: Option<Severity>,
    pub finish: Finish,
    pub message: String,
    pub usage: Usage,
    pub is_yes: Option<bool>,
    /// Whether the only fault is that a whole answer waits for storage to return.
    only_postponed: bool,
}

impl From<&Finished> for Ending {
    fn from(Finished { failure, usage, is_yes }: &Finished) -> Self {
        Self {
            severity: failure.as_ref().map(Failure::severity),
            finish: failure.as_ref().map_or(Finish::Stop, Failure::finish),
            message: failure.as_ref().map(Failure::to_string).unwrap_or_default(),
            usage: *usage,
            is_yes: *is_yes,
            only_postponed: matches!(failure, Some(Failure::NotSaved(StoreError::Postponed(_)))),
        }
    }
}

impl Ending {
    pub fn of(failure: Failure) -> Self {
        Self::from(&Finished { failure: Some(failure), usage: Usage::default(), is_yes: None })
    }

    /// For a detached run that could not begin.
    pub fn rejected(failure: &Failure) -> Self {
        Self { message: failure.to_string(), ..Self::of(Failure::Interrupted) }
    }

    /// As far as an inbox item tells.
    pub fn from_status(status: RunStatus, message: String) -> Self {
        let severity = STATUSES.iter().find(|(name, _)| *name == status).map(|(_, severity)| *severity);
        let finish = if severity.is_some() { Finish::Error } else { Finish::Stop };
        Self { severity, finish, message, usage: Usage::default(), is_yes: None, only_postponed: false }
    }

    /// For an item, which is stored only after its turn.
    fn status(&self) -> RunStatus {
        let Some(severity) = self.severity.filter(|_| !self.only_postponed) else { return RunStatus::Ok };
        STATUSES.iter().find(|(_, known)| *known == severity).map_or(RunStatus::Failed, |(status, _)| *status)
    }
}

enum Progress {
    Accepted { run: String, conversation: String, model: String },
    Substitute(String),
    Retracted(usize),
    Notice(String),
    Tool(ToolReport),
    Check(Box<CheckVerdict>),
}

#[derive(Default)]
pub struct Transcript {
    conversation: Option<String>,
    answer: String,
    /// The parts of it that were reasoning. They stay, as a follower may be anywhere in it.
    retracted: Vec<Range<usize>>,
    /// Each with the length that the answer had then.
    progress: Vec<(usize, Progress)>,
    notes: Vec<String>,
    hampered: bool,
    pub ending: Option<Ending>,
}

impl Transcript {
    pub fn record(&mut self, event: &Event) {
        let short = |text: &str| shorten(text, PROGRESS_CHARS);
        let entry = match event {
            Event::Text(text) => return self.answer.push_str(text),
            Event::Accepted { run, conversation, model, .. } => {
                self.conversation = Some(conversation.clone());
                Progress::Accepted { run: run.clone(), conversation: conversation.clone(), model: model.clone() }
            }
            Event::Retracted(bytes) => {
                self.retracted.push(self.answer.len().saturating_sub(*bytes)..self.answer.len());
                Progress::Retracted(*bytes)
            }
            Event::Substitute(model) => Progress::Substitute(model.clone()),
            Event::Check(verdict) => Progress::Check(verdict.clone()),
            Event::Notice(text) | Event::Shortfall(text) => {
                self.hampered |= matches!(event, Event::Shortfall(_));
                self.note(short(text));
                Progress::Notice(short(text))
            }
            Event::Tool(ToolReport { tool, call, status, detail, is_hindered }) => {
                let (call, detail) = (short(call), short(detail));
                if *status == CallStatus::Refused {
                    self.hampered = true;
                    self.note(format!("refused {call}: {detail}"));
                } else if *is_hindered {
                    self.hampered = true;
                    self.note(format!("{call}: {detail}"));
                }
                Progress::Tool(ToolReport {
                    tool: tool.clone(),
                    call,
                    status: *status,
                    detail,
                    is_hindered: *is_hindered,
                })
            }
            _ => return,
        };
        let entry = match self.progress.len() {
            ..MAX_PROGRESS => entry,
            MAX_PROGRESS => Progress::Notice("later notices and tool calls are left out; see: ash audit".into()),
            _ => return,
        };
        self.progress.push((self.answer.len(), entry));
    }

    fn note(&mut self, note: String) {
        match self.notes.len() {
            ..MAX_NOTES => self.notes.push(note),
            MAX_NOTES => self.notes.push("later notes are left out; see: ash audit".into()),
            _ => {}
        }
    }

    pub fn result(&self, run: &str, ending: &Ending) -> Ended {
        let mut answer = self.answer.clone();
        for range in self.retracted.iter().rev() {
            answer.drain(range.clone());
        }
        Ended {
            run: run.into(),
            conversation: self.conversation.clone(),
            answer,
            notes: self.notes.clone(),
            failure: (ending.status() != RunStatus::Ok).then(|| ending.message.clone()),
            hampered: self.hampered,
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
    progress: usize,
    done: bool,
}

impl Follower {
    pub(super) fn new(transcript: watch::Receiver<Transcript>) -> Self {
        Self { transcript, bytes: 0, progress: 0, done: false }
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
        let entry = transcript.progress.get(self.progress);
        let unread = &transcript.answer[self.bytes..entry.map_or(transcript.answer.len(), |(at, _)| *at)];
        if !unread.is_empty() {
            let piece = &unread[..unread.floor_char_boundary(PIECE_BYTES)];
            self.bytes += piece.len();
            return Some(Replayed::Event(Event::Text(piece.into())));
        }
        let Some((_, entry)) = entry else {
            self.done = transcript.ending.is_some();
            return transcript.ending.clone().map(Replayed::End);
        };
        self.progress += 1;
        Some(Replayed::Event(match entry {
            Progress::Accepted { run, conversation, model } => Event::Accepted {
                run: run.clone(),
                conversation: conversation.clone(),
                model: model.clone(),
                masked_words: None,
            },
            Progress::Substitute(model) => Event::Substitute(model.clone()),
            Progress::Retracted(bytes) => Event::Retracted(*bytes),
            Progress::Check(verdict) => Event::Check(verdict.clone()),
            Progress::Notice(text) => Event::Notice(text.clone()),
            Progress::Tool(report) => Event::Tool(report.clone()),
        }))
    }
}

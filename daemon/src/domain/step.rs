//! A conversation is a log of steps that only grows. What is shown of it, and what a model is sent, follow from them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Assistant, ChangeStatus, Consent, Finish, Message, ToolCall, ToolResult, Usage, User};

/// The serialised form is what the database holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Begins a turn.
    Question {
        model: String,
        #[serde(flatten)]
        message: User,
    },
    /// The turn asks the question of the one before it again, and takes the place of that answer.
    Retry {},
    /// A whole one, or as much as arrived.
    Reply(Assistant),
    /// What the user's failed command did when ash ran it again. It goes to the model with the question.
    Rerun {
        text: String,
    },
    /// What a model is told when its answer does not fit the schema or fails the check, or the user has said more.
    Correction(User),
    CallBegun {
        call_id: String,
    },
    CallEnded(ToolResult),
    Consent(Consent),
    /// What has become of a change set. Before the turn's first reply, it goes to the model with the question.
    Changes(Fate),
    /// The preset's default model was refused, and this one answers in its place.
    Substitute {
        model: String,
    },
    /// From now on, the results and arguments of the calls before this are sent with at most `keep` bytes each.
    Shortened {
        before: Position,
        keep: usize,
        /// Whether files and reasoning are left out too.
        is_old: bool,
    },
    /// From now on, the turn's question is sent with at most `keep` bytes.
    QuestionCut {
        keep: usize,
        /// Where the whole is, for the model.
        remark: String,
    },
    Summary(Summary),
    End {
        finish: Finish,
        /// As providers reported it, for the turn and its sub-agents.
        usage: Usage,
    },
    /// Stands for a stored step that cannot be read, with all that was stored.
    Damaged {
        text: String,
    },
}

/// A message's place in its conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// A turn's id. In a step, [`Turn::OWN`] stands for the step's own turn.
    pub turn: i64,
    /// Among that turn's [`Turn::messages`].
    pub message: usize,
}

impl Position {
    /// For one that is named by a step of this turn.
    pub fn seen_from(self, turn: &Turn) -> Self {
        Self { turn: self.turn.min(turn.id), ..self }
    }
}

/// It is sent in place of all that came before a position, but for the question of that position's turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub text: String,
    /// The user's latest short questions, word for word, oldest first.
    pub questions: Vec<String>,
    pub before: Position,
    /// The turns before that which were still running, and so are no part of it.
    pub missed: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fate {
    pub set: String,
    pub status: ChangeStatus,
    /// Whether any of what the model did was left out of it.
    pub is_partial: bool,
    /// Whether the user has applied or undone some of its files apart from the others.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_divided: bool,
}

/// For the model. It holds no name that the model chose, so it taints nothing.
impl std::fmt::Display for Fate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let became = match self.status {
            _ if self.is_divided => "were applied or undone only in part by the user, so look at the files again",
            ChangeStatus::Pending => "are pending: not applied to the user's files. Your tools go on from them",
            ChangeStatus::Applied if self.is_partial => "were applied, but for some that ash left out",
            ChangeStatus::Applied => "were applied",
            ChangeStatus::Discarded => "were discarded, so the files are as they were before",
            ChangeStatus::Undone => "were applied, and then undone by the user",
        };
        write!(formatter, "[ash: your earlier changes (set {}) {became}]", self.set)
    }
}

impl Step {
    fn is_message(&self) -> bool {
        matches!(self, Self::Question { .. } | Self::Reply(_) | Self::Correction(_) | Self::CallEnded(_))
    }
}

/// A question and all that followed from it.
#[derive(Clone, Debug)]
pub struct Turn {
    /// Later turns have greater ones.
    pub id: i64,
    pub started: Timestamp,
    pub steps: Vec<Step>,
}

impl Turn {
    /// The id of the turn in progress, which does not wait to learn its real one.
    pub const OWN: i64 = i64::MAX;

    pub fn model(&self) -> &str {
        let named = self.steps.iter().rev().find_map(|step| match step {
            Step::Question { model, .. } | Step::Substitute { model } => Some(model.as_str()),
            _ => None,
        });
        named.unwrap_or_default()
    }

    /// The last summary that was made in this turn, and the position that it reaches.
    pub fn summary(&self) -> Option<(Position, &Summary)> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::Summary(summary) => Some((summary.before.seen_from(self), summary)),
            _ => None,
        })
    }

    pub fn message_count(&self) -> usize {
        self.steps.iter().filter(|step| step.is_message()).count()
    }

    pub fn finish(&self) -> Finish {
        let is_damaged = |step: &Step| matches!(step, Step::Damaged { .. });
        if self.steps.iter().any(is_damaged) || !matches!(self.steps.first(), Some(Step::Question { .. })) {
            return Finish::Damaged;
        }
        self.end().map_or(Finish::Running, |(finish, _)| finish)
    }

    /// The text of the model's latest reply.
    pub fn last_reply(&self) -> &str {
        let mut replies =
            self.steps.iter().filter_map(|step| if let Step::Reply(reply) = step { Some(reply) } else { None });
        replies.next_back().map_or("", |reply| &reply.text)
    }

    pub fn usage(&self) -> Usage {
        self.end().map(|(_, usage)| usage).unwrap_or_default()
    }

    /// What was said. Results follow the order of their calls, whichever ended first. Once the turn has ended every
    /// call has a result, as providers refuse a history without.
    pub fn messages(&self) -> Vec<Message> {
        let mut messages = Vec::new();
        for (at, step) in self.steps.iter().enumerate() {
            match step {
                Step::Question { message, .. } | Step::Correction(message) => {
                    messages.push(Message::User(message.clone()));
                }
                Step::Changes(fate) if let [Message::User(question)] = &mut messages[..] => {
                    question.text += &format!("\n\n{fate}");
                }
                Step::Rerun { text } if let [Message::User(question)] = &mut messages[..] => {
                    question.text += &format!("\n\n{text}");
                }
                Step::Reply(reply) => {
                    messages.push(Message::Assistant(reply.clone()));
                    let later = &self.steps[at + 1..];
                    let round = later.split(|step| matches!(step, Step::Reply(_))).next().unwrap_or(later);
                    messages.extend(reply.calls.iter().filter_map(|call| self.result(call, round)).map(Message::Tool));
                }
                _ => {}
            }
        }
        messages
    }

    fn result(&self, call: &ToolCall, round: &[Step]) -> Option<ToolResult> {
        let mut had_begun = "";
        for step in round {
            match step {
                Step::CallEnded(result) if result.call_id == call.id => return Some(result.clone()),
                Step::CallBegun { call_id } if *call_id == call.id => had_begun = ". The call had begun",
                _ => {}
            }
        }
        self.end().map(|(finish, _)| call.result(format!("[No result, as the run ended: {finish}{had_begun}]"), true))
    }

    fn end(&self) -> Option<(Finish, Usage)> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::End { finish, usage } => Some((*finish, *usage)),
            _ => None,
        })
    }
}

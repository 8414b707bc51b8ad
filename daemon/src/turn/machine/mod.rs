//! The rules of a turn: from its state and an input, the next state and what to do. There is no I/O and no clock here.

mod command;
mod network_wait;
mod repeats;
mod round;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use command::{Command, Sending};
pub use network_wait::NetworkWait;
use round::Round;
pub use round::{CallTraits, Judgement};

use super::{Said, event::Permission};
use crate::{
    context::Schema,
    domain::{Assistant, Step, ToolCall, ToolResult, User},
    failure::Failure,
    provider::{Class, Stop},
};

/// A provider that asks for a longer wait than this has refused.
pub const MAX_HINTED_WAIT: Duration = Duration::from_secs(120);
/// Of one reply. Each leaves about half as much to send.
const MAX_OVERFLOWS: u32 = 6;
/// What an `a` gives, so that a loop which the user has walked away from still ends.
const UNASKED_EXTENSIONS: usize = 10;
const NOT_RUN: &str = "[Not run, as this question has had all its rounds of calls. Call nothing more. Tell the user what \
                       you have found and done so far, and what is left]";
const BAD_CALL: &str = "[ash: the provider could not read your tool call. Make it again, to one of the tools offered, \
                        with JSON arguments that fit its schema]";

const AT_THE_REVIEW: &str = "[ash: your changes are still staged, and not applied. At their review the user said:]";
const WHILE_WORKING: &str = "[ash: while you worked, the user said:]";

pub struct Rules<'a> {
    /// If there is one, the answer is held back until it fits.
    pub schema: Option<&'a Schema>,
    /// Whether an answer is checked even if the model has changed nothing.
    pub has_check: bool,
    pub max_rounds: usize,
    /// For one reply, the first included.
    pub max_tries: u32,
    /// How often one call may be made with nothing new to show for it.
    pub repeat_limit: usize,
    /// Tries that reach nobody draw on this, and not on `max_tries`.
    pub network_wait: NetworkWait,
}

pub enum Input {
    Replied {
        message: Assistant,
        stop: Option<Stop>,
    },
    /// `partial` is as much of the reply as arrived.
    ProviderFailed {
        setback: Setback,
        partial: String,
    },
    Waited,
    /// Something was given up to fit the context window, and nothing was asked.
    MadeRoom,
    /// The user's word at the cap on rounds.
    Extended(Permission),
    Parsed(Vec<CallTraits>),
    Judged(Judgement),
    Answered(Permission),
    Reviewed(AfterReview),
    /// With no result if it was interrupted.
    CallEnded {
        position: usize,
        result: Option<ToolResult>,
    },
    /// By something that no rule here can mend. It never comes while a call is running.
    Stopped {
        failure: Failure,
        partial: String,
    },
}

/// How a turn goes on from the review of its answer.
pub enum AfterReview {
    /// It ends, with a failure if its check has not passed, unless the user has said more.
    End(Option<Failure>),
    /// With what the user said at the review.
    Words(String),
    /// With what the model is told of a check that has failed.
    TryAgain(String),
}

/// A provider's error.
pub struct Setback {
    /// `Overflow` only if less can be sent, `NoModel` only if another model has been found, and `NoTools` only if the
    /// tools are to be described from now on.
    pub class: Class,
    /// In a few words.
    pub cause: String,
    /// Before another try.
    pub wait: Duration,
    /// If there is no other try.
    pub failure: Failure,
}

pub struct Machine<'a> {
    rules: Rules<'a>,
    sending: Sending,
    tries: u32,
    /// For the reply that is awaited.
    overflows: u32,
    rounds: usize,
    /// How many rounds there may be before the user is asked again.
    cap: usize,
    /// The calls that wait for that word.
    waiting: Vec<ToolCall>,
    corrected: bool,
    /// The answer that fits the schema, until its changes are reviewed.
    held: Option<String>,
    /// What the user has said, and the model is yet to be sent.
    unheard: Vec<Said>,
    round: Round,
}

impl<'a> Machine<'a> {
    pub fn start(rules: Rules<'a>, sending: Sending) -> (Self, Command) {
        let (round, cap) = (Round::new(rules.repeat_limit), rules.max_rounds);
        let (tries, overflows, rounds, waiting, corrected, held) = Default::default();
        let mut machine = Self {
            rules,
            sending,
            tries,
            overflows,
            rounds,
            cap,
            waiting,
            corrected,
            held,
            unheard: Vec::new(),
            round,
        };
        let first = machine.ask_afresh();
        (machine, first)
    }

    /// The model gets the words with its next request.
    pub fn hear(&mut self, said: Said) {
        self.unheard.push(said);
    }

    pub fn next(&mut self, input: Input) -> Vec<Command> {
        let mut commands = Vec::new();
        match input {
            Input::Replied { message, stop } => return self.replied(message, stop),
            Input::ProviderFailed { setback, partial } => return self.set_back(setback, partial),
            Input::Waited => return vec![self.ask()],
            Input::MadeRoom => {
                // A result that is no longer sent may be needed again.
                self.round.forget_calls();
                return vec![self.ask()];
            }
            Input::Extended(permission) => return self.extended(permission),
            Input::Stopped { failure, partial } => return self.fail(failure, partial),
            Input::Reviewed(after) => return self.reviewed(after),
            Input::Parsed(calls) => self.round.open(calls),
            Input::Judged(judgement) => self.round.judged(judgement, &mut commands),
            Input::Answered(permission) => self.round.answered(permission, &mut commands),
            Input::CallEnded { position, result } => self.round.ended(position, result, &mut commands),
        }
        match self.round.advance() {
            round::Next::Do(command) => commands.push(command),
            round::Next::Wait => {}
            round::Next::Done if self.unheard.is_empty() => commands.push(self.ask_afresh()),
            round::Next::Done => commands.extend(self.go_on(None)),
            round::Next::Interrupted => commands.extend(self.fail(Failure::Interrupted, String::new())),
        }
        commands
    }

    fn ask(&self) -> Command {
        Command::Ask { sending: self.sending, tries: self.tries }
    }

    fn ask_afresh(&mut self) -> Command {
        (self.tries, self.overflows) = (1, 0);
        self.ask()
    }

    fn replied(&mut self, message: Assistant, stop: Option<Stop>) -> Vec<Command> {
        match stop {
            // Whatever it has to say, it is no whole answer, and its calls are not made.
            _ if !self.sending.may_call => return self.fail(Failure::Rounds(self.rounds), message.text),
            Some(Stop::BadCall) => {
                return self.bad_call(Failure::Stopped("a malformed tool call".into()), message.text);
            }
            Some(Stop::Length) => return self.fail(Failure::TokenLimit, message.text),
            Some(Stop::Other(reason)) => return self.fail(Failure::Stopped(reason), message.text),
            _ if message.calls.is_empty() && message.text.trim().is_empty() => {
                return self.fail(Failure::Empty, message.text);
            }
            _ => {}
        }
        let then = if message.calls.is_empty() {
            self.check_answer(&message.text)
        } else if self.rounds == self.cap {
            self.waiting.clone_from(&message.calls);
            vec![Command::OfferMore(self.rounds)]
        } else {
            self.rounds += 1;
            vec![Command::Parse(message.calls.clone())]
        };
        [Command::Record(Step::Reply(message))].into_iter().chain(then).collect()
    }

    fn extended(&mut self, permission: Permission) -> Vec<Command> {
        let calls = std::mem::take(&mut self.waiting);
        self.cap = match permission {
            Permission::Once => self.cap + self.rules.max_rounds,
            Permission::Always => self.cap + self.rules.max_rounds * UNASKED_EXTENSIONS,
            // What it has found would not fit the schema, and nothing else may be printed.
            _ if self.rules.schema.is_some() => return vec![Command::End(Some(Failure::Rounds(self.rounds)))],
            Permission::No | Permission::Unattended => {
                self.sending.may_call = false;
                let ended =
                    calls.iter().map(|call| Command::Record(Step::CallEnded(call.result(NOT_RUN.into(), true))));
                return ended.chain([self.ask_afresh()]).collect();
            }
        };
        self.rounds += 1;
        vec![Command::Parse(calls)]
    }

    /// What was shown of the reply led up to the call, so it stands.
    fn bad_call(&mut self, failure: Failure, partial: String) -> Vec<Command> {
        if self.tries >= self.rules.max_tries.max(2) {
            return self.fail(failure, partial);
        }
        self.tries += 1;
        // Some formats want the roles to alternate.
        let said = if partial.trim().is_empty() { "[A malformed tool call]".into() } else { partial };
        vec![
            Command::Record(Step::Reply(Assistant::saying(said))),
            Command::Record(Step::Correction(User { text: BAD_CALL.into(), attachments: Vec::new() })),
            Command::EndParagraph,
            Command::Notice("the model wrote a malformed tool call; asking again".into()),
            self.ask(),
        ]
    }

    fn check_answer(&mut self, text: &str) -> Vec<Command> {
        match self.rules.schema.map(|schema| schema.check(text)) {
            None => self.conclude(None),
            Some(Ok(json)) => self.conclude(Some(json.into())),
            Some(Err(fault)) if std::mem::replace(&mut self.corrected, true) => {
                vec![Command::End(Some(Failure::SchemaNotMet(fault)))]
            }
            Some(Err(fault)) => {
                let text = format!("That does not fit the schema: {fault}. Reply with only the corrected JSON.");
                vec![
                    Command::Record(Step::Correction(User { text, attachments: Vec::new() })),
                    Command::Notice("the answer does not fit the schema; asking for a correction".into()),
                    self.ask_afresh(),
                ]
            }
        }
    }

    fn conclude(&mut self, held: Option<String>) -> Vec<Command> {
        self.held = held;
        if self.unheard.is_empty() && (self.round.has_changed_files() || self.rules.has_check) {
            return vec![Command::Review];
        }
        self.reviewed(AfterReview::End(None))
    }

    fn reviewed(&mut self, after: AfterReview) -> Vec<Command> {
        let news = match after {
            AfterReview::End(failure) if self.unheard.is_empty() => {
                return self.held.take().map(Command::Release).into_iter().chain([Command::End(failure)]).collect();
            }
            AfterReview::End(_) => None,
            AfterReview::Words(words) => Some(format!("{AT_THE_REVIEW}\n{words}")),
            AfterReview::TryAgain(failure) => Some(failure),
        };
        [Command::EndParagraph].into_iter().chain(self.go_on(news)).collect()
    }

    /// With any words of the user's. These or the `news` are a new request, with rounds of its own.
    fn go_on(&mut self, news: Option<String>) -> Vec<Command> {
        (self.rounds, self.cap, self.corrected) = (0, self.rules.max_rounds, false);
        self.round.forget_calls();
        let said = std::mem::take(&mut self.unheard);
        let words = said.iter().map(|said| format!("{WHILE_WORKING}\n{}", said.words));
        let text = news.into_iter().chain(words).collect::<Vec<_>>().join("\n\n");
        let mut commands = vec![Command::Record(Step::Correction(User { text, attachments: Vec::new() }))];
        commands.extend(said.iter().map(|said| Command::Acknowledge(said.id)));
        commands.push(self.ask_afresh());
        commands
    }

    /// Asking again is right only while the user has seen none of the reply.
    fn set_back(&mut self, Setback { class, cause, wait, failure }: Setback, partial: String) -> Vec<Command> {
        let unseen = partial.is_empty() || self.rules.schema.is_some();
        match class {
            Class::Transient(hint) | Class::RateLimited(hint)
                if unseen && self.tries < self.rules.max_tries && hint.is_none_or(|hint| hint <= MAX_HINTED_WAIT) =>
            {
                self.tries += 1;
                let notice = format!("{cause}; trying again in {:.1}s", wait.as_secs_f64());
                vec![Command::Notice(notice), Command::Wait(wait)]
            }
            Class::Unreachable if let Some(pause) = self.rules.network_wait.next_pause() => {
                let notice = self.rules.network_wait.notice().map(Command::Notice);
                notice.into_iter().chain([Command::Wait(pause)]).collect()
            }
            Class::Overflow if unseen && self.overflows < MAX_OVERFLOWS => {
                self.overflows += 1;
                vec![Command::Notice(format!("{cause}; trying again with less")), self.ask()]
            }
            Class::NoModel | Class::NoTools if unseen => vec![self.ask()],
            // Not every server has a way to forbid calls that works.
            Class::BadCall | Class::Fatal if !self.sending.may_call && self.sending.tools && unseen => {
                self.sending.tools = false;
                vec![self.ask()]
            }
            _ if !self.sending.may_call => {
                [Command::Notice(cause)].into_iter().chain(self.fail(Failure::Rounds(self.rounds), partial)).collect()
            }
            Class::BadCall => self.bad_call(failure, partial),
            Class::RateLimited(Some(hint)) => {
                let notice = format!("the provider asks for a wait of {}s", hint.as_secs().max(1));
                [Command::Notice(notice)].into_iter().chain(self.fail(failure, partial)).collect()
            }
            _ => self.fail(failure, partial),
        }
    }

    /// Keeps a partial answer, and the decisions that were made.
    fn fail(&mut self, failure: Failure, partial: String) -> Vec<Command> {
        let partial = (!partial.trim().is_empty()).then(|| Command::Record(Step::Reply(Assistant::saying(partial))));
        partial.into_iter().chain(self.round.abandon()).chain([Command::End(Some(failure))]).collect()
    }
}

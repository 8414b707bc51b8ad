//! The calls of one reply. They are judged in order. Those that change no file run side by side; one that does runs alone.

use std::{collections::BTreeSet, mem::take};

use super::{
    Command,
    repeats::{Repeat, Repeats},
};
use crate::{
    domain::{Consent, Decision, Step, ToolResult},
    turn::event::Permission,
};

/// What the rules need to know of a call.
#[derive(Clone, Default)]
pub struct CallTraits {
    /// The same for calls that ask for the same thing. `None` for one that is not well formed.
    pub identity: Option<String>,
    pub changes_files: bool,
    /// Whether its result may show that the world has changed.
    pub can_poll: bool,
}

pub enum Judgement {
    Decided(Decision),
    /// The user must be asked. `always` is what an `a` would give.
    Open {
        always: Vec<Consent>,
    },
}

pub enum Next {
    Do(Command),
    /// For a running call, or for the user.
    Wait,
    Done,
    Interrupted,
}

#[derive(Default)]
pub struct Round {
    repeats: Repeats,
    has_changed_files: bool,
    calls: Vec<CallTraits>,
    /// The first call that has no decision.
    undecided: usize,
    /// Whether that call is past the limit on repeats.
    is_poll: bool,
    /// The calls that can poll, and are to run.
    watched: BTreeSet<usize>,
    /// What an `a` would give, while the user is being asked about that call.
    asking: Option<Vec<Consent>>,
    /// Decided, and not yet begun.
    group: Vec<(usize, Decision)>,
    running: BTreeSet<usize>,
    /// The first call that has not been reported.
    unreported: usize,
    interrupted: bool,
}

impl Round {
    pub fn new(repeat_limit: usize) -> Self {
        Self { repeats: Repeats::new(repeat_limit), ..Self::default() }
    }

    pub fn open(&mut self, calls: Vec<CallTraits>) {
        *self = Self {
            calls,
            repeats: take(&mut self.repeats),
            has_changed_files: self.has_changed_files,
            ..Self::default()
        };
    }

    /// In any round of the turn.
    pub fn has_changed_files(&self) -> bool {
        self.has_changed_files
    }

    pub fn forget_calls(&mut self) {
        self.repeats.forget();
    }

    pub fn judged(&mut self, judgement: Judgement, commands: &mut Vec<Command>) {
        match judgement {
            Judgement::Decided(decision) => self.decide(decision),
            // A loop must not keep asking the user.
            Judgement::Open { .. } if self.is_poll => self.decide(Decision::Repeated),
            Judgement::Open { always } => {
                self.asking = Some(always);
                commands.push(Command::AskUser(self.undecided));
            }
        }
    }

    pub fn answered(&mut self, permission: Permission, commands: &mut Vec<Command>) {
        let Some(always) = self.asking.take() else { return };
        self.decide(match permission {
            Permission::Once => Decision::Approved,
            Permission::Always => {
                commands.extend(always.into_iter().map(Step::Consent).map(Command::Record));
                Decision::ApprovedAlways
            }
            Permission::No => Decision::Declined,
            Permission::Unattended => Decision::Unattended,
        });
    }

    /// A result is recorded at once, and reported in the order of the calls.
    pub fn ended(&mut self, position: usize, mut result: Option<ToolResult>, commands: &mut Vec<Command>) {
        if self.watched.remove(&position)
            && let Some(identity) = &self.calls[position].identity
            && let Some(result) = &mut result
        {
            self.repeats.compare(identity, result);
        }
        self.running.remove(&position);
        self.interrupted |= result.is_none();
        commands.extend(result.map(Step::CallEnded).map(Command::Record));
        let first_running = self.running.first().copied().unwrap_or(self.undecided);
        commands.extend((std::mem::replace(&mut self.unreported, first_running)..first_running).map(Command::Report));
    }

    pub fn advance(&mut self) -> Next {
        if !self.running.is_empty() || self.asking.is_some() {
            return Next::Wait;
        }
        if self.interrupted {
            return Next::Interrupted;
        }
        loop {
            let next = self.calls.get(self.undecided);
            if let Some(&(last, _)) = self.group.last()
                && (self.calls[last].changes_files || next.is_none_or(|next| next.changes_files))
            {
                self.running = self.group.iter().map(|&(position, _)| position).collect();
                return Next::Do(Command::Begin(take(&mut self.group)));
            }
            let Some(next) = next else { return Next::Done };
            let repeat = match &next.identity {
                Some(identity) => self.repeats.count(identity, next.can_poll),
                None => Repeat::WithinLimit,
            };
            self.is_poll = repeat == Repeat::Poll;
            if repeat != Repeat::TooOften {
                return Next::Do(Command::Judge(self.undecided));
            }
            self.decide(Decision::Repeated);
        }
    }

    pub fn abandon(&mut self) -> Option<Command> {
        (!self.group.is_empty()).then(|| Command::Abandon(take(&mut self.group)))
    }

    fn decide(&mut self, decision: Decision) {
        let Some(call) = self.calls.get(self.undecided) else { return };
        if call.changes_files && decision.runs() {
            self.has_changed_files = true;
            self.repeats.forget_all_but(call.identity.as_deref());
        }
        if call.can_poll && decision.runs() {
            self.watched.insert(self.undecided);
        }
        self.group.push((self.undecided, decision));
        (self.undecided, self.asking) = (self.undecided + 1, None);
    }
}

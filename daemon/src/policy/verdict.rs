//! Whether an action's effects run or ask.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::Action;
use crate::domain::{Consent, Effect, Effects};

/// What a conversation has been exposed to, and what its user has agreed to.
#[derive(Clone, Debug, Default)]
pub struct Rights {
    pub tainted: bool,
    pub consents: BTreeSet<Consent>,
}

impl Rights {
    pub fn typed_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.consents.iter().filter_map(Consent::path)
    }
}

pub enum Verdict {
    Run(Authorized),
    Ask(Question),
}

impl Verdict {
    pub fn action(&self) -> &Action {
        match self {
            Self::Run(authorized) => authorized.action(),
            Self::Ask(question) => question.action(),
        }
    }
}

#[derive(Debug)]
pub struct Authorized {
    action: Action,
    pub effects: Effects,
    /// Whether it would have asked, but for a grant or an earlier "always".
    pub granted: bool,
}

/// An action that waits for the user's word.
pub struct Question {
    pending: Authorized,
    /// Each program or tool with an effect that the user must agree to.
    pub open: BTreeSet<(String, Effect)>,
    /// Where paths outside the project really lead.
    pub outside: Vec<PathBuf>,
}

/// The effects of an action, each with the program or tool that has it.
#[derive(Default)]
pub(super) struct Needs {
    pub effects: BTreeSet<(String, Effect)>,
    pub outside: Vec<PathBuf>,
    /// Whether it writes where that is not real. The review asks about that, so the call does not.
    pub stages: bool,
}

impl Needs {
    pub fn all(&self) -> impl Iterator<Item = Effect> {
        self.effects.iter().map(|(_, effect)| *effect).chain(self.stages.then_some(Effect::Write))
    }

    pub fn add(&mut self, subject: &str, effects: impl IntoIterator<Item = Effect>) {
        self.effects.extend(effects.into_iter().map(|effect| (subject.into(), effect)));
    }

    pub fn judge(self, action: Action, rights: &Rights, project: &Path) -> Verdict {
        let effects = self.all().collect();
        let mut open = self.effects;
        open.retain(|(_, effect)| rights.tainted || matches!(effect, Effect::Write | Effect::Unconfined));
        let authorized = Authorized { action, effects, granted: !open.is_empty() };
        open.retain(|(program, effect)| {
            !rights.consents.iter().any(|consent| consent.allows(program, *effect, project))
        });
        if open.is_empty() {
            Verdict::Run(authorized)
        } else {
            Verdict::Ask(Question { pending: authorized, open, outside: self.outside })
        }
    }
}

impl Authorized {
    pub fn action(&self) -> &Action {
        &self.action
    }

    pub fn into_action(self) -> Action {
        self.action
    }
}

impl Question {
    pub fn action(&self) -> &Action {
        &self.pending.action
    }

    /// The effects that are being asked about.
    pub fn effects(&self) -> Effects {
        self.open.iter().map(|(_, effect)| *effect).collect()
    }

    /// Call this only with the user's yes.
    pub fn approve(self) -> Authorized {
        self.pending
    }
}

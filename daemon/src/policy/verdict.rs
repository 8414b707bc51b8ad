//! Whether an action's effects run or ask.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{Action, Offer, Opening};
use crate::domain::{Consent, Effect, Effects, Lifetime};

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
    /// `None` if the user must be asked.
    pub fn into_run(self) -> Option<Action> {
        if let Self::Run(authorized) = self { Some(authorized.action) } else { None }
    }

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
    effects: Effects,
    /// Where the paths that it would read really lead, each with what reading it is.
    pub paths: Vec<(PathBuf, Effect)>,
    /// What an `a` gives.
    pub always: Vec<Consent>,
}

/// The effects of an action, each with the program or tool that has it.
#[derive(Default)]
pub(super) struct Needs {
    pub effects: BTreeSet<(String, Effect)>,
    pub outside: Vec<PathBuf>,
    /// An `a` is for these paths, and not for the tool.
    pub openings: Vec<Opening>,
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
        open.retain(|(_, effect)| rights.tainted || always_asks(*effect, &action));
        let authorized = Authorized { action, effects, granted: !open.is_empty() };
        open.retain(|(program, effect)| {
            !rights.consents.iter().any(|consent| consent.allows(program, *effect, project))
        });
        if open.is_empty() {
            return Verdict::Run(authorized);
        }
        let always = if self.openings.is_empty() {
            open.iter().map(|(program, effect)| Consent::always(program.clone(), *effect, project.into())).collect()
        } else {
            self.openings.iter().map(|opening| opening.consent(project, Lifetime::Conversation)).collect()
        };
        let outside = self.outside.into_iter().map(|path| (path, Effect::ReadOutside));
        let paths = outside.chain(self.openings.into_iter().map(|opening| (opening.path, opening.effect))).collect();
        let effects = open.into_iter().map(|(_, effect)| effect).collect();
        Verdict::Ask(Question { pending: authorized, effects, paths, always })
    }
}

/// Whether it asks even in a conversation that holds only the user's words.
fn always_asks(effect: Effect, action: &Action) -> bool {
    match effect {
        Effect::Write | Effect::Unconfined | Effect::ReadHidden => true,
        // What a process reads, it can send or obey, though the model has seen none of it.
        Effect::Network => matches!(action, Action::Processes(_)),
        Effect::ReadOutside | Effect::Persist | Effect::Git => false,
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
    /// No consent answers it, and an `a` gives none.
    pub(super) fn about_offer(offer: Offer) -> Self {
        let effects = Effects::from([Effect::Unconfined]);
        let pending = Authorized { action: Action::Offer(offer), effects: effects.clone(), granted: false };
        Self { pending, effects, paths: Vec::new(), always: Vec::new() }
    }

    pub fn action(&self) -> &Action {
        &self.pending.action
    }

    /// The effects that are being asked about.
    pub fn effects(&self) -> Effects {
        self.effects.clone()
    }

    /// Call this only with the user's yes.
    pub fn approve(self) -> Authorized {
        self.pending
    }
}

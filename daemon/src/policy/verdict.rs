//! Whether an action's effects run or ask.

use std::path::{Path, PathBuf};

use super::{Action, Offer, Rights, needs::Needs};
use crate::domain::{Consent, Effect, Effects, Lifetime};

pub enum Verdict {
    Run(Authorized),
    Ask(Question),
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

impl Verdict {
    pub(super) fn of(action: Action, needs: Needs, rights: &Rights, project: &Path) -> Self {
        let effects = needs.all().collect();
        let mut open = needs.effects;
        open.retain(|(_, effect)| rights.tainted || always_asks(*effect, &action));
        let authorized = Authorized { action, effects, granted: !open.is_empty() };
        open.retain(|(program, effect)| {
            !rights.consents.iter().any(|consent| consent.allows(program, *effect, project))
        });
        if open.is_empty() {
            return Self::Run(authorized);
        }
        let always = if needs.openings.is_empty() {
            open.iter().map(|(program, effect)| Consent::always(program.clone(), *effect, project.into())).collect()
        } else {
            needs.openings.iter().map(|opening| opening.consent(project, Lifetime::Conversation)).collect()
        };
        let outside = needs.outside.into_iter().map(|path| (path, Effect::ReadOutside));
        let paths = outside.chain(needs.openings.into_iter().map(|opening| (opening.path, opening.effect))).collect();
        let effects = open.into_iter().map(|(_, effect)| effect).collect();
        Self::Ask(Question { pending: authorized, effects, paths, always })
    }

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

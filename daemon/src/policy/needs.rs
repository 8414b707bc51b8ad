//! What an action needs, gathered while it is worked out.

use std::{collections::BTreeSet, path::PathBuf};

use super::Opening;
use crate::domain::Effect;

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
}

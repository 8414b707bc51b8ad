//! What the user has agreed to, and how far that reaches.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Effect, stored_path};

/// The serialised form is what the database holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Consent {
    effect: Effect,
    covers: Subject,
    /// The only project in which it holds. `None` if it holds in any.
    #[serde(default, with = "stored_path::optional")]
    project: Option<PathBuf>,
    pub lasts: Lifetime,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Subject {
    Path(#[serde(with = "stored_path")] PathBuf),
    /// Or a tool.
    Program(String),
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    Turn,
    Conversation,
}

impl Consent {
    /// The user typed this path in a question.
    pub fn typed(path: PathBuf) -> Self {
        Self { effect: Effect::ReadOutside, covers: Subject::Path(path), project: None, lasts: Lifetime::Conversation }
    }

    /// The user answered `a`.
    pub fn always(program: String, effect: Effect, project: PathBuf) -> Self {
        Self { effect, covers: Subject::Program(program), project: Some(project), lasts: Lifetime::Conversation }
    }

    /// The user passed `--grant`.
    pub fn granted(effect: Effect) -> Self {
        Self { effect, covers: Subject::Anything, project: None, lasts: Lifetime::Turn }
    }

    pub fn allows(&self, program: &str, effect: Effect, project: &Path) -> bool {
        let is_covered = match &self.covers {
            Subject::Program(covered) => covered == program,
            Subject::Anything => true,
            Subject::Path(_) => false,
        };
        is_covered && self.effect == effect && self.project.as_ref().is_none_or(|given| given == project)
    }

    /// The path that it opens for reading. Only such a consent passes to a job or a sub-agent.
    pub fn path(&self) -> Option<&PathBuf> {
        if let Subject::Path(path) = &self.covers { Some(path) } else { None }
    }
}

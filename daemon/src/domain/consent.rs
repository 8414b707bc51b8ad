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
    #[serde(with = "stored_path::optional")]
    project: Option<PathBuf>,
    pub lasts: Lifetime,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Subject {
    Path(#[serde(with = "stored_path")] PathBuf),
    /// A path that the model named, where [`Self::Path`] is one that the user typed.
    Opened(#[serde(with = "stored_path")] PathBuf),
    /// With its port, if it is not public.
    Host(String),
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

    pub fn opened(path: PathBuf, effect: Effect, project: PathBuf, lasts: Lifetime) -> Self {
        Self { effect, covers: Subject::Opened(path), project: Some(project), lasts }
    }

    pub fn host(host: String, project: PathBuf, lasts: Lifetime) -> Self {
        Self { effect: Effect::Network, covers: Subject::Host(host), project: Some(project), lasts }
    }

    /// The user passed `--grant`.
    pub fn granted(effect: Effect) -> Self {
        Self { effect, covers: Subject::Anything, project: None, lasts: Lifetime::Turn }
    }

    pub fn allows(&self, program: &str, effect: Effect, project: &Path) -> bool {
        let is_covered = match &self.covers {
            Subject::Program(covered) => covered == program,
            Subject::Anything => true,
            Subject::Path(_) | Subject::Opened(_) | Subject::Host(_) => false,
        };
        is_covered && self.effect == effect && self.holds_in(project)
    }

    pub fn is_for_the_network(&self) -> bool {
        self.effect == Effect::Network
    }

    pub fn opens_a_path(&self) -> bool {
        matches!(self.covers, Subject::Opened(_))
    }

    pub fn opens(&self, project: &Path) -> Option<(&PathBuf, Effect)> {
        let Subject::Opened(path) = &self.covers else { return None };
        self.holds_in(project).then_some((path, self.effect))
    }

    pub fn reaches(&self, host: &str, project: &Path) -> bool {
        matches!(&self.covers, Subject::Host(covered) if covered == host) && self.holds_in(project)
    }

    fn holds_in(&self, project: &Path) -> bool {
        self.project.as_ref().is_none_or(|given| given == project)
    }

    /// The path that the user typed. Only such a consent passes to a job.
    pub fn path(&self) -> Option<&PathBuf> {
        if let Subject::Path(path) = &self.covers { Some(path) } else { None }
    }
}

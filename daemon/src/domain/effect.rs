//! What a tool call may do beyond reading the project.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    ReadOutside,
    Network,
    Persist,
    Write,
    /// Running with no sandbox. Only a person at the terminal can agree to it.
    Unconfined,
    /// Of a change set, and never of a call.
    Git,
    /// Reading a hidden part of the home. Only a person at the terminal can agree to it.
    ReadHidden,
}

pub type Effects = BTreeSet<Effect>;

impl Effect {
    pub const GRANTABLE: &str = "read-outside, network, persist or write";

    /// One of [`Self::GRANTABLE`].
    pub fn grantable(name: &str) -> Option<Self> {
        [Self::ReadOutside, Self::Network, Self::Persist, Self::Write]
            .into_iter()
            .find(|effect| effect.name().eq_ignore_ascii_case(name.trim()))
    }

    /// What `--grant` takes: those, and `git`.
    pub fn granted(name: &str) -> Option<Self> {
        Self::grantable(name).or(name.trim().eq_ignore_ascii_case("git").then_some(Self::Git))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOutside => "read-outside",
            Self::Network => "network",
            Self::Persist => "persist",
            Self::Write => "write",
            Self::Unconfined => "unconfined",
            Self::Git => "git",
            Self::ReadHidden => "read-hidden",
        }
    }

    /// To follow "it would".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ReadOutside => "read outside the project",
            Self::Network => "use the network",
            Self::Persist => "store something that later conversations act on",
            Self::Write => "change files in the project",
            Self::Unconfined => "run with no sandbox, as this system has none",
            Self::Git => "change git's refs and commits",
            Self::ReadHidden => "read a hidden part of your home, which then goes to your provider",
        }
    }

    pub fn names<'a>(effects: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        effects.into_iter().map(|effect| effect.name().into()).collect()
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

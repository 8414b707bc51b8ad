//! The kinds of change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Ordinary,
    Git,
    /// An ordinary file outside the project.
    Outside,
    /// Git's data, in a repository that is not the project's or does not point back to it.
    GitOutside,
    Sensitive(Danger),
}

impl Class {
    pub fn is_git(self) -> bool {
        matches!(self, Self::Git | Self::GitOutside)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Danger {
    #[strum(to_string = "git may run or obey this")]
    GitSettings,
    #[strum(to_string = "it may rewrite what git has stored")]
    GitObject,
    #[strum(to_string = "a repository is replaced or deleted, with all its history")]
    GitRepository,
    #[strum(to_string = "ash cannot read it, so it may hide changes from git")]
    GitIndex,
    #[strum(to_string = "a start-up file, or on your PATH")]
    Run,
    #[strum(to_string = "a secret")]
    Secret,
    #[strum(to_string = "hidden in your home")]
    Hidden,
    #[strum(to_string = "it was not searched for secrets")]
    Unsearched,
    #[strum(to_string = "it leads to a place that the model may not read")]
    Link,
    #[strum(to_string = "it gains a marker in place of text that the model was not shown")]
    Marker,
    #[strum(to_string = "it is text or a script, and becomes binary or too large to show")]
    Opaque,
    #[strum(to_string = "it may hold a stand-in in place of your secret")]
    StandIn,
    #[strum(to_string = "a model will be told to follow it")]
    Instructions,
}

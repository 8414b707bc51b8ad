//! How much is searched, and what the search has missed.

use std::{path::PathBuf, sync::Arc, time::Duration};

use crate::mask::known::Known;

/// How much is read before text is masked.
#[derive(Clone)]
pub enum Thoroughness {
    /// The files in the home, and from the current folder up to the project. It must not slow a short question down.
    Near,
    /// The project's files too, and their versions in git. The search of those goes on once this much of it has passed.
    Project { patience: Duration },
    /// Also every repository within the project, and those that hold these paths.
    Repositories { patience: Duration, around: Vec<PathBuf> },
}

pub struct Learnt {
    pub known: Arc<Known>,
    /// Why some values may be missing.
    pub gap: Option<Gap>,
}

#[derive(Clone, PartialEq, Eq, strum::Display)]
pub enum Gap {
    #[strum(to_string = "git's history is still being searched for secret files, so an old value may not be masked")]
    HistoryUnfinished,
    #[strum(to_string = "git's history could not be searched for secret files, so an old value may not be masked")]
    HistoryUnreadable,
    #[strum(
        to_string = "there are too many repositories here to search all for secret files, so an old value may not be masked"
    )]
    TooManyRepositories,
    #[strum(to_string = "{0} holds too many values to mask them in other text. The file itself stays hidden")]
    TooMany(String),
}

//! What has happened to a view beside its calls.

use std::{fmt, path::PathBuf};

use ash_shared::terminal_text::{reveal_line, shorten};

use crate::{domain::counted, exec::Running, files::names};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    Ended {
        processes: Vec<Running>,
        cause: EndedFor,
    },
    /// Only real files are named, as any other name could spell out the secret.
    SecretAppeared {
        secrets: Vec<PathBuf>,
        are_only_private: bool,
        dropped: usize,
        dropped_real: Vec<PathBuf>,
    },
    /// With the words for the limit.
    Stopped(String),
    /// These are not as the user has saved them.
    Stale(Vec<PathBuf>),
    /// The user has put these in a folder that a continued set moves.
    Unseen(Vec<PathBuf>),
    /// Build folders that a copy goes without.
    LeftOut(Vec<PathBuf>),
    NotContinued {
        set: String,
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum EndedFor {
    #[strum(to_string = "nothing runs on past a review or the end of the turn")]
    Review,
    #[strum(to_string = "this call opens or closes other paths")]
    OtherPaths,
    #[strum(to_string = "a call changed a file that another program is writing to")]
    FileInUse,
    #[strum(to_string = "a secret file appeared")]
    Secret,
    #[strum(to_string = "their supervisor was killed")]
    Lost,
    #[strum(to_string = "the view could not be mounted for this call")]
    NoView,
}

impl News {
    pub fn concerns_the_user(&self) -> bool {
        match self {
            Self::Ended { cause, .. } => *cause == EndedFor::Review,
            Self::SecretAppeared { .. } | Self::Stopped(_) | Self::NotContinued { .. } => true,
            Self::Stale(_) | Self::Unseen(_) | Self::LeftOut(_) => false,
        }
    }

    /// Such as `npm run dev (pid 412)`.
    pub fn list(processes: &[Running]) -> String {
        const SHOWN: usize = 8;
        let describe = |it: &Running| format!("{} (pid {})", shorten(&reveal_line(&it.command), 80), it.pid);
        let mut listed: Vec<_> = processes.iter().take(SHOWN).map(describe).collect();
        if processes.len() > SHOWN {
            listed.push(format!("and {} more", processes.len() - SHOWN));
        }
        listed.join(", ")
    }
}

impl fmt::Display for News {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ended { processes, cause } => write!(formatter, "Ended, as {cause}: {}", Self::list(processes)),
            Self::SecretAppeared { secrets, are_only_private, dropped, dropped_real } => {
                write!(
                    formatter,
                    "A {} file appeared while the model's commands ran: {}. They were ended, and their output is dropped",
                    if *are_only_private { "private" } else { "secret" },
                    names(secrets)
                )?;
                if *dropped > 0 {
                    write!(formatter, ", with all changes to the {} that they wrote since", counted(*dropped, "file"))?;
                }
                if !dropped_real.is_empty() {
                    write!(formatter, ", such as {}", names(dropped_real))?;
                }
                Ok(())
            }
            Self::Stopped(limit) => write!(formatter, "What the model had left running was {limit}"),
            Self::Stale(paths) => write!(
                formatter,
                "The user has changed these, but they may show as they were until what is running has ended: {}",
                names(paths)
            ),
            Self::Unseen(paths) => write!(
                formatter,
                "These are in a folder that you moved. They will move with it, but do not show until that is applied: {}",
                names(paths)
            ),
            Self::LeftOut(paths) => write!(
                formatter,
                "The user has these build folders, but they are too large to copy, so commands here start without them, and cannot remove them or move the folder above: {}",
                names(paths)
            ),
            Self::NotContinued { set, cause } => {
                write!(formatter, "This turn does not see the pending set {set}, which stays as it is: {cause}")
            }
        }
    }
}

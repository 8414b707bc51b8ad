//! Why a call is refused: once for the model, which should try another way, and once for the user, who can allow it.

use std::path::Path;

use super::{Scope, fetch::FETCH_URL, table};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("'{0}' is not a program name")]
    NotAName(String),
    #[error("{0} is on the deny list")]
    Denied(String),
    #[error("{name} is not on the allow list")]
    NotAllowed { name: String, by_variable: bool, would_only_read: bool },
    #[error("{0} is not installed")]
    NotInstalled(String),
    #[error("Python is off in strict mode")]
    Strict,
    #[error("a sub-agent may only read")]
    ReadOnly,
    #[error("{0} is not an existing folder")]
    NoFolder(String),
    #[error("it needs the network, and network.allow_external is false")]
    Offline,
    #[error("{0}")]
    CannotWork(&'static str),
    #[error("it writes, which it may do only in a view, and there is none here")]
    NeedsView,
    #[error("an argument holds {0:?}, and there is no shell")]
    ShellSyntax(&'static str),
    #[error("an argument is longer than {0} characters")]
    TooLong(usize),
    #[error("{0} is a dotfile")]
    Dotfile(String),
    #[error("{0} is, or leads to, a secret")]
    Secret(String),
    #[error("{0} is, or leads to, a hidden part of the home folder")]
    Private(String),
    #[error("{0} is protected: this tool changes no secrets, .git, start-up files or folders on PATH")]
    Protected(String),
    #[error("'{0}' is not a path inside this tool's folder")]
    NotBeneath(String),
    #[error("it names a file in ash's scratch folder, which the user has not seen")]
    Unseen,
    #[error("it needs {0}, and what the shell wrote there is not kept")]
    NotKept(String),
    #[error("script_path must name a .py file in scratch")]
    NotAScript,
    #[error(transparent)]
    Fetch(super::fetch::FetchRefusal),
}

/// The tool that would do what was refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alternative {
    Shell,
    Offer,
    None,
}

impl Refusal {
    pub(super) fn not_allowed(name: &str, scope: &Scope) -> Self {
        let settings = scope.settings;
        let would_only_read = name != FETCH_URL && scope.level.confines() && !table::knows(name, settings);
        Self::NotAllowed {
            name: name.into(),
            by_variable: settings.variables.get("ASH_ALLOW").is_some(),
            would_only_read,
        }
    }

    pub(super) fn if_hidden(written: &str, path: &Path, scope: &Scope) -> Option<Self> {
        if scope.is_secret_path(path) {
            Some(Self::Secret(written.into()))
        } else if scope.is_hidden(path) {
            Some(Self::Private(written.into()))
        } else {
            None
        }
    }

    pub fn for_model(&self, alternative: Alternative) -> String {
        let instead = match self {
            Self::Private(_) if alternative == Alternative::Shell => "Use run_shell, with that path in \"paths\".",
            _ if alternative == Alternative::Shell => "Use run_shell.",
            Self::NeedsView | Self::NotAllowed { .. } | Self::CannotWork(_) | Self::Protected(_)
                if alternative == Alternative::Offer =>
            {
                "If no other tool will do, use offer_command."
            }
            Self::NeedsView => "Use the project file tools, or give the user the command to run.",
            Self::NotAName(_) => "Put only the program's name in \"command\", and each argument in \"args\".",
            Self::Denied(_) | Self::NotAllowed { .. } | Self::NotInstalled(_) | Self::Strict | Self::Offline => {
                "Use another allowed program, or give the user the command to run."
            }
            Self::CannotWork(_) => "If no other tool will do, give the user the command to run.",
            Self::Fetch(_) => "",
            Self::Unseen => {
                "Put the whole of it in the command, or stage the file in the project for the user to review."
            }
            Self::NotKept(_) => {
                "Have the command build or make it first, or copy it to an ordinary folder of the project for the user to review."
            }
            Self::ReadOnly => "Report what you would have done.",
            Self::NoFolder(_) => "Give one such as /var/log, or leave cwd out.",
            Self::ShellSyntax(_) => "Pass plain arguments. For a pipe use run_unix_pipeline; end find -exec with +.",
            Self::TooLong(_) => "Use a shorter one.",
            Self::Dotfile(_) | Self::Secret(_) | Self::Private(_) => {
                "It is private. Ask the user for what you need from it."
            }
            Self::Protected(_) => "Show the user the change, for them to make.",
            Self::NotBeneath(_) => "Use a relative path without '..'.",
            Self::NotAScript => "Write one with ash_write_scratch_file, or pass \"code\".",
        };
        format!("Refused: {self}. {instead}").trim_end().into()
    }

    pub fn for_user(&self) -> String {
        match self {
            Self::Denied(_) => format!("{self}; see .ash_deny and ASH_DENY"),
            Self::NeedsView => format!("{self}; see: ash doctor"),
            Self::NotAllowed { name, by_variable, would_only_read } => {
                let aim = if *would_only_read { "to allow it to read" } else { "to allow it" };
                if *by_variable {
                    format!("{self}; {aim}, add it to ASH_ALLOW")
                } else {
                    format!("{self}; {aim}: ash policy allow {name}")
                }
            }
            Self::Dotfile(_) => format!("{self}; to allow it, list it in sandbox.visible, or pipe it in"),
            Self::Secret(_) => format!("{self}; to share it, pipe it in, with --no-redact for its values"),
            Self::Private(_) => format!("{self}; to share it, pipe it in"),
            Self::CannotWork(advice) => advice.split(". ").next().unwrap_or(advice).into(),
            _ => self.to_string(),
        }
    }
}

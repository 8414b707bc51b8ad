//! Why a call is refused: once for the model, which should try another way, and once for the user, who can allow it.

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("'{0}' is not a program name")]
    NotAName(String),
    #[error("{0} is on the deny list")]
    Denied(String),
    #[error("{0} is not on the allow list")]
    NotAllowed(String),
    #[error("{0} is not installed")]
    NotInstalled(String),
    #[error("an argument holds {0:?}, and there is no shell")]
    ShellSyntax(&'static str),
    #[error("an argument is longer than {0} characters")]
    TooLong(usize),
    #[error("{0} is a dotfile")]
    Dotfile(String),
}

impl Refusal {
    pub fn for_model(&self) -> String {
        let instead = match self {
            Self::NotAName(_) => "Put only the program's name in \"command\", and each argument in \"args\".",
            Self::Denied(_) | Self::NotAllowed(_) | Self::NotInstalled(_) => {
                "Use another allowed program, or give the user the command to run."
            }
            Self::ShellSyntax(_) => "Pass plain arguments, and make one call for each command.",
            Self::TooLong(_) => "Use a shorter one.",
            Self::Dotfile(_) => "Hidden files are private. Ask the user for what you need from it.",
        };
        format!("Refused: {self}. {instead}")
    }

    pub fn for_user(&self) -> String {
        match self {
            Self::Denied(_) => format!("{self}; see .ash_deny and ASH_DENY"),
            Self::NotAllowed(_) => format!("{self}; to allow it, add it to .ash_allow"),
            _ => self.to_string(),
        }
    }
}

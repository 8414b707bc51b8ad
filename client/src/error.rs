//! Everything that can go wrong in the client, and the exit code for each.

use std::{io, path::PathBuf};

use ash_proto::v1::Outcome;
use ash_shared::{home::HomeError, peer::PeerError};
use tonic::{Code, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Incomplete = 3,
    Refused = 4,
    No = 5,
    Interrupted = 130,
    OutputClosed = 141,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A usage error, or the text of `--help` or `--version`.
    #[error(transparent)]
    Arguments(#[from] clap::Error),
    #[error("'{word}' is not a command. Did you mean 'ash {command}'? To ask it as a question: ash ask {word}")]
    Misspelt { word: String, command: &'static str },
    #[error("there is no question. Try: ash what is in this folder (or ash --help)")]
    NoQuestion,
    #[error("the model proposed no command. It said: {0}")]
    NoCommand(String),
    #[error("no failed command is known in this shell. 'ash install' sets that up; or pipe its output to 'ash fix'")]
    NothingFailed,
    #[error("{what} failed ({status}); see its message above")]
    Helper { what: &'static str, status: std::process::ExitStatus },
    #[error("cannot chat: {0}")]
    Chat(&'static str),
    #[error("{0}")]
    ChatEntry(String),
    #[error("cannot read from the terminal: {0}")]
    Terminal(io::Error),
    #[error("cannot read the current folder: {0}. If it was deleted, cd to one that exists")]
    Cwd(io::Error),
    #[error("cannot read standard input: {0}. Pass --no-stdin to leave it alone")]
    Stdin(io::Error),
    #[error("cannot read {path}: {source}")]
    Attachment { path: PathBuf, source: io::Error },
    #[error("{what} is over the limit of {} MiB. Send a part of it, with head, tail or grep", limit >> 20)]
    TooLarge { what: String, limit: usize },
    #[error("cannot write to standard output: {0}")]
    Stdout(io::Error),
    #[error("cannot {attempt} {path}: {source}")]
    File { attempt: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error("cannot run {program}: {source}. Install ashd in the same folder as ash")]
    Spawn { program: PathBuf, source: io::Error },
    #[error("the daemon did not start: {0}")]
    Start(String),
    #[error("refusing the socket {socket}: {source}. Remove it, or set ASH_HOME to a folder of your own")]
    Peer { socket: PathBuf, source: PeerError },
    #[error("the daemon is not running. It starts with the next question, or with: ash daemon start")]
    NotRunning,
    #[error("the daemon (process {0}) did not stop. To force it: kill -9 {0}")]
    NotStopped(u32),
    #[error("{}", describe(.0))]
    Daemon(#[from] Status),
    #[error("the daemon went away before the answer was complete. See 'ash daemon logs', then ask again")]
    Abandoned { partial: bool },
    #[error("{message}")]
    Run { outcome: Outcome, message: String },
    #[error("there is no terminal to ask on. Pass --provider or --endpoint, and --model; or pass --local")]
    NoTerminalForSetup,
    #[error("SHELL does not name bash, zsh or fish. Pass --shell with one of them")]
    UnknownShell,
    #[error("the '>>> ash >>>' and '<<< ash <<<' lines in {0} do not pair up. Remove what is left of that block")]
    DamagedBlock(PathBuf),
    #[error("the path {0:?} cannot go in a shell's start-up file. Move ash to a folder with a plainer name")]
    ProgramPath(PathBuf),
    #[error(transparent)]
    Service(#[from] ServiceError),
    #[error("nothing was changed")]
    Declined,
    #[error("there is no terminal to review it on{}", if *sensitive { ", and it is sensitive" } else { ". To go ahead unseen, pass --yes" })]
    NoTerminalForReview { sensitive: bool },
    #[error("the daemon went away. The next one finishes the change or rolls it back; to see which: ash changes list")]
    ChangesCutShort,
    #[error("{failed} of {checks} checks failed")]
    Unhealthy { failed: usize, checks: usize },
    #[error("the patch is incomplete")]
    IncompletePatch,
    /// To a question with `--yes-no`.
    #[error("the answer is no")]
    No,
    #[error("interrupted")]
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error("the path {0:?} cannot go in a service file. Use a folder with a plainer name")]
    Path(PathBuf),
    #[error("{0} was not written for this ASH_HOME. Run 'ash uninstall --service' with its ASH_HOME, or remove it")]
    Foreign(PathBuf),
    #[error(
        "'{command}' failed: {reason}. Run this in a login session that has a service manager; without one, have 'ash \
         daemon start' run at login"
    )]
    Manager { command: String, reason: String },
}

impl Error {
    pub fn file(attempt: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { attempt, path: path.into(), source }
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Arguments(error) if !error.use_stderr() => Exit::Success,
            Self::Arguments(_) | Self::Misspelt { .. } | Self::NoQuestion | Self::Attachment { .. } | Self::Cwd(_) => {
                Exit::Usage
            }
            Self::NoTerminalForSetup | Self::UnknownShell | Self::DamagedBlock(_) => Exit::Usage,
            Self::NothingFailed | Self::Chat(_) => Exit::Usage,
            Self::NoCommand(_) | Self::IncompletePatch => Exit::Incomplete,
            Self::No => Exit::No,
            Self::TooLarge { .. } | Self::NoTerminalForReview { .. } => Exit::Refused,
            Self::Stdout(error) if error.kind() == io::ErrorKind::BrokenPipe => Exit::OutputClosed,
            Self::Daemon(status) => match status.code() {
                Code::InvalidArgument | Code::NotFound => Exit::Usage,
                Code::ResourceExhausted | Code::PermissionDenied | Code::OutOfRange => Exit::Refused,
                _ => Exit::Failure,
            },
            Self::Abandoned { partial: true } | Self::Run { outcome: Outcome::Incomplete, .. } => Exit::Incomplete,
            Self::Run { outcome: Outcome::Invalid, .. } => Exit::Usage,
            Self::Run { outcome: Outcome::Refused, .. } => Exit::Refused,
            Self::Interrupted => Exit::Interrupted,
            _ => Exit::Failure,
        }
    }
}

/// Whether the status was made here, from a broken connection, and not sent by the daemon.
pub fn is_transport_failure(status: &Status) -> bool {
    std::error::Error::source(status).is_some()
}

fn describe(status: &Status) -> String {
    if is_transport_failure(status) {
        format!("lost the connection to the daemon ({}). See 'ash daemon logs'", status.message())
    } else {
        status.message().into()
    }
}

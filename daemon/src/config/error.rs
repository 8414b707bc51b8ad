//! What can be wrong with settings. No message quotes a value, since any value might be a key in the wrong place.

use std::{fmt, io, path::PathBuf};

/// Where a setting came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Environment,
    Line(PathBuf, usize),
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Environment => formatter.write_str("the environment"),
            Self::Line(path, line) => write!(formatter, "{}, line {line}", path.display()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("the working folder {0} does not exist. cd to one that does")]
    Cwd(PathBuf),
    #[error("cannot read {path}: {source}")]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("cannot write {path}: {source}")]
    Unwritable { path: PathBuf, source: io::Error },
    #[error("'{0}' is not a bare program name: it has no '/' and no leading dot")]
    Name(String),
    #[error("others can write to {0}, so it is not used. Check its content, then run: chmod 600 {0}")]
    Writable(PathBuf),
    #[error("{0} is not a text file of at most 1 MiB")]
    NotAFile(PathBuf),
    #[error("{place}: {problem}")]
    Syntax { place: Source, problem: String },
    #[error("{name} (in {place}) must be {expected}")]
    Value { name: String, place: Source, expected: String },
    #[error(
        "no model provider is configured, and no key or local server was found. Run 'ash setup', or set AI_ENDPOINT \
         and AI_MODEL"
    )]
    NoProvider,
    #[error("{0} has several providers, and the model names none. Write it as PROVIDER/MODEL")]
    WhichProvider(PathBuf),
    #[error(
        "the provider '{0}' has no endpoint. Set AI_ENDPOINT or its endpoint in config.toml (for Bedrock, AWS_REGION \
         will do)"
    )]
    NoEndpoint(String),
    #[error("{origin} needs a key: {advice}. If it takes none, set auth = \"none\" or AI_AUTH_TYPE=none")]
    NeedsKey { origin: String, advice: String },
    #[error(
        "{variable} names another address for the provider '{provider}', whose stored key may not be meant for it. \
         Give the provider an endpoint in config.toml, or unset {variable}"
    )]
    Moved { provider: String, variable: &'static str },
    #[error("{0}, which holds the provider's key, is not set. Export it, or put it in .ash_env")]
    NoKey(String),
    #[error(
        "{variable}, which held this job's key, is gone. Put it{} in .ash_env, or run this in a shell that has a key: \
         ash jobs edit {job} -m MODEL",
        address.map(|address| format!(", with {address},")).unwrap_or_default()
    )]
    JobKeyGone { job: String, variable: String, address: Option<&'static str> },
    #[error(
        "this job's provider, '{provider}', is gone from config.toml. Put it back, or choose another: ash jobs edit \
         {job} -m PROVIDER/MODEL"
    )]
    JobProviderGone { job: String, provider: String },
    #[error("no model is chosen for {0}. Pass -m MODEL or set AI_MODEL; 'ash models' lists them")]
    NoModel(String),
}

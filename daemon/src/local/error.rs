//! Why a local model cannot be had or run.

use std::{io, path::PathBuf};

use crate::{
    config::ConfigError,
    net::{DownloadError, NetError},
};

#[derive(Debug, thiserror::Error)]
pub enum LocalError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Download(#[from] DownloadError),
    #[error("'{0}' is neither a file nor a Hugging Face name, such as OWNER/REPO or OWNER/REPO:Q4_K_M")]
    Source(String),
    #[error("cannot read the model {path}: {source}. Choose one with: ash setup --local")]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{0} is not a GGUF file. Choose one with: ash setup --local")]
    NotGguf(PathBuf),
    #[error("the hub's list of files for {0} cannot be read. Check the name, and HF_ENDPOINT if it is set")]
    Listing(String),
    #[error(
        "the hub's list of files for {0} is too long. Download the file yourself, then run: ash setup --local FILE"
    )]
    EndlessListing(String),
    #[error("{0} has no model in a single GGUF file. Look for a repository whose name ends in -GGUF")]
    NoGguf(String),
    #[error("{repository} has no file for {wanted}. Name one as {repository}/FILE, out of: {files}")]
    NoMatch { repository: String, wanted: String, files: String },
    #[error("llama-server, which runs the model, is not on your PATH. {advice}")]
    NoServer { advice: String },
    #[error("cannot start llama-server: {0}")]
    Spawn(io::Error),
    #[error("llama-server did not load {model} ({cause}). The end of its log:\n{log}")]
    NotReady { model: PathBuf, cause: String, log: String },
}

impl LocalError {
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Download(DownloadError::Net(NetError::Refused(_))))
    }

    /// Whether a setting or an argument is wrong, as opposed to something having failed.
    pub fn is_mistake(&self) -> bool {
        !matches!(
            self,
            Self::Download(_)
                | Self::Listing(_)
                | Self::EndlessListing(_)
                | Self::NoServer { .. }
                | Self::Spawn(_)
                | Self::NotReady { .. }
        )
    }
}

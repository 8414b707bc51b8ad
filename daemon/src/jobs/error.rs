//! Why a job cannot be made, found or changed.

use std::path::PathBuf;

use crate::{config::ConfigError, domain::TimingError, store::StoreError};

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Timing(#[from] TimingError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("there is no job '{0}'. See: ash jobs list")]
    Unknown(String),
    #[error("{0} is not an existing folder. Give one such as /var/log")]
    NoFolder(PathBuf),
    #[error("{0} is not a regular file, and a job reads its attachments afresh for each run")]
    NotAFile(PathBuf),
    #[error("{0}")]
    Invalid(&'static str),
    #[error("{0}")]
    Limit(&'static str),
}

impl JobError {
    pub fn unknown(id: &str) -> Self {
        Self::Unknown(ash_shared::terminal_text::shorten(id, 40))
    }
}

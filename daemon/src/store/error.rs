//! Why the database cannot be used, and what the user can do about it.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rusqlite::ErrorCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open {path}: {source}. Check that the file and its folder are writable")]
    Open { path: PathBuf, source: Arc<io::Error> },
    #[error(
        "{path} is from a newer ash (format {found}; this one reads up to {known}), and was left untouched. Upgrade \
         ash"
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error(
        "cannot bring {path} up to date, which takes up to three times its size in free space, and left it as it \
         was: {source}. {}",
        remedy(source)
    )]
    Upgrade { path: PathBuf, source: Arc<rusqlite::Error> },
    #[error("cannot use {path}: {source}. {}", remedy(source))]
    Sqlite { path: PathBuf, source: Arc<rusqlite::Error> },
    #[error("{0} was replaced or removed while the daemon had it open. Run 'ash daemon restart', then try again")]
    Replaced(PathBuf),
    /// The write waits in memory, and is tried again.
    #[error("{0}. The daemon will save it as soon as it can")]
    Postponed(Box<Self>),
    #[error("the storage thread failed. See 'ash daemon logs'")]
    Gone,
}

impl StoreError {
    pub(super) fn opening(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Open { path: path.into(), source: source.into() }
    }

    pub(super) fn using(path: &Path) -> impl Fn(rusqlite::Error) -> Self + Copy {
        move |source| Self::Sqlite { path: path.into(), source: source.into() }
    }

    /// Whether the same write may succeed later.
    pub(super) fn can_pass(&self) -> bool {
        matches!(self, Self::Sqlite { source, .. } if passing_remedy(source).is_some())
    }
}

fn remedy(error: &rusqlite::Error) -> &'static str {
    passing_remedy(error).unwrap_or("It may be damaged: run 'ash daemon stop', then move it aside to start afresh")
}

fn passing_remedy(error: &rusqlite::Error) -> Option<&'static str> {
    match error.sqlite_error_code()? {
        ErrorCode::DiskFull | ErrorCode::SystemIoFailure => Some("Check that its disk has free space"),
        ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied => {
            Some("Check that the file and its folder are writable")
        }
        ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked => Some("Close the other program that has it open"),
        _ => None,
    }
}

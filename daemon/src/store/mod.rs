//! State, in one SQLite file. One thread owns the connection, so no async thread ever waits for the disk.

mod audit;
mod conversations;
mod inbox;
mod jobs;
mod prune;
mod schema;
mod search;
mod trust;
mod usage;

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

pub use audit::{AuditEntry, AuditRow, Chain};
pub use conversations::{Conversation, Selector, Turn};
pub use inbox::InboxItem;
use jiff::Timestamp;
pub use jobs::{Claim, LogRow};
use rusqlite::{Connection, ErrorCode, Row, ffi};
use tokio::sync::oneshot;
pub use usage::Spending;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open {path}: {source}. Check that the file and its folder are writable")]
    Open { path: PathBuf, source: io::Error },
    #[error(
        "{path} is from a newer ash (format {found}; this one reads up to {known}), and was left untouched. Upgrade \
         ash"
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error("cannot use {path}: {source}. {}", remedy(source))]
    Sqlite { path: PathBuf, source: rusqlite::Error },
    #[error("the storage thread failed. See 'ash daemon logs'")]
    Gone,
}

fn remedy(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "Check that its disk has free space",
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "Check that the file and its folder are writable"
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => "Close the other program that has it open",
        _ => "It may be damaged: run 'ash daemon stop', then move it aside to start afresh",
    }
}

type Job = Box<dyn FnOnce(&mut Connection) + Send>;

#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    in_use: Arc<prune::InUse>,
    path: PathBuf,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let mut connection = schema::open(path)?;
        let (jobs, queue) = mpsc::channel::<Job>();
        let work =
            move || queue.into_iter().for_each(|job| drop(catch_unwind(AssertUnwindSafe(|| job(&mut connection)))));
        let spawned = std::thread::Builder::new().name("store".into()).spawn(work);
        spawned.map_err(|source| StoreError::Open { path: path.into(), source })?;
        Ok(Self { jobs, in_use: Arc::default(), path: path.into() })
    }

    /// Moves everything from the write-ahead log into the main file, so that the one file is a whole backup.
    pub async fn checkpoint(&self) -> Result<(), StoreError> {
        self.call(|db| db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")).await
    }

    /// Reads every page, so that damage is found before a question meets it.
    pub async fn check(&self) -> Result<(), StoreError> {
        self.call(|db| match db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?.as_str() {
            "ok" => Ok(()),
            _ => Err(rusqlite::Error::SqliteFailure(
                ffi::Error::new(ffi::SQLITE_CORRUPT),
                Some("it is malformed".into()),
            )),
        })
        .await
    }

    async fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, replied) = oneshot::channel();
        self.jobs.send(Box::new(move |db| drop(reply.send(job(db))))).map_err(|_| StoreError::Gone)?;
        let result = replied.await.map_err(|_| StoreError::Gone)?;
        result.map_err(|source| StoreError::Sqlite { path: self.path.clone(), source })
    }
}

fn time(row: &Row, column: &str) -> rusqlite::Result<Timestamp> {
    Timestamp::from_millisecond(row.get(column)?).map_err(unreadable)
}

fn count(row: &Row, column: &str) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)?.max(0).cast_unsigned())
}

fn integer(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// SQLite takes a negative limit to mean none.
fn limit(most: u32) -> i64 {
    if most == 0 { -1 } else { most.into() }
}

fn from_json<T: serde::de::DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(unreadable)
}

fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn unreadable(error: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::types::FromSqlError::Other(error.into()).into()
}

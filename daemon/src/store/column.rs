//! Values to and from columns.

use jiff::Timestamp;
use rusqlite::Row;

use crate::domain::RunStatus;

pub fn time(row: &Row, column: &str) -> rusqlite::Result<Timestamp> {
    Timestamp::from_millisecond(row.get(column)?).map_err(unreadable)
}

pub fn count(row: &Row, column: &str) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)?.max(0).cast_unsigned())
}

pub fn status(row: &Row) -> rusqlite::Result<RunStatus> {
    Ok(row.get_ref("status")?.as_str()?.parse().unwrap_or_default())
}

pub fn integer(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// SQLite takes a negative limit to mean none.
pub fn limit(most: u32) -> i64 {
    if most == 0 { -1 } else { most.into() }
}

pub fn from_json<T: serde::de::DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(unreadable)
}

pub fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn unreadable(error: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::types::FromSqlError::Other(error.into()).into()
}

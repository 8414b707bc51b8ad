//! The times of files.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

/// How far the clock that dates files can lag.
pub const TICK: Duration = Duration::from_millis(10);

/// Seconds and nanoseconds.
pub type Time = (i64, i64);

pub fn modified(status: &Metadata) -> Time {
    (status.mtime(), status.mtime_nsec())
}

pub fn time_of(moment: SystemTime) -> Time {
    let since = moment.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    (since.as_secs().cast_signed(), since.subsec_nanos().into())
}

/// Tells a file from any other, and from itself after a write. A rename leaves it as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub inode: u64,
    pub size: u64,
    pub modified: Time,
}

impl Version {
    pub fn of(status: &Metadata) -> Self {
        Self { inode: status.ino(), size: status.len(), modified: modified(status) }
    }
}

//! The one time of a file that no user can set.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime},
};

/// When its content, names or attributes last changed.
pub fn change_time(status: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(status.ctime().max(0).unsigned_abs(), status.ctime_nsec() as u32)
}

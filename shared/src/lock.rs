//! Advisory file locks. The kernel releases them when their holder dies, so none is ever stale.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

use crate::private;

/// An exclusive lock, held until dropped.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `None` if another process holds it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = private::open_append(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

//! A lock on a folder of `ASH_HOME/changes`, which says that a turn is still using it. It ends with the daemon.

use std::{
    fs::{File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use ash_shared::private;

/// Makes the folder if need be.
pub fn take(folder: &Path) -> io::Result<File> {
    loop {
        private::create_folder(folder)?;
        let claim = match File::open(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        claim.lock()?;
        // Until now it was empty and nobody's, so a recovery may have cleared it away.
        if claim.metadata()?.nlink() > 0 && folder.exists() {
            return Ok(claim);
        }
    }
}

/// `None` if a turn has the folder. Otherwise none can take it while the result lives.
pub fn while_unclaimed(folder: &Path) -> Option<File> {
    let file = File::open(folder).ok()?;
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => None,
        _ => Some(file),
    }
}

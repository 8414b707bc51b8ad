//! Outside events that end the daemon.

use std::{
    io,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use ash_shared::home::Home;
use tokio::signal::unix::{SignalKind, signal};

use crate::{shutdown::Shutdown, store::Store};

pub fn signals(shutdown: &Shutdown) -> io::Result<()> {
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signal, shutdown) = (signal(kind)?, shutdown.clone());
        tokio::spawn(async move {
            signal.recv().await;
            shutdown.stop("a signal");
        });
    }
    Ok(())
}

/// A write past the limit then fails, as on a full disk. A handler, as tools would inherit an ignored signal.
pub fn outlive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(libc::SIGXFSZ, Arc::new(AtomicBool::new(false))).map(drop)
}

/// Without its socket, token or lock the daemon can never be reached again, and without its database it would
/// save into thin air. So it makes way for a new one.
pub fn own_files(home: &Home, store: &Store, shutdown: &Shutdown) {
    let mut files = vec![home.socket(), home.token(), home.life_lock(), home.database()];
    // Behind a link to the database it lies elsewhere.
    files.extend(Some(home.join("ash.db-wal")).filter(|log| log.exists()));
    let (store, shutdown, runtime) = (store.clone(), shutdown.clone(), tokio::runtime::Handle::current());
    std::thread::spawn(move || match wait_for_removal(&files) {
        Ok(()) => {
            shutdown.drain("one of its files was removed or replaced");
            // At once: if the daemon were killed now, its log would be applied to a database that has been put back.
            let _ = runtime.block_on(store.checkpoint());
        }
        Err(error) => log!(warn, "daemon.cannot_watch", %error),
    });
}

#[cfg(target_os = "linux")]
fn wait_for_removal(files: &[PathBuf]) -> io::Result<()> {
    use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify};

    let inotify = Inotify::init(InitFlags::IN_CLOEXEC)?;
    for folder in files.iter().filter_map(|file| file.parent()) {
        match inotify.add_watch(folder, Flags::IN_DELETE | Flags::IN_MOVE | Flags::IN_MOVE_SELF) {
            Err(nix::errno::Errno::ENOENT) => return Ok(()),
            added => added?,
        };
    }
    let is_ours = |name: &std::ffi::OsString| files.iter().any(|file| file.ends_with(name));
    let mut gone = files.iter().any(|file| !file.exists());
    while !gone {
        // An event without a name is about the folder itself.
        gone = inotify.read_events()?.iter().any(|event| event.name.as_ref().is_none_or(is_ours));
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn wait_for_removal(files: &[PathBuf]) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;

    let inodes = || files.iter().map(|file| file.metadata().ok().map(|file| file.ino())).collect::<Option<Vec<_>>>();
    let first = inodes();
    while first.is_some() && inodes() == first {
        std::thread::sleep(std::time::Duration::from_secs(10));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_went_before_the_watch_began_counts_as_removed() {
        let home = tempfile::tempdir().unwrap();
        assert!(wait_for_removal(&[home.path().join("run/token")]).is_ok());
    }
}

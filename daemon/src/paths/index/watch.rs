//! Tells that a folder has not changed, with no system call for that folder.
//!
//! The kernel queues an event before the call that caused it returns. So once the queue is drained, a quiet watch
//! proves that nothing was changed before that moment. Whenever that proof is in doubt, every watch is ended.

use std::{
    collections::{HashMap, VecDeque},
    fs::{self, File},
    os::fd::AsFd,
    path::{Path, PathBuf},
    sync::{
        Arc, LazyLock, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::inotify::{AddWatchFlags, InitFlags, Inotify, InotifyEvent, WatchDescriptor},
};

use crate::{files::way_to, paths::secrets::has_secret_name};

const MAX_SECRET_NAMES: usize = 1000;
/// Editors and build tools need the user's watches too.
const SHARE_OF_WATCHES: usize = 8;
const MAX_WATCHES: usize = 50_000;
/// On any other, such as NFS or FUSE, a change may come from where this kernel does not see it.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0x0000_EF53, // ext2, ext3 and ext4
    0x5846_5342, // XFS
    0x9123_683E, // btrfs
    0x0102_1994, // tmpfs
    0xF2F5_2010, // F2FS
    0x2FC1_2FC1, // ZFS
    0xCA45_1A4E, // bcachefs
    0x794C_7630, // overlay
];
const EVENTS: AddWatchFlags = AddWatchFlags::IN_CREATE
    .union(AddWatchFlags::IN_DELETE)
    .union(AddWatchFlags::IN_MOVE)
    .union(AddWatchFlags::IN_ATTRIB)
    .union(AddWatchFlags::IN_MOVE_SELF)
    .union(AddWatchFlags::IN_DELETE_SELF);

static WATCHER: Mutex<Option<Watcher>> = Mutex::new(None);
static ALLOWED: LazyLock<usize> = LazyLock::new(|| {
    let text = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
    (text.trim().parse().unwrap_or(0) / SHARE_OF_WATCHES).min(MAX_WATCHES)
});

struct Watcher {
    inotify: Inotify,
    /// A mount changes what a folder holds, and inotify does not tell of that.
    mounts: File,
    watched: HashMap<WatchDescriptor, Watched>,
    /// Falls if other programs have taken the rest.
    allowed: usize,
    /// The latest entries to get such a name, each with when its event was taken.
    secret_names: VecDeque<(Instant, PathBuf)>,
}

/// The kernel has one watch for a folder, however many trees that is in.
#[derive(Default)]
struct Watched {
    changes: Arc<AtomicU64>,
    users: usize,
    path: PathBuf,
}

pub struct Watch {
    descriptor: WatchDescriptor,
    changes: Arc<AtomicU64>,
    changes_at_start: u64,
}

impl Watch {
    /// `None` if the folder cannot be watched, or a watch would prove nothing.
    pub fn on(folder: &File, path: &Path) -> Option<Self> {
        let file_system = rustix::fs::fstatfs(folder).ok()?.f_type as u32;
        if !LOCAL_FILE_SYSTEMS.contains(&file_system) {
            return None;
        }
        let mut watcher = watcher();
        if watcher.is_none() {
            *watcher = Watcher::start();
        }
        watcher.as_mut()?.add(folder, path)
    }

    /// Whether the folder is as it was when the watch began, going by the events that have been taken.
    pub fn is_quiet(&self) -> bool {
        self.changes.load(Ordering::Acquire) == self.changes_at_start
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(watcher) = watcher().as_mut() {
            watcher.release(self);
        }
    }
}

pub fn has_room() -> bool {
    watcher().as_ref().is_none_or(|watcher| watcher.watched.len() < watcher.allowed)
}

pub fn take_events() {
    let mut watcher = watcher();
    if watcher.as_mut().is_some_and(|watcher| !watcher.take_events()) {
        *watcher = None;
    }
}

/// The entries that were given a secret's name after that moment, and perhaps some from just before it.
pub fn secret_names_since(since: Instant) -> Vec<PathBuf> {
    let watcher = watcher();
    let all = watcher.iter().flat_map(|watcher| &watcher.secret_names);
    all.filter(|(taken, _)| *taken > since).map(|(_, path)| path.clone()).collect()
}

/// No watch is quiet afterwards.
pub fn stop() {
    *watcher() = None;
}

fn watcher() -> MutexGuard<'static, Option<Watcher>> {
    WATCHER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watcher {
    fn start() -> Option<Self> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok()?;
        let mounts = File::open("/proc/self/mountinfo").ok()?;
        Some(Self { inotify, mounts, watched: HashMap::new(), allowed: *ALLOWED, secret_names: VecDeque::new() })
    }

    fn add(&mut self, folder: &File, path: &Path) -> Option<Watch> {
        if self.watched.len() >= self.allowed {
            return None;
        }
        // By descriptor, so that it is this very folder, and no lookup can hang while the lock is held.
        let descriptor = match self.inotify.add_watch(&way_to(folder), EVENTS) {
            Ok(descriptor) => descriptor,
            Err(Errno::ENOSPC) => {
                self.allowed = self.watched.len();
                return None;
            }
            Err(_) => return None,
        };
        let watched = self.watched.entry(descriptor).or_default();
        watched.users += 1;
        watched.path = path.into();
        let changes_at_start = watched.changes.load(Ordering::Acquire);
        Some(Watch { descriptor, changes: watched.changes.clone(), changes_at_start })
    }

    fn release(&mut self, watch: &Watch) {
        let Some(watched) = self.watched.get_mut(&watch.descriptor) else { return };
        // It may be of an earlier watcher, which gave out the same numbers.
        if !Arc::ptr_eq(&watched.changes, &watch.changes) {
            return;
        }
        watched.users -= 1;
        if watched.users == 0 {
            self.watched.remove(&watch.descriptor);
            let _ = self.inotify.rm_watch(watch.descriptor);
        }
    }

    /// `false` if a change may have been missed.
    fn take_events(&mut self) -> bool {
        let mut mounts = [PollFd::new(self.mounts.as_fd(), PollFlags::POLLPRI)];
        if poll(&mut mounts, PollTimeout::ZERO) != Ok(0) {
            return false;
        }
        // Only those that wait now, or a busy program could keep this going for ever.
        let Ok(mut waiting) = rustix::io::ioctl_fionread(&self.inotify) else { return false };
        while waiting > 0 {
            let Ok(events) = self.inotify.read_events() else { return false };
            for event in events {
                if event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW) {
                    return false;
                }
                // The kernel pads a name, so this errs towards reading more.
                let bytes = size_of::<libc::inotify_event>() + event.name.as_ref().map_or(0, |name| name.len());
                waiting = waiting.saturating_sub(bytes as u64);
                // An entry's mode or time is no part of a listing.
                if !(event.mask.contains(AddWatchFlags::IN_ATTRIB) && event.name.is_some()) {
                    self.note_change(&event);
                }
            }
            match rustix::io::ioctl_fionread(&self.inotify) {
                Ok(left) => waiting = waiting.min(left),
                Err(_) => return false,
            }
        }
        true
    }

    fn note_change(&mut self, event: &InotifyEvent) {
        let Some(watched) = self.watched.get(&event.wd) else { return };
        watched.changes.fetch_add(1, Ordering::Release);
        if let Some(name) = &event.name
            && event.mask.intersects(AddWatchFlags::IN_CREATE | AddWatchFlags::IN_MOVED_TO)
            && has_secret_name(name.as_encoded_bytes(), event.mask.contains(AddWatchFlags::IN_ISDIR))
        {
            self.secret_names.truncate(MAX_SECRET_NAMES - 1);
            self.secret_names.push_front((Instant::now(), watched.path.join(name)));
        }
        if event.mask.contains(AddWatchFlags::IN_IGNORED) {
            self.watched.remove(&event.wd);
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        for watched in self.watched.values() {
            watched.changes.fetch_add(1, Ordering::Release);
        }
    }
}

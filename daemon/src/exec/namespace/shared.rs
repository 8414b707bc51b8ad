//! What the threads of a view's supervisor share.

use std::{
    fs::File,
    io,
    os::{fd::AsRawFd, unix::net::UnixStream},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, Weak, atomic::AtomicUsize},
};

use super::{
    CallMounts, Exceeded, Layout, Trace,
    hard_links::{HardLinks, LinkEvent},
    limits::Watch,
    overlays::Overlays,
    reads::Reads,
    traces::Tracer,
};
use crate::{
    domain::locked,
    exec::{Observed, family},
};

pub struct Shared {
    /// Open, since the view may cover its path. It is locked for as long as a process of the view may live.
    pub work_folder: File,
    /// The namespace that those of the calls are copied from.
    pub own_mounts: File,
    /// On which the daemon is asked for the machine's services.
    pub services: UnixStream,
    pub overlays: Mutex<Overlays>,
    pub watch: Watch,
    pub reads: Mutex<Reads>,
    pub hard_links: Mutex<HardLinks>,
    /// How many placeholders have been made.
    pub moved_files: AtomicUsize,
    pub cut_short: Tracer,
    pub renames: Tracer,
    exceeded: Tracer,
    read: Tracer,
    link_events: Tracer,
    observed: Mutex<Observed>,
    calls: Mutex<Vec<Weak<CallMounts>>>,
}

impl Shared {
    /// `leave_the_machine` comes between what must be opened on the machine and what must be mounted in the view.
    pub fn new(
        work_folder: File,
        services: UnixStream,
        layout: &Layout,
        leave_the_machine: fn() -> io::Result<()>,
    ) -> io::Result<Self> {
        let traces = [Trace::CutShort, Trace::Renames, Trace::Exceeded, Trace::Read, Trace::HardLinks];
        let [cut_short, renames, exceeded, read, link_events] = traces.map(|trace| Tracer::open(layout, trace));
        leave_the_machine()?;
        Ok(Self {
            work_folder,
            own_mounts: File::open("/proc/thread-self/ns/mnt")?,
            services,
            overlays: Overlays::new(&layout.work_folder)?.into(),
            watch: Watch::default(),
            reads: Mutex::default(),
            hard_links: Mutex::default(),
            moved_files: AtomicUsize::new(0),
            cut_short,
            renames,
            exceeded,
            read,
            link_events,
            observed: Mutex::default(),
            calls: Mutex::default(),
        })
    }

    /// A way to it from any of the view's mounts.
    pub fn work_folder(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.work_folder.as_raw_fd()).into()
    }

    pub fn observed(&self) -> MutexGuard<'_, Observed> {
        locked(&self.observed)
    }

    pub fn add_call(&self, mounts: &Arc<CallMounts>) {
        let mut calls = locked(&self.calls);
        calls.retain(|call| call.strong_count() > 0);
        calls.push(Arc::downgrade(mounts));
    }

    pub fn running_calls(&self) -> Vec<Arc<CallMounts>> {
        locked(&self.calls).iter().filter_map(Weak::upgrade).collect()
    }

    pub fn write_down_reads(&self) {
        self.read.add(&locked(&self.reads).take());
    }

    pub fn write_down_link(&self, event: LinkEvent) {
        let mut links = locked(&self.hard_links);
        self.link_events.add(&[event.to_entry()]);
        links.add(event);
    }

    /// Ends every process.
    pub fn stop_for(&self, limit: Exceeded) {
        self.watch.set_exceeded(limit);
        self.exceeded.add(&[limit.to_string().into()]);
        self.cut_short.add_open_files(None);
        family::kill_all(&family::descendants());
    }
}

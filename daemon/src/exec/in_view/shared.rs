//! What the threads of a supervisor share, in a view that is made of mounts.

use std::{
    fs::File,
    io,
    os::unix::net::UnixStream,
    sync::{Arc, Mutex, Weak, atomic::AtomicUsize},
};

use nix::{
    sched::{CloneFlags, unshare},
    unistd::{getegid, geteuid},
};

use super::{
    CallMounts, Layout, Trace,
    hard_links::{HardLinks, LinkEvent},
    network::Network,
    overlays::Overlays,
    records::Records,
    traces::Tracer,
};
use crate::domain::locked;

pub struct Shared {
    pub records: &'static Records,
    /// The namespace that those of the calls are copied from.
    pub own_mounts: File,
    /// On which the daemon is asked for the machine's services.
    pub services: UnixStream,
    pub network: Mutex<Network>,
    pub overlays: Mutex<Overlays>,
    pub hard_links: Mutex<HardLinks>,
    /// How many placeholders have been made.
    pub moved_files: AtomicUsize,
    link_events: Tracer,
    calls: Mutex<Vec<Weak<CallMounts>>>,
}

impl Shared {
    /// Moves this process into namespaces of its own. It must run before any thread starts.
    pub fn enter(records: &'static Records, layout: &Layout) -> io::Result<Self> {
        let link_events = Tracer::open(layout, Trace::HardLinks);
        let (services, daemons_end) = UnixStream::pair()?;
        leave_the_machine()?;
        Ok(Self {
            records,
            own_mounts: File::open("/proc/thread-self/ns/mnt")?,
            services,
            network: Network::new(daemons_end).into(),
            overlays: Overlays::new(&layout.work_folder)?.into(),
            hard_links: Mutex::default(),
            moved_files: AtomicUsize::new(0),
            link_events,
            calls: Mutex::default(),
        })
    }

    pub fn add_call(&self, mounts: &Arc<CallMounts>) {
        let mut calls = locked(&self.calls);
        calls.retain(|call| call.strong_count() > 0);
        calls.push(Arc::downgrade(mounts));
    }

    pub fn running_calls(&self) -> Vec<Arc<CallMounts>> {
        locked(&self.calls).iter().filter_map(Weak::upgrade).collect()
    }

    pub fn write_down_link(&self, event: LinkEvent) {
        let mut links = locked(&self.hard_links);
        self.link_events.add(&[event.to_entry()]);
        links.add(event);
    }
}

fn leave_the_machine() -> io::Result<()> {
    let wanted = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC;
    let user = geteuid();
    let group = getegid();
    // Root needs no user namespace, and without one it sees every owner as it is.
    if user.is_root() && unshare(wanted).is_ok() {
        return Ok(());
    }
    let become_owner = || {
        unshare(wanted | CloneFlags::CLONE_NEWUSER)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
    };
    become_owner().map_err(|error| io::Error::other(format!("user namespaces are refused ({error})")))
}

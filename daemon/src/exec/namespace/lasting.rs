//! What lasts from a view's first call to its end, and how each call enters it.

use std::{
    fs::{self, File},
    io,
    net::TcpListener,
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::PathBuf,
    sync::{Mutex, Once},
};

use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sched::{CloneFlags, unshare},
    unistd::{getegid, geteuid},
};

use super::{
    Exceeded, Layer, Layout, Trace, calls, limits::Watch, mounts, network::Network, overlays::Overlays, rename,
    traces::Tracer,
};
use crate::{
    domain::locked,
    exec::{handle::RUNNING, tag::Tag},
};

pub struct Namespaces {
    /// Open, since the view may cover its path. It is locked for as long as a process of the view may live.
    work_folder: File,
    overlays: Mutex<Overlays>,
    network: Mutex<Network>,
    watch: Watch,
    cut_short: Tracer,
    renames: Tracer,
    exceeded: Tracer,
}

/// The mounts of one call, which this thread is in.
pub struct Entered<'a> {
    pub namespaces: &'static Namespaces,
    pub layout: &'a Layout,
    /// What any of its processes may write to, beside scratch.
    pub temporary: Vec<PathBuf>,
    /// Folders that no overlay could be put on, and that are therefore closed.
    pub closed: Vec<PathBuf>,
    /// Whether the supervisor checks where each signal goes.
    pub checks_signals: bool,
}

impl Namespaces {
    /// Must run before any thread starts.
    pub fn enter(layout: &Layout, tag: Tag) -> io::Result<Self> {
        let work_folder = File::open(&layout.work_folder)?;
        work_folder.lock()?;
        // A daemon that has given up on the view may have had the lock first, and be reading what is staged.
        if has_daemon_left()? {
            return Err(io::ErrorKind::Interrupted.into());
        }
        // Without it, as on a full disk, only this daemon can end what a killed supervisor leaves.
        let _ = fs::write(layout.work_folder.join(RUNNING), serde_json::to_vec(&tag)?);
        let cut_short = Tracer::open(layout, Trace::CutShort);
        let renames = Tracer::open(layout, Trace::Renames);
        let exceeded = Tracer::open(layout, Trace::Exceeded);
        leave_the_machine()?;
        Ok(Self {
            work_folder,
            overlays: Overlays::new(&layout.work_folder)?.into(),
            network: Mutex::default(),
            watch: Watch::default(),
            cut_short,
            renames,
            exceeded,
        })
    }

    /// Mounts the overlays that are new, and has the others show the real files as they are now.
    pub fn prepare(&'static self, layout: &Layout) -> io::Result<()> {
        static WATCHING: Once = Once::new();
        locked(&self.overlays).provide(layout)?;
        self.watch.set(&layout.limits);
        WATCHING.call_once(|| _ = std::thread::spawn(|| self.watch.keep(&self.cut_short, &self.exceeded)));
        Ok(())
    }

    /// For this thread, and those that it starts.
    pub fn enter_call<'a>(&'static self, layout: &'a Layout) -> io::Result<Entered<'a>> {
        unshare(CloneFlags::CLONE_NEWNS)?;
        if layout.private.is_some() {
            locked(&self.network).enter()?;
        }
        let mounted = mounts::make(layout, &locked(&self.overlays))?;
        Ok(Entered {
            namespaces: self,
            layout,
            temporary: mounted.temporary,
            closed: mounted.closed,
            checks_signals: false,
        })
    }

    pub fn take_listener(&self) -> Option<TcpListener> {
        locked(&self.network).take_listener()
    }

    /// The limit that has ended the view's processes since this was last asked.
    pub fn take_exceeded(&self) -> Option<Exceeded> {
        self.watch.take_exceeded()
    }

    /// For the processes of one call, or of all, which are about to be killed.
    pub fn note_open_files(&self, call: Option<Tag>) {
        self.cut_short.add_open_files(call);
    }

    /// For when no process is left. Returns once a folder that was being rebuilt is as it was before.
    pub fn finish_renames(&self) {
        rename::give_up();
    }

    /// For when no process is left, and none can start.
    pub fn release(&self) {
        rename::give_up();
        let _ = fs::remove_file(format!("/proc/self/fd/{}/{RUNNING}", self.work_folder.as_raw_fd()));
        let _ = self.work_folder.unlock();
    }
}

impl Entered<'_> {
    /// Those that are mounted.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.layout.layers.iter().filter(|layer| !self.closed.contains(&layer.root))
    }

    /// For the processes that this thread starts. `abi` is the lowest Landlock ABI among them.
    pub fn answer_system_calls(&mut self, abi: u32, tag: Tag) {
        let staging = self.layers().filter(|layer| self.layout.writable && layer.upper.is_some());
        let devices = staging.filter_map(|layer| layer.root.metadata().ok()).map(|root| root.dev()).collect();
        let signals = match (abi, &self.layout.private) {
            (..6, _) => calls::Signals::Checked,
            (_, Some(_)) => calls::Signals::PassedOn(tag),
            (_, None) => calls::Signals::LeftToTheKernel,
        };
        self.checks_signals = calls::answer(devices, &self.namespaces.renames, signals) && abi < 6;
    }
}

fn has_daemon_left() -> io::Result<bool> {
    let stdin = io::stdin();
    // With no event asked for, only a socket that has closed is reported.
    let mut lifeline = [PollFd::new(std::os::fd::AsFd::as_fd(&stdin), PollFlags::empty())];
    Ok(poll(&mut lifeline, PollTimeout::ZERO)? > 0)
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
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
    };
    become_owner().map_err(|error| io::Error::other(format!("user namespaces are refused ({error})")))
}

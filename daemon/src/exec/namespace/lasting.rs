//! What lasts from a view's first call to its end, and how each call enters it.

use std::{
    fs::{self, File},
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex, Once, atomic::Ordering},
};

use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sched::{CloneFlags, unshare},
    unistd::{getegid, geteuid},
};

use super::{CallMounts, Exceeded, Layer, Layout, calls, mounts, moved::Mover, network::Network, shared::Shared};
use crate::{
    domain::locked,
    exec::{Observed, handle::RUNNING, intercept::Interceptor, tag::Tag},
};

pub struct Namespaces {
    shared: Shared,
    network: Mutex<Network>,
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
    mounts: Arc<CallMounts>,
    interceptor: Option<Interceptor>,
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
        let (services, daemons_end) = UnixStream::pair()?;
        let shared = Shared::new(work_folder, services, layout, leave_the_machine)?;
        Ok(Self { shared, network: Network::new(daemons_end).into() })
    }

    /// Mounts the overlays that are new, and has the others show the real files as they are now.
    pub fn prepare(&'static self, layout: &Layout) -> io::Result<()> {
        static WATCHING: Once = Once::new();
        let shared = &self.shared;
        locked(&shared.overlays).provide(layout)?;
        shared.watch.set(&layout.limits);
        WATCHING.call_once(|| _ = std::thread::spawn(|| shared.watch.keep(|limit| shared.stop_for(limit))));
        Ok(())
    }

    /// For this thread, and those that it starts.
    pub fn enter_call<'a>(&'static self, layout: &'a Layout) -> io::Result<Entered<'a>> {
        unshare(CloneFlags::CLONE_NEWNS)?;
        if layout.private.is_some() {
            locked(&self.network).enter()?;
        }
        let shared = &self.shared;
        let mounts::Mounts { temporary, closed } = mounts::make(layout, &locked(&shared.overlays))?;
        let mounts = Arc::new(CallMounts::of(layout, &closed, &temporary, &shared.work_folder())?);
        shared.add_call(&mounts);
        Mover { shared, mounts: mounts.clone() }.mount_all();
        locked(&shared.reads).watch(layout);
        Ok(Entered { namespaces: self, layout, temporary, closed, checks_signals: false, mounts, interceptor: None })
    }

    /// For the daemon, once: the proxy's listener, and the socket on which services are asked for.
    pub fn take_ways_out(&self) -> Vec<OwnedFd> {
        locked(&self.network).take_ways_out()
    }

    /// The limit that has ended the view's processes since this was last asked.
    pub fn take_exceeded(&self) -> Option<Exceeded> {
        self.shared.watch.take_exceeded()
    }

    /// What the processes have done since this was last asked. It also writes down the stand-ins that they have read.
    pub fn take_observed(&self) -> Observed {
        self.shared.write_down_reads();
        let has_moved_files = self.shared.moved_files.load(Ordering::Relaxed) > 0;
        let has_lost_datagrams = locked(&self.network).has_lost_datagrams();
        Observed { has_moved_files, has_lost_datagrams, ..std::mem::take(&mut self.shared.observed()) }
    }

    /// For the processes of one call, or of all, which are about to be killed.
    pub fn note_open_files(&self, call: Option<Tag>) {
        self.shared.cut_short.add_open_files(call);
    }

    /// For when no process is left. Returns once a folder that was being rebuilt is as it was before.
    pub fn finish_work(&self) {
        calls::give_up_renames();
    }

    /// For when no process is left, and none can start.
    pub fn release(&self) {
        calls::give_up_renames();
        self.shared.write_down_reads();
        let _ = fs::remove_file(self.shared.work_folder().join(RUNNING));
        let _ = self.shared.work_folder.unlock();
    }
}

impl Entered<'_> {
    /// Those that are mounted.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.layout.layers.iter().filter(|layer| !self.closed.contains(&layer.root))
    }

    /// For a thread that is in its namespaces. `abi` is the lowest Landlock ABI among its programs.
    pub fn answer_system_calls(&mut self, abi: u32, tag: Tag) -> io::Result<()> {
        let signals = match (abi, &self.layout.private) {
            (..6, _) => calls::Signals::Checked,
            (_, Some(_)) => calls::Signals::PassedOn(tag),
            (_, None) => calls::Signals::LeftToTheKernel,
        };
        self.interceptor = calls::intercept(&self.namespaces.shared, self.layout, self.mounts.clone(), signals)?;
        self.checks_signals = abi < 6;
        Ok(())
    }

    /// Must come before whatever confines the command.
    pub fn intercept(&self, command: &mut Command) -> io::Result<()> {
        self.interceptor.as_ref().map_or(Ok(()), |interceptor| interceptor.put_on(command))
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

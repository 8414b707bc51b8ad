//! What lasts from a view's first call to its end, and how each call enters it.

use std::{
    fs::{self, File},
    io,
    os::fd::OwnedFd,
    path::PathBuf,
    process::Command,
    sync::{Arc, Once, atomic::Ordering},
};

use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sched::{CloneFlags, unshare},
};

use super::{
    CallMounts, Exceeded, Layer, Layout, Target,
    calls::{self, Duties, Signals, Sockets},
    mounts,
    moved::Mover,
    records::Records,
    redirected,
    shared::Shared,
};
use crate::{
    domain::locked,
    exec::{Observed, handle::RUNNING, intercept::Interceptor, tag::Tag},
};

pub struct Lasting {
    records: &'static Records,
    /// `None` in a copy.
    namespaces: Option<Shared>,
}

/// One call's side of the view, which this thread is in.
pub struct Entered<'a> {
    pub lasting: &'static Lasting,
    pub layout: &'a Layout,
    /// What any of its processes may write to, beside scratch.
    pub temporary: Vec<PathBuf>,
    /// Folders that no overlay could be put on, and that are therefore closed.
    pub closed: Vec<PathBuf>,
    pub duties: Duties,
    interceptor: Option<Interceptor>,
}

impl Lasting {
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
        let records = Box::leak(Records::new(work_folder, layout).into());
        if layout.copies.is_some() {
            return Ok(Self { records, namespaces: None });
        }
        let shared = Shared::enter(records, layout).inspect_err(|_| _ = records.work_folder.unlock())?;
        Ok(Self { records, namespaces: Some(shared) })
    }

    /// Mounts the overlays that are new, and has the others show the real files as they are now.
    pub fn prepare(&'static self, layout: &Layout) -> io::Result<()> {
        static NETWORKING: Once = Once::new();
        static WATCHING: Once = Once::new();
        if let Some(shared) = &self.namespaces {
            if layout.private.is_some() {
                // It takes as long as the mounts. If it fails, the call meets the same error.
                NETWORKING.call_once(|| _ = std::thread::spawn(|| locked(&shared.network).enter()));
            }
            locked(&shared.overlays).provide(layout)?;
        }
        let records = self.records;
        records.watch.set(&layout.limits);
        WATCHING.call_once(|| _ = std::thread::spawn(|| records.watch.keep(|limit| records.stop_for(limit))));
        Ok(())
    }

    /// For this thread, and those that it starts. `abi` is the lowest Landlock ABI among the call's programs.
    pub fn enter_call<'a>(&'static self, layout: &'a Layout, abi: u32, tag: Tag) -> io::Result<Entered<'a>> {
        let duties = Duties::of(layout, abi, tag);
        let mut entered =
            Entered { lasting: self, layout, temporary: Vec::new(), closed: Vec::new(), duties, interceptor: None };
        match (&self.namespaces, &layout.copies) {
            (Some(shared), None) => entered.mount(shared)?,
            (None, Some(copies)) => {
                entered.temporary = copies.all(Target::Temporary).map(|place| place.host.clone()).collect();
                if copies.keeps_paths {
                    entered.interceptor = Some(redirected::intercept(self.records, layout, copies, duties)?);
                }
            }
            _ => return Err(io::Error::other("the view is of another kind")),
        }
        locked(&self.records.reads).watch(layout);
        Ok(entered)
    }

    /// For the daemon, once: the proxy's listener, and the socket on which services are asked for.
    pub fn take_ways_out(&self) -> Vec<OwnedFd> {
        self.namespaces.iter().flat_map(|shared| locked(&shared.network).take_ways_out()).collect()
    }

    /// The limit that has ended the view's processes since this was last asked.
    pub fn take_exceeded(&self) -> Option<Exceeded> {
        self.records.watch.take_exceeded()
    }

    /// What the processes have done since this was last asked. It also writes down the stand-ins that they have read.
    pub fn take_observed(&self) -> Observed {
        self.records.write_down_reads();
        let mut observed = std::mem::take(&mut *self.records.observed());
        if let Some(shared) = &self.namespaces {
            observed.has_moved_files = shared.moved_files.load(Ordering::Relaxed) > 0;
            observed.has_lost_datagrams = locked(&shared.network).has_lost_datagrams();
        }
        observed
    }

    /// For the processes of one call, or of all, which are about to be killed.
    pub fn note_open_files(&self, call: Option<Tag>) {
        self.records.cut_short.add_open_files(call);
    }

    /// For when no process is left. Returns once a folder that was being rebuilt is as it was before.
    pub fn finish_work(&self) {
        calls::give_up_renames();
    }

    /// For when no process is left, and none can start.
    pub fn release(&self) {
        calls::give_up_renames();
        self.records.write_down_reads();
        let _ = fs::remove_file(self.records.work_folder().join(RUNNING));
        let _ = self.records.work_folder.unlock();
    }
}

impl Entered<'_> {
    fn mount(&mut self, shared: &'static Shared) -> io::Result<()> {
        let layout = self.layout;
        unshare(CloneFlags::CLONE_NEWNS)?;
        let mounts::Mounts { temporary, closed } = mounts::make(layout, &locked(&shared.overlays))?;
        if layout.private.is_some() {
            locked(&shared.network).enter()?;
        }
        let mounts = Arc::new(CallMounts::of(layout, &closed, &temporary, &shared.records.work_folder())?);
        shared.add_call(&mounts);
        Mover { shared, mounts: mounts.clone() }.mount_all();
        self.temporary = temporary;
        self.closed = closed;
        self.interceptor = calls::intercept(shared, layout, mounts, self.duties)?;
        Ok(())
    }

    /// Those that are mounted.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.layout.layers.iter().filter(|layer| !self.closed.contains(&layer.root))
    }

    /// Whether the supervisor checks where each signal goes.
    pub fn checks_signals(&self) -> bool {
        matches!(self.duties.signals, Signals::Checked)
    }

    /// Whether the supervisor makes each connection itself.
    pub fn checks_sockets(&self) -> bool {
        self.duties.sockets == Sockets::Checked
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

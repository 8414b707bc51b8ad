//! The copy-on-write view, as a supervisor makes it: namespaces, overlays on the project, and all else read-only.
//!
//! The view keeps writes from being real and hides the secrets beneath its overlays. Landlock and seccomp do the rest.

#[cfg(target_os = "linux")]
mod calls;
mod layout;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod lower;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg(target_os = "linux")]
mod rename;
mod traces;
mod way_out;

use std::{fs::File, io, os::fd::AsRawFd, path::PathBuf};

pub use layout::{Cover, Exceeded, Layer, Layout, Limits, StandIn};
#[cfg(target_os = "linux")]
pub use limits::watch;
pub use traces::{Trace, Tracer};
pub use way_out::{PROXY_PORT, hand_over, take_over};

/// Starts the name of a folder while it is being made ready for a rename.
pub const MOVING: &str = ".ash-moving-";
/// The attribute that gives the real path of a folder that was made ready for a rename. No command can set one.
pub const REAL_PATH: &str = "user.ash.real-path";

/// A view that this process is in.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a view"))]
pub struct Entered<'a> {
    pub layout: &'a Layout,
    /// What any of its processes may write to, beside scratch.
    pub temporary: Vec<PathBuf>,
    /// Folders that no overlay could be put on, and that are therefore closed.
    pub closed: Vec<PathBuf>,
    /// Whether the supervisor checks where each signal goes.
    pub checks_signals: bool,
    pub cut_short: Tracer,
    /// The folders whose size is limited. The view may cover their paths.
    staged_in: Vec<File>,
    _lock: File,
}

impl Entered<'_> {
    /// Those that are mounted.
    #[cfg(target_os = "linux")]
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.layout.layers.iter().filter(|layer| !self.closed.contains(&layer.root))
    }

    pub fn staged_in(&self) -> Vec<PathBuf> {
        self.staged_in.iter().map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()).into()).collect()
    }
}

#[cfg(target_os = "linux")]
impl Drop for Entered<'_> {
    fn drop(&mut self) {
        rename::give_up();
    }
}

/// Must run before any thread starts. `abi` is the lowest Landlock ABI of its processes.
#[cfg(target_os = "linux")]
pub fn enter(view: &Layout, abi: u32) -> io::Result<Entered<'_>> {
    use std::os::{fd::AsFd, unix::fs::MetadataExt};

    let lock = File::open(&view.work_folder)?;
    lock.lock()?;
    // A daemon that has given up on the call may have had the lock first, and be reading what is staged.
    super::check_open(io::stdin().as_fd())?;
    let staged_in = view.limits.staged_in.iter().map(File::open).collect::<Result<_, _>>()?;
    let cut_short = Tracer::open(view, Trace::CutShort);
    let renames = Tracer::open(view, Trace::Renames);
    namespaces::enter(view.private.is_some())?;
    let (temporary, closed) = mounts::make(view)?;
    let staging = view.layers.iter().filter(|layer| view.writable && layer.upper.is_some());
    let devices = staging.filter_map(|layer| layer.root.metadata().ok()).map(|root| root.dev()).collect();
    let checks_signals = calls::answer(devices, renames, abi < 6) && abi < 6;
    Ok(Entered { layout: view, temporary, closed, checks_signals, cut_short, staged_in, _lock: lock })
}

#[cfg(not(target_os = "linux"))]
pub fn enter(_: &Layout, _: u32) -> io::Result<Entered<'_>> {
    Err(io::Error::other("only Linux has one"))
}

#[cfg(not(target_os = "linux"))]
pub fn watch(_: &Limits, _: &[PathBuf], _: &Tracer, _: &std::sync::OnceLock<Exceeded>) {}

//! What a view's supervisor keeps track of, in either kind of view.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard},
};

use super::{Exceeded, Layout, Trace, limits::Watch, reads::Reads, traces::Tracer};
use crate::{
    domain::locked,
    exec::{Observed, family},
    files::way_to,
};

pub struct Records {
    /// Open, since the view may cover its path. It is locked for as long as a process of the view may live.
    pub work_folder: File,
    pub watch: Watch,
    pub reads: Mutex<Reads>,
    pub cut_short: Tracer,
    renames: Tracer,
    exceeded: Tracer,
    read: Tracer,
    observed: Mutex<Observed>,
}

impl Records {
    pub fn new(work_folder: File, layout: &Layout) -> Self {
        Self {
            work_folder,
            watch: Watch::default(),
            reads: Mutex::default(),
            cut_short: Tracer::open(layout, Trace::CutShort),
            renames: Tracer::open(layout, Trace::Renames),
            exceeded: Tracer::open(layout, Trace::Exceeded),
            read: Tracer::open(layout, Trace::Read),
            observed: Mutex::default(),
        }
    }

    /// A way to it from any of the view's mounts.
    pub fn work_folder(&self) -> PathBuf {
        way_to(&self.work_folder)
    }

    pub fn observed(&self) -> MutexGuard<'_, Observed> {
        locked(&self.observed)
    }

    pub fn add_rename(&self, from: &Path, to: &Path, is_exchange: bool) {
        if is_exchange {
            let between = Path::new("exchanged");
            self.renames.add(&[from, between, to, from, between, to].map(PathBuf::from));
        } else {
            self.renames.add(&[from.into(), to.into()]);
        }
    }

    pub fn write_down_reads(&self) {
        self.read.add(&locked(&self.reads).take());
    }

    /// Ends every process.
    pub fn stop_for(&self, limit: Exceeded) {
        self.watch.set_exceeded(limit);
        self.exceeded.add(&[limit.to_string().into()]);
        self.cut_short.add_open_files(None);
        family::kill_all(&family::descendants());
    }
}

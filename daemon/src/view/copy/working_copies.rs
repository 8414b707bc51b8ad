//! The copies that one view works in.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
    thread,
    time::SystemTime,
};

use ash_shared::private;

use super::{
    checks,
    collect::Collect,
    differences::{Closed, Difference},
    layer_copy::LayerCopy,
    listing::Role,
    redirects::{self, COPIES, folder_for},
    refresh::Refresh,
    size::{self, Bound, Size, TooLarge},
    sources::Sources,
    store::CopyStore,
};
use crate::{
    domain::{locked, run_id},
    exec::in_view::{Layer, Layout, Trace, hard_links::LinkEvent},
    files::{
        parallel::in_parallel,
        progress::Progress,
        time::{TICK, time_of},
        tree,
    },
    view::overlay::Overlay,
};

#[derive(Default)]
pub struct WorkingCopies {
    copies: BTreeMap<PathBuf, LayerCopy>,
    /// That of the last call, and the bound that it had.
    shown: Option<(Layout, u64)>,
    /// Whether a process may have written since they were last collected.
    may_differ: bool,
    /// The real files whose old copies stay, as a process is writing to them.
    held: BTreeSet<PathBuf>,
    /// The last moment at which a listed file may have been changed.
    last_change: Option<SystemTime>,
}

impl WorkingCopies {
    /// Those that a view has left in its folder. Nothing is known of what processes did in them.
    pub fn left_by(overlay: &Overlay) -> Self {
        let folders = fs::read_dir(overlay.work_folder().join(COPIES)).into_iter().flatten().flatten();
        let copies = folders.filter_map(|entry| LayerCopy::read(&entry.path()));
        Self { copies: copies.map(|copy| (copy.root.clone(), copy)).collect(), may_differ: true, ..Self::default() }
    }

    /// Makes the copies show a layout, and completes that. Returns the folders that are too large to copy, and that a
    /// call can do without: those stay real, and can only be read.
    pub fn show(
        &mut self,
        layout: &mut Layout,
        overlay: &Overlay,
        max_bytes: u64,
        is_in_use: bool,
        progress: &Progress,
    ) -> io::Result<Vec<PathBuf>> {
        private::create_folder(&overlay.work_folder().join(COPIES))?;
        let mut work = Work { overlay, bound: Bound { max_bytes, used: Size::default() }, is_in_use, progress };
        let mut order: Vec<_> = (0..layout.layers.len()).filter(|&at| layout.layers[at].upper.is_some()).collect();
        order.sort_by_key(|&at| !overlay.is_of_the_project(&layout.layers[at].root));
        let mut uncopied = Vec::new();
        let mut read_only = Vec::new();
        for at in order {
            let layer = &layout.layers[at];
            let bound = work.bound;
            match self.show_layer(layout, layer, &mut work) {
                Ok(closed) => uncopied.extend(closed),
                Err(error) if TooLarge::of(&error).is_some() && overlay.can_do_without(&layer.root) => {
                    work.bound = bound;
                    read_only.push(layer.root.clone());
                    layout.layers[at].upper = None;
                }
                Err(error) => return Err(error),
            }
        }
        let mut copies = redirects::of(layout, uncopied, overlay.kind.keeps_paths())?;
        // A rename would leave such a folder behind, and so delete it.
        copies.fixed.extend(self.left_out().iter().filter_map(|folder| folder.parent()).map(Path::to_owned));
        layout.copies = Some(copies);
        let copied: u64 = self.copies.values().map(|copy| copy.top.bytes()).sum();
        layout.limits.copied = Some(copied.saturating_sub(overlay.staged_bytes()));
        layout.limits.staged_in = [overlay.work_folder().join(COPIES), overlay.tmp()].into();
        layout.limits.staged_in.extend(layout.scratch.clone());
        self.may_differ |= layout.writable;
        self.shown = Some((layout.clone(), max_bytes));
        self.wait_for_the_clock();
        Ok(read_only)
    }

    /// For processes that go on running, so that they see what the user and the file tools have written.
    pub fn show_again(&mut self, overlay: &Overlay) -> io::Result<()> {
        let Some((mut layout, max_bytes)) = self.shown.clone() else { return Ok(()) };
        self.show(&mut layout, overlay, max_bytes, true, &Progress::default()).map(drop)
    }

    /// `false` if a copy lies over this real path, and has not taken it in.
    pub fn may_show(&self, real: &Path) -> bool {
        let Some((_, copy)) = self.copies.iter().rfind(|(root, _)| real.starts_with(root)) else { return true };
        copy.listed(real).is_some_and(|entry| entry.role != Role::Shown)
    }

    /// Those that have not shown as the user saved them, since this was last asked.
    pub fn take_held(&mut self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut self.held)
    }

    /// The real build folders that the copies go without.
    pub fn left_out(&self) -> Vec<PathBuf> {
        self.copies.values().flat_map(|copy| copy.left_out.iter().map(PathBuf::from)).collect()
    }

    /// Returns the real files that show closed in it.
    fn show_layer(&mut self, layout: &Layout, layer: &Layer, work: &mut Work) -> io::Result<Vec<PathBuf>> {
        let root = &layer.root;
        let work_folder = work.overlay.work_folder();
        let folder = folder_for(&work_folder, root);
        let measure = |work: &Work, own_bytes: u64| {
            work.progress.begin("the files to be counted", 0);
            let sources = Sources::of(layout, layer, work.overlay.own_folder(), &[]);
            let free = u64::try_from(tree::free_bytes(&work_folder)?).unwrap_or(u64::MAX);
            size::measure(root, &sources, work.bound, free.saturating_add(own_bytes), work.progress)
        };
        if !self.copies.contains_key(root) && CopyStore::of(work.overlay.own_folder()).take(&folder) {
            let mut taken = LayerCopy::read(&folder).filter(|copy| copy.root == *root).and_then(LayerCopy::checked);
            // They may fit by now, or be build folders no longer.
            if let Some(copy) = taken.as_mut().filter(|copy| !copy.left_out.is_empty()) {
                copy.left_out = measure(work, copy.top.bytes())?.left_out;
                copy.is_unsaved = true;
            }
            self.copies.extend(taken.map(|copy| (root.clone(), copy)));
        }
        if self.copies.contains_key(root) {
            let bound = work.bound;
            work.progress.begin("the project's copy to be brought up to date", 0);
            let has_no_room = |error: &io::Error| TooLarge::of(error).is_some() || tree::is_full(error);
            match self.refresh(layout, layer, work) {
                // It may fit without its build folders. If not, the measuring says why.
                Err(error) if has_no_room(&error) && !work.is_in_use => work.bound = bound,
                refreshed => return refreshed,
            }
            self.copies.remove(root);
            tree::remove(&folder)?;
        }
        let measured = measure(work, 0)?;
        work.progress.begin("a private copy of the files", measured.size.files as usize);
        let copy = LayerCopy { left_out: measured.left_out, ..LayerCopy::empty(&work_folder, root)? };
        self.copies.insert(root.clone(), copy);
        self.refresh(layout, layer, work)
    }

    fn refresh(&mut self, layout: &Layout, layer: &Layer, work: &mut Work) -> io::Result<Vec<PathBuf>> {
        let copy = self.copies.get_mut(&layer.root).ok_or(io::ErrorKind::NotFound)?;
        let (above, name) = (copy.above()?, copy.name().to_owned());
        let refresh = Refresh {
            root: &layer.root,
            upper: &work.overlay.upper(&layer.root),
            folder: &copy.folder,
            overlay: work.overlay,
            hard_links: &work.overlay.hard_links(),
            sources: &Sources::of(layout, layer, work.overlay.own_folder(), &copy.left_out),
            bound: work.bound.into(),
            progress: work.progress,
            is_in_use: work.is_in_use,
            linked: Mutex::default(),
            notes: Mutex::default(),
            writers: Default::default(),
        };
        let refreshed = in_parallel(|| refresh.layer(&above, &name, &mut copy.top));
        work.bound = *locked(&refresh.bound);
        let notes = std::mem::take(&mut *locked(&refresh.notes));
        self.held.extend(notes.held);
        if notes.changes > 0 {
            copy.is_unsaved = true;
            self.last_change = Some(SystemTime::now());
        }
        // What an interrupted one has made so far is worth keeping too.
        refreshed.and(copy.save()).map(|()| notes.uncopied)
    }

    /// A change in the tick of the one before it might leave a file's times as they are.
    fn wait_for_the_clock(&mut self) {
        if let Some(age) = self.last_change.take().and_then(|moment| moment.elapsed().ok()) {
            thread::sleep(TICK.saturating_sub(age));
        }
    }

    /// Those that processes may have changed.
    fn differences(&self, overlay: &Overlay, closed: Closed) -> io::Result<Vec<(PathBuf, Difference)>> {
        let is_shown = |root: &PathBuf| overlay.layers.contains(root);
        let mut all = Vec::new();
        for (root, copy) in self.copies.iter().filter(|(root, _)| self.may_differ && is_shown(root)) {
            all.extend(copy.difference(closed)?.map(|difference| (root.clone(), difference)));
        }
        Ok(all)
    }

    /// While a call runs: records the real files beneath its writes, and stages nothing.
    pub fn record_originals(&self, overlay: &mut Overlay) {
        for (root, difference) in self.differences(overlay, Closed::PassedOver).unwrap_or_default() {
            self.copies.get(&root).inspect(|copy| checks::note_outdated(overlay, copy, &difference));
            difference.visit(&root, &mut |path, difference| {
                if !difference.now.is_some_and(|now| now.is_folder()) {
                    overlay.record_original(path, difference.now.is_none());
                }
            });
        }
    }

    /// Stages what processes have changed.
    pub fn collect(&mut self, overlay: &mut Overlay, is_in_use: bool) -> io::Result<()> {
        let differences = self.differences(overlay, Closed::Opened)?;
        let recently = time_of(SystemTime::now() - TICK);
        let mut has_recent_one = false;
        for (root, difference) in &differences {
            difference.visit(root, &mut |_, it| has_recent_one |= it.now.is_some_and(|now| now.changed >= recently));
        }
        if has_recent_one {
            self.last_change = Some(SystemTime::now());
        }
        if is_in_use {
            self.wait_for_the_clock();
        }
        let work_folder = overlay.work_folder();
        for (root, difference) in differences {
            let Some(copy) = self.copies.get_mut(&root) else { continue };
            checks::note_outdated(overlay, copy, &difference);
            if !overlay.kind.keeps_paths() {
                checks::note_uncopied_losses(overlay, copy, &difference);
            }
            copy.is_unsaved = true;
            let mut collect = Collect::new(&root, &work_folder, &copy.folder, is_in_use)?;
            let collected = collect.layer(&copy.above()?, &difference, &mut copy.top, &overlay.upper(&root));
            LinkEvent::append_all(&collect.link_events, &work_folder).and(collected)?;
            // On a full disk, the stored one must at least not pass for current.
            copy.save().or_else(|_| LayerCopy::withdraw_listing(&copy.folder))?;
            if !overlay.kind.keeps_paths() {
                checks::note_path_of_copy(overlay, &root, &difference);
            }
        }
        self.may_differ &= is_in_use;
        self.rename_open_files(&work_folder);
        Ok(())
    }

    /// The supervisor lists those that a limit has cut short by their hosts.
    fn rename_open_files(&self, work_folder: &Path) {
        let mut files = Trace::CutShort.read(work_folder);
        for root in self.copies.keys() {
            let host = redirects::host_for(work_folder, root);
            for file in &mut files {
                if let Ok(inner) = file.strip_prefix(&host) {
                    *file = root.join(inner);
                }
            }
        }
        if !files.is_empty() {
            let _ = Trace::CutShort.write(work_folder, &files);
        }
    }

    /// For those that have been collected.
    pub fn remove_from(overlay: &Overlay) -> io::Result<()> {
        tree::remove(&overlay.work_folder().join(COPIES))
    }

    /// Keeps those of the project for its next turn. No process may be left.
    pub fn put_away(&mut self, overlay: &Overlay) -> io::Result<()> {
        let store = CopyStore::of(overlay.own_folder());
        for (_, mut copy) in self.copies.extract_if(.., |root, _| overlay.is_of_the_project(root)) {
            copy.save()?;
            store.put(&copy.folder, copy.top.bytes())?;
            // The store may have had one already, and this view may go on.
            if copy.folder.exists() {
                fs::rename(&copy.folder, overlay.work_folder().join(format!("spare-{}", run_id())))?;
            }
        }
        Ok(())
    }
}

struct Work<'a> {
    overlay: &'a Overlay,
    bound: Bound,
    is_in_use: bool,
    progress: &'a Progress,
}

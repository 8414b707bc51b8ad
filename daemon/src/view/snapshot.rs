//! What a view holds once its processes have ended, in terms that fit any kind of view.
//!
//! Each tree pairs a real folder with a staged one. A staged folder lists only the names that may differ from the real
//! folder's, unless it replaces that whole.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, File, Metadata},
    io,
    path::{Path, PathBuf},
};

use super::{
    Original, Record, Renames,
    copy::WorkingCopies,
    filler::{Filler, KnownStandIn},
    overlay::{Overlay, StagedRefs, marks},
};
use crate::{
    exec::in_view::hard_links::HardLinks,
    files::{disk, progress::Progress},
    git::logins::Logins,
};

#[derive(Clone)]
pub struct Snapshot {
    overlay: Overlay,
}

impl Snapshot {
    pub(super) fn of(overlay: Overlay) -> Self {
        Self { overlay }
    }

    /// Of the view that a turn has left in a set's folder. It lacks its originals, which only a survey needs.
    pub fn read(folder: &Path) -> io::Result<Self> {
        Overlay::read(folder).map(Self::of)
    }

    /// Reads it for a survey, without what its processes may have made of a secret that nobody saw appear.
    pub fn recover(folder: &Path) -> io::Result<Self> {
        let mut overlay = Overlay::read(folder)?.with_originals();
        let _lock = overlay.lock()?;
        overlay.take_in_writes_to_moved_files()?;
        let mut copies =
            if overlay.record.is_unchecked { WorkingCopies::left_by(&overlay) } else { Default::default() };
        let exposed =
            overlay.unwatched_secrets().into_iter().filter(|secret| copies.may_show(secret)).collect::<Vec<_>>();
        copies.collect(&mut overlay, false)?;
        overlay.drop_writes_since_arrival_of(&exposed)?;
        Ok(Self::of(overlay))
    }

    /// The record of the view in a set's folder, if there is one.
    pub fn record_in(folder: &Path) -> Option<PathBuf> {
        Overlay::record_in(folder)
    }

    /// Whether a set's folder has any of a view.
    pub fn is_in(folder: &Path) -> bool {
        Overlay::is_in(folder)
    }

    /// Whether the user has been told that the view in this folder waits for them.
    pub fn is_left_in(folder: &Path) -> bool {
        Overlay::is_left_in(folder)
    }

    pub fn remove_from(folder: &Path) -> io::Result<()> {
        Overlay::remove_from(folder)
    }

    pub fn leave(self) -> io::Result<()> {
        self.overlay.leave()
    }

    pub fn record(&self) -> &Record {
        &self.overlay.record
    }

    /// That of the set which it will become.
    pub fn folder(&self) -> &Path {
        &self.overlay.folder
    }

    /// `ASH_HOME`.
    pub fn own_folder(&self) -> &Path {
        self.overlay.own_folder()
    }

    /// Returns once no process of the view is left, and keeps any from starting.
    pub fn lock(&self) -> io::Result<File> {
        self.overlay.lock()
    }

    /// Of two that want to make a set of it, one waits here.
    pub fn lock_for_sealing(&self) -> io::Result<File> {
        let staged = File::open(self.overlay.staged())?;
        staged.lock().map(|()| staged)
    }

    /// Makes up for what a crash or an interruption has left undone. The caller holds the lock.
    pub fn complete(&mut self, progress: &Progress) -> io::Result<()> {
        self.restore_modes()?;
        if self.overlay.record.is_unchecked {
            self.overlay.note_reads();
            self.overlay.take_stock(false, false, progress);
        }
        Ok(())
    }

    /// Each as its real and its staged folder.
    pub fn trees(&self) -> Vec<(PathBuf, PathBuf)> {
        let all = self.overlay.layers.iter().map(|root| (root.clone(), self.overlay.upper(root)));
        // One is missing if a daemon died just as it had joined that to another.
        all.filter(|(_, staged)| staged.exists()).collect()
    }

    pub fn names_in(&self, staged: &Path) -> io::Result<HashSet<OsString>> {
        fs::read_dir(staged)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    /// `None` if the view has deleted it.
    pub fn status(&self, staged: &Path) -> io::Result<Option<Metadata>> {
        Ok(Some(staged.symlink_metadata()?).filter(|status| !marks::is_whiteout(status)))
    }

    /// Whether the real folder's entries are gone, but for those that this one lists.
    pub fn replaces_real(&self, staged: &Path) -> bool {
        marks::is_opaque(staged)
    }

    /// The real folder that a staged one was, if it has been through a rename.
    pub fn renamed_from(&self, staged: &Path) -> Option<PathBuf> {
        marks::real_path(staged)
    }

    /// The real file that a staged one stands for, if that was moved without being copied.
    pub fn moved_from(&self, staged: &Path, status: &Metadata) -> Option<PathBuf> {
        self.overlay.moved_from(staged, status)
    }

    pub fn may_have_spread(&self, known: &KnownStandIn) -> bool {
        self.overlay.may_have_spread(known)
    }

    pub fn may_have_moved(&self, origin: &Path) -> bool {
        self.overlay.may_have_moved(origin)
    }

    /// `None` if no call can have come by any.
    pub fn filler(&self) -> Option<Filler> {
        self.overlay.filler()
    }

    pub fn holds_a_stand_in(&self, filler: &Filler, staged: &Path, real: &Path, progress: &Progress) -> bool {
        self.overlay.holds_a_stand_in(filler, staged, real, progress)
    }

    /// The part of a link's target that only the view has, and does not keep.
    pub fn dropped_target_of(&self, staged: &Path) -> Option<PathBuf> {
        self.overlay.dropped_target_of(staged)
    }

    /// Whether the view itself made it of a real file. That is not known of a file with several names.
    pub fn began_as_real(&self, staged: &Path) -> bool {
        marks::is_copied_up(staged)
    }

    /// Whether such a file has not been written to since.
    pub fn looks_unwritten(&self, staged: &Path) -> bool {
        marks::looks_unwritten(staged) && (!self.overlay.kind.is_copy() || marks::is_copied_up(staged))
    }

    /// The extended attributes that the view has put on a file for itself.
    pub fn own_attributes(&self, staged: &Path) -> Vec<Vec<u8>> {
        disk::attributes(staged).into_iter().filter(|name| marks::is_own_attribute(name)).collect()
    }

    pub fn original(&self, real: &Path) -> Option<&Original> {
        self.overlay.originals.get(real)
    }

    /// `None` if they cannot be read, or are now stored in another format.
    pub fn refs_of(&self, git_folder: &Path) -> Option<StagedRefs> {
        self.overlay.staged_refs(git_folder)
    }

    pub fn hidden_logins(&self) -> io::Result<Logins> {
        self.overlay.hidden_logins()
    }

    /// Whether a write to a file showed at once under the other names that are staged with it.
    pub fn keeps_hard_links(&self) -> bool {
        self.overlay.kind.is_copy()
    }

    /// Whether the kernel gave a staged file the group that it would have outside. Only root's overlay can name them all.
    pub fn has_real_group(&self, staged: &Path) -> bool {
        !self.overlay.kind.is_copy() && nix::unistd::geteuid().is_root() && staged.starts_with(self.overlay.staged())
    }

    pub fn hard_links(&self) -> HardLinks {
        self.overlay.hard_links()
    }

    pub fn renames(&self) -> Renames {
        self.overlay.renames()
    }

    /// What is dropped and lies in none of the trees, each as its real and its staged path.
    pub fn withheld(&self) -> Vec<(PathBuf, PathBuf)> {
        self.overlay.withheld_paths()
    }

    /// Where the view keeps its own `/tmp`.
    pub fn tmp(&self) -> PathBuf {
        self.overlay.tmp()
    }

    /// What the turn has left directly in that, but for empty files and folders.
    pub fn left_in_tmp(&self) -> Vec<PathBuf> {
        self.overlay.left_in_tmp()
    }

    /// What it has installed in a toolchain or removed from one, as opposed to what tools have cached there.
    pub fn changed_in_toolchains(&self) -> Vec<PathBuf> {
        self.overlay.changed_in_toolchains()
    }

    /// A free name for a file that lasts as long as the view's own.
    pub fn spare_file(&self) -> PathBuf {
        self.overlay.work_folder().join(format!("spare-{:016x}", fastrand::u64(..)))
    }

    /// Its mode is put back by [`Self::restore_modes`], even after a crash.
    pub fn open_to_owner(&self, staged: &Path, mode: u32) -> io::Result<()> {
        self.overlay.open_to_owner(staged, mode)
    }

    pub fn restore_modes(&self) -> io::Result<()> {
        self.overlay.restore_modes()
    }

    /// Frees the room that its copies, its `/tmp` and its writes to toolchains take. No set would hold them.
    pub fn drop_temporary_files(&self) -> io::Result<()> {
        WorkingCopies::remove_from(&self.overlay)?;
        self.overlay.drop_temporary_files()
    }
}

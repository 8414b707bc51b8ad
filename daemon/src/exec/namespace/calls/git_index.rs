//! Keeps stand-ins out of git's index, and so out of every commit that is made of it.
//!
//! Git writes a new index beside the old one, and renames it. At that moment each stand-in is taken out again, so
//! `git add -A` adds the rest and `git status` goes on listing the secret as it does on the machine.

use std::{
    collections::HashSet,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    exec::{
        namespace::{Cover, Layout, shared::Shared},
        observed::MOST,
    },
    files::time::time_of,
    git::{
        folder,
        index::{Index, IndexEntry},
    },
};

pub struct IndexGuard {
    /// Those whose stand-in has filler.
    covers: Vec<Cover>,
    /// What `git stash -u` takes for saved, and is about to delete.
    unsaved: HashSet<PathBuf>,
    /// The git that deletes them.
    cleaner: Option<i32>,
}

impl IndexGuard {
    pub fn of(layout: &Layout) -> Self {
        let has_filler = |cover: &&Cover| cover.stand_in.as_ref().is_some_and(|stand_in| !stand_in.is_exact);
        Self {
            covers: layout.covers.iter().filter(has_filler).cloned().collect(),
            unsaved: HashSet::new(),
            cleaner: None,
        }
    }

    /// For a file that is about to be renamed.
    pub fn check(&mut self, new: &Path, old: &Path, shared: &Shared) -> Option<()> {
        let name = old.file_name()?.as_bytes();
        let is_index = name.starts_with(b"index") || name.starts_with(b"next-index");
        let git_folder = old.parent().filter(|folder| is_index && folder.join("HEAD").is_file())?;
        if self.covers.is_empty() {
            return None;
        }
        let mut index = Index::read(new)?;
        if !index.entries.iter().any(|entry| self.may_be_a_stand_in(entry)) {
            return None;
        }
        let earlier = Index::read(&git_folder.join("index")).unwrap_or_default();
        let taken = index.take_back(&earlier, |entry| self.may_be_a_stand_in(entry));
        if taken.is_empty() {
            return None;
        }
        fs::write(new, index.into_bytes_for_later()).ok()?;
        let tree = folder::work_tree(git_folder).unwrap_or_default();
        let left_out = &mut shared.observed().left_out_of_git;
        left_out.extend(taken.iter().map(|path| tree.join(path)).take(MOST.saturating_sub(left_out.len())));
        if name.starts_with(b"index.stash.") {
            self.unsaved.extend(taken.iter().map(|path| tree.join(path)));
            self.cleaner = None;
        }
        Some(())
    }

    /// A filter, such as one for line ends, gives it another hash. A tracked secret that was moved has its size and
    /// time too, but the index has had its hash before.
    fn may_be_a_stand_in(&self, entry: &IndexEntry) -> bool {
        self.covers.iter().filter(|cover| entry.may_have_size(cover.size)).any(|cover| {
            entry.has_time(time_of(cover.modified))
                && entry.path().file_name() == cover.path.file_name()
                && !entry.is_marked()
                || cover.stand_in.iter().any(|stand_in| stand_in.blobs.contains(&entry.hash()))
        })
    }

    pub fn has_any_to_spare(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// Whether this process must only think that it has deleted the file, or a folder that holds it.
    pub fn spares(&mut self, path: &Path, pid: i32) -> bool {
        self.unsaved.iter().any(|file| file.starts_with(path))
            && fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"git\n")
            && *self.cleaner.get_or_insert(pid) == pid
    }
}

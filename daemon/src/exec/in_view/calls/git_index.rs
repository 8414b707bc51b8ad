//! Keeps stand-ins out of git's index, and so out of every commit that is made of it.
//!
//! Git writes a new index beside the old one, and renames it. At that moment each stand-in is taken out again, so
//! `git add -A` adds the rest and `git status` goes on listing the secret as it does on the machine.

use std::{
    collections::HashSet,
    fs,
    os::unix::{ffi::OsStrExt, fs::FileExt},
    path::{Path, PathBuf},
};

use rustix::fs::OFlags;

use crate::{
    exec::{
        in_view::{Cover, Layout, Replacement, places::Places, records::Records},
        observed::MOST,
    },
    files::{time::time_of, way_to},
    git::{
        folder,
        index::{Index, IndexEntry},
    },
};

pub struct IndexGuard {
    /// Those whose stand-in has filler.
    covers: Vec<Cover>,
    /// Among these are the user's indexes that track a secret.
    marked: Vec<Replacement>,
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
            marked: layout.replacements.clone(),
            unsaved: HashSet::new(),
            cleaner: None,
        }
    }

    /// For a file that is about to be renamed. If this fails, the survey still refuses the stand-in.
    pub fn check(&mut self, new: &Path, old: &Path, records: &Records, places: &impl Places) {
        let name = old.file_name().unwrap_or_default().as_bytes();
        let is_index = name.starts_with(b"index") || name.starts_with(b"next-index");
        let Some(git_folder) = old.parent().filter(|_| is_index && !self.covers.is_empty()) else { return };
        let Some(taken) = self.take_out(new, git_folder, records, places) else { return };
        let tree = folder::work_tree(git_folder).unwrap_or_default();
        let left_out = &mut records.observed().left_out_of_git;
        left_out.extend(taken.iter().map(|path| tree.join(path)).take(MOST.saturating_sub(left_out.len())));
        if name.starts_with(b"index.stash.") {
            self.unsaved.extend(taken.iter().map(|path| tree.join(path)));
            self.cleaner = None;
        }
    }

    /// Returns the paths that are left out. `None` if the file stays as it is.
    fn take_out(&self, new: &Path, git_folder: &Path, records: &Records, places: &impl Places) -> Option<Vec<PathBuf>> {
        let held =
            places.open_staged(git_folder, OFlags::DIRECTORY).filter(|held| way_to(held).join("HEAD").is_file())?;
        let old = way_to(&held).join("index");
        let file = places.open_staged(new, OFlags::RDWR).filter(|file| file.metadata().is_ok_and(|it| it.is_file()))?;
        let mut index = Index::read_open(&file, &old)?;
        index.entries.iter().find(|entry| self.may_be_a_stand_in(entry))?;
        let earlier = Index::read(&old).unwrap_or_default();
        let mut taken = index.take_back(&earlier, |entry| self.may_be_a_stand_in(entry));
        taken.first()?;
        // A tracked one that was removed from the index is added again as the user has it.
        let marked = self.marked.iter().find(|marked| marked.path == git_folder.join("index"));
        if let Some(users) = marked.and_then(|it| Index::read(&records.work_folder().join(it.content.file_name()?))) {
            taken.retain(|path| !index.restore(&users, path));
        }
        let bytes = index.into_bytes_for_later();
        file.write_all_at(&bytes, 0).and_then(|()| file.set_len(bytes.len() as u64)).ok().map(|()| taken)
    }

    /// A filter, such as one for line ends, gives it another hash. A tracked secret that was moved has its size and
    /// time too, but the index has had its hash before.
    fn may_be_a_stand_in(&self, entry: &IndexEntry) -> bool {
        self.covers.iter().filter(|cover| entry.may_have_size(cover.size)).any(|cover| {
            let is_namesake = entry.path().file_name() == cover.path.file_name();
            let looks_alike = is_namesake && entry.has_time(time_of(cover.modified)) && !entry.is_marked();
            looks_alike || cover.stand_in.iter().any(|stand_in| stand_in.blobs.contains(&entry.hash()))
        })
    }

    /// Whether this process must only think that it has deleted the file, or a folder that holds it.
    pub fn spares(&mut self, path: &Path, pid: i32) -> bool {
        self.unsaved.iter().any(|file| file.starts_with(path))
            && fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"git\n")
            && *self.cleaner.get_or_insert(pid) == pid
    }
}

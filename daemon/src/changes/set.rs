//! A change set, as its folder in `ASH_HOME/changes` holds it.
//!
//! `set.json` is the record: replacing it is what commits an apply or an undo. `entries.json` and `review.json` never
//! change. `held/N` has the files that are not in place now: the new ones until it is applied, and then the old.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use ash_shared::private;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    ChangeError,
    entry::{ChangedFile, Entry, Verb, listed},
    error::at,
    git_refs::RefChanges,
    review::{Review, within},
};
use crate::{
    domain::{ChangeStatus, Fate, stored_path},
    exec::leftovers,
    policy::change::Class,
};

pub(super) const FORMAT: u32 = 1;
const RECORD: &str = "set.json";
const ENTRIES: &str = "entries.json";
const REVIEW: &str = "review.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Set {
    pub(super) format: u32,
    pub id: String,
    #[serde(with = "stored_path")]
    pub project: PathBuf,
    pub conversation: String,
    pub created: Timestamp,
    /// When its status last changed.
    pub updated: Timestamp,
    pub status: ChangeStatus,
    /// Such as `2 files changed in ~/shop`.
    pub summary: String,
    pub is_sensitive: bool,
    pub(super) is_partial: bool,
    /// Which folder of `held` is the current one.
    pub(super) generation: u32,
    /// `None` once its files have been freed.
    pub held_bytes: Option<u64>,
    /// The git objects that now belong to the repository, and no longer to the set.
    pub(super) released: BTreeSet<usize>,
    /// Of the repositories that it added objects to, as it left them.
    pub(super) git_state: String,
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub entries: Vec<Entry>,
    #[serde(with = "stored_path::many")]
    pub mounts: Vec<PathBuf>,
    #[serde(with = "stored_path::many")]
    pub stale: Vec<PathBuf>,
    #[serde(default)]
    pub repositories: Vec<RefChanges>,
}

/// A set with its files, each relative to the project if it is in it.
#[derive(Debug)]
pub struct Listing {
    pub set: Set,
    pub files: Vec<ListedFile>,
}

#[derive(Debug)]
pub struct ListedFile {
    pub path: PathBuf,
    pub verb: Verb,
    pub from: Option<PathBuf>,
    pub is_sensitive: bool,
}

impl Set {
    pub(super) fn is_in(folder: &Path) -> bool {
        folder.join(RECORD).symlink_metadata().is_ok()
    }

    pub(super) fn read(folder: &Path) -> io::Result<Self> {
        let set: Self = read(&folder.join(RECORD))?;
        if set.format > FORMAT {
            return Err(at(folder)(io::Error::other("a newer ash made it")));
        }
        Ok(Self { folder: folder.into(), ..set })
    }

    pub fn listing(&self) -> io::Result<Listing> {
        let file = |ChangedFile { entry, verb, class, .. }: ChangedFile| ListedFile {
            path: within(&self.project, &entry.path).into(),
            verb,
            from: entry.from.as_ref().map(|from| within(&self.project, from).into()),
            is_sensitive: matches!(class, Class::Sensitive(_)),
        };
        Ok(Listing { set: self.clone(), files: listed(&self.contents()?.entries).into_iter().map(file).collect() })
    }

    /// For a set whose files changed before it was made.
    pub fn stale(&self) -> ChangeError {
        self.contents().map_or_else(ChangeError::Storage, |contents| self.conflict(&contents.stale))
    }

    pub(super) fn conflict(&self, paths: &[PathBuf]) -> ChangeError {
        ChangeError::Conflict { id: self.id.clone(), paths: self.relative(paths) }
    }

    pub(super) fn relative(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| within(&self.project, path).into()).collect()
    }

    pub(super) fn stuck(&self, source: io::Error) -> ChangeError {
        ChangeError::Stuck { id: self.id.clone(), kept: self.folder.join("held"), source }
    }

    pub(super) fn contents(&self) -> io::Result<Contents> {
        read(&self.folder.join(ENTRIES))
    }

    /// Only its summary, once its files have been freed.
    pub fn review(&self) -> io::Result<Review> {
        let summary = || Review { brief: format!("{}\n", self.summary), whole: format!("{}\n", self.summary) };
        if self.held_bytes.is_some() { read(&self.folder.join(REVIEW)) } else { Ok(summary()) }
    }

    pub fn fate(&self) -> Fate {
        Fate { set: self.id.clone(), status: self.status, is_partial: self.is_partial }
    }

    pub(super) fn held(&self, generation: u32) -> PathBuf {
        self.folder.join("held").join(generation.to_string())
    }

    /// Writes all but the record. Returns the files, which are not synced yet.
    pub(super) fn describe(&self, contents: &Contents, review: Option<&Review>) -> io::Result<Vec<PathBuf>> {
        let (entries, text) = (self.folder.join(ENTRIES), self.folder.join(REVIEW));
        fs::write(&entries, serde_json::to_vec(contents)?)?;
        review.map_or(Ok(()), |review| fs::write(&text, serde_json::to_vec(review)?))?;
        Ok(vec![entries, text])
    }

    pub(super) fn commit(&self) -> io::Result<()> {
        private::replace(&self.folder.join(RECORD), &serde_json::to_vec(self)?).map_err(at(&self.folder))
    }

    /// Removes every copy of a file's content, and leaves the list of names.
    pub(super) fn free(&mut self) -> io::Result<u64> {
        let freed = self.held_bytes.take().unwrap_or(0);
        self.commit()?;
        self.tidy().map(|()| freed)
    }

    /// The record goes first, so that nothing takes what is left for a set.
    pub(super) fn remove(self) -> io::Result<()> {
        leftovers::remove(&self.folder.join(RECORD)).and_then(|()| leftovers::remove(&self.folder))
    }

    /// Removes what the record no longer refers to.
    pub(super) fn tidy(&self) -> io::Result<()> {
        let current = self.held_bytes.map(|_| self.held(self.generation));
        let held = fs::read_dir(self.folder.join("held")).into_iter().flatten().flatten().map(|entry| entry.path());
        let review = current.is_none().then(|| self.folder.join(REVIEW));
        held.filter(|folder| Some(folder) != current.as_ref())
            .chain(review)
            .try_for_each(|path| leftovers::remove(&path))
    }
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(at(path))
}

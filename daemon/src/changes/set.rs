//! A change set, as its folder in `ASH_HOME/changes` holds it.
//!
//! `set.json` is the record: replacing it is what commits any change. `held/N` has the files that are not in place now,
//! each under its entry's slot: the new ones until the set is applied, and then the old. `objects` has
//! the git objects that it adds. `revision-N` has whatever else
//! changes with the record, until that is moved into place. `N` is the record's generation.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use ash_shared::private;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ChangeError,
    apply::sides::Direction,
    contents::Contents,
    entry::Entry,
    listing::{ChangedFile, Verb, listed},
    migrate, migrate_git,
    repository::OBJECTS,
    review::{self, Names, Report, Review, Setting, within},
};
use crate::{
    domain::{ChangeStatus, CheckVerdict, Fate, stored_path},
    files::{at, disk, read_json, tree},
    policy::change::Class,
    view::{Snapshot, texts},
};

pub(super) const FORMAT: u32 = 2;
pub(super) const RECORD: &str = "set.json";
pub(super) const ENTRIES: &str = "entries.json";
pub(super) const REVIEW: &str = "review.json";
/// In a revision: a set that is being divided off.
pub(super) const PART: &str = "part";
const REVISION: &str = "revision-";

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
    /// The start of the one that made it. Empty if that is not in the history.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub question: String,
    /// Why it was left pending, to follow "as".
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) reason: String,
    /// Of all its turn's changes, even if it is divided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckVerdict>,
    /// Whether any of the turn's work was left out of it.
    pub(super) is_partial: bool,
    /// Whether some of the turn's work is in another set.
    pub(super) is_divided: bool,
    /// Whether its turn has left no doubt that only a person can settle.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_routine: bool,
    /// The pending sets of earlier turns that it has taken in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) includes: Vec<String>,
    pub(super) generation: u32,
    /// `None` once its files have been freed.
    pub held_bytes: Option<u64>,
    #[serde(skip)]
    pub(super) folder: PathBuf,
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
        let file = folder.join(RECORD);
        let mut stored: serde_json::Value = read_json(&file)?;
        match stored.get("format").and_then(serde_json::Value::as_u64) {
            Some(1) => migrate::record(&mut stored),
            Some(format) if format > FORMAT.into() => return Err(at(folder)(io::Error::other("a newer ash made it"))),
            _ => {}
        }
        let set: Self = serde_json::from_value(stored).map_err(|error| at(&file)(error.into()))?;
        Ok(Self { folder: folder.into(), ..set })
    }

    pub fn listing(&self) -> io::Result<Listing> {
        Ok(self.listing_of(&self.contents()?))
    }

    pub(super) fn listing_of(&self, contents: &Contents) -> Listing {
        let file = |ChangedFile { entry, verb, class, .. }: ChangedFile| ListedFile {
            path: within(&self.project, &entry.path).into(),
            verb,
            from: entry.from.as_ref().map(|from| within(&self.project, from).into()),
            is_sensitive: matches!(class, Class::Sensitive(_)),
        };
        Listing { set: self.clone(), files: listed(&contents.entries).into_iter().map(file).collect() }
    }

    pub(super) fn names<'a>(&'a self, contents: &'a Contents) -> Names<'a> {
        Names { project: &self.project, home: contents.home.as_deref() }
    }

    pub(super) fn summarise(&mut self, contents: &Contents) {
        self.summary = review::summary(&contents.entries, self.names(contents));
        self.is_sensitive = contents.entries.iter().any(Entry::is_sensitive);
    }

    pub(super) fn relative(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| within(&self.project, path).into()).collect()
    }

    pub(super) fn stuck(&self, source: io::Error) -> ChangeError {
        ChangeError::Stuck { id: self.id.clone(), kept: self.folder.clone(), source }
    }

    /// Where one of its files is, even if its revision is not in place yet.
    fn current(&self, name: &str) -> PathBuf {
        Some(self.revision().join(name)).filter(|revised| revised.exists()).unwrap_or_else(|| self.folder.join(name))
    }

    pub(super) fn contents(&self) -> io::Result<Contents> {
        let file = self.current(ENTRIES);
        let contents: Contents = if self.format == FORMAT {
            read_json(&file)?
        } else {
            let mut contents = migrate::contents(&file, &self.project, &self.summary)?;
            migrate_git::take_refs_and_objects(&mut contents);
            contents
        };
        if contents.entries.iter().any(|entry| entry.mount >= contents.mounts.len()) {
            return Err(at(&file)(io::ErrorKind::InvalidData.into()));
        }
        Ok(contents)
    }

    pub(super) fn report(&self) -> io::Result<Report> {
        let file = self.current(REVIEW);
        if self.format == FORMAT { read_json(&file) } else { migrate::report(&file) }
    }

    /// Of these contents, which are its own or some of them. Only the summary, once its files have been freed.
    pub(super) fn review(&self, contents: &Contents) -> io::Result<Review> {
        let verdict = self.verdict();
        if self.held_bytes.is_none() {
            let text: String = verdict.iter().chain([&self.summary]).map(|line| format!("{line}\n")).collect();
            return Ok(Review { brief: text.clone(), whole: text, picks: Vec::new() });
        }
        let setting = Setting { names: self.names(contents), direction: self.next_direction(), verdict };
        Ok(self.report()?.render(&contents.entries, &setting))
    }

    pub(super) fn verdict(&self) -> Option<String> {
        let part = if self.is_divided { "This is a part, and the verdict is on the whole.\n" } else { "" };
        self.check.as_ref().map(|check| format!("{part}{check}"))
    }

    pub(super) fn next_direction(&self) -> Direction {
        if self.status == ChangeStatus::Applied { Direction::Undo } else { Direction::Apply }
    }

    /// Why it is pending, if it is and that is known.
    pub fn reason(&self) -> &str {
        if self.status == ChangeStatus::Pending { &self.reason } else { "" }
    }

    pub fn fate(&self) -> Fate {
        Fate { set: self.id.clone(), status: self.status, is_partial: self.is_partial, is_divided: self.is_divided }
    }

    pub(super) fn held(&self, generation: u32) -> PathBuf {
        self.folder.join("held").join(generation.to_string())
    }

    pub(super) fn revision(&self) -> PathBuf {
        self.folder.join(format!("{REVISION}{}", self.generation))
    }

    pub(super) fn commit(&self) -> io::Result<()> {
        private::replace(&self.folder.join(RECORD), &serde_json::to_vec(self)?).map_err(at(&self.folder))
    }

    /// Moves into place what its last commit has changed. It can be done again.
    pub(super) fn adopt_revision(&self) -> io::Result<()> {
        let revision = self.revision();
        let mut changed = vec![self.folder.clone()];
        if revision.join(PART).exists() {
            let id = Self::read(&revision.join(PART))?.id;
            disk::rename_new(&revision.join(PART), &self.folder.with_file_name(id))?;
            changed.extend(self.folder.parent().map(Path::to_owned));
        }
        for name in [ENTRIES, REVIEW, texts::FILE].into_iter().filter(|name| revision.join(name).exists()) {
            fs::rename(revision.join(name), self.folder.join(name))?;
        }
        disk::sync(&changed)
    }

    /// Removes every copy of a file's content, and leaves the list of names.
    pub(super) fn free(&mut self) -> io::Result<u64> {
        let freed = self.held_bytes.take().unwrap_or(0);
        match self.commit() {
            // The record needs some of the room that this makes.
            Err(error) if error.kind() == io::ErrorKind::StorageFull => self.tidy().and_then(|()| self.commit())?,
            committed => committed.and_then(|()| self.tidy())?,
        }
        Ok(freed)
    }

    /// Removes what the record no longer refers to. Its journal must be closed.
    pub(super) fn tidy(&self) -> io::Result<()> {
        let paths_in = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let current = self.held_bytes.map(|_| self.held(self.generation));
        let mut unused: Vec<_> =
            paths_in(&self.folder.join("held")).filter(|held| Some(held) != current.as_ref()).collect();
        let is_revision =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(REVISION));
        unused.extend(paths_in(&self.folder).filter(is_revision));
        if current.is_none() {
            unused.extend([REVIEW, texts::FILE, OBJECTS].map(|name| self.folder.join(name)));
        }
        unused.iter().try_for_each(|path| tree::remove(path))
    }
}

/// First the files that make a folder count as a set, so that nothing takes what is left for one.
pub(super) fn remove(folder: &Path) -> io::Result<()> {
    [ENTRIES, RECORD].into_iter().try_for_each(|name| tree::remove(&folder.join(name)))?;
    tree::remove(folder)
}

/// Removes what is staged, and the folder too if no set was made of it.
pub fn clear_staged(folder: &Path) -> io::Result<()> {
    if Set::is_in(folder) {
        return Snapshot::remove_from(folder);
    }
    tree::remove(&folder.join(ENTRIES))?;
    Snapshot::remove_from(folder)?;
    tree::remove(folder)
}

/// Returns the file, which is not synced yet.
pub(super) fn write_report(report: &Report, folder: &Path) -> io::Result<PathBuf> {
    write(report, folder.join(REVIEW))
}

fn write(value: &impl Serialize, file: PathBuf) -> io::Result<PathBuf> {
    fs::write(&file, serde_json::to_vec(value)?).map_err(at(&file)).map(|()| file)
}

impl Contents {
    /// Returns the file, which is not synced yet.
    pub(super) fn write_in(&self, folder: &Path) -> io::Result<PathBuf> {
        write(self, folder.join(ENTRIES))
    }
}

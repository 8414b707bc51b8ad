//! All the change sets of one `ASH_HOME`. A lock on their folder lets one change at a time, in any daemon.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use ash_shared::{home::Home, private, terminal_text::shorten};
use jiff::Timestamp;

use super::{
    ChangeError, Damaged, Direction, Export, Listing, Selection, Set, Stored,
    apply::{self, Journal},
    contents::Contents,
    review::Review,
    set,
    upgrade::upgrade,
};
use crate::{
    config::ChangeLimits,
    domain::{ChangeStatus, Fate},
    files::progress::Progress,
    view::Snapshot,
};

#[derive(Clone)]
pub struct Sets {
    folder: PathBuf,
}

/// How the user has named a set.
pub struct Wanted<'a> {
    /// Empty for the project's newest that fits.
    pub id: &'a str,
    pub project: &'a Path,
    /// The status that it is to be given, if any.
    pub to_be: Option<ChangeStatus>,
    pub selection: &'a Selection,
}

impl Wanted<'_> {
    /// What the user has turned down comes back only by its id.
    fn fits(&self, set: &Set) -> bool {
        self.to_be.is_none_or(|status| can_become(set.status, status) && set.status != ChangeStatus::Discarded)
    }
}

/// A set, or a part of one, as the user is shown it.
pub struct Shown {
    pub listing: Listing,
    pub review: Review,
    pub fingerprint: String,
}

impl Sets {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.changes() }
    }

    /// Those among which a view's set will be.
    pub(super) fn around(snapshot: &Snapshot) -> Self {
        Self { folder: snapshot.folder().parent().unwrap_or(snapshot.folder()).into() }
    }

    /// `ASH_HOME`.
    pub(super) fn home(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    /// With those of turns that are still going.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    /// The newest first.
    pub(super) fn list(&self) -> Vec<Stored> {
        let mut all: Vec<_> = self.folders().iter().filter_map(|folder| Stored::read(folder)).collect();
        all.sort_by_key(|stored| std::cmp::Reverse(stored.time()));
        all
    }

    /// The newest, less any that is pruned while it is read.
    pub fn listings(&self, most: usize) -> Vec<Result<Listing, Damaged>> {
        let listing = |stored| match stored {
            Stored::Staged(set) => Some(Ok(Listing { set, files: Vec::new() })),
            Stored::Damaged(damaged) => Some(Err(damaged)),
            Stored::Sealed(set) => match set.listing() {
                Ok(listing) => Some(Ok(listing)),
                Err(cause) => Set::is_in(&set.folder).then(|| Err(Damaged::new(&set.folder, cause))),
            },
        };
        self.list().into_iter().filter_map(listing).take(most).collect()
    }

    pub fn fate(&self, id: &str) -> Option<Fate> {
        self.get(id).ok()?.set().map(Set::fate)
    }

    pub(super) fn get(&self, id: &str) -> Result<Stored, ChangeError> {
        let id = id.trim().to_lowercase();
        let is_plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric());
        let stored = if is_plain { Stored::read(&self.folder.join(&id)) } else { None };
        stored.ok_or_else(|| ChangeError::Unknown(shorten(&id, 40)))
    }

    /// It surveys a set that was left staged.
    pub fn find(&self, wanted: &Wanted, limits: ChangeLimits, progress: &Progress) -> Result<Set, ChangeError> {
        if !wanted.id.trim().is_empty() {
            let stored = self.get(wanted.id).map_err(|error| match &error {
                ChangeError::Unknown(id) if let Some(heir) = self.heir_of(id) => {
                    ChangeError::Included { id: id.clone(), heir }
                }
                _ => error,
            });
            let set = stored?.sealed(limits.max_bytes, progress)?;
            return wanted.to_be.map_or(Ok(()), |status| check_can_become(&set, status)).map(|()| set);
        }
        for stored in self.candidates(wanted) {
            let set = match stored?.sealed(limits.max_bytes, progress) {
                Err(ChangeError::Empty(_)) => continue,
                set => set?,
            };
            if !wanted.selection.paths.is_empty() && wanted.selection.paths_in(&set, &contents_of(&set)?).is_err() {
                continue;
            }
            return wanted.to_be.map_or(Ok(()), |status| check_can_become(&set, status)).map(|()| set);
        }
        Err(self.none_here(wanted))
    }

    /// The project's sets that a command can act on unasked, up to any damaged one that may be among them.
    fn candidates<'a>(&self, wanted: &'a Wanted) -> impl Iterator<Item = Result<Stored, ChangeError>> + use<'a> {
        self.list().into_iter().filter_map(|stored| match &stored {
            Stored::Damaged(damaged) => {
                damaged.may_concern(wanted.project).then(|| Err(ChangeError::DamagedNewest(damaged.id.clone())))
            }
            Stored::Sealed(set) | Stored::Staged(set) => {
                (set.project == wanted.project && wanted.fits(set)).then_some(Ok(stored))
            }
        })
    }

    /// With the set that the user may have meant.
    fn none_here(&self, wanted: &Wanted) -> ChangeError {
        let (word, command) = match wanted.to_be {
            Some(ChangeStatus::Applied) => ("pending or undone ", Direction::Apply.command()),
            Some(ChangeStatus::Undone) => ("applied ", Direction::Undo.command()),
            Some(ChangeStatus::Discarded) => ("pending ", "changes discard"),
            Some(ChangeStatus::Pending) | None => ("", "changes show"),
        };
        if !wanted.selection.paths.is_empty() {
            return ChangeError::NoneWith { word, paths: wanted.selection.paths.clone() };
        }
        for set in self.list().iter().filter_map(Stored::set).filter(|set| set.held_bytes.is_some()) {
            let is_discarded = set.status == ChangeStatus::Discarded && wanted.to_be == Some(ChangeStatus::Applied);
            if set.project == wanted.project && is_discarded {
                return ChangeError::OnlyDiscarded(set.id.clone());
            } else if wanted.project.starts_with(&set.project) && wanted.fits(set) {
                return ChangeError::OnlyAbove { word, command, id: set.id.clone() };
            }
        }
        ChangeError::NoneHere(word)
    }

    /// The set as it would be carried out: all of it, or the selected part.
    pub fn show(&self, wanted: &Wanted, limits: ChangeLimits, progress: &Progress) -> Result<Shown, ChangeError> {
        let mut set = self.find(wanted, limits, progress)?;
        let direction = set.next_direction();
        let selected = wanted.selection.of(&set, &contents_of(&set)?, direction, progress)?;
        // Nobody is asked about what is bound to fail. The check needs the files of a set in their present form.
        if wanted.to_be.is_some() && set.format == set::FORMAT && !Journal::is_open_in(&set.folder) {
            apply::examine(&set, &selected.contents, direction, progress).verdict(
                &set,
                &selected.contents,
                direction,
                progress,
            )?;
        }
        if selected.slots.is_some() {
            set.summarise(&selected.contents);
            set.is_divided = true;
        }
        let review = set.review(&selected.contents).map_err(|cause| Damaged::new(&set.folder, cause))?;
        Ok(Shown { listing: set.listing_of(&selected.contents), review, fingerprint: selected.fingerprint })
    }

    /// The files of the set, or of the selected part, before and after.
    pub fn export(&self, wanted: &Wanted, limits: ChangeLimits, progress: &Progress) -> Result<Export, ChangeError> {
        let mut set = self.find(wanted, limits, progress)?;
        if set.held_bytes.is_none() {
            return Err(ChangeError::NotKept(set.id));
        }
        if set.format != set::FORMAT {
            (_, set) = self.take(&set.id, set.next_direction().status())?;
        }
        let selected = wanted.selection.of(&set, &contents_of(&set)?, set.next_direction(), progress)?;
        Ok(Export::of_set(&set, selected.contents))
    }

    /// For a conversation that is removed from the history.
    pub fn forget_questions(&self, conversation: &str) -> io::Result<()> {
        if !self.exist() {
            return Ok(());
        }
        let _lock = self.lock()?;
        for stored in self.list() {
            if let Stored::Sealed(set) = stored
                && set.conversation == conversation
                && !set.question.is_empty()
            {
                Set { question: String::new(), ..set }.commit()?;
            }
        }
        Ok(())
    }

    /// A set that cannot be read is removed instead, and comes back as the inner error.
    pub fn discard(
        &self,
        wanted: &Wanted,
        limits: ChangeLimits,
        progress: &Progress,
    ) -> Result<Result<Listing, Damaged>, ChangeError> {
        let is_named = !wanted.id.trim().is_empty();
        let found = self.find(wanted, limits, progress);
        let unreadable = match (&found, self.get(wanted.id)) {
            (Err(ChangeError::Unsealed { id, source }), _) => Some((id.clone(), source.to_string())),
            (_, Ok(Stored::Damaged(damaged))) if is_named => Some((damaged.id, damaged.cause.to_string())),
            (_, Ok(Stored::Sealed(set))) => set.contents().err().map(|cause| (set.id, cause.to_string())),
            _ => None,
        };
        if let Some((id, cause)) = unreadable {
            progress.go_on()?;
            let (_lock, folder) = (self.lock()?, self.folder.join(id));
            let damaged = Damaged::new(&folder, io::Error::other(cause));
            if Journal::is_open_in(&folder) {
                return Err(damaged.into());
            }
            return Ok(set::remove(&folder).map(|()| Err(damaged))?);
        }
        let (_lock, mut set) = self.take(&found?.id, ChangeStatus::Discarded)?;
        (set.status, set.updated) = (ChangeStatus::Discarded, Timestamp::now());
        match set.commit() {
            // Then room is what the user is after.
            Err(error) if error.kind() == io::ErrorKind::StorageFull => _ = set.free()?,
            committed => committed?,
        }
        Ok(Ok(set.listing()?))
    }

    /// The lock, and the set as it is under that.
    pub(super) fn take(&self, id: &str, wanted: ChangeStatus) -> Result<(File, Set), ChangeError> {
        let lock = self.lock()?;
        let set = match self.get(id)? {
            Stored::Sealed(set) => set,
            Stored::Staged(_) => return Err(ChangeError::Unknown(id.into())),
            Stored::Damaged(damaged) => return Err(damaged.into()),
        };
        check_can_become(&set, wanted)?;
        Journal::close(&set)?;
        Ok((lock, upgrade(set)?))
    }

    pub(super) fn lock(&self) -> io::Result<File> {
        private::create_folder(&self.folder)?;
        let folder = File::open(&self.folder)?;
        folder.lock().map(|()| folder)
    }

    pub(super) fn exist(&self) -> bool {
        self.folder.exists()
    }
}

pub(super) fn contents_of(set: &Set) -> Result<Contents, ChangeError> {
    Ok(set.contents().map_err(|cause| Damaged::new(&set.folder, cause))?)
}

fn can_become(status: ChangeStatus, wanted: ChangeStatus) -> bool {
    match wanted {
        ChangeStatus::Applied => status != ChangeStatus::Applied,
        ChangeStatus::Undone => status == ChangeStatus::Applied,
        ChangeStatus::Discarded => status == ChangeStatus::Pending,
        ChangeStatus::Pending => false,
    }
}

fn check_can_become(set: &Set, wanted: ChangeStatus) -> Result<(), ChangeError> {
    if !can_become(set.status, wanted) {
        return Err(ChangeError::WrongStatus { id: set.id.clone(), status: set.status, wanted });
    }
    if set.held_bytes.is_none() { Err(ChangeError::NotKept(set.id.clone())) } else { Ok(()) }
}

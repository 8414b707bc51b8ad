//! What a turn has changed so far: the upper folders of its view's overlays, in the folder of the set that it will become.
//!
//! Whatever is in them was put there by the model. Nothing here follows a link in them.

mod closed;
mod cut_short;
mod dropped;
mod files;
mod layout;
mod masks;
mod modes;
pub(super) mod mount_table;
mod named;
mod not_kept;
mod notice;
mod originals;
pub(super) mod overlay;
mod places;
mod renames;
mod uppers;
mod views;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use ash_shared::{home::Home, private};
pub use layout::Gaps;
use named::NamedFiles;
pub use notice::Noticed;
use notice::{Call, Findings};
use originals::Originals;
pub(super) use originals::{Certainty, EditedFirst, Original};
pub(super) use renames::Renames;
use serde::{Deserialize, Serialize};
pub use views::Views;

use super::{
    claim,
    entry::{self, Time},
    set,
};
use crate::{
    domain::{set_id, stored_path},
    exec::{leftovers, view::Mask},
    policy::{Scope, change::ChangeRules},
};

const WORKSHOP: &str = "stage";
const RECORD: &str = "stage.json";
/// The record's name once the user knows that the stage waits for them. Renaming it takes no room on the disk.
const LEFT: &str = "left.json";

/// It is stored before each call that can write, so that the next daemon can keep the changes if this one dies.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    pub(super) id: String,
    pub(super) conversation: String,
    /// A real file that changed after this may not be as the model saw it.
    pub(super) since: SystemTime,
    /// By the clock that dates files. Nothing was staged before it.
    #[serde(default)]
    first_used: Option<Time>,
    /// `None` until it is first used.
    pub(super) rules: Option<ChangeRules>,
    /// The root of each overlay that has an upper folder.
    #[serde(with = "stored_path::many")]
    pub(super) layers: Vec<PathBuf>,
    /// In the order of their paths. What has been masked once stays so, until it is opened.
    pub(super) masks: Vec<Mask>,
    masks_made: u32,
    /// Those that are masked only for lying beside an open path.
    #[serde(with = "stored_path::many")]
    beside: BTreeSet<PathBuf>,
    /// What is dropped, while it is out of the upper folders.
    #[serde(with = "stored_path::many")]
    aside: Vec<PathBuf>,
    /// Those that its calls have connected to.
    pub(super) hosts: BTreeSet<String>,
    /// The paths that links with a secret's name pass through.
    #[serde(with = "stored_path::many")]
    pub(super) ways: BTreeSet<PathBuf>,
    #[serde(with = "stored_path")]
    pub(super) scratch: PathBuf,
    #[serde(default)]
    call: Call,
    #[serde(default)]
    pub(super) findings: Findings,
    #[serde(skip)]
    pub(super) originals: Originals,
    #[serde(skip)]
    named: NamedFiles,
    #[serde(skip)]
    pub(super) folder: PathBuf,
    /// Held from when its turn makes the folder.
    #[serde(skip)]
    claim: Option<Arc<File>>,
    #[serde(skip)]
    bytes: u64,
    #[serde(skip)]
    has_changes: bool,
    /// Whether a call that could write was cut short, so that nothing is known of what it did.
    #[serde(default = "unknown")]
    is_unchecked: bool,
    #[serde(skip)]
    mentioned: BTreeSet<PathBuf>,
    #[serde(skip)]
    gone: BTreeMap<PathBuf, not_kept::Gone>,
}

impl Stage {
    /// Touches no file.
    pub fn new(home: &Home, conversation: &str) -> Self {
        let id = set_id();
        Self {
            folder: home.changes().join(&id),
            id,
            conversation: conversation.into(),
            since: SystemTime::now(),
            first_used: None,
            rules: None,
            layers: Vec::new(),
            masks: Vec::new(),
            masks_made: 0,
            beside: BTreeSet::new(),
            aside: Vec::new(),
            hosts: BTreeSet::new(),
            ways: BTreeSet::new(),
            scratch: PathBuf::new(),
            call: Call::default(),
            findings: Findings::default(),
            originals: Originals::default(),
            named: NamedFiles::default(),
            claim: None,
            bytes: 0,
            has_changes: false,
            is_unchecked: false,
            mentioned: BTreeSet::new(),
            gone: BTreeMap::new(),
        }
    }

    /// The record of the stage in a set's folder, if there is one.
    pub(super) fn record_in(folder: &Path) -> Option<PathBuf> {
        [RECORD, LEFT].into_iter().map(|name| folder.join(WORKSHOP).join(name)).find(|record| record.exists())
    }

    /// Whether the folder has any of a stage, of which the user has not been told.
    pub(super) fn is_unreported_in(folder: &Path) -> bool {
        let workshop = folder.join(WORKSHOP);
        workshop.exists() && (!workshop.join(LEFT).exists() || set::Set::is_in(folder))
    }

    /// Without its originals, which only a survey needs.
    pub(super) fn read(folder: &Path) -> io::Result<Self> {
        let stage = set::read(&Self::record_in(folder).ok_or(io::ErrorKind::NotFound)?)?;
        Ok(Self { folder: folder.into(), ..stage })
    }

    pub(super) fn with_originals(self) -> Self {
        Self { originals: Originals::read(&self.workshop()), ..self }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether there is anything to clear.
    pub fn has_files(&self) -> bool {
        self.claim.is_some()
    }

    pub fn add_hosts<'a>(&mut self, hosts: impl Iterator<Item = &'a String>) -> io::Result<()> {
        self.hosts.extend(hosts.cloned());
        self.save()
    }

    /// What the user's own command has changed is no conflict with what is staged from now on.
    pub fn begin_again(&mut self) {
        if self.rules.is_none() {
            self.since = SystemTime::now();
            self.named = NamedFiles::default();
        }
    }

    /// Some may turn out to change nothing.
    pub fn has_changes(&self) -> bool {
        self.has_changes || self.is_unchecked
    }

    pub(super) fn is_unchecked(&self) -> bool {
        self.is_unchecked
    }

    /// Those that its views have masked.
    pub fn secrets(&self) -> Vec<PathBuf> {
        self.masks.iter().filter(|mask| mask.is_secret).map(|mask| mask.path.clone()).collect()
    }

    pub(super) fn mask_at(&self, path: &Path) -> Option<&Mask> {
        self.masks.binary_search_by(|mask| mask.path.as_path().cmp(path)).ok().map(|at| &self.masks[at])
    }

    /// Whether no write in this turn can have given a file this time.
    pub(super) fn is_set_time(&self, time: Time) -> bool {
        time < self.first_used.unwrap_or(entry::time_of(self.since)) || time > entry::time_of(SystemTime::now())
    }

    /// `ASH_HOME`, which is the folder above the sets.
    pub(super) fn own_folder(&self) -> &Path {
        self.folder.ancestors().nth(2).unwrap_or(Path::new("/"))
    }

    pub(super) fn workshop(&self) -> PathBuf {
        self.folder.join(WORKSHOP)
    }

    pub(super) fn staged(&self) -> PathBuf {
        self.workshop().join("staged")
    }

    pub(super) fn upper(&self, root: &Path) -> PathBuf {
        self.staged().join(&key(root)[..16])
    }

    pub(super) fn tmp(&self) -> PathBuf {
        self.staged().join("tmp")
    }

    /// Returns once no process of the view is left, and keeps any from starting.
    pub(super) fn lock(&self) -> io::Result<File> {
        let folder = File::open(self.workshop())?;
        folder.lock().map(|()| folder)
    }

    fn make_folders(&mut self) -> io::Result<()> {
        if self.claim.is_none() {
            self.claim = Some(claim::take(&self.folder)?.into());
        }
        private::create_folder(&self.staged())
    }

    fn begin(&mut self, scope: &Scope) -> io::Result<()> {
        if self.rules.is_none() {
            self.make_folders()?;
            private::create_folder(&self.tmp())?;
            self.first_used = Some(entry::modified(&self.staged().metadata()?));
            self.scratch.clone_from(&scope.scratch);
            // Any layers so far are toolchains that it has taken over.
            self.rules.insert(ChangeRules::of(scope)).caches.extend(self.layers.iter().cloned());
        }
        Ok(())
    }

    /// Not synced: nor is what it describes.
    fn save(&self) -> io::Result<()> {
        let (record, fresh) = (self.workshop().join(RECORD), self.workshop().join("stage.new"));
        fs::write(&fresh, serde_json::to_vec(self)?)?;
        fs::rename(fresh, record)
    }

    /// Leaves what is staged on the disk, as a pending set that is surveyed when it is next asked for.
    pub fn leave(mut self) -> io::Result<()> {
        // What it has found since the last save is worth having, but a full disk may be why it is left.
        if self.claim.is_some() {
            let _ = self.originals.save(&self.workshop()).and_then(|()| self.save());
        }
        fs::rename(self.workshop().join(RECORD), self.workshop().join(LEFT))
    }

    /// Frees the room that the turn's `/tmp` and its writes to toolchains take. No set would hold them.
    pub(super) fn drop_temporary_files(&self) -> io::Result<()> {
        let is_kept = |root: &&PathBuf| self.rules.as_ref().is_none_or(|rules| rules.keeps_any_in(root));
        let caches = self.layers.iter().filter(|root| !is_kept(root)).map(|root| self.upper(root));
        caches.chain([self.tmp()]).try_for_each(|folder| leftovers::remove(&folder))
    }

    /// Removes what is staged, and the set's folder too if no set was made of it.
    pub fn clear(&self) -> io::Result<()> {
        Self::clear_in(&self.folder)
    }

    pub(super) fn clear_in(folder: &Path) -> io::Result<()> {
        let workshop = folder.join(WORKSHOP);
        let _lock = File::open(&workshop).and_then(|workshop| workshop.lock().map(|()| workshop));
        if !set::Set::is_in(folder) {
            leftovers::remove(&folder.join(set::ENTRIES))?;
        }
        // First, or a daemon that died here would leave part of the changes to be kept.
        [RECORD, LEFT].into_iter().try_for_each(|name| leftovers::remove(&workshop.join(name)))?;
        leftovers::remove(&workshop)?;
        if set::Set::is_in(folder) { Ok(()) } else { leftovers::remove(folder) }
    }
}

/// For a record that does not say whether its last call was checked.
fn unknown() -> bool {
    true
}

/// A name of fixed length for a path.
fn key(path: &Path) -> String {
    ash_shared::sha256(path.as_os_str().as_encoded_bytes())
}

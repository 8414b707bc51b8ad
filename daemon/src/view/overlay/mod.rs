//! What a turn has changed so far: the upper folders of its view's overlays, in the folder of the set that it will become.
//!
//! Whatever is in them was put there by the model. Nothing here follows a link in them.

mod closed;
mod covers;
mod cut_short;
mod dropped;
mod file_tools;
mod layout;
pub mod marks;
mod modes;
pub mod mount_table;
mod named;
mod not_kept;
mod notice;
mod originals;
mod renames;
mod tops;
mod uppers;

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
pub use originals::{Certainty, EditedFirst, Original};
pub use renames::Renames;
use serde::{Deserialize, Serialize};

use super::claim;
use crate::{
    domain::{set_id, stored_path},
    exec::namespace::Cover,
    files::{
        self,
        time::{self, Time},
        tree,
    },
    policy::{Scope, change::ChangeRules},
};

const WORK_FOLDER: &str = "stage";
const RECORD: &str = "stage.json";
/// The record's name once the user knows that the stage waits for them. Renaming it takes no room on the disk.
const LEFT: &str = "left.json";

/// It is stored before each call that can write, so that the next daemon can keep the changes if this one dies.
#[derive(Clone, Serialize, Deserialize)]
pub struct Overlay {
    pub id: String,
    pub conversation: String,
    /// A real file that changed after this may not be as the model saw it.
    pub since: SystemTime,
    /// By the clock that dates files. Nothing was staged before it.
    #[serde(default)]
    first_used: Option<Time>,
    /// `None` until it is first used.
    pub rules: Option<ChangeRules>,
    /// The root of each overlay that has an upper folder.
    #[serde(with = "stored_path::many")]
    pub layers: Vec<PathBuf>,
    /// In the order of their paths. What has been covered once stays so, until it is opened.
    #[serde(rename = "masks")]
    pub covers: Vec<Cover>,
    #[serde(rename = "masks_made")]
    covers_made: u32,
    /// Those that are covered only for lying beside an open path.
    #[serde(with = "stored_path::many")]
    beside: BTreeSet<PathBuf>,
    /// What is dropped, while it is out of the upper folders.
    #[serde(rename = "aside", with = "stored_path::many")]
    withheld: Vec<PathBuf>,
    /// Those that its calls have connected to.
    pub hosts: BTreeSet<String>,
    /// The paths that links with a secret's name pass through.
    #[serde(rename = "ways", with = "stored_path::many")]
    pub link_steps: BTreeSet<PathBuf>,
    #[serde(with = "stored_path")]
    pub scratch: PathBuf,
    #[serde(default)]
    call: Call,
    #[serde(default)]
    pub findings: Findings,
    #[serde(skip)]
    pub originals: Originals,
    #[serde(skip)]
    named: NamedFiles,
    #[serde(skip)]
    pub folder: PathBuf,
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

impl Overlay {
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
            covers: Vec::new(),
            covers_made: 0,
            beside: BTreeSet::new(),
            withheld: Vec::new(),
            hosts: BTreeSet::new(),
            link_steps: BTreeSet::new(),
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
    pub fn record_in(folder: &Path) -> Option<PathBuf> {
        [RECORD, LEFT].into_iter().map(|name| folder.join(WORK_FOLDER).join(name)).find(|record| record.exists())
    }

    /// Whether a set's folder has any of a stage.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(WORK_FOLDER).exists()
    }

    /// Whether the user has been told that the stage in this folder waits for them.
    pub fn is_left_in(folder: &Path) -> bool {
        folder.join(WORK_FOLDER).join(LEFT).exists()
    }

    /// Without its originals, which only a survey needs.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let stage = files::read_json(&Self::record_in(folder).ok_or(io::ErrorKind::NotFound)?)?;
        Ok(Self { folder: folder.into(), ..stage })
    }

    pub fn with_originals(self) -> Self {
        Self { originals: Originals::read(&self.work_folder()), ..self }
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

    pub fn is_unchecked(&self) -> bool {
        self.is_unchecked
    }

    /// Those that its views have covered.
    pub fn secrets(&self) -> Vec<PathBuf> {
        self.covers.iter().filter(|cover| cover.is_secret).map(|cover| cover.path.clone()).collect()
    }

    pub fn cover_at(&self, path: &Path) -> Option<&Cover> {
        self.covers.binary_search_by(|cover| cover.path.as_path().cmp(path)).ok().map(|at| &self.covers[at])
    }

    /// Whether no write in this turn can have given a file this time.
    pub fn is_set_time(&self, time: Time) -> bool {
        time < self.first_used.unwrap_or(time::time_of(self.since)) || time > time::time_of(SystemTime::now())
    }

    /// `ASH_HOME`, which is the folder above the sets.
    pub fn own_folder(&self) -> &Path {
        self.folder.ancestors().nth(2).unwrap_or(Path::new("/"))
    }

    pub fn work_folder(&self) -> PathBuf {
        self.folder.join(WORK_FOLDER)
    }

    pub fn staged(&self) -> PathBuf {
        self.work_folder().join("staged")
    }

    pub fn upper(&self, root: &Path) -> PathBuf {
        self.staged().join(&key(root)[..16])
    }

    pub fn tmp(&self) -> PathBuf {
        self.staged().join("tmp")
    }

    /// Returns once no process of the view is left, and keeps any from starting.
    pub fn lock(&self) -> io::Result<File> {
        let folder = File::open(self.work_folder())?;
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
            self.first_used = Some(time::modified(&self.staged().metadata()?));
            self.scratch.clone_from(&scope.scratch);
            // Any layers so far are toolchains that it has taken over.
            self.rules.insert(ChangeRules::of(scope)).caches.extend(self.layers.iter().cloned());
        }
        Ok(())
    }

    /// Not synced: nor is what it describes.
    fn save(&self) -> io::Result<()> {
        let (record, fresh) = (self.work_folder().join(RECORD), self.work_folder().join("stage.new"));
        fs::write(&fresh, serde_json::to_vec(self)?)?;
        fs::rename(fresh, record)
    }

    /// Leaves what is staged on the disk, as a pending set that is surveyed when it is next asked for.
    pub fn leave(mut self) -> io::Result<()> {
        // What it has found since the last save is worth having, but a full disk may be why it is left.
        if self.claim.is_some() {
            let _ = self.originals.save(&self.work_folder()).and_then(|()| self.save());
        }
        fs::rename(self.work_folder().join(RECORD), self.work_folder().join(LEFT))
    }

    /// Frees the room that the turn's `/tmp` and its writes to toolchains take. No set would hold them.
    pub fn drop_temporary_files(&self) -> io::Result<()> {
        let is_kept = |root: &&PathBuf| self.rules.as_ref().is_none_or(|rules| rules.keeps_any_in(root));
        let caches = self.layers.iter().filter(|root| !is_kept(root)).map(|root| self.upper(root));
        caches.chain([self.tmp()]).try_for_each(|folder| tree::remove(&folder))
    }

    /// Removes what is staged from a set's folder.
    pub fn remove_from(folder: &Path) -> io::Result<()> {
        let work_folder = folder.join(WORK_FOLDER);
        let _lock = File::open(&work_folder).and_then(|work_folder| work_folder.lock().map(|()| work_folder));
        // First, or a daemon that died here would leave part of the changes to be kept.
        [RECORD, LEFT].into_iter().try_for_each(|name| tree::remove(&work_folder.join(name)))?;
        tree::remove(&work_folder)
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

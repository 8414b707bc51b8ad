//! An overlay view's state, and the folders that hold it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use ash_shared::{home::Home, private};
use serde::{Deserialize, Serialize};

use super::{
    migrate,
    sightings::{NamedFiles, Sighting},
};
use crate::view::{Record, Renames, claim, node::Node, originals::Originals, warm::WarmFolder};
use crate::{
    domain::{ViewKind, change_time, stored_path},
    exec::{
        self,
        in_view::{Replacement, Trace},
    },
    files::{self, time, tree},
    git::{index::IndexEntry, refs::RefFiles},
    policy::{Scope, change::ChangeRules},
};

const WORK_FOLDER: &str = "stage";
const RECORD: &str = "stage.json";
/// The record's name once the user knows that the view waits for them. Renaming it takes no room on the disk.
const LEFT: &str = "left.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Overlay {
    format: u32,
    #[serde(flatten)]
    pub record: Record,
    #[serde(default)]
    pub kind: ViewKind,
    /// The root of each overlay that has an upper folder.
    #[serde(with = "stored_path::many")]
    pub layers: Vec<PathBuf>,
    #[serde(rename = "masks_made")]
    pub(super) covers_made: u32,
    /// The paths that are covered only for lying beside an open path.
    #[serde(with = "stored_path::many")]
    pub(super) beside: BTreeSet<PathBuf>,
    /// What is dropped, while it is out of the upper folders.
    #[serde(rename = "aside", with = "stored_path::many")]
    pub(super) withheld: Vec<PathBuf>,
    #[serde(skip)]
    pub originals: Originals,
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub(super) turn: DuringTurn,
}

#[derive(Clone)]
pub(super) struct SeenRefs {
    pub files: RefFiles,
    /// Those that had changed since the call began.
    pub recent: BTreeSet<String>,
}

/// A covered file that git tracks.
#[derive(Clone)]
pub(super) struct TrackedSecret {
    pub entry: IndexEntry,
    pub index: PathBuf,
}

/// What only its own turn needs to know.
#[derive(Clone, Default)]
pub(super) struct DuringTurn {
    /// Held from when the turn makes the folder.
    pub(super) claim: Option<Arc<File>>,
    pub(super) loan: Option<Arc<File>>,
    pub(super) named: NamedFiles,
    /// What the view shows as it was before the user saved it, with its text if that is known.
    pub(super) held: BTreeMap<PathBuf, Option<Sighting>>,
    pub(super) outdated: Vec<PathBuf>,
    /// The changed files that a copy had in another version than the real one, each with its own if it had any.
    pub(super) outdated_in_copy: BTreeMap<PathBuf, Option<Node>>,
    pub(super) last_noticed: Option<SystemTime>,
    pub(super) bytes: u64,
    pub(super) has_changes: bool,
    /// The paths that the model has had a note about.
    pub(super) mentioned: BTreeSet<PathBuf>,
    pub(super) gone: BTreeMap<PathBuf, Gone>,
    pub(super) warm: Vec<Warm>,
    /// For each git folder whose refs it has staged, a digest of the real ones as they were last recorded.
    pub(super) real_refs: BTreeMap<PathBuf, String>,
    /// When the last call was laid out. The view shows no real file as it was before that.
    pub(super) laid_out: Option<SystemTime>,
    /// Those of the repositories that it shows, the project's first.
    pub(super) git_folders: Vec<PathBuf>,
    pub(super) refs_at_start: BTreeMap<PathBuf, SeenRefs>,
    /// Each index as that call began. Git replaces the file, and never writes to it.
    pub(super) indexes_at_start: BTreeMap<PathBuf, Arc<File>>,
    pub(super) outdated_refs: Vec<PathBuf>,
    pub(super) replaced_tables: Vec<Replacement>,
    pub(super) tracked_secrets: BTreeMap<PathBuf, TrackedSecret>,
    pub(super) has_looked_for_edits: bool,
    /// The files of git's settings that the last call was shown without their logins.
    pub(super) hidden_logins: Vec<PathBuf>,
    /// By a digest of the real file, which is never stored.
    pub(super) stand_in_numbers: BTreeMap<String, u32>,
    pub(super) stand_in_bytes: u64,
    /// The secret that each copy of a stand-in is of.
    pub(super) copies_of_stand_ins: BTreeMap<PathBuf, PathBuf>,
    /// Whether the last call left a process running.
    pub(super) was_running: bool,
    /// How many of the changes that went with a hard link's name the model has been told of.
    pub(super) lost_link_changes: usize,
    pub(super) told_of_links: BTreeSet<PathBuf>,
}

/// A path that an earlier view of the turn wrote, and did not keep.
#[derive(Clone, Copy)]
pub(super) struct Gone {
    pub since: SystemTime,
    pub is_folder: bool,
}

/// A folder that an earlier turn has built.
#[derive(Clone)]
pub(super) struct Warm {
    /// `staged` is where it lies while it is out of the view.
    pub folder: WarmFolder,
    /// Its inode, while it is in the view.
    pub shown: Option<u64>,
}

impl Overlay {
    /// Touches no file.
    pub fn new(home: &Home, record: Record, kind: ViewKind) -> Self {
        Self {
            format: migrate::FORMAT,
            folder: home.changes().join(&record.id),
            record,
            kind,
            layers: Vec::new(),
            covers_made: 0,
            beside: BTreeSet::new(),
            withheld: Vec::new(),
            originals: Originals::default(),
            turn: DuringTurn::default(),
        }
    }

    /// The record of the view in a set's folder, if there is one.
    pub fn record_in(folder: &Path) -> Option<PathBuf> {
        [RECORD, LEFT].into_iter().map(|name| folder.join(WORK_FOLDER).join(name)).find(|record| record.exists())
    }

    /// Whether a set's folder has any of a view.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(WORK_FOLDER).exists()
    }

    /// Whether the user has been told that the view in this folder waits for them.
    pub fn is_left_in(folder: &Path) -> bool {
        folder.join(WORK_FOLDER).join(LEFT).exists()
    }

    /// Without its originals, which only a survey needs.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let file = Self::record_in(folder).ok_or(io::ErrorKind::NotFound)?;
        let upgraded = migrate::upgraded(files::read_json(&file)?);
        let overlay = upgraded.and_then(|record| Ok(serde_json::from_value(record)?)).map_err(files::at(&file))?;
        Ok(Self { folder: folder.into(), ..overlay })
    }

    pub fn with_originals(self) -> Self {
        Self { originals: Originals::read(&self.work_folder()), ..self }
    }

    /// Whether there is anything to clear.
    pub fn has_files(&self) -> bool {
        self.turn.claim.is_some()
    }

    /// What the user's own command has changed is no conflict with what is staged from now on.
    pub fn begin_again(&mut self) {
        if self.record.rules.is_none() {
            self.record.since = SystemTime::now();
            self.turn.named = NamedFiles::default();
        }
    }

    /// Some may turn out to change nothing.
    pub fn has_changes(&self) -> bool {
        self.turn.has_changes || self.record.is_unchecked
    }

    /// Whether a real file has changed since the last call began, which may have seen it before or after that.
    pub(super) fn is_since_layout(&self, real: &fs::Metadata) -> bool {
        change_time(real) > self.turn.laid_out.unwrap_or(self.record.call.began)
    }

    pub fn renames(&self) -> Renames {
        let is_real = |path: &Path| self.originals.get(path).is_some_and(|original| original.node.is_some());
        Renames::of(&Trace::Renames.read(&self.work_folder()), is_real)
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

    /// As of the last look.
    pub fn staged_bytes(&self) -> u64 {
        self.turn.bytes
    }

    /// Whether a layer is the project, lies in it, or is its git folder.
    pub fn is_of_the_project(&self, root: &Path) -> bool {
        let Some(rules) = &self.record.rules else { return false };
        root.starts_with(&rules.project) || rules.repository.as_ref().is_some_and(|it| it.common == root)
    }

    /// Returns once no process of the view is left, and keeps any from starting.
    pub fn lock(&self) -> io::Result<File> {
        lock(&self.work_folder())
    }

    /// For a supervisor that has been told to end. A process that is stuck in the kernel can keep it for ever.
    pub fn wait_until_unused(&self) -> io::Result<()> {
        const PATIENCE: Duration = Duration::from_secs(10);
        let folder = File::open(self.work_folder())?;
        let began = Instant::now();
        while let Err(TryLockError::WouldBlock) = folder.try_lock() {
            if began.elapsed() > PATIENCE {
                return Err(io::Error::other("a process of the view does not end"));
            }
            std::thread::sleep((began.elapsed() / 8).max(Duration::from_micros(100)));
        }
        exec::end_strays(&self.work_folder());
        Ok(())
    }

    pub(super) fn make_folders(&mut self) -> io::Result<()> {
        if self.turn.claim.is_none() {
            self.turn.claim = Some(claim::take(&self.folder)?.into());
        }
        private::create_folder(&self.staged())
    }

    pub fn begin(&mut self, scope: &Scope) -> io::Result<()> {
        if self.record.rules.is_none() {
            self.make_folders()?;
            private::create_folder(&self.tmp())?;
            self.record.first_used = Some(time::modified(&self.staged().metadata()?));
            self.record.scratch.clone_from(&scope.scratch);
            self.record.rules = Some(ChangeRules::of(scope));
        }
        Ok(())
    }

    /// Not synced: nor is what it describes.
    pub fn save(&self) -> io::Result<()> {
        let record = self.work_folder().join(RECORD);
        let fresh = self.work_folder().join("stage.new");
        fs::write(&fresh, serde_json::to_vec(self)?)?;
        fs::rename(fresh, record)
    }

    /// Leaves what is staged on the disk, as a pending set that is surveyed when it is next asked for.
    pub fn leave(mut self) -> io::Result<()> {
        // What it has found since the last save is worth having, but a full disk may be why it is left.
        if self.turn.claim.is_some() {
            let _ = self.originals.save(&self.work_folder()).and_then(|()| self.save());
        }
        fs::rename(self.work_folder().join(RECORD), self.work_folder().join(LEFT))
    }

    /// Frees the room that the turn's `/tmp` and its writes to toolchains take. No set would hold them.
    pub fn drop_temporary_files(&self) -> io::Result<()> {
        let is_kept = |root: &&PathBuf| self.record.rules.as_ref().is_none_or(|rules| rules.keeps_any_in(root));
        let caches = self.layers.iter().filter(|root| !is_kept(root)).map(|root| self.upper(root));
        caches.chain([self.tmp()]).try_for_each(|folder| tree::remove(&folder))
    }

    /// Removes what is staged from a set's folder.
    pub fn remove_from(folder: &Path) -> io::Result<()> {
        let work_folder = folder.join(WORK_FOLDER);
        let _lock = lock(&work_folder);
        // First, or a daemon that died here would leave part of the changes to be kept.
        [RECORD, LEFT].into_iter().try_for_each(|name| tree::remove(&work_folder.join(name)))?;
        tree::remove(&work_folder)
    }
}

fn lock(work_folder: &Path) -> io::Result<File> {
    let folder = File::open(work_folder)?;
    folder.lock()?;
    exec::end_strays(work_folder);
    Ok(folder)
}

/// A name of fixed length for a path.
pub fn key(path: &Path) -> String {
    ash_shared::sha256(path.as_os_str().as_encoded_bytes())
}

//! What a turn has changed so far: the upper folders of its view's overlays, in the folder of the set that it will become.
//!
//! Whatever is in them was put there by the model. Nothing here follows a link in them.

mod dropped;
mod files;
mod layout;
mod masks;
pub(super) mod mount_table;
pub(super) mod overlay;
mod places;
mod uppers;
mod views;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use ash_shared::{home::Home, private};
pub use layout::Gaps;
use serde::{Deserialize, Serialize};
pub use views::Views;

use super::{by_product, git_index};
use crate::{
    domain::{set_id, stored_path},
    exec::{leftovers, view::Mask},
    policy::{Scope, change::ChangeRules},
};

const RECORD: &str = "stage.json";

/// It is stored before each call that can write, so that the next daemon can keep the changes if this one dies.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    pub(super) id: String,
    pub(super) conversation: String,
    /// A real file that changed after this may not be as the model saw it.
    pub(super) since: SystemTime,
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
    /// The inode of the real file beneath each staged one when that was first seen, by the hash of its path.
    covering: BTreeMap<String, u64>,
    /// What each real git index listed then.
    pub(super) indexes: BTreeMap<String, String>,
    #[serde(with = "stored_path")]
    pub(super) scratch: PathBuf,
    #[serde(skip)]
    pub(super) folder: PathBuf,
    #[serde(skip)]
    bytes: u64,
    #[serde(skip)]
    has_changes: bool,
    /// Whether a call that could write was cut short, so that nothing is known of what it did.
    #[serde(skip)]
    is_unchecked: bool,
    #[serde(skip)]
    has_earlier_files: bool,
    #[serde(skip)]
    mentioned: BTreeSet<PathBuf>,
}

/// What a call has staged that will not be applied, and that the model has not been told of yet.
#[derive(Default)]
pub struct Noticed {
    pub by_products: Vec<PathBuf>,
    pub never_applied: Vec<PathBuf>,
    /// Toolchains, and paths beside an open one.
    pub unopened: Vec<PathBuf>,
    /// All that is staged, if the call added to it.
    pub grown_to: Option<u64>,
}

impl Stage {
    /// Touches no file.
    pub fn new(home: &Home, conversation: &str) -> Self {
        let (id, since) = (set_id(), SystemTime::now());
        let (rules, layers, masks, ways, covering, indexes, scratch, bytes, has_changes, mentioned) =
            Default::default();
        let (folder, conversation) = (home.changes().join(&id), conversation.into());
        Self {
            id,
            conversation,
            since,
            rules,
            layers,
            masks,
            masks_made: 0,
            beside: BTreeSet::new(),
            aside: Vec::new(),
            hosts: BTreeSet::new(),
            ways,
            covering,
            indexes,
            scratch,
            folder,
            bytes,
            has_changes,
            is_unchecked: false,
            has_earlier_files: false,
            mentioned,
        }
    }

    pub(super) fn left_in(folder: &Path) -> Option<Self> {
        let stage = serde_json::from_slice(&fs::read(folder.join("stage").join(RECORD)).ok()?).ok()?;
        Some(Self { folder: folder.into(), ..stage })
    }

    /// Whether there is anything to clear.
    pub fn has_files(&self) -> bool {
        self.rules.is_some() || self.has_earlier_files
    }

    pub fn add_hosts<'a>(&mut self, hosts: impl Iterator<Item = &'a String>) -> io::Result<()> {
        self.hosts.extend(hosts.cloned());
        self.save()
    }

    /// What the user's own command has changed is no conflict with what is staged from now on.
    pub fn begin_again(&mut self) {
        if self.rules.is_none() {
            self.since = SystemTime::now();
        }
    }

    /// Some may turn out to change nothing.
    pub fn has_changes(&self) -> bool {
        self.has_changes || self.is_unchecked
    }

    pub(super) fn covered_inode(&self, path: &Path) -> Option<u64> {
        self.covering.get(&key(path)).copied()
    }

    pub(super) fn workshop(&self) -> PathBuf {
        self.folder.join("stage")
    }

    fn staged(&self) -> PathBuf {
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

    fn begin(&mut self, scope: &Scope) -> io::Result<()> {
        if self.rules.is_none() {
            private::create_folder(&self.tmp())?;
            self.scratch.clone_from(&scope.scratch);
            // Any layers so far are toolchains that it has taken over.
            self.rules.insert(ChangeRules::of(scope)).caches.extend(self.layers.iter().cloned());
        }
        Ok(())
    }

    /// Takes stock after a call that could write.
    pub fn notice(&mut self) -> io::Result<Noticed> {
        let (_lock, mut noticed) = (self.lock()?, Noticed::default());
        let bytes = leftovers::disk_use(&[self.staged()]);
        noticed.grown_to = (bytes > std::mem::replace(&mut self.bytes, bytes)).then_some(bytes);
        let rules = self.rules.clone().ok_or(io::ErrorKind::NotFound)?;
        for root in self.layers.clone() {
            let upper = self.upper(&root);
            let is_remoded = upper.metadata()?.mode() != root.metadata().map_or(0, |root| root.mode());
            let is_used = is_remoded || self.has_entries(&root);
            if !rules.keeps_any_in(&root) {
                noticed.unopened.extend((is_used && self.mentioned.insert(root.clone())).then_some(root));
                continue;
            }
            self.has_changes |= is_used;
            let mut folders = vec![(upper, root)];
            while let Some((staged, real)) = folders.pop() {
                for entry in fs::read_dir(staged).into_iter().flatten().flatten() {
                    let (staged, real, Ok(status)) = (entry.path(), real.join(entry.file_name()), entry.metadata())
                    else {
                        continue;
                    };
                    if !rules.keeps_any_in(&real) {
                        let is_news =
                            real.parent() != Some(Path::new(places::TMP)) && self.mentioned.insert(real.clone());
                        noticed.unopened.extend(is_news.then_some(real));
                    } else if !status.is_dir() {
                        noticed.never_applied.extend(self.notice_file(real, &status));
                    } else if !by_product::is_staged(&staged, &real)
                        || rules.opened.iter().any(|it| it.starts_with(&real))
                    {
                        folders.push((staged, real));
                    } else if self.mentioned.insert(real.clone()) {
                        noticed.by_products.push(real);
                    }
                }
            }
        }
        self.is_unchecked = false;
        if self.has_changes { self.save() } else { Ok(()) }.map(|()| noticed)
    }

    /// Returns the path if it is to be mentioned.
    fn notice_file(&mut self, real: PathBuf, staged: &fs::Metadata) -> Option<PathBuf> {
        let beneath = real.symlink_metadata().ok();
        if let Some(beneath) = beneath.as_ref().filter(|_| self.covered_inode(&real).is_none()) {
            self.covering.insert(key(&real), beneath.ino());
            let listed = real.ends_with("index").then(|| git_index::digest_of(&real)).flatten();
            self.indexes.extend(listed.map(|digest| (real.to_string_lossy().into(), digest)));
        }
        if overlay::is_whiteout(staged) {
            return None;
        }
        let is_special = !staged.is_symlink() && (!staged.is_file() || staged.mode() & 0o6000 != 0);
        let is_rewritten = beneath.is_some() && self.masks.binary_search_by(|mask| mask.path.cmp(&real)).is_ok();
        ((is_special || is_rewritten) && self.mentioned.insert(real.clone())).then_some(real)
    }

    /// Not synced: nor is what it describes.
    fn save(&self) -> io::Result<()> {
        let (record, fresh) = (self.workshop().join(RECORD), self.workshop().join("stage.new"));
        fs::write(&fresh, serde_json::to_vec(self)?)?;
        fs::rename(fresh, record)
    }

    /// Removes what is staged, and the set's folder too if no set was made of it.
    pub fn clear(&self) -> io::Result<()> {
        let _lock = self.lock();
        // First, or a daemon that died here would leave part of the changes to be kept.
        leftovers::remove(&self.workshop().join(RECORD))?;
        leftovers::remove(&self.workshop())?;
        if super::Set::is_in(&self.folder) { Ok(()) } else { leftovers::remove(&self.folder) }
    }
}

/// JSON's keys are text, and a path need not be.
fn key(path: &Path) -> String {
    ash_shared::sha256(path.as_os_str().as_encoded_bytes())
}

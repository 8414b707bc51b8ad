//! What a stage would change, worked out from the files alone.

mod compare;
mod leave_out;
mod moves;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

pub use leave_out::Reason;

use super::{
    Stage, disk,
    entry::{self, Entry, Kind, Node},
    progress::Progress,
};
use crate::{
    domain::marker::Marker,
    exec::leftovers::{self, set_mode},
    policy::change::{Change, ChangeRules, Class, Danger, Judge, Outlook},
};

const MAX_TEXT_BYTES: u64 = 16 << 20;

pub struct Survey {
    pub(super) stage: Stage,
    pub(super) rules: ChangeRules,
    /// In the order of their paths.
    pub(super) entries: Vec<Entry>,
    /// A folder on each mount that the entries are on.
    pub(super) mounts: Vec<PathBuf>,
    /// Where the new content of each path is.
    pub(super) contents: HashMap<PathBuf, PathBuf>,
    pub(super) left_out: BTreeMap<PathBuf, Reason>,
    /// Deleted files that were moved to a place that is dropped.
    pub(super) lost: Vec<PathBuf>,
    /// Paths that have changed since the model may have seen them.
    pub(super) stale: Vec<PathBuf>,
    /// By-products, and what was written where nothing is open: each as its real and its staged path.
    pub(super) dropped: Vec<(PathBuf, PathBuf)>,
    /// Files that differ only in their time or their links.
    pub(super) touched: Vec<PathBuf>,
    /// Changed files whose owner or group this user cannot keep.
    pub(super) disowned: Vec<PathBuf>,
    /// What had to be opened to be read, with the mode that it had.
    opened: Vec<(PathBuf, u32)>,
}

/// The entries while they are still being worked out.
type Draft = BTreeMap<PathBuf, Entry>;

impl Survey {
    pub fn of(stage: &Stage, progress: &Progress) -> io::Result<Self> {
        let (_lock, rules) = (stage.lock()?, stage.rules.clone().ok_or(io::ErrorKind::NotFound)?);
        let (entries, mounts, contents, left_out, lost, stale, dropped, touched, disowned, opened) = Default::default();
        let mut survey = Self {
            stage: stage.clone(),
            rules,
            entries,
            mounts,
            contents,
            left_out,
            lost,
            stale,
            dropped,
            touched,
            disowned,
            opened,
        };
        progress.begin("the changes to be compared", 0);
        let (mut draft, mut moved_masks) = (Draft::new(), Vec::new());
        // One is missing if a daemon died just as it had joined that to another.
        for root in stage.layers.iter().filter(|root| stage.upper(root).exists()) {
            let known = survey.mounts.iter().position(|mount| disk::is_same_mount(mount, root));
            let mount = known.unwrap_or_else(|| {
                survey.mounts.push(root.clone());
                survey.mounts.len() - 1
            });
            moved_masks.extend(compare::layer(&mut survey, &mut draft, (&stage.upper(root), root), mount, progress)?);
        }
        let leads_there = |entry: &Entry| entry.before.is_none() && entry.after.as_ref().is_some_and(Node::is_folder);
        let unopened = draft.extract_if(.., |path, entry| !survey.rules.keeps(path) && !leads_there(entry));
        // Nothing of these is staged that a file could have been moved into.
        let unopened: Vec<_> = unopened.map(|(path, _)| (path, PathBuf::new())).collect();
        survey.dropped.extend(unopened.into_iter().chain(stage.set_aside()));
        let mut refused = moves::of_masks(&survey, &mut draft, &moved_masks);
        moves::of_files(&survey, &mut draft);
        moves::of_folders(&mut draft);
        refused.extend(leave_out::never_applied(&survey, &draft));
        survey.left_out = leave_out::with_dependants(&mut draft, refused);
        survey.lost = moves::to_dropped_places(&survey, &draft);
        survey.entries = draft.into_values().collect();
        progress.begin("the changes to be judged", survey.entries.len());
        survey.classify(progress);
        survey.stale =
            survey.entries.iter().filter(|entry| survey.is_stale(entry)).map(|entry| entry.path.clone()).collect();
        survey.disowned =
            survey.entries.iter().filter(|entry| loses_owner(entry)).map(|entry| entry.path.clone()).collect();
        Ok(survey)
    }

    pub fn id(&self) -> &str {
        &self.stage.id
    }

    /// The paths beside the project in which changes count.
    pub fn opened(&self) -> Vec<PathBuf> {
        self.rules.opened.iter().cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn is_stale_at_all(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn has(&self, is_wanted: impl Fn(Class) -> bool) -> bool {
        self.entries.iter().any(|entry| is_wanted(entry.class))
    }

    /// Whether applying it loses something that undo would not be asked to bring back, or could not.
    pub fn may_lose_files(&self, max_bytes: u64) -> bool {
        !self.lost.is_empty() || self.replaced_bytes() > max_bytes
    }

    /// How much undo must keep.
    pub(super) fn replaced_bytes(&self) -> u64 {
        let moved: BTreeSet<_> = self.entries.iter().filter_map(|entry| entry.from.as_ref()).collect();
        let replaced = self.entries.iter().filter(|entry| !moved.contains(&entry.path) && !entry.is_mode_change());
        replaced.filter_map(|entry| Some(entry.before.as_ref()?.size)).sum()
    }

    /// Leaves the stage as it was, for a turn that goes on.
    pub fn withdraw(self) {
        self.opened.iter().rev().for_each(|(path, mode)| _ = set_mode(path, *mode));
    }

    fn classify(&mut self, progress: &Progress) {
        let judge = Judge::new(&self.rules, self);
        let class = |entry: &Entry| {
            progress.advance();
            let kinds = [&entry.before, &entry.after].map(|node| node.as_ref().map(|node| node.kind));
            let change = Change {
                path: &entry.path,
                is_folder: kinds.iter().flatten().all(|kind| matches!(kind, Kind::Folder | Kind::Closed)),
                is_rewrite: kinds.iter().all(Option::is_some) && !entry.is_mode_change(),
                ends_as_file: kinds[1] == Some(Kind::File),
            };
            let is_masked =
                self.mask(&entry.path).is_some() || entry.from.as_ref().is_some_and(|from| self.mask(from).is_some());
            match judge.class(&change) {
                class @ Class::Sensitive(_) => class,
                _ if self.mask(&entry.path).is_some_and(|mask| mask.is_secret) => Class::Sensitive(Danger::Secret),
                _ if self.stage.ways.contains(&entry.path) && !entry.is_mode_change() => {
                    Class::Sensitive(Danger::Secret)
                }
                _ if is_masked => Class::Sensitive(Danger::Unsearched),
                Class::Ordinary | Class::Outside if self.gains_marker(entry) => Class::Sensitive(Danger::Marker),
                class => class,
            }
        };
        let classes: Vec<_> = self.entries.iter().map(class).collect();
        for (entry, class) in self.entries.iter_mut().zip(classes) {
            let place = self.rules.in_git(&entry.path).filter(|_| entry.before.is_none() && entry.from.is_none());
            let place = place.filter(|place| place.is_object() && place.folder.join("objects").is_dir());
            entry.shared_with = place.filter(|_| !matches!(class, Class::Sensitive(_))).map(|place| place.folder);
            entry.class = class;
        }
    }

    fn gains_marker(&self, entry: &Entry) -> bool {
        let Some(after) =
            self.text(&entry.path).filter(|after| entry.from.is_none() && Marker::added("", after).is_some())
        else {
            return false;
        };
        Marker::added(&self.text_before(entry).unwrap_or_default(), &after).is_some()
    }

    fn is_stale(&self, entry: &Entry) -> bool {
        let inode = || entry.path.symlink_metadata().ok().map(|status| status.ino());
        match (&entry.before, self.stage.indexes.get(&*entry.path.to_string_lossy())) {
            _ if entry.shared_with.is_some() => false,
            (Some(before), Some(listed)) => before.content.as_ref() != Some(listed),
            (Some(before), None) if before.changed > self.stage.since => true,
            // It was deleted meanwhile, or its folder was swapped for another.
            _ => self.stage.covered_inode(&entry.path).is_some_and(|covered| Some(covered) != inode()),
        }
    }

    pub(super) fn mask(&self, path: &Path) -> Option<&crate::exec::view::Mask> {
        let masks = &self.stage.masks;
        masks.binary_search_by(|mask| mask.path.as_path().cmp(path)).ok().map(|at| &masks[at])
    }

    /// `None` for a secret too.
    pub(super) fn text_before(&self, entry: &Entry) -> Option<String> {
        entry.before.as_ref().filter(|before| before.content.is_some()).and_then(|_| read_text(&entry.path))
    }

    /// Opens a staged file or folder to its owner, if it is not.
    fn open(&mut self, path: &Path, status: &fs::Metadata) -> io::Result<()> {
        if let Some(mode) = leftovers::closed_mode(status) {
            set_mode(path, mode | 0o700)?;
            self.opened.push((path.into(), mode));
        }
        Ok(())
    }
}

impl Outlook for Survey {
    fn exists(&self, path: &Path) -> bool {
        entry::find(&self.entries, path).map_or_else(|| path.symlink_metadata().is_ok(), |entry| entry.after.is_some())
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        match entry::find(&self.entries, path) {
            Some(entry) => fs::read_link(
                self.contents.get(path).filter(|_| entry.after.as_ref().is_some_and(|it| it.kind == Kind::Link))?,
            )
            .ok(),
            None => fs::read_link(path).ok(),
        }
    }

    fn text(&self, path: &Path) -> Option<String> {
        read_text(self.contents.get(path)?)
    }
}

fn loses_owner(entry: &Entry) -> bool {
    let is_rewritten =
        entry.before.is_some() && entry.after.is_some() && entry.from.is_none() && !entry.is_mode_change();
    is_rewritten && entry.path.symlink_metadata().is_ok_and(|real| !disk::can_keep_owner(&real))
}

fn read_text(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_TEXT_BYTES)?;
    Some(spell(&fs::read(path).ok()?))
}

/// Bytes that are not UTF-8 are spelt out, so that a change to one of them shows.
pub(super) fn spell(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

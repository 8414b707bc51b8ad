//! What a view would change, worked out from the files alone.

mod classify;
mod compare;
mod covers;
mod edits;
mod leave_out;
mod links;
mod lost;
mod moves;
mod successors;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs, io,
    ops::Bound,
    path::{Path, PathBuf},
};

use compare::{Found, Walk};
pub use leave_out::Reason;

use super::{
    Sets,
    entry::{self, Entry},
    review::Dropped,
};
use crate::{
    exec::namespace::Cover,
    files::{content, disk, progress::Progress},
    policy::change::{ChangeRules, Class, Outlook},
    view::{
        Renames, Snapshot,
        node::{Kind, Node},
        texts::Texts,
    },
};

const MAX_TEXT_BYTES: u64 = 16 << 20;

pub struct Survey {
    pub(super) snapshot: Snapshot,
    pub(super) rules: ChangeRules,
    renames: Renames,
    /// In the order of their paths.
    pub(super) entries: Vec<Entry>,
    /// A folder on each mount that the entries are on.
    pub(super) mounts: Vec<PathBuf>,
    /// Where the new content of each path is.
    pub(super) contents: HashMap<PathBuf, PathBuf>,
    pub(super) left_out: BTreeMap<PathBuf, Reason>,
    /// Deleted files that were moved to a place that is dropped.
    pub(super) lost: Vec<PathBuf>,
    /// Paths that the user has changed since the model did.
    pub(super) edited: Vec<PathBuf>,
    /// Paths that the user changed during the turn, and before the model did.
    pub(super) built_on_edits: Vec<PathBuf>,
    /// Such paths where the model's version may lack the user's edit.
    pub(super) overridden: Vec<PathBuf>,
    /// Paths that the user has changed, with nothing to tell their change from the model's.
    pub(super) stale: Vec<PathBuf>,
    /// By-products, and what was written where nothing is open: each as its real and its staged path.
    pub(super) dropped: Vec<(PathBuf, PathBuf)>,
    /// Writes to `/tmp` and to toolchains, as the turn has found them.
    pub also_dropped: Dropped,
    /// Changed files whose owner or group this user cannot keep.
    pub(super) disowned: Vec<PathBuf>,
    /// Changed files with a hard link that keeps the old content.
    pub(super) split: HashSet<PathBuf>,
    /// New hard links that are applied as copies.
    pub(super) copied: Vec<PathBuf>,
    /// Other names of files that were written in place.
    pub(super) other_names: Vec<PathBuf>,
    /// Those of them whose file may instead have been replaced by a copy.
    pub(super) guessed_names: Vec<PathBuf>,
    /// Whether a write is left out, which other changes may count on.
    lacks_a_write: bool,
    /// Whether it goes on from a set that the user has discarded meanwhile.
    pub(super) revives_discarded: bool,
}

/// The entries while they are still being worked out.
type Draft = BTreeMap<PathBuf, Entry>;

/// The entries beneath a folder, at any depth.
fn within<'a>(draft: &'a Draft, folder: &'a Path) -> impl Iterator<Item = &'a Entry> {
    let later = draft.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    later.map(|(_, entry)| entry).take_while(move |entry| entry.path.starts_with(folder))
}

impl Survey {
    /// Whatever becomes of it, the view can be surveyed again.
    pub fn of(snapshot: &Snapshot, progress: &Progress) -> io::Result<Self> {
        let _lock = snapshot.lock()?;
        let mut survey = Self {
            snapshot: snapshot.clone(),
            rules: snapshot.record().rules.clone().ok_or(io::ErrorKind::NotFound)?,
            renames: Renames::default(),
            entries: Vec::new(),
            mounts: Vec::new(),
            contents: HashMap::new(),
            left_out: BTreeMap::new(),
            lost: Vec::new(),
            edited: Vec::new(),
            built_on_edits: Vec::new(),
            overridden: Vec::new(),
            stale: Vec::new(),
            dropped: Vec::new(),
            also_dropped: Dropped::default(),
            disowned: Vec::new(),
            split: HashSet::new(),
            copied: Vec::new(),
            other_names: Vec::new(),
            guessed_names: Vec::new(),
            lacks_a_write: false,
            revives_discarded: snapshot
                .record()
                .continued
                .as_ref()
                .is_some_and(|it| Sets::around(snapshot).is_discarded(it)),
        };
        progress.begin("the changes to be compared", 0);
        survey.snapshot.complete(progress)?;
        survey.renames = survey.snapshot.renames();
        let draft = survey.draft(progress)?;
        survey.lost = lost::find(&survey, &draft);
        for paths in [
            &mut survey.edited,
            &mut survey.built_on_edits,
            &mut survey.overridden,
            &mut survey.stale,
            &mut survey.other_names,
            &mut survey.guessed_names,
        ] {
            paths.retain(|path| draft.contains_key(path));
            paths.sort();
            paths.dedup();
        }
        survey.entries = draft.into_values().enumerate().map(|(slot, entry)| Entry { slot, ..entry }).collect();
        progress.begin("the changes to be judged", survey.entries.len());
        survey.classify(progress);
        survey.disowned = survey.entries.iter().filter(|it| loses_owner(it)).map(|it| it.path.clone()).collect();
        survey.split = links::split(&survey.entries);
        // A step that was interrupted has only left things undone.
        progress.go_on().map(|()| survey)
    }

    fn draft(&mut self, progress: &Progress) -> io::Result<Draft> {
        let mut draft = Draft::new();
        let mut found = Found::default();
        let trees = self.snapshot.trees();
        let mut walk = Walk::new(self, &mut draft, &mut found, progress);
        trees.into_iter().try_for_each(|(root, staged)| walk.tree(&root, staged))?;
        self.drop_unopened(&mut draft);

        let mut refused = std::mem::take(&mut found.refused);
        refused.extend(covers::moves(self, &mut draft, &found));
        moves::of_folders(&mut draft, &found);
        links::among_staged(self, &mut draft, &mut found.linked);
        moves::of_files(self, &mut draft, progress);
        moves::forget_newcomers(self, &mut draft, &found);
        successors::find(self, &mut draft);
        refused.extend(edits::set_apart(self, &mut draft));
        let is_refused: HashSet<_> = refused.iter().map(|(path, _)| path).collect();
        draft.retain(|path, entry| !entry.changes_nothing() || is_refused.contains(path));
        links::to_other_names(self, &mut draft, progress);

        refused.extend(leave_out::never_applied(self, &draft));
        let is_write =
            |path: &PathBuf| draft.get(path).is_some_and(|entry| entry.after.is_some() && entry.from.is_none());
        let is_lacking = |(path, why): &(_, _)| matches!(why, Reason::InUse | Reason::CutShort) && is_write(path);
        self.lacks_a_write = self.snapshot.record().findings.has_lost_write || refused.iter().any(is_lacking);
        self.left_out = leave_out::with_dependants(&mut draft, refused);
        for path in self.snapshot.record().findings.given_up.iter().filter(|path| !draft.contains_key(*path)) {
            self.left_out.insert(path.clone(), Reason::InUse);
        }
        Ok(draft)
    }

    fn drop_unopened(&mut self, draft: &mut Draft) {
        let leads_there = |entry: &Entry| entry.before.is_none() && entry.after.as_ref().is_some_and(Node::is_folder);
        for (path, entry) in draft.extract_if(.., |path, entry| !self.rules.keeps(path) && !leads_there(entry)) {
            if !entry.is_only_touched() {
                // Nothing of it is staged that a file could have been moved into.
                self.dropped.push((path, PathBuf::new()));
            }
        }
        self.dropped.extend(self.snapshot.withheld());
    }

    pub fn id(&self) -> &str {
        &self.snapshot.record().id
    }

    /// The paths beside the project in which changes count.
    pub fn opened(&self) -> Vec<PathBuf> {
        self.rules.opened.iter().cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn classes(&self) -> Vec<Class> {
        self.entries.iter().map(|entry| entry.class).collect()
    }

    pub fn has(&self, is_wanted: impl Fn(Class) -> bool) -> bool {
        self.entries.iter().any(|entry| is_wanted(entry.class))
    }

    /// Whether applying it loses something that undo would not be asked to bring back, or could not.
    pub fn may_lose_files(&self, max_bytes: u64) -> bool {
        !self.lost.is_empty()
            || !self.overridden.is_empty()
            || !self.guessed_names.is_empty()
            || entry::replaced_bytes(&self.entries) > max_bytes
    }

    /// Whether some of the work is missing from it, which the rest may count on.
    pub fn is_damaged(&self) -> bool {
        let record = self.snapshot.record();
        record.findings.failed_write.is_some()
            || record.findings.has_dropped_work
            || record.continued.as_ref().is_some_and(|continued| continued.needs_reading)
            || self.revives_discarded
            || self.left_out.values().any(|reason| *reason == Reason::TooDeep)
            || (self.lacks_a_write && self.deletes())
    }

    fn deletes(&self) -> bool {
        let sources = entry::sources(&self.entries);
        self.entries.iter().any(|entry| entry.after.is_none() && !sources.contains(&*entry.path))
    }

    /// Whether it deletes a file outside git's data, or leaves less than half of one.
    pub(super) fn takes_content_away(&self) -> bool {
        let sources = entry::sources(&self.entries);
        let size = |node: &Option<Node>| node.as_ref().filter(|it| it.kind == Kind::File).map_or(0, |it| it.size);
        let mut own = self.entries.iter().filter(|entry| !entry.is_in_git() && !sources.contains(&*entry.path));
        own.any(|entry| size(&entry.after) * 2 < size(&entry.before))
    }

    /// Removes the pending set that its view began with, once this has taken its place. Returns that set's id.
    pub(super) fn retire_continued(&self) -> Option<String> {
        Sets::around(&self.snapshot).retire(self.snapshot.record().continued.as_ref()?)
    }

    /// Leaves the view as it was, for a turn that goes on.
    pub fn withdraw(self) -> io::Result<()> {
        self.snapshot.restore_modes()
    }

    pub(super) fn cover(&self, path: &Path) -> Option<&Cover> {
        self.snapshot.record().cover_at(path)
    }

    /// `real` is what is at the path now.
    fn digest_of_real(&self, path: &Path, real: &Node, progress: &Progress) -> Option<String> {
        let original = self.snapshot.original(path).and_then(|original| original.node.as_ref());
        let known =
            original.filter(|original| original.is_untouched(real)).and_then(|original| original.content.clone());
        real.content.clone().or(known).or_else(|| content::digest(path, progress).ok())
    }

    /// `None` for a secret too.
    pub(super) fn text_before(&self, entry: &Entry) -> Option<String> {
        let before = entry.before.as_ref().filter(|before| before.content.is_some())?;
        Texts::of(self.snapshot.folder()).get(before).map(|text| spell(&text)).or_else(|| read_text(&entry.path))
    }
}

impl Outlook for Survey {
    fn will_exist(&self, path: &Path) -> bool {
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
    let is_rewritten = entry.before.is_some() && entry.after.is_some() && entry.from.is_none() && !entry.stays();
    is_rewritten && entry.path.symlink_metadata().is_ok_and(|real| !disk::can_keep_owner(&real))
}

fn read_text(path: &Path) -> Option<String> {
    content::read(path, MAX_TEXT_BYTES).map(|bytes| spell(&bytes))
}

/// Bytes that are not UTF-8 are spelt out, so that a change to one of them shows.
pub(super) fn spell(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

//! What a survey has found.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    fs::Metadata,
    io,
    ops::Bound,
    path::{Path, PathBuf},
};

use super::{Reason, git_folder::GitFolder};
use crate::{
    changes::{
        entry::{self, Entry},
        review::Dropped,
        shadow::{self, Shadow, Sources},
    },
    domain::CheckVerdict,
    exec::in_view::{
        Cover,
        hard_links::{HardLinks, LinkedCopy},
    },
    files::{content, disk, progress::Progress},
    policy::Doubt,
    policy::change::{ChangeRules, Class, Danger, FilesAfter},
    view::{
        Renames, Snapshot,
        node::{Kind, Node},
        texts::Texts,
    },
};

const MAX_TEXT_BYTES: u64 = 16 << 20;

pub struct Survey {
    pub(in crate::changes) snapshot: Snapshot,
    pub(in crate::changes) rules: ChangeRules,
    pub(in crate::changes) renames: Renames,
    pub(super) hard_links: HardLinks,
    /// In the order of their paths.
    pub(in crate::changes) entries: Vec<Entry>,
    /// A folder on each mount that the entries are on.
    pub(in crate::changes) mounts: Vec<PathBuf>,
    /// Where the new content of each path is.
    pub(in crate::changes) contents: HashMap<PathBuf, PathBuf>,
    pub(in crate::changes) left_out: BTreeMap<PathBuf, Reason>,
    /// Deleted files that were moved to a place that is dropped.
    pub(in crate::changes) lost: Vec<PathBuf>,
    /// Paths that the user has changed since the model did.
    pub(in crate::changes) edited: Vec<PathBuf>,
    /// Paths that the user changed during the turn, and before the model did.
    pub(in crate::changes) built_on_edits: Vec<PathBuf>,
    /// Such paths where the model's version may lack the user's edit.
    pub(in crate::changes) overridden: Vec<PathBuf>,
    /// Paths that the user has changed, with nothing to tell their change from the model's.
    pub(in crate::changes) stale: Vec<PathBuf>,
    /// By-products, and what was written where nothing is open: each as its real and its staged path.
    pub(in crate::changes) dropped: Vec<(PathBuf, PathBuf)>,
    /// Writes to `/tmp` and to toolchains, as the turn has found them.
    pub also_dropped: Dropped,
    /// Files that hold a stand-in, or may.
    pub(in crate::changes) with_filler: Vec<PathBuf>,
    /// What its new links lead to, and is not kept.
    pub(in crate::changes) dropped_targets: Vec<PathBuf>,
    /// Changed files whose owner or group this user cannot keep.
    pub(in crate::changes) disowned: Vec<PathBuf>,
    /// Changed files with a hard link that keeps the old content.
    pub(in crate::changes) split: HashSet<PathBuf>,
    /// New hard links that are applied as copies.
    pub(in crate::changes) copied: Vec<PathBuf>,
    /// Other names of files that were written in place.
    pub(in crate::changes) other_names: Vec<PathBuf>,
    /// Names that do not get a change which was made, or may have been, to their file under another.
    pub(in crate::changes) missed_names: Vec<PathBuf>,
    /// Names that showed their file without a change to it, while other files were written.
    pub(in crate::changes) outdated_names: Vec<PathBuf>,
    /// Files that were written in place, and have names to which no write is applied.
    pub(in crate::changes) unlinked: Vec<PathBuf>,
    /// Names of one file that were each written to, and so have only their own writes.
    pub(in crate::changes) written_apart: Vec<PathBuf>,
    /// Whether a write is left out, which other changes may count on.
    pub(super) lacks_a_write: bool,
    /// Whether it goes on from a set that the user has discarded meanwhile.
    pub(in crate::changes) revives_discarded: bool,
    /// The set that it goes on from, if some of that set's work may be missing from it.
    pub(in crate::changes) lacks_some_of: Option<String>,
    /// Those that it changes, each repository's own before those of its worktrees.
    pub(in crate::changes) git_folders: Vec<GitFolder>,
    /// Files of git's that are not what their names say.
    /// For holding a stand-in.
    pub(super) has_refused_a_commit: bool,
    pub(super) distrusted: HashMap<PathBuf, Danger>,
    /// Covered files that git has replaced with another version that it tracks.
    pub(super) checked_out_secrets: HashSet<PathBuf>,
    /// Covered files that git tracks, and whose edits it was not shown.
    pub(in crate::changes) overlooked_edits: Vec<PathBuf>,
    /// How many new objects are dropped, as from a commit that failed.
    pub(in crate::changes) unnamed_objects: usize,
    pub(in crate::changes) unsigned_commits: usize,
    /// Whether `git fsck` would find fault with what it adds.
    pub(in crate::changes) fails_fsck: bool,
    /// `None` if neither its turn nor one that it goes on from has a check to pass.
    pub check: Option<CheckVerdict>,
}

/// The entries while they are still being worked out.
pub(super) type Draft = BTreeMap<PathBuf, Entry>;

/// The entries beneath a folder, at any depth.
pub(super) fn within<'a>(draft: &'a Draft, folder: &'a Path) -> impl Iterator<Item = &'a Entry> {
    let later = draft.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    later.map(|(_, entry)| entry).take_while(move |entry| entry.path.starts_with(folder))
}

impl Survey {
    pub fn id(&self) -> &str {
        &self.snapshot.record().id
    }

    /// What is staged for this path, if the view made that of a real file with several names.
    pub(super) fn linked_copy(&self, path: &Path) -> Option<(Metadata, &LinkedCopy)> {
        let staged = self.contents.get(path).filter(|_| self.hard_links.has_copies())?.symlink_metadata().ok()?;
        let copy = self.hard_links.copy(&staged)?;
        Some((staged, copy))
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

    /// The first thing about it that only a person can settle.
    pub fn doubt(&self, max_bytes: u64) -> Option<Doubt> {
        let record = self.snapshot.record();
        let findings = &record.findings;
        let is_grave = |reason: &Reason| {
            matches!(
                reason,
                Reason::TooDeep | Reason::Forged | Reason::LoginExposed | Reason::StandInCommitted | Reason::Unsearched
            )
        };
        let lacks_work = findings.failed_write.is_some()
            || findings.has_dropped_work
            || self.lacks_some_of.is_some()
            || self.left_out.values().any(is_grave)
            || (self.lacks_a_write && self.deletes());
        let hard_links = [&self.missed_names, &self.outdated_names, &self.written_apart];
        let doubts = [
            (Doubt::LosesFiles, !self.lost.is_empty() || !self.uncopied_losses().is_empty()),
            (Doubt::OverridesEdits, !self.overridden.is_empty()),
            (Doubt::HardLinks, hard_links.iter().any(|names| !names.is_empty())),
            (Doubt::StandIn, !self.with_filler.is_empty()),
            (Doubt::LacksWork, lacks_work),
            (Doubt::HalfDone, findings.has_unfinished_work),
            (Doubt::NamesWhatIsGone, !self.dropped_targets.is_empty() || !self.with_path_of_copy().is_empty()),
            (Doubt::Unsigned, self.unsigned_commits > 0),
            (Doubt::BlindedHook, findings.may_have_blinded_a_hook),
            (Doubt::GitData, self.fails_fsck || findings.may_have_missed_refs),
            (Doubt::Discarded, self.revives_discarded),
            (Doubt::Inherited, record.continued.as_ref().is_some_and(|continued| continued.needs_reading)),
            (Doubt::TooBig, entry::replaced_bytes(&self.entries) > max_bytes),
        ];
        doubts.into_iter().find_map(|(doubt, holds)| holds.then_some(doubt))
    }

    /// Whether build tools would see each way in which the files, once applied, differ from what the view has built from.
    /// They go by times, and a file that is left out, moved or dated can be older than a build of another version.
    pub fn outdates_builds(&self) -> bool {
        let may_be_older = |entry: &Entry| entry.after.is_some() && (entry.from.is_some() || entry.is_time_set);
        self.left_out.is_empty()
            && self.lost.is_empty()
            && !self.snapshot.record().findings.has_lost_any()
            && !self.entries.iter().filter(|entry| !entry.is_in_git()).any(may_be_older)
    }

    /// The files that would name a path which only the view has.
    pub(in crate::changes) fn with_path_of_copy(&self) -> Vec<PathBuf> {
        let is_applied = |path: &&PathBuf| entry::find(&self.entries, path).is_some_and(|it| it.after.is_some());
        self.snapshot.record().findings.with_path_of_copy.iter().filter(is_applied).cloned().collect()
    }

    /// What would be deleted, and may only have been meant to move.
    pub(in crate::changes) fn uncopied_losses(&self) -> Vec<PathBuf> {
        let is_deleted = |path: &&PathBuf| entry::find(&self.entries, path).is_some_and(|it| it.after.is_none());
        self.snapshot.record().findings.uncopied_losses.iter().filter(is_deleted).cloned().collect()
    }

    fn deletes(&self) -> bool {
        let sources = entry::sources(&self.entries);
        self.entries.iter().any(|entry| entry.after.is_none() && !sources.contains(&*entry.path))
    }

    /// Whether it deletes a file outside git's data, or leaves less than half of one.
    pub(in crate::changes) fn takes_content_away(&self) -> bool {
        let sources = entry::sources(&self.entries);
        let size = |node: &Option<Node>| node.as_ref().filter(|it| it.kind == Kind::File).map_or(0, |it| it.size);
        let mut own = self.entries.iter().filter(|entry| !entry.is_in_git() && !sources.contains(&*entry.path));
        own.any(|entry| size(&entry.after) * 2 < size(&entry.before))
    }

    /// Leaves the view as it was, for a turn that goes on.
    pub fn withdraw(self) -> io::Result<()> {
        self.snapshot.restore_modes()
    }

    pub(in crate::changes) fn cover(&self, path: &Path) -> Option<&Cover> {
        self.snapshot.record().cover_at(path)
    }

    /// A btrfs subvolume counts as a mount: nothing can be renamed into it or out of it.
    pub(super) fn mount_of(&mut self, folder: &Path) -> usize {
        self.mounts.iter().position(|mount| disk::is_same_mount(mount, folder)).unwrap_or_else(|| {
            self.mounts.push(folder.into());
            self.mounts.len() - 1
        })
    }

    pub(in crate::changes) fn is_moved_away(&self, path: &Path) -> bool {
        self.entries.iter().any(|new| new.from.as_deref() == Some(path))
    }

    pub(in crate::changes) fn git_program(&self) -> Option<PathBuf> {
        shadow::find_git(&self.rules.search_path, |git| self.rules.keeps(git))
    }

    /// With the objects that a repository has, and those that it would gain.
    pub(in crate::changes) fn shadow<'a>(&self, git: &GitFolder, progress: &'a Progress) -> io::Result<Shadow<'a>> {
        let shallow = git.path().join("shallow");
        let shallow = self.contents.get(&shallow).cloned().unwrap_or(shallow);
        let sources = Sources { common: Some(git.path()), added: &git.objects, hash_bytes: git.hash_bytes, shallow };
        Shadow::new(self.snapshot.folder(), self.git_program().as_deref(), &sources, progress)
    }

    /// `real` is what is at the path now.
    pub(super) fn digest_of_real(&self, path: &Path, real: &Node, progress: &Progress) -> Option<String> {
        let original = self.snapshot.original(path).and_then(|original| original.node.as_ref());
        let known =
            original.filter(|original| original.is_untouched(real)).and_then(|original| original.content.clone());
        real.content.clone().or(known).or_else(|| content::digest(path, progress).ok())
    }

    /// `None` for a secret too.
    pub(in crate::changes) fn text_before(&self, entry: &Entry) -> Option<String> {
        let before = entry.before.as_ref().filter(|before| before.content.is_some())?;
        Texts::of(self.snapshot.folder()).get(before).map(|text| spell(&text)).or_else(|| read_text(&entry.path))
    }
}

impl FilesAfter for Survey {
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

pub(super) fn read_text(path: &Path) -> Option<String> {
    let bytes = content::read(path, MAX_TEXT_BYTES)?;
    Some(String::from_utf8(bytes).unwrap_or_else(|error| spell(error.as_bytes())))
}

/// Bytes that are not UTF-8 are spelt out, so that a change to one of them shows.
pub(in crate::changes) fn spell(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

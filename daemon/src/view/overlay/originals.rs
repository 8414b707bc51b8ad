//! Records the real file beneath each write.
//!
//! An overlay does not say when it copies a file. So the upper folders are looked at while a call runs and when it ends.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    Overlay, marks,
    sightings::{Named, Sighting},
};
use crate::{
    domain::change_time,
    files::{content, progress::Progress},
    git::{index::Index, refs::RefFiles},
    view::{
        Certainty, EditedFirst, Original, by_product,
        node::{Kind, Node},
        texts::{Texts, read_text},
    },
};

/// A larger file gets its digest in the survey, where that can be interrupted.
const MAX_DIGESTED_BYTES: u64 = 16 << 20;
/// Of the files that a turn only deletes, so many are read. The rest are known by their size and time.
const MAX_DELETED_READ: usize = 2000;
const MAX_DELETED_BYTES: u64 = 1 << 20;

/// How much of an original is worth reading.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Rewritten,
    Deleted,
    Nothing,
}

impl Overlay {
    /// Records the real file beneath each staged one that is new. Processes of the view may be running.
    pub fn record_originals(&mut self, progress: &Progress) {
        let Some(rules) = self.record.rules.clone() else { return };
        let roots = self.layers.iter().filter(|root| rules.keeps_any_in(root));
        let mut folders: Vec<_> = roots.map(|root| (self.upper(root), root.clone(), false)).collect();
        while let Some((staged, real, is_by_product)) = folders.pop().filter(|_| progress.go_on().is_ok()) {
            let folder = &real;
            self.record_one(folder, Need::Nothing, progress);
            for entry in fs::read_dir(staged).into_iter().flatten().flatten() {
                let staged = entry.path();
                let real = real.join(entry.file_name());
                let Some(status) = entry.metadata().ok().filter(|_| rules.keeps_any_in(&real)) else { continue };
                if RefFiles::is_place_for_refs(entry.file_name().as_ref()) {
                    self.record_refs_of(folder);
                }
                let is_real_folder =
                    self.record.cover_at(&real).is_none() && real.symlink_metadata().is_ok_and(|it| it.is_dir());
                if is_real_folder && status.is_dir() && !marks::is_opaque(&staged) {
                    let is_by_product = is_by_product || by_product::is_staged(&staged, &real);
                    folders.push((staged, real, is_by_product));
                    continue;
                }
                let need = match status.is_file() || status.is_symlink() {
                    _ if is_by_product => Need::Nothing,
                    true => Need::Rewritten,
                    false => Need::Deleted,
                };
                let is_new = self.record_one(&real, need, progress);
                if is_real_folder {
                    self.record_within(&real, is_by_product, progress);
                } else if !is_new && need != Need::Nothing && self.record.call.may_have_made(change_time(&status)) {
                    self.originals.touched.push(real);
                }
            }
        }
        self.originals.touched.sort();
        self.originals.touched.dedup();
        // They are still in memory, and without them a later daemon takes any edit for a conflict.
        let _ = self.originals.save(&self.work_folder());
    }

    /// The same for one file, whose change is not staged yet.
    pub fn record_original(&mut self, real: &Path, is_deleted: bool) {
        let is_wanted = self.record.rules.as_ref().is_some_and(|rules| rules.keeps(real))
            && !real.ancestors().any(|above| by_product::is_named(above) || self.turn.mentioned.contains(above));
        // The view may have a folder where a real link leads to a secret.
        let is_shown = || {
            real.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|it| it == folder))
                && !real.ancestors().any(|above| self.record.cover_at(above).is_some())
        };
        if is_wanted && real.symlink_metadata().is_ok_and(|status| !status.is_dir()) && is_shown() {
            self.record_one(real, if is_deleted { Need::Deleted } else { Need::Rewritten }, &Progress::default());
        }
    }

    /// For a change that is about to be recorded. `shown` is what it was made to, in place of the real file.
    pub fn note_outdated(&mut self, real: &Path, shown: Option<Node>) {
        if self.originals.get(real).is_none() {
            self.turn.outdated_in_copy.insert(real.into(), shown);
        }
    }

    /// `held` are stale paths, each with a way to the view's version. `outdated` are folders whose files were copied.
    pub fn set_held(&mut self, held: BTreeMap<PathBuf, PathBuf>, outdated: impl Iterator<Item = PathBuf>) {
        let sighting = |seen: &Path| {
            let text = read_text(seen)?;
            let node = Node { content: Some(ash_shared::sha256(&text)), ..Node::at(seen, false).ok()?? };
            Some(Sighting { node, text: text.into(), when: SystemTime::now() })
        };
        self.turn.held = held.into_iter().map(|(path, seen)| (path, sighting(&seen))).collect();
        self.turn.outdated = outdated.collect();
    }

    pub fn held(&self) -> impl Iterator<Item = &PathBuf> {
        self.turn.held.keys()
    }

    /// For a path at which the view did not have the real file as it is.
    fn original_as_held(&self, path: &Path, now: &Original) -> Option<Original> {
        let is_changed = now.node.as_ref().is_some_and(|now| !now.is_folder() && now.changed > self.record.since);
        let was_copied = path.parent().is_some_and(|folder| self.turn.outdated.iter().any(|it| it == folder));
        match self.turn.held.get(path) {
            Some(Some(seen)) => {
                let node = Node { text: self.keep_text(&seen.text), ..seen.node.clone() };
                Some(Original { node: Some(node), certainty: Certainty::Certain, is_whole: false })
            }
            _ if is_changed && (was_copied || path.ancestors().any(|above| self.turn.held.contains_key(above))) => {
                Some(Original { certainty: Certainty::Unknown, ..now.clone() })
            }
            _ => None,
        }
    }

    /// For a folder that is deleted or renamed. What comes into it afterwards is the user's.
    fn record_within(&mut self, top: &Path, is_by_product: bool, progress: &Progress) {
        let Some(original) = self.originals.get(top).filter(|it| !it.is_whole && it.node.is_some()).cloned() else {
            return;
        };
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            if progress.go_on().is_err() {
                return;
            }
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                self.record_one(&path, if is_by_product { Need::Nothing } else { Need::Deleted }, progress);
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) && self.record.cover_at(&path).is_none() {
                    folders.push(path);
                }
            }
        }
        self.originals.set(top, Some(Original { is_whole: true, ..original }));
    }

    /// `false` if it was recorded already.
    fn record_one(&mut self, path: &Path, need: Need, progress: &Progress) -> bool {
        if self.originals.get(path).is_some() {
            return false;
        }
        let named = self.turn.named.take(path).filter(|_| self.record.cover_at(path).is_none());
        let mut original = self.original_as_it_is(path, need, progress);
        if let Some(shown) = self.turn.outdated_in_copy.remove(path).filter(|_| !self.record.is_git_index(path)) {
            original = Original { node: original.node.or(shown), certainty: Certainty::Unknown, ..original };
        }
        if let Some(held) = self.original_as_held(path, &original) {
            original = held;
        } else if let Some(named) = named {
            original = self.original_as_named(original, named);
        }
        if need != Need::Nothing && original.node.as_ref().is_some_and(|node| node.kind == Kind::File) {
            self.originals.touched.push(path.into());
        }
        self.originals.set(path, Some(original));
        true
    }

    /// `now` is the file as it is after the write.
    fn original_as_named(&self, now: Original, Named { first, latest }: Named) -> Original {
        let with_text = |seen: &Sighting| Node { text: self.keep_text(&seen.text), ..seen.node.clone() };
        let is_latest =
            now.node.as_ref().is_some_and(|now| latest.node.is_untouched(now) || latest.node.has_same_content(now));
        // What changed during the call came after its copy, or is lost to neither side in a merge.
        let is_as_named = is_latest || now.node.is_none() || matches!(now.certainty, Certainty::Unknown);
        let node = match now.node {
            Some(now) if !is_as_named || (is_latest && now.text.is_some()) => now,
            _ => with_text(&latest),
        };
        let mut certainty = self.certainty_of(&node);
        if let Certainty::EditedFirst(edited) = &mut certainty {
            edited.is_seen = is_as_named && latest.when < self.record.call.began;
            if !first.node.has_same_content(&node) {
                edited.earlier = Some(with_text(&first));
            } else if edited.is_seen {
                certainty = Certainty::Certain;
            }
        }
        Original { node: Some(node), certainty, is_whole: false }
    }

    fn original_as_it_is(&mut self, path: &Path, need: Need, progress: &Progress) -> Original {
        let is_covered = self.record.cover_at(path).is_some();
        let Ok(Some(mut node)) = Node::at(path, is_covered) else {
            return Original { node: None, certainty: Certainty::Certain, is_whole: false };
        };
        if self.record.is_git_index(path)
            && let Some(index) = Index::read(path)
        {
            node.content = Some(index.digest());
            let certainty = if self.is_index_built_on(path, &index) { Certainty::Certain } else { Certainty::Unknown };
            return Original { node: Some(node), certainty, is_whole: false };
        }
        let is_read = match need {
            _ if is_covered || node.is_folder() => false,
            Need::Rewritten => node.size <= MAX_DIGESTED_BYTES,
            Need::Deleted => node.size <= MAX_DELETED_BYTES && self.originals.deleted_read < MAX_DELETED_READ,
            Need::Nothing => false,
        };
        let mut certainty =
            if node.changed > self.record.call.began { Certainty::Unknown } else { self.certainty_of(&node) };
        if is_read && !matches!(certainty, Certainty::Unknown) {
            self.originals.deleted_read += usize::from(need == Need::Deleted);
            match read_text(path) {
                Some(text) => (node.content, node.text) = (Some(ash_shared::sha256(&text)), self.keep_text(&text)),
                None => node.content = content::digest(path, progress).ok(),
            }
            if !node.is_still_at(path) {
                certainty = Certainty::Unknown;
            }
        }
        Original { node: Some(node), certainty, is_whole: false }
    }

    /// For one that has not changed since the call began.
    fn certainty_of(&self, node: &Node) -> Certainty {
        match self.record.call.typed {
            Some(typed) if node.changed > self.record.since => {
                Certainty::EditedFirst(EditedFirst { typed, earlier: None, is_seen: false })
            }
            _ => Certainty::Certain,
        }
    }

    /// Without its text, any edit to a file is a conflict.
    fn keep_text(&self, text: &[u8]) -> Option<u64> {
        Texts::of(&self.folder).add(text).ok().flatten()
    }
}

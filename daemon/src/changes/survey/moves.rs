//! Tells moves from deletions and additions. A view copies a small file to move it, but keeps its size and its time.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    Draft, Survey,
    compare::{Displaced, Found},
    other_names, within,
};
use crate::{
    changes::entry::{self, Entry},
    files::{content, progress::Progress, time::Time},
    view::{
        node::{Kind, Node},
        texts::read_text,
    },
};

/// Files of one size and time are compared with at most this many others.
const MAX_TRIES: usize = 8;

type Key = (usize, Kind, u64, Time);

fn key(entry: &Entry, node: &Node) -> Key {
    (entry.mount, node.kind, node.size, node.modified)
}

/// The view says which folders were renamed. All that was or is in one is another file than what has its path now.
pub fn of_folders(draft: &mut Draft, found: &Found) {
    let mut taken = HashSet::new();
    for folder in &found.folders {
        let (Some(old), Some(new)) = (draft.get(&folder.real), draft.get(&folder.staged_as)) else { continue };
        let has_left = old.before.as_ref().is_some_and(Node::is_folder)
            && (!old.after.as_ref().is_some_and(Node::is_folder) || found.emptied.contains(&old.path));
        // The rename would take along a secret that the view has put back, which has no entry.
        let holds_a_cover =
            found.covers_in_place.iter().any(|cover| cover.starts_with(&old.path) || cover.starts_with(&new.path));
        if !has_left || holds_a_cover || old.mount != new.mount || !taken.insert(&folder.real) {
            continue;
        }
        draft.entry(folder.staged_as.clone()).and_modify(|new| new.from = Some(folder.real.clone()));
        for end in [&folder.real, &folder.staged_as] {
            if draft.get(end).is_some_and(|entry| entry.both().is_some() && !entry.is_replaced) {
                let inner = draft.range_mut(end.clone()..).take_while(|(path, _)| path.starts_with(end));
                inner.for_each(|(_, entry)| entry.is_replaced = entry.both().is_some());
            }
        }
    }
}

/// The view says where each came from. One that cannot be renamed, as to another subvolume, is copied.
pub fn of_large_files(survey: &Survey, draft: &mut Draft, found: &Found, progress: &Progress) -> io::Result<()> {
    let mut taken = HashSet::new();
    for Displaced { real, staged_as } in &found.large_files {
        // Git's data may have been given other content.
        let Some(new) = draft.get(staged_as).filter(|_| survey.contents.get(staged_as) == Some(real)) else { continue };
        let has_left = draft.get(real).is_some_and(|old| old.before.is_some() && old.mount == new.mount);
        if has_left && taken.insert(real) {
            draft.entry(real.clone()).and_modify(|old| old.is_replaced = old.after.is_some());
            draft.entry(staged_as.clone()).and_modify(|new| new.from = Some(real.clone()));
        } else if let Some(after) = draft.get_mut(staged_as).and_then(|new| new.after.as_mut()) {
            after.content = Some(content::digest(real, progress)?);
        }
    }
    Ok(())
}

pub fn of_files(survey: &Survey, draft: &mut Draft, progress: &Progress) {
    let taken = entry::sources(draft.values());
    let mut matcher = Matcher { survey, draft, progress, moves: HashMap::new(), taken };
    matcher.as_renamed();
    matcher.by_size_and_time();
    let mut moves = matcher.moves;
    moves.retain(|path, source| !other_names::is_a_new_file(survey, path, source));
    for (path, source) in &moves {
        let Some(target) = draft.get(path).and_then(|target| target.after.clone()) else { continue };
        let Some(old) = draft.get_mut(source) else { continue };
        if old.after.is_some() && !has_really_left(survey, old, path, moves.contains_key(source)) {
            continue;
        }
        old.is_replaced = old.after.is_some();
        if let Some(before) = &mut old.before {
            // It is recorded as it was when it was moved. What has become of it since then moves with it.
            if (before.size, before.modified) != (target.size, target.modified) && is_edited(survey, source, before) {
                *before = Node { mode: before.mode, same_as: None, ..target.clone() };
            }
            let original = survey.snapshot.original(source).and_then(|original| original.node.as_ref());
            before.mode = original.map_or(before.mode, |original| original.mode);
            before.content = target.content;
        }
        draft.entry(path.clone()).and_modify(|entry| entry.from = Some(source.clone()));
    }
}

fn is_edited(survey: &Survey, path: &Path, real: &Node) -> bool {
    real.changed > survey.snapshot.record().since && survey.cover(path).is_none()
}

/// For a file whose old path holds another. If that is the same file written to, what looks moved is only a copy.
fn has_really_left(survey: &Survey, old: &Entry, new_path: &Path, is_moved_over: bool) -> bool {
    if old.is_replaced || old.both().is_some_and(|(before, after)| before.kind != after.kind) {
        return true;
    }
    // A text that is set aside for a new one, as by `sed -i.bak`, is shown and merged as a change of the file. But a
    // program or a hard link holds on to the file itself.
    let is_backup = !is_moved_over
        && !survey.snapshot.record().findings.in_use.contains(&old.path)
        && old.path.symlink_metadata().is_ok_and(|real| real.nlink() == 1)
        && read_text(&old.path).is_some();
    let is_renamed = survey.renames.origin(new_path) == old.path
        || survey.contents.get(new_path).is_some_and(|staged| survey.snapshot.began_as_real(staged));
    is_renamed && !is_backup
}

struct Matcher<'a> {
    survey: &'a Survey,
    draft: &'a Draft,
    progress: &'a Progress,
    /// Where each new path's file comes from.
    moves: HashMap<PathBuf, PathBuf>,
    taken: HashSet<&'a Path>,
}

impl<'a> Matcher<'a> {
    /// New files that have no source yet.
    fn targets(&self) -> Vec<(&'a Entry, &'a Node)> {
        let is_open = |entry: &&Entry| entry.from.is_none() && !entry.stays() && !self.moves.contains_key(&entry.path);
        let new = self.draft.values().filter(is_open).filter_map(|entry| Some((entry, entry.after.as_ref()?)));
        new.filter(|(_, after)| after.content.is_some() && after.same_as.is_none()).collect()
    }

    fn is_source(&self, entry: &Entry) -> bool {
        entry.before.as_ref().is_some_and(|before| !matches!(before.kind, Kind::Folder | Kind::Closed))
            && !entry.stays()
            && self.survey.snapshot.original(&entry.path).is_some_and(|original| original.node.is_some())
            && self.survey.cover(&entry.path).is_none()
            && !self.taken.contains(&*entry.path)
    }

    fn add(&mut self, source: &'a Entry, target: &Entry) {
        self.taken.insert(&source.path);
        self.moves.insert(target.path.clone(), source.path.clone());
    }

    /// The file as it is, and as it was when the turn came to it.
    fn versions(&self, source: &'a Entry) -> impl Iterator<Item = &'a Node> + use<'a> {
        let original = self.survey.snapshot.original(&source.path).and_then(|original| original.node.as_ref());
        let is_other = |original: &&Node| source.before.as_ref().is_some_and(|now| !original.is_untouched(now));
        source.before.iter().chain(original.filter(is_other))
    }

    fn has_content_of(&self, source: &'a Entry, after: &Node) -> bool {
        let mut versions = self.versions(source);
        let Some(now) = versions.next().filter(|now| now.kind == after.kind) else { return false };
        let was_so = |was: &Node| match was.content {
            Some(_) => was.has_same_content(after),
            None => (was.size, was.modified) == (after.size, after.modified),
        };
        versions.any(was_so)
            || (now.size == after.size && self.survey.digest_of_real(&source.path, now, self.progress) == after.content)
    }

    /// Each file that is where the renames have taken one with its content, whatever its time.
    fn as_renamed(&mut self) {
        for (target, after) in self.targets() {
            let folder = target.path.parent().and_then(|folder| self.draft.get(folder)?.from.as_ref());
            let carried = folder.zip(target.path.file_name()).map(|(folder, name)| folder.join(name));
            let origins = [self.survey.renames.origin(&target.path)].into_iter().chain(carried);
            let fits = |source: &&'a Entry| {
                source.path != target.path
                    && source.mount == target.mount
                    && self.is_source(source)
                    && (self.has_content_of(source, after) || self.has_grown_from(source, target))
            };
            if let Some(source) = origins.filter_map(|origin| self.draft.get(&origin)).find(fits) {
                self.add(source, target);
            }
        }
    }

    fn by_size_and_time(&mut self) {
        // By name too, as the files of one archive or checkout may all have one time.
        let mut sources = HashMap::<Key, HashMap<OsString, BTreeSet<&Path>>>::new();
        for source in self.draft.values().filter(|entry| self.is_source(entry)) {
            for node in self.versions(source) {
                let name = source.path.file_name().unwrap_or_default().into();
                sources.entry(key(source, node)).or_default().entry(name).or_default().insert(&source.path);
            }
        }
        for (target, after) in self.targets() {
            let Some(by_name) = sources.get_mut(&key(target, after)) else { continue };
            let namesakes = by_name.get(target.path.file_name().unwrap_or_default());
            let candidates =
                namesakes.into_iter().chain(by_name.values()).flatten().filter_map(|path| self.draft.get(*path));
            let fits = |source: &&'a Entry| {
                source.path != target.path && self.is_source(source) && self.has_content_of(source, after)
            };
            let Some(source) = candidates.take(MAX_TRIES).find(fits) else { continue };
            let name = source.path.file_name().unwrap_or_default();
            if by_name.get_mut(name).is_some_and(|paths| paths.remove(&*source.path) && paths.is_empty()) {
                by_name.remove(name);
            }
            self.add(source, target);
        }
    }

    /// Whether the staged file is an unwritten copy of the real one, which has been added to since, as a log is.
    fn has_grown_from(&self, source: &Entry, target: &Entry) -> bool {
        let Some(staged) = self.survey.contents.get(&target.path) else { return false };
        source.before.as_ref().is_some_and(|now| now.kind == Kind::File && is_edited(self.survey, &source.path, now))
            && self.survey.snapshot.looks_unwritten(staged)
            && content::begins_with(&source.path, staged, self.progress).unwrap_or(false)
    }
}

/// What the user has put in a folder since the turn renamed it needs no entry: the rename takes it along.
pub fn forget_newcomers(survey: &Survey, draft: &mut Draft, found: &Found) {
    let sources: HashSet<_> = draft.values().filter_map(|entry| entry.from.clone()).collect();
    for folder in found.folders.iter().map(|folder| &folder.real).filter(|folder| sources.contains(*folder)) {
        let is_newcomer = |entry: &&Entry| {
            entry.path.parent() == Some(folder)
                && entry.after.is_none()
                && !sources.contains(&entry.path)
                && survey.snapshot.original(&entry.path).is_none()
        };
        let newcomers: Vec<_> = within(draft, folder).filter(is_newcomer).map(|entry| entry.path.clone()).collect();
        for path in newcomers {
            let inner: Vec<_> = within(draft, &path).map(|entry| entry.path.clone()).collect();
            inner.iter().chain([&path]).for_each(|path| _ = draft.remove(path));
        }
    }
}

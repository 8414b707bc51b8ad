//! Gives the names of a real file with several what they would have on the machine. In the view each is a file of its own.

use std::{
    collections::{HashMap, HashSet},
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    Draft, Survey,
    outdated_names::{Lag, Written},
};
use crate::{
    changes::entry::Entry,
    exec::in_view::hard_links::{LinkedCopy, LinkedName, Moment, StagedId, Stamp},
    files::{
        disk::{self, FileId},
        progress::Progress,
        time::Time,
    },
    paths::RealDisk,
    view::node::{Kind, Node},
};

/// What the view has done to one real file.
#[derive(Default)]
struct LinkedFile {
    /// Its names that have entries.
    names: Vec<Name>,
    /// Its real names that are deleted or moved away.
    vacated: Vec<PathBuf>,
    /// Paths where a new file with the same content has taken its place.
    lookalikes: Vec<PathBuf>,
    /// Whether a change that may have been made to it is under none of its names.
    may_lack_a_change: bool,
    /// The real names under which it was changed, whether or not they are still there.
    changed_names: Vec<PathBuf>,
    lag: Lag,
}

impl LinkedFile {
    fn own_paths(&self) -> HashSet<PathBuf> {
        self.names.iter().map(|name| &name.path).chain(&self.vacated).cloned().collect()
    }
}

#[derive(Default)]
struct Name {
    path: PathBuf,
    /// `None` for a large file that was only moved.
    copy: Option<StagedId>,
    is_rewritten: bool,
    /// It may have been given its old content and time.
    written: Option<Writes>,
    has_new_time: bool,
    new_mode: Option<u32>,
    /// Even if to the old one.
    has_mode_set: bool,
    /// Whether the entry keeps the real file, or moves it here.
    has_the_real_file: bool,
}

/// Of one copy.
#[derive(Clone, Copy)]
struct Writes {
    not_before: Moment,
    last_begun: Moment,
    modified: Time,
}

impl Name {
    /// Whether it may have a change that the other lacks.
    fn is_at_odds_with(&self, other: &Self) -> bool {
        let is_later =
            |(own, others): (Writes, Writes)| own.last_begun > others.not_before || own.modified > others.modified;
        self.is_rewritten
            || self.written.zip(other.written).is_some_and(is_later)
            || (self.has_mode_set && self.new_mode != other.new_mode)
    }
}

pub fn settle(survey: &mut Survey, draft: &mut Draft, progress: &Progress) {
    let files = linked_files(survey, draft, progress);
    if files.is_empty() {
        return;
    }
    let lookalikes = files.values().flat_map(|file| &file.lookalikes).collect();
    let written = Written::of(survey, draft, &lookalikes);
    let is_unsettled = |file: &LinkedFile| {
        file.may_lack_a_change
            || file.lag.may_have_spread(&written, &file.own_paths())
            || !file.lookalikes.is_empty()
            || file.names.iter().any(|name| !name.has_the_real_file)
    };
    let unsettled: HashSet<_> = files.iter().filter(|(_, file)| is_unsettled(file)).map(|(id, _)| *id).collect();
    let mut real_names = disk::names_of(&unsettled, &survey.rules.project, progress);
    for (id, file) in files {
        let mut untouched = real_names.remove(&id).unwrap_or_default();
        if untouched.len() > 1 {
            for path in &file.lookalikes {
                draft.entry(path.clone()).and_modify(|entry| entry.is_replaced = true);
            }
        }
        untouched.retain(|path| is_open(survey, path));
        let own_paths = file.own_paths();
        let mut outdated = file.lag.outdated(&untouched, &written, &own_paths);
        outdated.retain(|name| !(survey.snapshot.keeps_hard_links() && own_paths.contains(name)));
        survey.outdated_names.extend(outdated);
        note_names_out_of_reach(survey, &file, untouched.len());
        untouched.retain(|path| !draft.contains_key(path));
        untouched.sort();
        if file.may_lack_a_change {
            let names = file.names.iter().map(|name| &name.path).chain(&untouched);
            survey.missed_names.extend(names.cloned());
        }
        match file.names.iter().filter(|name| name.is_rewritten).min_by_key(|name| is_link(&draft[&name.path])) {
            Some(written) => share_write(survey, draft, &file, written, untouched, progress),
            None => keep_together(survey, draft, &file, untouched),
        }
    }
}

/// Such as those in a package store or a backup. `reached` is how many of its real names can be changed.
fn note_names_out_of_reach(survey: &mut Survey, file: &LinkedFile, reached: usize) {
    let is_written = file.may_lack_a_change || file.names.iter().any(|name| name.is_rewritten);
    let Some(real) = file.changed_names.iter().find(|real| is_written && is_open(survey, real)) else { return };
    let own_name = usize::from(!real.starts_with(&survey.rules.project));
    if real.symlink_metadata().is_ok_and(|status| status.nlink() as usize > reached + own_name) {
        survey.unlinked.push(real.clone());
    }
}

fn linked_files(survey: &Survey, draft: &Draft, progress: &Progress) -> HashMap<FileId, LinkedFile> {
    let mut files = HashMap::<_, LinkedFile>::new();
    for entry in draft.values() {
        let Some(after) = entry.after.as_ref().filter(|after| after.kind == Kind::File) else { continue };
        let Some(content) = survey.contents.get(&entry.path) else { continue };
        let path = entry.path.clone();
        if entry.from.as_ref() == Some(content) {
            let Some(id) = id_if_linked(survey, content) else { continue };
            let name = Name { path, has_the_real_file: true, ..Name::default() };
            files.entry(id).or_default().names.push(name);
        } else if let Some((id, staged, copy)) = copy_at(survey, &entry.path) {
            let real_path = if entry.stays() { Some(&entry.path) } else { entry.from.as_ref() };
            let has_the_real_file = real_path.and_then(|real| id_if_linked(survey, real)) == Some(id);
            let is_rewritten = !has_the_real_file && is_rewritten(survey, draft, &copy.origin, after, progress);
            let new_mode = Some(after.mode).filter(|&mode| mode != copy.origin.stamp.mode);
            let has_new_time = after.modified != copy.origin.stamp.modified;
            let last_begun = copy.last_written.or((has_new_time || is_rewritten).then_some(copy.made));
            let written =
                last_begun.map(|last_begun| Writes { not_before: copy.made, last_begun, modified: after.modified });
            let file = files.entry(id).or_default();
            file.names.push(Name {
                path,
                copy: Some(StagedId::of(&staged)),
                is_rewritten,
                written,
                has_new_time,
                new_mode,
                has_mode_set: copy.first_mode_set.is_some() || new_mode.is_some(),
                has_the_real_file,
            });
            if is_rewritten {
                file.lag.add_write(copy);
            }
            if new_mode.is_some() {
                file.lag.add_mode(copy);
            }
            if is_rewritten || new_mode.is_some() {
                file.changed_names.push(copy.origin.path.clone());
            }
        } else {
            add_other_file(survey, entry, &mut files);
        }
    }
    add_copies_without_names(survey, &mut files);
    for entry in draft.values().filter(|entry| entry.after.is_none() && survey.hard_links.is_followed(&entry.path)) {
        if let Some(file) = id_if_linked(survey, &entry.path).and_then(|id| files.get_mut(&id)) {
            file.vacated.push(entry.path.clone());
        }
    }
    files
}

fn add_copies_without_names(survey: &Survey, files: &mut HashMap<FileId, LinkedFile>) {
    for copy in survey.hard_links.lost_changes() {
        let Some(id) = id_if_linked(survey, &copy.origin.path) else { continue };
        let file = files.entry(id).or_default();
        file.may_lack_a_change = true;
        if copy.first_written.is_some() {
            file.lag.add_write(copy);
        }
        if copy.first_mode_set.is_some() {
            file.lag.add_mode(copy);
        }
        file.changed_names.push(copy.origin.path.clone());
    }
    let named: HashSet<_> = files.values().flat_map(|file| &file.names).filter_map(|name| name.copy).collect();
    for (_, copy) in survey.hard_links.touched().filter(|(staged, _)| !named.contains(staged)) {
        let Some(id) = id_if_linked(survey, &copy.origin.path) else { continue };
        if is_changed_but_dropped(survey, &copy.origin) {
            files.entry(id).or_default().may_lack_a_change = true;
        } else if let Some(file) = files.get_mut(&id) {
            // One that looks as it did may have been meant to take back another's change.
            file.may_lack_a_change |= !file.changed_names.is_empty() || file.names.iter().any(|name| name.has_new_time);
        }
    }
}

/// As in a by-product.
fn is_changed_but_dropped(survey: &Survey, name: &LinkedName) -> bool {
    survey.dropped.iter().any(|(dropped, staged)| {
        let Ok(inner) = name.path.strip_prefix(dropped) else { return false };
        let staged = PathBuf::from_iter(staged.iter().chain(inner));
        !staged.symlink_metadata().is_ok_and(|status| Stamp::of(&status) == name.stamp)
    })
}

/// For a staged file that is not known as a copy.
fn add_other_file(survey: &Survey, entry: &Entry, files: &mut HashMap<FileId, LinkedFile>) {
    let real_name = survey.renames.origin(&entry.path);
    if real_name == entry.path && entry.before.is_none() {
        return;
    }
    let Some(id) = id_if_linked(survey, &real_name) else { return };
    let file = files.entry(id).or_default();
    if !survey.hard_links.is_followed(&real_name) {
        // It may be a copy after all, as on a system that forbids ptrace.
        file.may_lack_a_change |= !entry.stays() && entry.from.is_none();
    } else if entry.stays() {
        file.lookalikes.push(entry.path.clone());
    }
}

/// With the real file that it was made of.
fn copy_at<'a>(survey: &'a Survey, path: &Path) -> Option<(FileId, Metadata, &'a LinkedCopy)> {
    let (staged, copy) = survey.linked_copy(path)?;
    Some((id_if_linked(survey, &copy.origin.path)?, staged, copy))
}

fn is_rewritten(survey: &Survey, draft: &Draft, origin: &LinkedName, after: &Node, progress: &Progress) -> bool {
    let Ok(Some(real)) = Node::at(&origin.path, false) else { return false };
    let Stamp { size, modified, .. } = origin.stamp;
    let is_as_it_was = |node: &Node| (node.size, node.modified) == (size, modified);
    // The two then differ by the user's edit.
    if is_as_it_was(after) && !is_as_it_was(&real) {
        return false;
    }
    let known = draft.get(&origin.path).and_then(|entry| entry.before.as_ref()?.content.clone());
    known.or_else(|| survey.digest_of_real(&origin.path, &real, progress)) != after.content
}

/// A write in place reaches a file under all its names. It is applied to those in the project, each as a change of its own.
fn share_write(
    survey: &mut Survey,
    draft: &mut Draft,
    file: &LinkedFile,
    written: &Name,
    untouched: Vec<PathBuf>,
    progress: &Progress,
) {
    let first = draft[&written.path].clone();
    let mut followers = Vec::new();
    for name in file.names.iter().filter(|name| name.copy != written.copy) {
        let entry = &draft[&name.path];
        let is_at_odds = name.is_at_odds_with(written);
        if is_at_odds {
            survey.written_apart.extend([name.path.clone(), written.path.clone()]);
        }
        let is_alike = entry
            .after
            .as_ref()
            .zip(first.after.as_ref())
            .is_some_and(|(own, other)| own.has_same_content(other) && own.mode == other.mode);
        if (!is_at_odds || is_alike) && is_open(survey, &name.path) {
            let made_from = entry.from.clone().or(entry.made_from.clone());
            followers.push(Entry { from: None, made_from, ..entry.clone() });
        }
    }
    for path in untouched {
        let Ok(Some(mut before)) = Node::at(&path, false) else { continue };
        before.content = survey.digest_of_real(&path, &before, progress);
        followers.push(Entry::new(path, Some(before), None, first.mount));
    }
    for mut entry in followers {
        entry.is_replaced = entry.before.is_some();
        entry.after.clone_from(&first.after);
        if let Some(after) = &mut entry.after {
            after.same_as.get_or_insert_with(|| first.path.clone());
        }
        if let Some(staged) = survey.contents.get(&first.path).cloned() {
            survey.contents.insert(entry.path.clone(), staged);
        }
        survey.other_names.push(entry.path.clone());
        draft.insert(entry.path.clone(), entry);
    }
}

/// For a file whose content stays: a copy that the view has made of it is no file of its own.
fn keep_together(survey: &mut Survey, draft: &mut Draft, file: &LinkedFile, untouched: Vec<PathBuf>) {
    let record = survey.snapshot.record();
    let set_time = |name: &Name| name.written.map(|writes| writes.modified).filter(|&time| record.is_set_time(time));
    let with_own_mode = || file.names.iter().filter(|name| name.has_mode_set);
    let with_own_time = || file.names.iter().filter(|name| name.written.is_some());
    let modes: HashSet<_> = with_own_mode().map(|name| name.new_mode).collect();
    // Those that `touch *` gives differ by too little to matter, and count as one.
    let times: HashSet<_> = with_own_time().map(set_time).collect();
    if modes.len() > 1 || times.len() > 1 {
        survey.written_apart.extend(with_own_mode().chain(with_own_time()).map(|name| name.path.clone()));
        return;
    }
    let kept = file.names.iter().filter(|name| name.has_the_real_file);
    let Some(anchor) = kept.clone().map(|name| &name.path).chain(&untouched).next() else { return };
    let is_loose = |name: &&Name| !kept.clone().any(|other| other.copy == name.copy);
    for name in file.names.iter().filter(is_loose) {
        let Some(entry) = draft.get_mut(&name.path).filter(|entry| entry.from.is_none()) else { continue };
        // A link has the mode and the time of the file that it is to.
        if name.new_mode.is_some() || name.has_new_time {
            survey.missed_names.push(anchor.clone());
        } else if let Some(after) = &mut entry.after {
            after.same_as = Some(anchor.clone());
            entry.is_replaced = entry.before.is_some();
        }
    }
}

/// Whether moving a real file here would keep its hard links, which the staged file does not have.
pub fn is_a_new_file(survey: &Survey, path: &Path, real: &Path) -> bool {
    let is_copy_of = |file| copy_at(survey, path).is_some_and(|(id, ..)| id == file);
    survey.hard_links.is_followed(real) && id_if_linked(survey, real).is_some_and(|file| !is_copy_of(file))
}

fn id_if_linked(survey: &Survey, real: &Path) -> Option<FileId> {
    let status = real.symlink_metadata().ok().filter(disk::has_several_names)?;
    survey.cover(real).is_none().then(|| disk::file_id(&status))
}

fn is_link(entry: &Entry) -> bool {
    entry.after.as_ref().is_some_and(|after| after.same_as.is_some())
}

fn is_open(survey: &Survey, path: &Path) -> bool {
    !survey.rules.secrets.hides(path)
        && survey.cover(path).is_none()
        && survey.rules.in_git(path, &RealDisk).is_none()
        && !survey.dropped.iter().any(|(dropped, _)| path.starts_with(dropped))
}

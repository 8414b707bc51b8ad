//! Turns changes into what another view stages: the files as applying them now would leave them.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use super::{
    Direction, Survey,
    apply::{self, Checked, Examined, Sides, times},
    entry::{self, Entry},
    repository::Repository,
    survey::Life,
};
use crate::{
    files::progress::Progress,
    git::{logins, objects::ObjectFile},
    policy::change::{Class, Danger},
    view::{Carried, CarriedPath, CarriedRepository, Continued, node::Node, texts},
};

/// A set, or a survey that is not one yet.
pub struct Source<'a> {
    pub project: &'a Path,
    /// The set's.
    pub folder: &'a Path,
    pub entries: &'a [Entry],
    pub repositories: &'a [Repository],
    /// Where a written file is kept.
    pub content: &'a dyn Fn(&Entry) -> PathBuf,
    /// Those that a git folder gains.
    pub objects: &'a dyn Fn(&Path) -> Vec<ObjectFile>,
}

impl Source<'_> {
    /// Fails if anything stands in the way.
    pub fn carry(&self, Examined { checked, updates }: Examined) -> io::Result<Carried> {
        if !checked.obstacles.is_empty() {
            return Err(io::Error::other(checked.obstacles.relative_to(self.project).to_string()));
        }
        let changing = checked.entries.iter().filter(|entry| !entry.changes_nothing());
        let mut repositories = Vec::new();
        for update in &updates {
            let objects = (self.objects)(&update.folder);
            repositories.push(CarriedRepository { folder: update.folder.clone(), edits: update.edits()?, objects });
        }
        Ok(Carried {
            paths: changing.map(|entry| self.path(entry, &checked)).collect(),
            repositories,
            texts: self.folder.join(texts::FILE),
            continued: Continued::default(),
            loan: None,
        })
    }

    fn path(&self, entry: &Entry, checked: &Checked) -> CarriedPath {
        let merge = checked.merges.get(&entry.slot);
        // A file that is only moved or touched must still hold what the model saw. The user's mode and time pass on.
        let stored = entry::find(self.entries, &entry.path).and_then(|stored| stored.after.clone());
        let after = entry.after.clone().map(|examined| match stored.filter(|_| merge.is_none()) {
            Some(stored) => Node { mode: examined.mode, modified: examined.modified, ..stored },
            None => examined,
        });
        CarriedPath {
            path: entry.path.clone(),
            before: entry.before.clone(),
            after,
            content: match &entry.from {
                Some(from) => from.clone(),
                None if entry.stays() => entry.path.clone(),
                None => (self.content)(entry),
            },
            merged: merge.map(|merge| (merge.edited.clone(), merge.result.clone())),
            moved_from: entry.from.clone().or(entry.made_from.clone()),
            copy_of: entry.copy_of.clone(),
            is_covered: entry.copy_of.is_some() || self.is_covered(entry),
            has_filler: entry.class == Class::Sensitive(Danger::StandIn),
            stays: entry.stays(),
            is_time_set: entry.is_time_set,
            is_git_settings: self.is_git_settings(entry),
        }
    }

    fn is_git_settings(&self, entry: &Entry) -> bool {
        let mut names = self.repositories.iter().filter_map(|git| entry.path.strip_prefix(&git.folder).ok());
        names.any(logins::is_settings_name) || logins::is_settings_file(entry.from.as_ref().unwrap_or(&entry.path))
    }

    fn is_covered(&self, entry: &Entry) -> bool {
        let source = entry.from.as_ref().and_then(|from| entry::find(self.entries, from));
        matches!(entry.class, Class::Sensitive(Danger::Secret | Danger::Unsearched | Danger::Hidden))
            || source.is_some_and(Entry::is_sensitive)
    }
}

impl Survey {
    /// For a check: the files are dated as applying them now would. The view that it is of stays as it is.
    pub fn carry(&self, progress: &Progress) -> io::Result<Carried> {
        let repositories = self.repositories();
        let mut checked = self.held_against_files(progress);
        let updates = apply::git::check(&repositories, &self.entries, Direction::Apply, &mut checked.obstacles);
        let objects = |folder: &Path| {
            let git = self.git_folders.iter().find(|git| git.path() == folder && git.life == Life::Lasts);
            git.map(|git| git.objects.clone()).unwrap_or_default()
        };
        let source = Source {
            project: &self.rules.project,
            folder: self.snapshot.folder(),
            entries: &self.entries,
            repositories: &repositories,
            content: &|entry| self.contents.get(&entry.path).cloned().unwrap_or_default(),
            objects: &objects,
        };
        // With the times of the model's writes, a build that has run since would pass for one of these files.
        let (times, _) = times::plan(&Sides::new(&checked.entries, Direction::Apply), &checked.merges);
        let times: HashMap<_, _> =
            times.into_iter().map(|(index, time)| (checked.entries[index].path.clone(), time)).collect();
        let mut carried = source.carry(Examined { checked, updates })?;
        for CarriedPath { path, after, .. } in &mut carried.paths {
            if let Some((after, time)) = after.as_mut().zip(times.get(path)) {
                after.modified = *time;
            }
        }
        Ok(carried)
    }
}

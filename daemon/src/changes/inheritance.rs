//! What a new file gets from the real folder that it is made in, where a view could not give it that itself.

use std::{
    collections::HashMap,
    os::unix::fs::{MetadataExt, lchown},
    path::{Path, PathBuf},
};

use super::{
    Survey,
    entry::{self, Entry},
};
use crate::files::{acl, disk::SETGID};

struct RealFolder {
    path: PathBuf,
    /// Only if it is setgid.
    group: Option<u32>,
    has_default_acl: bool,
}

impl RealFolder {
    fn at(path: &Path) -> Option<Self> {
        let status = path.metadata().ok()?;
        let group = Some(status.gid()).filter(|_| status.mode() & SETGID != 0);
        Some(Self { path: path.into(), group, has_default_acl: acl::has_default(path) })
    }
}

pub struct Inheritance<'a> {
    survey: &'a Survey,
    /// By the path that the view has for each, or for a new folder within it.
    folders: HashMap<PathBuf, Option<RealFolder>>,
    /// The names of each file that has several, by the first of them.
    links: HashMap<&'a Path, Vec<&'a Path>>,
}

impl<'a> Inheritance<'a> {
    pub fn of(survey: &'a Survey) -> Self {
        let mut links = HashMap::<_, Vec<_>>::new();
        for entry in &survey.entries {
            if let Some(first) = first_name(entry) {
                links.entry(first).or_insert_with(|| vec![first]).push(&entry.path);
            }
        }
        Self { survey, folders: HashMap::new(), links }
    }

    /// `held` is the new file, and `staged` is what it was made of.
    pub fn pass_on(&mut self, entry: &Entry, staged: &Path, held: &Path) {
        let Some(folder) = self.folder_of(&entry.path) else { return };
        let acl_folder = Some(&folder.path).filter(|_| folder.has_default_acl).cloned();
        let group = if self.survey.snapshot.has_real_group(staged) {
            staged.symlink_metadata().ok().map(|status| status.gid())
        } else {
            self.group_of(entry)
        };
        if group.is_some() {
            let _ = lchown(held, None, group);
        }
        if let Some(folder) = acl_folder {
            acl::complete(held, &folder);
        }
    }

    /// A file takes a folder's group only by being made there, so one that was moved or linked there keeps the user's.
    /// Any doubt goes the same way, as the folder's group would open the file to other people.
    fn group_of(&mut self, entry: &Entry) -> Option<u32> {
        let group = self.folder_of(&entry.path)?.group?;
        let first = first_name(entry).unwrap_or(&entry.path);
        let names = self.links.get(first).cloned().unwrap_or_else(|| vec![first]);
        let mut places = names.into_iter().flat_map(|name| [name.to_owned(), self.survey.renames.birthplace(name)]);
        places.all(|place| self.folder_of(&place).is_some_and(|folder| folder.group == Some(group))).then_some(group)
    }

    /// The nearest folder above a new path that exists already, under the name that it has now.
    fn folder_of(&mut self, path: &Path) -> Option<&RealFolder> {
        let parent = path.parent()?;
        let nearest = || {
            parent.ancestors().find_map(|folder| match entry::find(&self.survey.entries, folder) {
                Some(entry) if !entry.stays() => RealFolder::at(entry.from.as_deref()?),
                _ => RealFolder::at(folder),
            })
        };
        self.folders.entry(parent.into()).or_insert_with(nearest).as_ref()
    }
}

fn first_name(entry: &Entry) -> Option<&Path> {
    entry.after.as_ref()?.same_as.as_deref()
}

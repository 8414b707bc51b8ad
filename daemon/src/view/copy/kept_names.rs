//! Renaming a folder gives the files in it new paths, and changes none of their times. So a hard link that lies
//! elsewhere does not differ, yet it must stay one file with them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{
    differences::Difference,
    listing::{Entry, Role},
};
use crate::files::status::{Identity, Status};

/// The files with several names that have turned up under a new one.
#[derive(Default)]
pub struct Arrivals(HashMap<Identity, Status>);

impl Arrivals {
    pub fn of(top: &Difference) -> Self {
        let mut files = HashMap::new();
        top.visit(Path::new(""), &mut |_, difference| {
            let now = difference.now.filter(|now| !difference.is_same_file && now.has_several_names());
            files.extend(now.map(|now| (now.identity, now)));
        });
        Self(files)
    }

    pub fn includes(&self, file: &Status) -> bool {
        self.0.contains_key(&file.identity)
    }

    /// For each that has one, a name under which it is staged as it is now. The paths are relative to `top`.
    pub fn kept_names(&self, difference: &Difference, top: &Entry) -> HashMap<Identity, PathBuf> {
        let mut names = HashMap::new();
        if !self.0.is_empty() {
            self.search(Path::new(""), &difference.inner, top, &mut names);
        }
        names
    }

    fn search(&self, path: &Path, differences: &[Difference], folder: &Entry, names: &mut HashMap<Identity, PathBuf>) {
        let differences: HashMap<_, _> = differences.iter().map(|it| (&it.name, it)).collect();
        for (name, entry) in &folder.entries {
            let is_current = || self.0.get(&entry.status.identity).is_some_and(|now| now.is_as(&entry.status));
            match differences.get(name) {
                Some(changed) if changed.is_same_file => self.search(&path.join(name), &changed.inner, entry, names),
                None if entry.status.is_folder() => self.search(&path.join(name), &[], entry, names),
                None if entry.role == Role::Staged && is_current() => {
                    names.insert(entry.status.identity, path.join(name));
                }
                _ => {}
            }
        }
    }
}

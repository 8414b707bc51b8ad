//! Which changed files are not the user's own: those that git ignores.
//!
//! Only the real ignore files count. With the staged ones, a turn could hide any diff by ignoring its file.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};
use serde::{Deserialize, Serialize};

use crate::{
    changes::{
        Survey,
        listing::{ChangedFile, Verb},
    },
    domain::decode,
    files::content,
    git::index::Index,
};

/// New files in a folder past both of the first two, or any files past the third, are too much to read.
const FEW_FILES: usize = 5;
const FEW_BYTES: u64 = 64 << 10;
const MANY_FILES: usize = 50;
const MAX_RULES_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ignored {
    /// It keeps its row and its diff, after those of the user's own files.
    Listed,
    /// It shares a row with all in the folder that is this many levels above it.
    InFolder(usize),
    /// It shares a row with the others that are ignored by their own names.
    ByName,
}

impl Ignored {
    pub fn is_folded(self) -> bool {
        self != Self::Listed
    }
}

/// By slot.
pub fn among(survey: &Survey, files: &[&ChangedFile]) -> HashMap<usize, Ignored> {
    if files.len() <= FEW_FILES {
        return HashMap::new();
    }
    let mut rules = Rules::of(survey);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        let Some(top) = rules.outermost_ignored(&file.entry.path) else { continue };
        let folder = Some(top).filter(|top| *top != file.entry.path);
        let comes_from_outside = file.entry.from.as_ref().is_some_and(|from| !from.starts_with(top));
        // What git ignores has no other copy.
        let is_a_loss = file.loses_most() || (folder.is_none() && file.verb == Verb::Deleted);
        if !comes_from_outside && !is_a_loss {
            groups.entry((file.verb, folder)).or_default().push(file.entry);
        }
    }
    let mut ignored = HashMap::new();
    for ((verb, folder), entries) in groups {
        let bytes: u64 = entries.iter().flat_map(|entry| &entry.after).map(|after| after.size).sum();
        let is_install = verb == Verb::Added && folder.is_some() && entries.len() > FEW_FILES && bytes > FEW_BYTES;
        let is_too_much = is_install || entries.len() > MANY_FILES;
        for entry in entries {
            let how = match folder {
                _ if !is_too_much => Ignored::Listed,
                Some(folder) => Ignored::InFolder(entry.path.iter().count() - folder.iter().count()),
                None => Ignored::ByName,
            };
            ignored.insert(entry.slot, how);
        }
    }
    ignored
}

struct Rules<'a> {
    survey: &'a Survey,
    /// The user's and the repository's own.
    general: Gitignore,
    by_folder: HashMap<PathBuf, Gitignore>,
    ignored_folders: HashMap<PathBuf, bool>,
    tracked: HashSet<Vec<u8>>,
}

impl<'a> Rules<'a> {
    fn of(survey: &'a Survey) -> Self {
        let project = &survey.rules.project;
        let repository = survey.rules.repository.as_ref();
        let common = repository.map_or_else(|| project.join(".git"), |it| it.common.clone());
        let own = repository.map_or(&common, |it| &it.own);
        let global = survey.rules.git.ignore_file.iter().cloned();
        let index = Index::read(&own.join("index")).unwrap_or_default();
        Self {
            survey,
            general: read(project, global.chain([common.join("info/exclude")])),
            by_folder: HashMap::new(),
            ignored_folders: HashMap::new(),
            tracked: index.entries.into_iter().map(|entry| entry.name).collect(),
        }
    }

    /// The file itself, or a folder that holds it.
    fn outermost_ignored<'p>(&mut self, file: &'p Path) -> Option<&'p Path> {
        let project = &self.survey.rules.project;
        let inner = file.strip_prefix(project).ok()?;
        if self.tracked.contains(inner.as_os_str().as_bytes()) {
            return None;
        }
        let folders: Vec<_> = file.ancestors().take(inner.iter().count()).skip(1).collect();
        let folder = folders.into_iter().rev().find(|folder| self.is_ignored_folder(folder));
        folder.or_else(|| Some(file).filter(|file| self.matches(file, false)))
    }

    fn is_ignored_folder(&mut self, folder: &Path) -> bool {
        if let Some(&known) = self.ignored_folders.get(folder) {
            return known;
        }
        let is_ignored = self.matches(folder, true);
        self.ignored_folders.insert(folder.into(), is_ignored);
        is_ignored
    }

    /// The nearest rule decides.
    fn matches(&mut self, path: &Path, is_folder: bool) -> bool {
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.survey.rules.project)) {
            let rules =
                self.by_folder.entry(folder.into()).or_insert_with(|| read(folder, [folder.join(".gitignore")]));
            match rules.matched(path, is_folder) {
                Match::None => {}
                decided => return decided.is_ignore(),
            }
        }
        self.general.matched(path, is_folder).is_ignore()
    }
}

/// A rule that cannot be read ignores nothing, so its files are shown.
fn read(root: &Path, files: impl IntoIterator<Item = PathBuf>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(root);
    for bytes in files.into_iter().filter_map(|file| content::read(&file.canonicalize().ok()?, MAX_RULES_BYTES)) {
        for line in decode(&bytes).0.lines() {
            let _ = builder.add_line(None, line);
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

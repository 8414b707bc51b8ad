//! A set's files before and after, for other programs: as a patch, or as two folders to compare.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::{self, Write},
    os::unix::ffi::OsStringExt,
    path::{Component, Path, PathBuf},
    time::{Duration, Instant},
};

use ash_shared::{home::Home, private};

use super::{
    Set, Survey,
    contents::Contents,
    entry::Entry,
    listing::{ChangedFile, Verb, listed},
    review::Names,
};
use crate::{
    files::{content, progress::Progress, tree},
    git::{
        self,
        patch::{Mode, Patcher, Side},
    },
    policy::change::{Class, Danger},
    view::{
        TemporaryFolder,
        node::{Kind, Node},
        texts::Texts,
    },
};

/// Of one file, which is held in memory.
const MAX_BYTES: u64 = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Export {
    project: PathBuf,
    home: Option<PathBuf>,
    entries: Vec<Entry>,
    texts: Texts,
    /// By slot: where the version may be that is not in place.
    kept: HashMap<usize, PathBuf>,
}

/// Why a change is left out. The words follow "Left out, as".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum Omission {
    #[strum(to_string = "it is git's own data")]
    Git,
    #[strum(to_string = "it is a secret")]
    Secret,
    #[strum(to_string = "it may hold a stand-in in place of your secret")]
    StandIn,
    #[strum(to_string = "it is outside the project")]
    Outside,
    #[strum(to_string = "no content changes")]
    NoContent,
    #[strum(to_string = "it is over 64 MiB")]
    TooLarge,
    #[strum(to_string = "it has changed since, and ash has no copy")]
    Gone,
}

#[derive(Default)]
pub struct Omitted(BTreeMap<Omission, Vec<PathBuf>>);

/// Its folders last as long as it does.
pub struct Comparison {
    /// Before and after. `None` if there is nothing to compare.
    pub folders: Option<[PathBuf; 2]>,
    pub notices: Vec<String>,
    _temporary: TemporaryFolder,
}

/// A file or a link on one side of a change.
struct Version<'a> {
    entry: &'a Entry,
    node: &'a Node,
    /// Empty if the change does not touch it.
    content: Vec<u8>,
}

impl Export {
    pub(super) fn of_set(set: &Set, contents: Contents) -> Self {
        let held = set.held(set.generation);
        let kept = contents.entries.iter().map(|entry| (entry.slot, held.join(entry.slot.to_string()))).collect();
        let texts = Texts::of(&set.folder);
        Self { project: set.project.clone(), home: contents.home, entries: contents.entries, texts, kept }
    }

    pub fn of_survey(survey: &Survey) -> Self {
        let staged = |entry: &Entry| Some((entry.slot, survey.contents.get(&entry.path)?.clone()));
        Self {
            project: survey.rules.project.clone(),
            home: survey.names().home.map(Path::to_owned),
            entries: survey.entries.clone(),
            texts: Texts::of(survey.snapshot.folder()),
            kept: survey.entries.iter().filter_map(staged).collect(),
        }
    }

    /// Gives `write` the patch of each file in turn, until that returns `false`.
    pub fn patch(&self, mut write: impl FnMut(Vec<u8>) -> bool) -> Omitted {
        let git_folder = git::folder::of_work_tree(&self.project);
        let hash_bytes =
            git_folder.map_or(20, |folder| git::folder::hash_bytes(&git::folder::common(&folder).join("config")));
        let patcher = Patcher { hash_bytes, deadline: Instant::now() + PATIENCE };
        let mut omitted = Omitted::default();
        for file in listed(&self.entries) {
            let is_outside = |entry: &Entry| !entry.path.starts_with(&self.project);
            let pairs = match self.versions(&file) {
                Ok(_) if is_outside(file.entry) || file.source.is_some_and(is_outside) => Err(Omission::Outside),
                pairs => pairs,
            };
            let patch = pairs.and_then(|pairs| {
                let patches = pairs.iter().map(|[old, new]| patcher.of(self.side(old), self.side(new)));
                Some(patches.collect::<Vec<_>>().concat()).filter(|patch| !patch.is_empty()).ok_or(Omission::NoContent)
            });
            match patch {
                Ok(patch) => {
                    if !write(patch) {
                        break;
                    }
                }
                Err(why) => omitted.add(why, &file),
            }
        }
        omitted
    }

    /// The copies are plain files, so that a diff tool follows no link of the model's.
    pub fn compare(&self, home: &Home) -> io::Result<Comparison> {
        let temporary = TemporaryFolder::create(home)?;
        let folders = ["before", "after"].map(|name| temporary.path().join(name));
        folders.iter().try_for_each(|folder| private::create_folder(folder))?;
        let mut omitted = Omitted::default();
        let mut missing_sides = Vec::new();
        let mut has_any = false;
        for file in listed(&self.entries) {
            let pairs = self.versions(&file).and_then(|mut pairs| {
                pairs.retain(|pair| !has_same_content(pair));
                if pairs.is_empty() { Err(Omission::NoContent) } else { Ok(pairs) }
            });
            let pairs = pairs.inspect_err(|why| omitted.add(*why, &file)).unwrap_or_default();
            let name = self.name_of_copy(file.entry);
            for (version, folder) in pairs.iter().flat_map(|pair| pair.iter().zip(&folders)) {
                has_any = true;
                match version {
                    Some(version) => write_copy(&folder.join(&name), &version.content)?,
                    None => missing_sides.push(folder.join(&name)),
                }
            }
        }
        // Git would call such a file /dev/null. A folder may have its name, so these come last and may fail.
        for file in missing_sides {
            let _ = write_copy(&file, b"");
        }
        Ok(Comparison { folders: has_any.then_some(folders), notices: self.notices(&omitted), _temporary: temporary })
    }

    pub fn notices(&self, omitted: &Omitted) -> Vec<String> {
        omitted.0.iter().map(|(why, paths)| format!("Left out, as {why}: {}", self.names().list(paths))).collect()
    }

    fn names(&self) -> Names<'_> {
        Names { project: &self.project, home: self.home.as_deref() }
    }

    /// A move over another file is two changes, and the deletion comes first.
    fn versions<'a>(&self, file: &ChangedFile<'a>) -> Result<Vec<[Option<Version<'a>>; 2]>, Omission> {
        let ChangedFile { entry, source, verb, replaces, .. } = *file;
        if entry.is_in_git() && (entry.class.is_git() || entry.path.iter().any(|name| name == ".git")) {
            return Err(Omission::Git);
        }
        if let Some(source) = source {
            let moved = [unread(source, source.before.as_ref()), unread(entry, entry.after.as_ref())];
            let replaced = if replaces { Some([self.read(entry, entry.before.as_ref())?, None]) } else { None };
            return Ok(replaced.into_iter().chain([moved]).collect());
        }
        let before = entry.before.as_ref().filter(|_| verb != Verb::Added);
        if before.is_some() && entry.stays() {
            return Ok(vec![[unread(entry, before), unread(entry, entry.after.as_ref())]]);
        }
        Ok(vec![[self.read(entry, before)?, self.read(entry, entry.after.as_ref())?]])
    }

    fn read<'a>(&self, entry: &'a Entry, node: Option<&'a Node>) -> Result<Option<Version<'a>>, Omission> {
        if matches!(entry.class, Class::Sensitive(Danger::Secret | Danger::Unsearched))
            || entry.copy_of.is_some()
            || node.is_some_and(|node| node.kind == Kind::Closed)
        {
            return Err(Omission::Secret);
        }
        if entry.class == Class::Sensitive(Danger::StandIn) {
            return Err(Omission::StandIn);
        }
        let Some(version) = unread(entry, node) else { return Ok(None) };
        let node = version.node;
        if node.size > MAX_BYTES {
            return Err(Omission::TooLarge);
        }
        let holds_it = |path: &&PathBuf| {
            Node::at(path, false)
                .ok()
                .flatten()
                .is_some_and(|found| node.is_held_by(&found, path, &Progress::default()))
        };
        let from_a_file = || {
            let path =
                self.kept.get(&entry.slot).into_iter().chain([&entry.path]).chain(&node.same_as).find(holds_it)?;
            match node.kind {
                Kind::Link => Some(fs::read_link(path).ok()?.into_os_string().into_vec()),
                _ => content::read(path, MAX_BYTES),
            }
        };
        let content = self.texts.get(node).or_else(from_a_file).ok_or(Omission::Gone)?;
        Ok(Some(Version { content, ..version }))
    }

    fn side<'a>(&self, version: &'a Option<Version>) -> Option<Side<'a>> {
        let Version { entry, node, content } = version.as_ref()?;
        let mode = match node.kind {
            Kind::Link => Mode::Link,
            _ if node.mode & 0o100 != 0 => Mode::Executable,
            _ => Mode::Plain,
        };
        Some(Side { path: entry.path.strip_prefix(&self.project).ok()?, mode, content })
    }

    /// Git and the diff tool print it, so its control characters are spelt out.
    fn name_of_copy(&self, entry: &Entry) -> PathBuf {
        let name = self.names().of(&entry.path);
        Path::new(&name).components().filter(|part| matches!(part, Component::Normal(_))).collect()
    }
}

fn write_copy(file: &Path, content: &[u8]) -> io::Result<()> {
    private::create_folder(file.parent().unwrap_or(file))?;
    fs::File::create_new(file)?.write_all(content)?;
    tree::set_mode(file, 0o400)
}

/// `None` for anything but a file or a link.
fn unread<'a>(entry: &'a Entry, node: Option<&'a Node>) -> Option<Version<'a>> {
    let node = node.filter(|node| matches!(node.kind, Kind::File | Kind::Link))?;
    Some(Version { entry, node, content: Vec::new() })
}

fn has_same_content(pair: &[Option<Version>; 2]) -> bool {
    let [old, new] = pair.each_ref().map(|version| version.as_ref().map(|version| &version.content));
    old == new
}

impl Omitted {
    /// Whether it lacks a change that could have been in it.
    pub fn is_incomplete(&self) -> bool {
        self.0.contains_key(&Omission::TooLarge) || self.0.contains_key(&Omission::Gone)
    }

    fn add(&mut self, why: Omission, file: &ChangedFile) {
        let path = &file.entry.path;
        let git_folder = path.ancestors().filter(|folder| why == Omission::Git && folder.ends_with(".git")).last();
        let paths = self.0.entry(why).or_default();
        let path = git_folder.unwrap_or(path).to_owned();
        if paths.last() != Some(&path) {
            paths.push(path);
        }
    }
}

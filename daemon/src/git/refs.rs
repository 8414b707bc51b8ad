//! A repository's refs, read from its files, so that no git need run outside the sandbox.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::index;
use crate::{domain::stored_path, files::tree};

const PACKED: &str = "packed-refs";
const MAX_BYTES: u64 = 64 << 20;

/// The files that hold refs, by their paths in the git folder.
#[derive(Clone, Default)]
pub struct Refs(pub BTreeMap<String, String>);

impl Refs {
    pub fn read(folder: &Path) -> Self {
        let mut refs = Self::default();
        let mut add = |path: &Path| refs.set(&path.strip_prefix(folder).unwrap_or(path).to_string_lossy(), Some(path));
        ["HEAD", PACKED].into_iter().for_each(|name| add(&folder.join(name)));
        tree::visit(&folder.join("refs"), |path, _| add(path));
        refs
    }

    /// Takes `file` as what the git folder holds under `name`, if that is a place for refs.
    pub fn set(&mut self, name: &str, file: Option<&Path>) {
        let is_plain =
            |file: &&Path| file.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_BYTES);
        if name == "HEAD" || name == PACKED || name.starts_with("refs/") {
            match file.filter(is_plain).and_then(|file| fs::read(file).ok()) {
                Some(bytes) => self.0.insert(name.into(), String::from_utf8_lossy(&bytes).into()),
                None => self.0.remove(name),
            };
        }
    }

    /// Each ref with a hash, or with `ref: NAME`.
    pub fn values(&self) -> BTreeMap<&str, &str> {
        let lines =
            self.0.get(PACKED).into_iter().flat_map(|text| text.lines()).filter(|line| !line.starts_with(['#', '^']));
        let packed = lines.filter_map(|line| line.split_once(' ')).map(|(hash, name)| (name, hash));
        let loose =
            self.0.iter().filter(|(name, _)| *name != PACKED).map(|(name, value)| (name.as_str(), value.trim()));
        packed.chain(loose).collect()
    }
}

/// What a set does to the refs of one git folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct RefChanges {
    #[serde(with = "stored_path")]
    pub folder: PathBuf,
    pub refs: Vec<RefChange>,
    /// Where HEAD was, which the set's commits build on.
    pub base: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RefChange {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl RefChanges {
    pub fn between(folder: &Path, before: &Refs, after: &Refs) -> Self {
        let before = before.values();
        let after = after.values();
        let change = |name: &&str| {
            let [before, after] = [&before, &after].map(|refs| refs.get(name).map(|value| value.to_string()));
            (before != after).then(|| RefChange { name: name.to_string(), before, after })
        };
        let refs = before.keys().chain(after.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(change).collect();
        let head =
            before.get("HEAD").and_then(|head| head.strip_prefix("ref: ").map_or(Some(head), |to| before.get(to)));
        Self { folder: folder.into(), refs, base: head.map(|hash| hash.to_string()) }
    }
}

/// For a worktree's git folder, the one that has its objects and every ref but HEAD.
pub fn shared_folder(folder: &Path) -> Option<&Path> {
    folder.parent().filter(|above| above.ends_with("worktrees"))?.parent()
}

/// Changes whenever anything in a repository comes to point at another object.
pub fn fingerprint(folder: &Path) -> String {
    let work_trees = fs::read_dir(folder.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<_> = work_trees.chain([folder.into()]).collect();
    folders.sort();
    let describe =
        |folder: &_| format!("{:?} {:?}", Refs::read(folder).values(), index::digest_of(&Path::join(folder, "index")));
    ash_shared::sha256(folders.iter().map(|folder| describe(folder.as_path())).collect::<String>())
}

//! A repository's refs, read from its files, so that no git need run outside the sandbox.

use std::{collections::BTreeMap, fs, path::Path};

use super::git_index;
use crate::exec::leftovers;

const PACKED: &str = "packed-refs";
const MAX_BYTES: u64 = 64 << 20;

/// The files that hold refs, by their paths in the git folder.
#[derive(Clone, Default)]
pub struct Refs(BTreeMap<String, String>);

impl Refs {
    pub fn read(folder: &Path) -> Self {
        let mut refs = Self::default();
        let mut add = |path: &Path| refs.set(&path.strip_prefix(folder).unwrap_or(path).to_string_lossy(), Some(path));
        ["HEAD", PACKED].into_iter().for_each(|name| add(&folder.join(name)));
        leftovers::visit(&folder.join("refs"), |path, _| add(path));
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

/// Changes whenever anything in a repository comes to point at another object.
pub fn fingerprint(folder: &Path) -> String {
    let work_trees = fs::read_dir(folder.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<_> = work_trees.chain([folder.into()]).collect();
    folders.sort();
    let describe = |folder: &_| {
        format!("{:?} {:?}", Refs::read(folder).values(), git_index::digest_of(&Path::join(folder, "index")))
    };
    ash_shared::sha256(folders.iter().map(|folder| describe(folder.as_path())).collect::<String>())
}

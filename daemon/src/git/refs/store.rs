//! The files that hold a git folder's refs, as of one moment.

use std::{collections::BTreeMap, io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::{Refs, loose, reftable};
use crate::{
    files::{content, tree},
    git::names::{Part, part_of, root_refs},
};

const MAX_BYTES: u64 = 256 << 20;

/// By their paths in the git folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "BTreeMap<String, String>", try_from = "BTreeMap<String, String>")]
pub struct RefFiles(pub BTreeMap<String, Vec<u8>>);

/// A file of a git folder that must be written or deleted. They are given in the order in which that must be done.
#[derive(Debug, PartialEq, Eq)]
pub struct Edit {
    pub name: String,
    pub content: Option<Vec<u8>>,
    /// The file that git makes while it changes this one.
    pub lock: String,
}

impl RefFiles {
    pub fn read(folder: &Path) -> Self {
        // Git may join its tables, or pack its refs, in the middle of a reading.
        let mut files = Self::read_once(folder);
        for _ in 0..3 {
            if files.has_tables() && reftable::is_whole(&files.0) {
                break;
            }
            let is_steady = !files.has_tables()
                && files.0.get(loose::PACKED) == content::read(&folder.join(loose::PACKED), MAX_BYTES).as_ref();
            if is_steady {
                break;
            }
            files = Self::read_once(folder);
        }
        files
    }

    fn read_once(folder: &Path) -> Self {
        let mut files = Self::default();
        for name in root_refs().chain([loose::PACKED]).filter(|name| folder.join(name).symlink_metadata().is_ok()) {
            files.add(name.as_ref(), &folder.join(name));
        }
        for top in ["refs", "logs", "reftable"] {
            tree::visit(&folder.join(top), |path, status| {
                if !status.is_dir() {
                    files.add(path.strip_prefix(folder).unwrap_or(path), path);
                }
            });
        }
        files
    }

    pub fn is_place_for_refs(name: &Path) -> bool {
        part_of(name) == Part::Refs
    }

    /// Takes `file` as what the git folder holds under `name`. One that is no plain file counts as broken.
    pub fn add(&mut self, name: &Path, file: &Path) {
        if Self::is_place_for_refs(name) {
            self.0.insert(name.to_string_lossy().into(), content::read(file, MAX_BYTES).unwrap_or_default());
        }
    }

    /// With all beneath it.
    pub fn remove(&mut self, name: &Path) {
        let name = name.to_string_lossy();
        self.0.remove(&*name);
        // A zero is the character that follows a slash.
        self.0.extract_if(format!("{name}/")..format!("{name}0"), |_, _| true).for_each(drop);
    }

    pub fn digest(&self) -> String {
        let each = self.0.iter().map(|(name, bytes)| format!("{name} {}\n", ash_shared::sha256(bytes)));
        ash_shared::sha256(each.collect::<String>())
    }

    pub fn has_tables(&self) -> bool {
        self.0.contains_key(reftable::LIST)
    }

    /// The names of the tables that are in use.
    pub fn tables(&self) -> Vec<String> {
        reftable::listed(&self.0)
    }

    /// `None` if a table is missing or malformed.
    pub fn refs(&self) -> Option<Refs> {
        if self.has_tables() { reftable::read(&self.0) } else { Some(loose::read(&self.0)) }
    }

    /// What it takes for them to hold `wanted`.
    pub fn edits(&self, wanted: &Refs) -> io::Result<Vec<Edit>> {
        let edits =
            if self.has_tables() { reftable::edits(&self.0, wanted) } else { Some(loose::edits(&self.0, wanted)) };
        let edit = |(name, content): (String, _)| {
            let locked = if self.has_tables() { reftable::LIST } else { name.strip_prefix("logs/").unwrap_or(&name) };
            Edit { lock: format!("{locked}.lock"), name, content }
        };
        Ok(edits.ok_or_else(|| io::Error::other("its refs do not fit in a table"))?.into_iter().map(edit).collect())
    }
}

impl From<RefFiles> for BTreeMap<String, String> {
    fn from(files: RefFiles) -> Self {
        files.0.into_iter().map(|(name, bytes)| (name, BASE64_STANDARD.encode(bytes))).collect()
    }
}

impl TryFrom<BTreeMap<String, String>> for RefFiles {
    type Error = base64::DecodeError;

    fn try_from(stored: BTreeMap<String, String>) -> Result<Self, Self::Error> {
        stored
            .into_iter()
            .map(|(name, text)| Ok((name, BASE64_STANDARD.decode(text)?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::refs::{Table, log::LogEntry};

    fn entry(random: &mut fastrand::Rng) -> LogEntry {
        let hash = random.u8(1..10).to_string().repeat(40);
        let line = format!("{hash} {hash} A B <a@b> {} -0330\tcommit: é\n", random.u32(..));
        LogEntry::parse(line.as_bytes()).unwrap()
    }

    #[test]
    fn after_their_edits_the_files_of_either_format_hold_what_was_wanted() {
        let packed = format!("# pack-refs with: peeled\n{0} refs/heads/a\n{0} refs/tags/t\n^{0}\n", "f".repeat(40));
        let table = Table { hash_bytes: 20, ..Table::default() }.to_bytes().unwrap();
        let stores = [
            vec![("packed-refs", packed.into_bytes())],
            vec![("reftable/tables.list", b"first\n".into()), ("reftable/first", table)],
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for store in stores {
            let mut files = RefFiles(store.into_iter().map(|(name, bytes)| (name.into(), bytes)).collect());
            for _ in 0..200 {
                let mut wanted = files.refs().unwrap();
                let name = random.choice(["HEAD", "refs/heads/a", "refs/heads/b/c", "refs/tags/t"]).unwrap();
                let values = [None, Some("ref: refs/heads/a".into()), Some(entry(&mut random).new)];
                wanted.set_value(name, random.choice(values).unwrap().as_deref());
                let mut log = wanted.log(name).to_vec();
                log.retain(|_| random.u8(..4) > 0);
                log.extend((0..random.u8(..3)).map(|_| entry(&mut random)));
                wanted.set_log(name, log);
                for Edit { name, content, .. } in files.edits(&wanted).unwrap() {
                    files.0.remove(&name);
                    files.0.extend(content.map(|content| (name, content)));
                }
                assert_eq!(files.refs(), Some(wanted));
            }
        }
    }
}

//! Whether a repository has an object, read from its files, so that no git need run outside the sandbox.

use std::{
    cmp::Ordering,
    fs::{self, File},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::refs::shared_folder;
use crate::policy::git_names::is_hash;

/// In a pack's index of version 2: a header, 256 running counts, and then the sorted hashes.
const HEADER: [u8; 8] = *b"\xfftOc\0\0\0\x02";
const COUNT_AT: u64 = 8 + 255 * 4;
const HASHES_AT: u64 = COUNT_AT + 4;

pub struct Objects {
    folder: PathBuf,
    /// Each pack's index.
    pub indexes: Vec<PathBuf>,
}

impl Objects {
    pub fn of(git_folder: &Path) -> Self {
        let folder = shared_folder(git_folder).unwrap_or(git_folder).join("objects");
        let packs = fs::read_dir(folder.join("pack")).into_iter().flatten().flatten().map(|entry| entry.path());
        Self { indexes: packs.filter(|path| is_index(path)).collect(), folder }
    }

    pub fn loose_path(&self, hash: &str) -> PathBuf {
        let (first, rest) = hash.split_at_checked(2).unwrap_or_default();
        self.folder.join(first).join(rest)
    }

    /// `false` if it cannot tell, as when the repository borrows from another.
    pub fn lack(&self, hash: &str) -> bool {
        is_hash(hash)
            && !self.loose_path(hash).exists()
            && !self.folder.join("info/alternates").exists()
            && self.indexes.iter().all(|index| lists(index, hash) == Some(false))
    }
}

pub fn is_index(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "idx")
}

fn lists(index: &Path, hash: &str) -> Option<bool> {
    if !index.is_file() {
        return None;
    }
    let file = File::open(index).ok()?;
    let mut header = [0; 8];
    let mut count = [0; 4];
    let mut listed = vec![0; hash.len() / 2];
    file.read_exact_at(&mut header, 0).ok().filter(|()| header == HEADER)?;
    file.read_exact_at(&mut count, COUNT_AT).ok()?;
    let mut low = 0;
    let mut high = u64::from(u32::from_be_bytes(count));
    let hash = hash.to_ascii_lowercase();
    while low < high {
        let middle = low.midpoint(high);
        let at = HASHES_AT + middle * listed.len() as u64;
        file.read_exact_at(&mut listed, at).ok()?;
        match ash_shared::hex(&listed).cmp(&hash) {
            Ordering::Equal => return Some(true),
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = middle,
        }
    }
    Some(false)
}

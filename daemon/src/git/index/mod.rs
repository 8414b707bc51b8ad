//! Git's index, as the list of files that it is.
//!
//! It is written back with nothing but that list. The rest is caches, such as a tree for each folder, which git believes
//! over the list and builds again by itself.

mod entry;
mod split;

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{self, Context};
pub use entry::IndexEntry;

use super::{
    bytes::{Reader, push_number},
    objects::hasher,
};
use crate::files::content;

/// What every digest of an index starts with.
pub const DIGEST: &str = "index:";
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Index {
    version: u64,
    pub hash_bytes: usize,
    pub entries: Vec<IndexEntry>,
    /// Whether an entry may be a whole folder.
    is_sparse: bool,
    /// The second in which its file was written.
    written: Option<i64>,
}

/// One file of an index. A split index has two.
struct IndexFile<'a> {
    index: Index,
    link: Option<&'a [u8]>,
    extensions: &'a [u8],
}

impl Index {
    pub fn read(file: &Path) -> Option<Self> {
        Self::read_with(file, |name| content::read(&file.with_file_name(name), MAX_BYTES))
    }

    /// For a file that is not in its git folder. A split index has the rest in the first of `folders` that has it.
    pub fn read_among(file: &Path, folders: &[&Path]) -> Option<Self> {
        Self::read_with(file, |name| folders.iter().find_map(|folder| content::read(&folder.join(name), MAX_BYTES)))
    }

    /// For a file that was opened at this path.
    pub fn read_open(file: &File, path: &Path) -> Option<Self> {
        let status = file.metadata().ok().filter(|status| status.len() <= MAX_BYTES)?;
        let mut bytes = vec![0; status.len() as usize];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let index = Self::parse(&bytes, |name| content::read(&path.with_file_name(name), MAX_BYTES))?;
        Some(Self { written: Some(status.mtime()), ..index })
    }

    fn read_with(file: &Path, read_shared: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        let written = Some(file.symlink_metadata().ok()?.mtime());
        Some(Self { written, ..Self::parse(&content::read(file, MAX_BYTES)?, read_shared)? })
    }

    /// `None` too if git would not have written such a list, as with a path that leads into `.git`.
    pub fn parse(bytes: &[u8], read_shared: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        let IndexFile { mut index, link, .. } = IndexFile::parse(bytes)?;
        if let Some(link) = link {
            let read = |name: &str| Some(IndexFile::parse(&read_shared(name)?)?.index.entries);
            index.entries = split::join(index.entries, link, index.hash_bytes, read)?;
        }
        let is_sorted = index.entries.is_sorted_by(|one, next| one.key() < next.key());
        (is_sorted && index.entries.iter().all(IndexEntry::has_safe_name)).then_some(index)
    }

    /// The same for two indexes that list the same things, whatever they remember of the files' times.
    pub fn digest(&self) -> String {
        self.digest_with(&[])
    }

    fn digest_with(&self, more: &[u8]) -> String {
        let mut hash = Context::new(&digest::SHA256);
        self.entries.iter().for_each(|entry| hash.update(&entry.meaning()));
        hash.update(more);
        format!("{DIGEST}{}", ash_shared::hex(hash.finish().as_ref()))
    }

    /// Those that it does not list in the same way.
    pub fn entries_beyond<'a>(&'a self, other: &Self) -> Vec<&'a IndexEntry> {
        let listed: HashMap<_, _> = other.entries.iter().map(|it| (it.key(), (it.mode(), &it.hash))).collect();
        self.entries.iter().filter(|it| listed.get(&it.key()) != Some(&(it.mode(), &it.hash))).collect()
    }

    pub fn names(&self, is_wanted: impl Fn(&IndexEntry) -> bool) -> HashSet<&[u8]> {
        self.entries.iter().filter(|entry| is_wanted(entry)).map(|entry| &entry.name[..]).collect()
    }

    /// Sets or clears assume-unchanged for each chosen entry. `false` if that changed nothing.
    pub fn mark(&mut self, marked: bool, is_chosen: impl Fn(&IndexEntry) -> bool) -> bool {
        let chosen = self.entries.iter_mut().filter(|entry| entry.is_marked() != marked && is_chosen(entry));
        chosen.map(IndexEntry::toggle_mark).count() > 0
    }

    /// Gives each unwanted entry the state that it has in `earlier`, and returns their paths. What that has under any
    /// name is no news, and stays.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a view needs it"))]
    pub fn take_back(&mut self, earlier: &Self, is_unwanted: impl Fn(&IndexEntry) -> bool) -> Vec<PathBuf> {
        let known: HashSet<_> = earlier.entries.iter().map(|entry| &entry.hash).collect();
        let taken: Vec<_> = self.entries.extract_if(.., |it| is_unwanted(it) && !known.contains(&it.hash)).collect();
        for old in earlier.entries.iter().filter(|old| taken.iter().any(|new| new.name == old.name)) {
            self.entries.push(old.clone());
        }
        self.entries.sort_by(|one, other| one.key().cmp(&other.key()));
        self.entries.dedup_by(|one, other| one.key() == other.key());
        taken.iter().map(|entry| entry.path().to_owned()).collect()
    }

    /// Adds the entry that `other` has for this path. `false` if it has none, or if this one has.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a view needs it"))]
    pub fn restore(&mut self, other: &Self, path: &Path) -> bool {
        let is_it = |entry: &&IndexEntry| entry.path() == path;
        let missing = other.entries.iter().find(is_it).filter(|_| !self.entries.iter().any(|it| is_it(&it)));
        self.entries.extend(missing.cloned());
        self.entries.sort_by(|one, other| one.key().cmp(&other.key()));
        missing.is_some()
    }

    /// For a file that will be dated anew. Git rereads a file that is no older than the index, as that may have changed
    /// within the same second. It must go on doing so.
    pub fn into_bytes_for_later(mut self) -> Vec<u8> {
        if let Some(written) = self.written {
            self.entries.iter_mut().for_each(|entry| entry.distrust_if_since(written));
        }
        self.to_bytes()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = b"DIRC".to_vec();
        let has_extended = self.entries.iter().any(IndexEntry::is_extended);
        let version = self.version.max(if has_extended { 3 } else { 2 });
        push_number(&mut bytes, version, 4);
        push_number(&mut bytes, self.entries.len() as u64, 4);
        let mut previous: &[u8] = &[];
        for entry in &self.entries {
            entry.write(&mut bytes, (version == 4).then_some(previous));
            previous = &entry.name;
        }
        if self.is_sparse {
            bytes.extend(b"sdir\0\0\0\0");
        }
        let mut hash = hasher(self.hash_bytes);
        hash.update(&bytes);
        bytes.extend(hash.finish().as_ref());
        bytes
    }
}

impl<'a> IndexFile<'a> {
    /// Nothing in it says which hash it uses.
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        Self::parse_as(bytes, 20).or_else(|| Self::parse_as(bytes, 32))
    }

    fn parse_as(bytes: &'a [u8], hash_bytes: usize) -> Option<Self> {
        let mut reader = Reader(bytes.get(..bytes.len().checked_sub(hash_bytes)?)?.strip_prefix(b"DIRC")?);
        let version = reader.number(4).filter(|version| (2..=4).contains(version))?;
        let mut index = Index { version, hash_bytes, ..Index::default() };
        for _ in 0..reader.number(4)? {
            let previous = index.entries.last().map_or(&[][..], |entry| &entry.name);
            index.entries.push(IndexEntry::read(&mut reader, hash_bytes, (version == 4).then_some(previous))?);
        }
        let mut file = Self { index, link: None, extensions: reader.0 };
        while !reader.0.is_empty() {
            let name = reader.take(4)?;
            let length = reader.size(4)?;
            let content = reader.take(length)?;
            match name {
                b"link" => file.link = Some(content),
                b"sdir" => file.index.is_sparse = true,
                // Only one that starts with a capital may be passed over.
                [b'A'..=b'Z', ..] => {}
                _ => return None,
            }
        }
        Some(file)
    }
}

/// A stored digest of a split index may be of its own file alone.
pub fn has_digest(file: &Path, expected: &str) -> bool {
    let of_own_file = || {
        let bytes = content::read(file, MAX_BYTES)?;
        IndexFile::parse(&bytes).map(|own| own.index.digest_with(own.extensions))
    };
    Index::read(file).is_some_and(|index| index.digest() == expected) || of_own_file().as_deref() == Some(expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of version 4, in which each name follows on from the one before.
    fn index(names: &[&str]) -> Option<Index> {
        let mut bytes = b"DIRC\0\0\0\x04".to_vec();
        push_number(&mut bytes, names.len() as u64, 4);
        let mut previous = 0;
        for name in names {
            bytes.extend([0; 60]);
            push_number(&mut bytes, name.len().min(0xfff) as u64, 2);
            bytes.extend([&[previous], name.as_bytes(), b"\0"].concat());
            previous = name.len() as u8;
        }
        Index::parse(&[&bytes[..], b"TREE\0\0\0\x01x", &[0; 20]].concat(), |_| None)
    }

    #[test]
    fn a_list_that_git_would_not_write_is_refused() {
        assert!(index(&[&"a".repeat(4096)]).is_some());
        assert!(index(&[&"a".repeat(4097)]).is_none());
        for names in [&["b", "a"][..], &["a", "a"], &[".GIT/hooks/x"], &["a/../../b"], &["/a"]] {
            assert!(index(names).is_none(), "{names:?}");
        }
    }

    #[test]
    fn it_is_written_back_with_its_list_and_no_cache() {
        let read = index(&["a/b", "a/c", "d"]).unwrap();
        for version in [2, 4] {
            let index = Index { version, ..read.clone() };
            let bytes = index.to_bytes();
            assert!(!bytes.windows(4).any(|window| window == b"TREE"));
            assert_eq!(Index::parse(&bytes, |_| None), Some(index));
        }
    }
}

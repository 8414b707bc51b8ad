//! Reads git's index far enough to tell a refresh from a change, and to mark entries as assume-unchanged.
//!
//! A tracked secret is masked by an empty file. Unmarked, git would report it as changed, and `commit -a` would fail.

use std::{collections::HashSet, fs, path::Path};

use aws_lc_rs::digest::{self, Context};

/// What every digest of an index starts with.
pub const DIGEST: &str = "index:";
const MAX_BYTES: u64 = 256 << 20;
const ASSUME_UNCHANGED: u8 = 0x80;
const EXTENDED: u8 = 0x40;
/// In the extended flags.
const SKIP_WORKTREE: u8 = 0x40;
/// Times, device, inode, mode, owner, group and size come before an entry's hash.
const STAT_BYTES: usize = 40;
const MODE: std::ops::Range<usize> = 24..28;
/// No longer path can be opened. Version 4 could repeat a huge name in every entry, for a few bytes each.
const MAX_NAME_BYTES: usize = 4096;

pub struct Index {
    bytes: Vec<u8>,
    hash_bytes: usize,
}

impl Index {
    pub fn read(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() < MAX_BYTES)?;
        Self::parse(fs::read(path).ok()?)
    }

    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        let mut index = Self { bytes, hash_bytes: 20 };
        if index.visit(|_, _, _| {}).is_none() {
            index.hash_bytes = 32;
            index.visit(|_, _, _| {})?;
        }
        Some(index)
    }

    /// Calls `see` with each entry's offset, the offset of its flags, and its name. Returns where the entries end.
    fn visit(&self, mut see: impl FnMut(usize, usize, &[u8])) -> Option<usize> {
        let bytes = self
            .bytes
            .get(..self.bytes.len().checked_sub(self.hash_bytes)?)
            .filter(|bytes| bytes.starts_with(b"DIRC"))?;
        let number = |at: usize| Some(u32::from_be_bytes(bytes.get(at..at + 4)?.try_into().ok()?));
        let (version, mut at, mut name) = (number(4).filter(|version| (2..=4).contains(version))?, 12, Vec::new());
        for _ in 0..number(8)? {
            let flags = at + STAT_BYTES + self.hash_bytes;
            let &[high, low] = bytes.get(flags..flags + 2)? else { return None };
            let mut start = flags + if high & EXTENDED == 0 { 2 } else { 4 };
            // Version 4 gives only how a name differs from the one before.
            let dropped = if version == 4 { variable_number(bytes, &mut start)? } else { name.len() };
            name.truncate(name.len().checked_sub(dropped)?);
            let end = start + bytes.get(start..)?.iter().position(|&byte| byte == 0)?;
            name.extend(&bytes[start..end]);
            let stated = usize::from(u16::from_be_bytes([high & 0xf, low]));
            (name.len().min(0xfff) == stated && name.len() <= MAX_NAME_BYTES).then_some(())?;
            see(at, flags, &name);
            at = if version == 4 { end + 1 } else { at + (end - at + 8) / 8 * 8 };
        }
        (at <= bytes.len()).then_some(at)
    }

    /// The same for two indexes that list the same things, whatever they remember of the files' times.
    pub fn digest(&self) -> String {
        let mut hash = Context::new(&digest::SHA256);
        let end = self.visit(|at, flags, name| {
            let flags_end = flags + if self.bytes[flags] & EXTENDED == 0 { 2 } else { 4 };
            [&self.bytes[at..][MODE], &self.bytes[at + STAT_BYTES..flags_end], name, b"\0"]
                .into_iter()
                .for_each(|part| hash.update(part));
        });
        // An extension that git may not skip, as that of a split index, bears on what is listed.
        let extensions = &self.bytes[end.unwrap_or(0)..self.bytes.len() - self.hash_bytes];
        if extensions.starts_with(b"link") {
            hash.update(extensions);
        }
        format!("{DIGEST}{}", ash_shared::hex(hash.finish().as_ref()))
    }

    /// Each name, with its mode and its hash.
    pub fn listed(&self) -> HashSet<(Vec<u8>, Vec<u8>)> {
        let mut listed = HashSet::new();
        self.visit(|at, flags, name| {
            listed.insert((name.to_vec(), [&self.bytes[at..][MODE], &self.bytes[at + STAT_BYTES..flags]].concat()));
        });
        listed
    }

    pub fn marked(&self) -> HashSet<Vec<u8>> {
        self.flagged(|flags| flags[0] & ASSUME_UNCHANGED != 0)
    }

    fn flagged(&self, is_wanted: fn(&[u8]) -> bool) -> HashSet<Vec<u8>> {
        let mut names = HashSet::new();
        self.visit(|_, flags, name| {
            if is_wanted(&self.bytes[flags..]) {
                names.insert(name.to_vec());
            }
        });
        names
    }

    /// The names with that mark or skip-worktree.
    pub fn overlooked(&self) -> HashSet<Vec<u8>> {
        self.flagged(|flags| {
            flags[0] & ASSUME_UNCHANGED != 0 || (flags[0] & EXTENDED != 0 && flags[2] & SKIP_WORKTREE != 0)
        })
    }

    /// Sets or clears the mark of each chosen name. `false` if that changed nothing.
    pub fn mark(&mut self, marked: bool, is_chosen: impl Fn(&[u8]) -> bool) -> bool {
        let mut places = Vec::new();
        self.visit(|_, flags, name| {
            if (self.bytes[flags] & ASSUME_UNCHANGED != 0) != marked && is_chosen(name) {
                places.push(flags);
            }
        });
        places.iter().for_each(|&flags| self.bytes[flags] ^= ASSUME_UNCHANGED);
        if !places.is_empty() {
            self.bytes.truncate(self.bytes.len() - self.hash_bytes);
            let algorithm = if self.hash_bytes == 20 { &digest::SHA1_FOR_LEGACY_USE_ONLY } else { &digest::SHA256 };
            self.bytes.extend(digest::digest(algorithm, &self.bytes).as_ref());
        }
        !places.is_empty()
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

pub fn digest_of(path: &Path) -> Option<String> {
    Index::read(path).map(|index| index.digest())
}

fn variable_number(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_longer_than_any_path_is_refused() {
        let index = |length: usize| {
            let entry = [&[0; STAT_BYTES + 20][..], &[0x0f, 0xff, 0], &vec![b'a'; length], &[0]].concat();
            Index::parse([&b"DIRC\0\0\0\x04\0\0\0\x01"[..], &entry, &[0; 20]].concat())
        };
        assert!(index(MAX_NAME_BYTES).is_some());
        assert!(index(MAX_NAME_BYTES + 1).is_none());
    }
}

//! One file of git's index.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    ops::Range,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
};

use crate::{
    files::time::Time,
    git::{
        bytes::{Reader, push_number, push_variable_number},
        objects::blob_hash,
    },
};

const ASSUME_UNCHANGED: u64 = 0x8000;
const EXTENDED: u64 = 0x4000;
const STAGE: u64 = 0x3000;
const NAME_LENGTH: u64 = 0x0fff;
/// These two are in the extended flags.
const SKIP_WORKTREE: u64 = 0x4000;
const INTENT_TO_ADD: u64 = 0x2000;
const SUBMODULE: u64 = 0o160_000;
/// Times, device, inode, mode, owner, group and size.
const STATUS_BYTES: usize = 40;
const MODIFIED_SECONDS: Range<usize> = 8..12;
const MODIFIED_NANOSECONDS: Range<usize> = 12..16;
const MODE: Range<usize> = 24..28;
const SIZE: Range<usize> = 36..40;
/// No longer path can be opened. Version 4 could repeat a huge name in every entry, for a few bytes each.
const MAX_NAME_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    status: [u8; STATUS_BYTES],
    pub(super) hash: Vec<u8>,
    /// Without the length of the name.
    flags: u64,
    extended: u64,
    pub name: Vec<u8>,
}

impl IndexEntry {
    /// `previous` is the name before, in the version that gives only how a name differs from that.
    pub(super) fn read(reader: &mut Reader, hash_bytes: usize, previous: Option<&[u8]>) -> Option<Self> {
        let left = reader.0.len();
        let status = reader.take(STATUS_BYTES)?.try_into().ok()?;
        let hash = reader.take(hash_bytes)?.into();
        let flags = reader.number(2)?;
        let extended = if flags & EXTENDED == 0 { 0 } else { reader.number(2)? };
        let kept = match previous {
            Some(previous) => &previous[..previous.len().checked_sub(reader.variable_size()?)?],
            None => &[],
        };
        let name = [kept, reader.until_nul()?].concat();
        reader.take(if previous.is_some() { 1 } else { padding(left - reader.0.len()) })?;
        let is_whole = flags & NAME_LENGTH == NAME_LENGTH.min(name.len() as u64) && name.len() <= MAX_NAME_BYTES;
        is_whole.then_some(Self { status, hash, flags: flags & !NAME_LENGTH, extended, name })
    }

    pub(super) fn write(&self, out: &mut Vec<u8>, previous: Option<&[u8]>) {
        let start = out.len();
        out.extend(self.status);
        self.write_hash_and_flags(out);
        let mut kept = 0;
        if let Some(previous) = previous {
            kept = previous.iter().zip(&self.name).take_while(|(one, other)| one == other).count();
            push_variable_number(out, (previous.len() - kept) as u64);
        }
        out.extend(&self.name[kept..]);
        out.resize(out.len() + if previous.is_some() { 1 } else { padding(out.len() - start) }, 0);
    }

    fn write_hash_and_flags(&self, out: &mut Vec<u8>) {
        out.extend(&self.hash);
        push_number(out, self.flags | NAME_LENGTH.min(self.name.len() as u64), 2);
        if self.is_extended() {
            push_number(out, self.extended, 2);
        }
    }

    /// All but what it remembers of the file. Sets store digests of this.
    pub(super) fn meaning(&self) -> Vec<u8> {
        let mut bytes = self.status[MODE].to_vec();
        self.write_hash_and_flags(&mut bytes);
        bytes.extend(self.name.iter().chain(&[0]));
        bytes
    }

    /// What an index is sorted by.
    pub(super) fn key(&self) -> (&[u8], u64) {
        (&self.name, self.flags & STAGE)
    }

    fn field(&self, place: Range<usize>) -> u64 {
        Reader(&self.status[place]).number(4).unwrap_or_default()
    }

    pub(super) fn mode(&self) -> u64 {
        self.field(MODE)
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.name))
    }

    /// Whether it is one of these paths, or lies in one.
    pub fn is_within(&self, paths: &BTreeSet<&[u8]>) -> bool {
        let folders = self.name.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|(at, _)| &self.name[..at]);
        folders.chain([&self.name[..]]).any(|path| paths.contains(path))
    }

    pub fn hash(&self) -> String {
        ash_shared::hex(&self.hash)
    }

    /// Git checks a name as it adds it, and writes to whatever name it finds.
    pub(super) fn has_safe_name(&self) -> bool {
        let is_safe = |step: &[u8]| !matches!(step, b"" | b"." | b"..") && !step.eq_ignore_ascii_case(b".git");
        self.name.strip_suffix(b"/").unwrap_or(&self.name).split(|&byte| byte == b'/').all(is_safe)
    }

    pub(super) fn is_extended(&self) -> bool {
        self.flags & EXTENDED != 0
    }

    /// Whether it is assumed to be unchanged.
    pub fn is_marked(&self) -> bool {
        self.flags & ASSUME_UNCHANGED != 0
    }

    pub(super) fn toggle_mark(&mut self) {
        self.flags ^= ASSUME_UNCHANGED;
    }

    pub fn is_overlooked(&self) -> bool {
        self.is_marked() || self.extended & SKIP_WORKTREE != 0
    }

    pub fn is_in_conflict(&self) -> bool {
        self.flags & STAGE != 0
    }

    /// Whether its own repository must have its object.
    pub fn needs_object(&self, is_partial_clone: bool) -> bool {
        let excuses = INTENT_TO_ADD | if is_partial_clone { SKIP_WORKTREE } else { 0 };
        self.mode() != SUBMODULE && self.extended & excuses == 0
    }

    /// A size of zero makes git compare the content.
    pub(super) fn distrust_if_since(&mut self, second: i64) {
        if self.field(MODIFIED_SECONDS).cast_signed() >= second {
            self.status[SIZE].fill(0);
        }
    }

    /// Git notes a size of 0 where it does not trust the file's time.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a view needs it"))]
    pub fn may_have_size(&self, size: u64) -> bool {
        [0, size & u64::from(u32::MAX)].contains(&self.field(SIZE))
    }

    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a view needs it"))]
    pub fn has_time(&self, (seconds, nanoseconds): Time) -> bool {
        [self.field(MODIFIED_SECONDS), self.field(MODIFIED_NANOSECONDS)] == [seconds as u64, nanoseconds as u64]
    }

    /// Whether git would call the file unchanged. One that goes through a filter is known only by its size and time.
    pub fn matches(&self, file: &Path) -> bool {
        let remembered = [SIZE, MODIFIED_SECONDS, MODIFIED_NANOSECONDS].map(|place| self.field(place));
        let found = file.symlink_metadata().map(|it| [it.len(), it.mtime() as u64, it.mtime_nsec() as u64]);
        found.is_ok_and(|found| found == remembered) || blob_hash(file, self.hash.len()) == Some(self.hash())
    }
}

/// One to eight NULs, up to a multiple of eight bytes.
fn padding(length: usize) -> usize {
    8 - length % 8
}

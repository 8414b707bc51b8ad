//! Git's objects as files: whether one is what its name says, and adding some to a repository.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use aws_lc_rs::digest::{self, Context};
use flate2::bufread::ZlibDecoder;

use super::{bytes::Reader, folder};
use crate::files::{at, content, copy, disk, progress::Progress, time, tree};

const PACK_INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
const MAX_PACK_INDEX_BYTES: u64 = 1 << 30;
/// As in git.
const MAX_BORROWING_DEPTH: usize = 5;
const MAX_BORROWED: usize = 32;

/// A file that is to be one of a repository's objects, or a pack of them.
#[derive(Clone)]
pub struct ObjectFile {
    /// Its path within the git folder.
    pub name: PathBuf,
    pub file: PathBuf,
}

pub(super) fn hasher(hash_bytes: usize) -> Context {
    Context::new(if hash_bytes == 20 { &digest::SHA1_FOR_LEGACY_USE_ONLY } else { &digest::SHA256 })
}

fn hash_of(mut input: impl Read, hash_bytes: usize, progress: &Progress) -> io::Result<String> {
    let mut hash = hasher(hash_bytes);
    let mut buffer = [0; 16 << 10];
    loop {
        progress.go_on()?;
        match input.read(&mut buffer)? {
            0 => return Ok(ash_shared::hex(hash.finish().as_ref())),
            count => hash.update(&buffer[..count]),
        }
    }
}

/// Git trusts a loose object's name when it adds a file, so one with other content would take that file's place.
pub fn is_loose_object(file: &Path, hash: &str, progress: &Progress) -> bool {
    let Ok(file) = content::open(file) else { return false };
    let mut inflated = ZlibDecoder::new(BufReader::new(file));
    hash_of(&mut inflated, hash.len() / 2, progress).is_ok_and(|found| found == hash)
        && inflated.into_inner().fill_buf().is_ok_and(<[u8]>::is_empty)
}

pub fn is_large_file(file: &Path, hash: &str, progress: &Progress) -> bool {
    content::open(file).and_then(|file| hash_of(file, 32, progress)).is_ok_and(|found| found == hash)
}

/// The name that git would give a file's content, with no filter.
pub fn blob_hash(file: &Path, hash_bytes: usize) -> Option<String> {
    let file = content::open(file).ok()?;
    let header = format!("blob {}\0", file.metadata().ok().filter(|status| status.is_file())?.len());
    hash_of(header.as_bytes().chain(file), hash_bytes, &Progress::default()).ok()
}

/// The same, for a content in memory.
pub fn hash_of_blob(content: &[u8], hash_bytes: usize) -> String {
    let mut hash = hasher(hash_bytes);
    hash.update(format!("blob {}\0", content.len()).as_bytes());
    hash.update(content);
    ash_shared::hex(hash.finish().as_ref())
}

/// Every repository has it.
pub fn empty_tree(hash_bytes: usize) -> String {
    hash_of(&b"tree 0\0"[..], hash_bytes, &Progress::default()).unwrap_or_default()
}

pub fn is_pack_index(name: &Path) -> bool {
    name.extension().is_some_and(|ending| ending == "idx")
}

/// The hashes that a pack's index lists.
pub fn listed_in(index: &Path, hash_bytes: usize) -> Option<Vec<Vec<u8>>> {
    let bytes = content::read(index, MAX_PACK_INDEX_BYTES)?;
    let mut reader = Reader(bytes.strip_prefix(PACK_INDEX_HEADER)?);
    // The last of 256 running counts is the total.
    reader.take(255 * 4)?;
    let count = reader.size(4)?;
    Some(reader.take(count.checked_mul(hash_bytes)?)?.chunks(hash_bytes).map(Vec::from).collect())
}

/// Whether a file is one that git can read as the times of the objects that a pack's index lists.
pub fn are_times_of(file: &Path, index: &Path, hash_bytes: usize) -> bool {
    let header = [b"MTME\0\0\0\x01\0\0\0", &[if hash_bytes == 20 { 1 } else { 2 }][..]].concat();
    let bytes = content::read(file, MAX_PACK_INDEX_BYTES).unwrap_or_default();
    let count = listed_in(index, hash_bytes).map(|listed| listed.len());
    bytes.starts_with(&header) && count.is_some_and(|count| bytes.len() == header.len() + 4 * count + 2 * hash_bytes)
}

/// The folders of objects that this one names as its alternates, and theirs.
pub fn borrowed_from(objects: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut waiting = vec![(objects.to_owned(), 0)];
    while let Some((objects, depth)) = waiting.pop() {
        let listed = folder::text(&objects.join("info/alternates")).unwrap_or_default();
        for other in listed.lines().filter_map(|line| objects.join(line).canonicalize().ok()) {
            let is_new = other.ends_with("objects") && other != objects && !found.contains(&other);
            if is_new && depth < MAX_BORROWING_DEPTH && found.len() < MAX_BORROWED {
                found.push(other.clone());
                waiting.push((other, depth + 1));
            }
        }
    }
    found
}

/// The files beneath a folder that is laid out as a git folder.
pub fn files_in(folder: &Path) -> Vec<ObjectFile> {
    let mut files = Vec::new();
    tree::visit(folder, |path, status| {
        if let Some(name) = path.strip_prefix(folder).ok().filter(|_| status.is_file()) {
            files.push(ObjectFile { name: name.into(), file: path.into() });
        }
    });
    files
}

/// Gives the folder those that it lacks, each whole or not at all, and syncs them. It replaces nothing.
pub fn add(files: &[ObjectFile], git_folder: &Path) -> io::Result<()> {
    let mut files = Vec::from_iter(files);
    // Git takes a pack for whole once it has an index.
    files.sort_by_key(|object| is_pack_index(&object.name));
    let mut made = Vec::new();
    for ObjectFile { name, file } in files {
        let place = git_folder.join(name);
        let folder = place.parent().unwrap_or(git_folder);
        if place.symlink_metadata().is_err() {
            make_folder(folder)?;
            fs::hard_link(file, &place).or_else(|_| copy_whole(file, &place)).map_err(at(&place))?;
            // Whatever mode it was staged with.
            tree::set_mode(&place, (folder.metadata()?.mode() & 0o444) | 0o400).map_err(at(&place))?;
            made.extend(place.ancestors().take(3).map(Path::to_owned));
        }
        // As git does, so that its housekeeping spares an object that nothing names yet.
        let _ = disk::set_time(&place, time::time_of(SystemTime::now()));
    }
    made.sort();
    made.dedup();
    disk::sync(&made)
}

/// With the mode of the folder above, which a repository that is shared with a group needs.
fn make_folder(folder: &Path) -> io::Result<()> {
    let Some(above) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    make_folder(above)?;
    fs::create_dir_all(folder).and_then(|()| tree::set_mode(folder, above.metadata()?.mode())).map_err(at(folder))
}

fn copy_whole(file: &Path, place: &Path) -> io::Result<()> {
    // Git's housekeeping removes a file of this name that a crash has left.
    let temporary = place.with_file_name(format!("tmp_obj_{:016x}", fastrand::u64(..)));
    let copied = copy::file(file, &temporary)
        .and_then(|()| File::open(&temporary)?.sync_all())
        .and_then(|()| fs::rename(&temporary, place));
    copied.inspect_err(|_| _ = fs::remove_file(&temporary))
}

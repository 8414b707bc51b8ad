//! Reads and compares what files hold. A hole costs nothing, however large it is.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Read},
    ops::Range,
    os::unix::{
        ffi::OsStrExt,
        fs::{FileExt, MetadataExt, OpenOptionsExt},
    },
    path::Path,
};

use rustix::{
    fs::{SeekFrom, seek},
    io::Errno,
};
use sha2::{Digest, Sha256};

use super::progress::Progress;

/// Starts the digest of a large file, which leaves out each block of zeroes.
const BY_BLOCKS: &str = "blocks:";
const BLOCK: u64 = 64 << 10;
const LARGE: u64 = 4 << 20;

/// Follows no link, waits for no FIFO, and leaves the time of access alone where it may.
pub fn open(path: &Path) -> io::Result<File> {
    let with =
        |flags| OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | flags).open(path);
    #[cfg(target_os = "linux")]
    match with(libc::O_NOATIME) {
        // Only the owner may ask for that.
        Err(error) if error.raw_os_error() == Some(libc::EPERM) => {}
        opened => return opened,
    }
    with(0)
}

/// `None` unless it is a plain file of at most this size.
pub fn read(path: &Path, max_bytes: u64) -> Option<Vec<u8>> {
    let status = path.symlink_metadata().ok().filter(|status| status.is_file() && status.len() <= max_bytes)?;
    // With room to spare, the second read finds the end.
    let mut bytes = Vec::with_capacity(usize::try_from(status.len()).ok()? + 1);
    open(path).ok()?.take(max_bytes + 1).read_to_end(&mut bytes).ok()?;
    Some(bytes).filter(|bytes| bytes.len() as u64 <= max_bytes)
}

/// Of a file's content, a link's target, or a special file's type.
pub fn digest(path: &Path, progress: &Progress) -> io::Result<String> {
    let status = path.symlink_metadata()?;
    if status.is_symlink() {
        Ok(ash_shared::sha256(fs::read_link(path)?.as_os_str().as_bytes()))
    } else if status.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else if !status.is_file() {
        Ok(format!("special:{:o}:{}", status.mode() & !0o7777, status.rdev()))
    } else if status.len() > LARGE {
        digest_by_blocks(&open(path)?, progress)
    } else {
        digest_whole(open(path)?)
    }
}

/// A stored digest may be of the whole file, whatever its size.
pub fn matches(path: &Path, expected: &str, progress: &Progress) -> bool {
    let is_large = path.symlink_metadata().is_ok_and(|status| status.is_file() && status.len() > LARGE);
    let found = match is_large && !expected.starts_with(BY_BLOCKS) {
        true => open(path).and_then(digest_whole),
        false => digest(path, progress),
    };
    found.is_ok_and(|found| found == expected)
}

fn digest_whole(mut file: File) -> io::Result<String> {
    let mut hash = Sha256::new();
    let mut buffer = [0; 32 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(ash_shared::hex(&hash.finalize())),
            count => hash.update(&buffer[..count]),
        }
    }
}

/// The same for the same bytes, whether their zeroes are holes or not.
fn digest_by_blocks(file: &File, progress: &Progress) -> io::Result<String> {
    let length = file.metadata()?.len();
    let zeroes = vec![0; BLOCK as usize];
    let mut buffer = zeroes.clone();
    let mut hash = Sha256::new_with_prefix(length.to_le_bytes());
    let mut at = 0;
    while let Some(data) = next_data(file, at, length)? {
        at = data.start / BLOCK * BLOCK;
        while at < data.end {
            progress.go_on()?;
            let block = &mut buffer[..BLOCK.min(length - at) as usize];
            file.read_exact_at(block, at)?;
            if *block != zeroes[..block.len()] {
                hash.update(at.to_le_bytes());
                hash.update(block);
            }
            at += BLOCK;
        }
    }
    Ok(format!("{BY_BLOCKS}{}", ash_shared::hex(&hash.finalize())))
}

/// The first stretch from `at` on that is no hole. It moves the file's position.
pub fn next_data(file: &File, at: u64, length: u64) -> io::Result<Option<Range<u64>>> {
    let data = match seek(file, SeekFrom::Data(at)) {
        Ok(start) => start..seek(file, SeekFrom::Hole(start))?.min(length),
        Err(Errno::NXIO) => return Ok(None),
        // Its file system knows no holes.
        Err(Errno::INVAL) => at..length,
        Err(errno) => return Err(errno.into()),
    };
    Ok(Some(data).filter(|data| !data.is_empty()))
}

/// `false` too if either cannot be read.
pub fn is_same(one: &File, other: &File) -> bool {
    let compare = || {
        let length = one.metadata()?.len();
        let mut at = 0;
        loop {
            let found = [next_data(one, at, length)?, next_data(other, at, length)?];
            let Some(data) = found.into_iter().flatten().min_by_key(|data| data.start) else {
                return io::Result::Ok(other.metadata()?.len() == length);
            };
            at = data.end;
            if !are_alike(one, other, data, &Progress::default())? {
                return Ok(false);
            }
        }
    };
    compare().unwrap_or(false)
}

/// Whether `whole` is `start`, or that with more added to it.
pub fn begins_with(whole: &Path, start: &Path, progress: &Progress) -> io::Result<bool> {
    let start = open(start)?;
    are_alike(&open(whole)?, &start, 0..start.metadata()?.len(), progress)
}

/// `whole` may end before that part does.
fn are_alike(whole: &File, start: &File, part: Range<u64>, progress: &Progress) -> io::Result<bool> {
    let length = part.end;
    let mut one = vec![0; BLOCK as usize];
    let mut other = one.clone();
    for at in part.step_by(BLOCK as usize) {
        progress.go_on()?;
        let count = BLOCK.min(length - at) as usize;
        start.read_exact_at(&mut one[..count], at)?;
        if whole.read_exact_at(&mut other[..count], at).is_err() || one[..count] != other[..count] {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest_of(length: u64, writes: &[(u64, &[u8])]) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(length).unwrap();
        writes.iter().for_each(|(at, bytes)| file.as_file().write_all_at(bytes, *at).unwrap());
        digest(file.path(), &Progress::default()).unwrap()
    }

    #[test]
    fn holes_count_as_zeroes_and_are_not_read() {
        let length = 1 << 40;
        let far = 1 << 39;
        let sparse = digest_of(length, &[(far + 5, b"x")]);
        assert_eq!(digest_of(length, &[(7, &[0; 200_000]), (far - 70_000, &[0; 200_000]), (far + 5, b"x")]), sparse);
        assert_ne!(digest_of(length, &[(far + 5, b"y")]), sparse);
        assert_ne!(digest_of(length, &[(far + BLOCK + 5, b"x")]), sparse);
        assert_ne!(digest_of(length + 1, &[(far + 5, b"x")]), sparse);
        assert_ne!(digest_of(length + 1, &[(length, b"x")]), digest_of(length + 1, &[]));
    }

    #[test]
    fn a_large_file_matches_a_digest_of_either_kind() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bytes = vec![7; LARGE as usize + 1];
        fs::write(&file, &bytes).unwrap();
        let has = |expected: &str| matches(file.path(), expected, &Progress::default());
        assert!(has(&ash_shared::sha256(&bytes)) && has(&digest_of(LARGE + 1, &[(0, &bytes)])));
        assert!(!has(&ash_shared::sha256(&bytes[1..])) && !has(&digest_of(LARGE + 1, &[(0, &bytes[1..])])));
    }

    #[test]
    fn a_cancelled_digest_stops() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let progress = Progress::default();
        fs::write(&file, vec![7; LARGE as usize + 1]).unwrap();
        progress.cancel();
        assert!(digest(file.path(), &progress).is_err());
    }
}

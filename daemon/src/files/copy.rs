//! Copies files to another file system, as like the originals as this user can make them.

use std::{
    collections::HashMap,
    fs::{self, File, Metadata},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::{MetadataExt, symlink},
    path::{Path, PathBuf},
};

use nix::sys::stat::{Mode, SFlag, mknod};

use super::{
    at, content, disk, time,
    tree::{set_mode, with_access},
};

/// Names of one file stay so among all that it copies.
#[derive(Default)]
pub struct Copier {
    /// The first copy of each device and inode that has several names.
    copies: HashMap<(u64, u64), PathBuf>,
    /// Nothing of this is synced yet.
    pub made: Vec<PathBuf>,
}

impl Copier {
    /// A file, or a folder with all that it holds.
    pub fn tree(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let status = from.symlink_metadata().map_err(at(from))?;
        if !status.is_dir() && status.nlink() > 1 {
            let first = self.copies.entry((status.dev(), status.ino())).or_insert_with(|| to.into());
            if first != to && fs::hard_link(first, to).is_ok() {
                return Ok(());
            }
        }
        with_access(from, &status, || self.fill(from, to, &status))?;
        self.finish(from, to, &status)
    }

    /// A folder with nothing in it.
    pub fn empty_folder(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let status = from.symlink_metadata().map_err(at(from))?;
        fs::create_dir(to).map_err(at(to))?;
        self.finish(from, to, &status)
    }

    fn fill(&mut self, from: &Path, to: &Path, status: &Metadata) -> io::Result<()> {
        if status.is_dir() {
            fs::create_dir(to).map_err(at(to))?;
            for entry in fs::read_dir(from).map_err(at(from))? {
                let entry = entry?;
                self.tree(&entry.path(), &to.join(entry.file_name()))?;
            }
            Ok(())
        } else if status.is_symlink() {
            symlink(fs::read_link(from)?, to).map_err(at(to))
        } else if status.is_file() {
            file(from, to).map_err(at(to))
        } else {
            let kind = SFlag::from_bits_truncate(status.mode() as libc::mode_t);
            mknod(to, kind, Mode::empty(), status.rdev() as libc::dev_t).map_err(|errno| at(to)(errno.into()))
        }
    }

    fn finish(&mut self, from: &Path, to: &Path, status: &Metadata) -> io::Result<()> {
        disk::inherit(from, to);
        disk::set_time(to, time::modified(status)).map_err(at(to))?;
        self.made.push(to.into());
        if status.is_symlink() { Ok(()) } else { set_mode(to, status.mode()).map_err(at(to)) }
    }
}

/// Only the content, with its holes.
pub fn file(from: &Path, to: &Path) -> io::Result<()> {
    content(&content::open(from)?, &File::create_new(to)?)
}

/// Into an empty file. Linux shares the blocks if the file system can.
pub fn content(mut source: &File, mut copy: &File) -> io::Result<()> {
    let length = source.metadata()?.len();
    let mut at = 0;
    while let Some(data) = content::next_data(source, at, length)? {
        source.seek(SeekFrom::Start(data.start))?;
        copy.seek(SeekFrom::Start(data.start))?;
        io::copy(&mut source.take(data.end - data.start), &mut copy)?;
        at = data.end;
    }
    copy.set_len(length)
}

/// An overlay copies a file a megabyte at a time, which fills the holes near its data. This makes them again, wherever
/// `copy` still has only zeroes. A file system that cannot is no error.
#[cfg(target_os = "linux")]
pub fn restore_holes(original: &Path, copy: &Path) -> io::Result<()> {
    use std::os::unix::fs::FileExt;

    use rustix::fs::{FallocateFlags, fallocate};

    const BLOCK: u64 = 4096;
    let original = content::open(original)?;
    let copy = File::options().read(true).write(true).open(copy)?;
    let status = copy.metadata()?;
    let length = status.len().min(original.metadata()?.len());
    let mut block = [0; BLOCK as usize];
    let mut at = 0;
    while let Some(data) = content::next_data(&copy, at, length)? {
        at = data.start.next_multiple_of(BLOCK);
        while at + BLOCK <= data.end {
            match content::next_data(&original, at, length)? {
                Some(own) if own.start < at + BLOCK => at = own.end.next_multiple_of(BLOCK),
                _ => {
                    if copy.read_exact_at(&mut block, at).is_ok() && block == [0; BLOCK as usize] {
                        let _ = fallocate(&copy, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, at, BLOCK);
                    }
                    at += BLOCK;
                }
            }
        }
        at = at.max(data.end);
    }
    copy.set_modified(status.modified()?)
}

#[cfg(not(target_os = "linux"))]
pub fn restore_holes(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}

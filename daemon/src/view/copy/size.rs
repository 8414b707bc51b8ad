//! Measures what a first copy would take, before any of it is made.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::{
    listing::MAX_DEPTH,
    sources::{Lower, Sources},
};
use crate::{
    domain::size,
    files::{open_folder::OpenFolder, progress::Progress},
    view::by_product,
};

/// Each call looks at every one.
pub const MAX_FILES: u64 = 500_000;

#[derive(Debug, thiserror::Error)]
#[error("{} is too large to copy: {limit}", root.display())]
pub struct TooLarge {
    pub root: PathBuf,
    limit: String,
}

impl TooLarge {
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub files: u64,
    pub bytes: u64,
}

/// For all of a view's copies together.
#[derive(Clone, Copy)]
pub struct Bound {
    pub max_bytes: u64,
    pub used: Size,
}

impl Bound {
    /// `files` are the bytes of each.
    pub fn take(&mut self, files: impl IntoIterator<Item = u64>, root: &Path) -> io::Result<()> {
        for bytes in files {
            self.used.files += 1;
            self.used.bytes += bytes;
        }
        let limit = if self.used.files > MAX_FILES {
            format!("it has over {MAX_FILES} files")
        } else if self.used.bytes > self.max_bytes {
            format!("it holds over {} (sandbox.max_copy_bytes)", size(self.max_bytes))
        } else {
            return Ok(());
        };
        Err(io::Error::other(TooLarge { root: root.into(), limit }))
    }
}

pub struct Measured {
    pub size: Size,
    /// The build folders that must stay out for the rest to fit.
    pub left_out: Vec<OsString>,
}

/// `free` is the room on the disk. A copy takes no more than half of that.
pub fn measure(root: &Path, sources: &Sources, bound: Bound, free: u64, progress: &Progress) -> io::Result<Measured> {
    let try_with = |left_out| {
        let mut walk = Walk { root, sources, bound, left_out, progress };
        walk.folder(root, &OpenFolder::open(root)?, 0)?;
        let size =
            Size { files: walk.bound.used.files - bound.used.files, bytes: walk.bound.used.bytes - bound.used.bytes };
        if size.bytes > free / 2 {
            let limit =
                format!("it holds {}, and the disk of ASH_HOME has {} free", self::size(size.bytes), self::size(free));
            return Err(io::Error::other(TooLarge { root: root.into(), limit }));
        }
        Ok(Measured { size, left_out: walk.left_out.unwrap_or_default() })
    };
    match try_with(None) {
        Err(error) if TooLarge::of(&error).is_some() => try_with(Some(Vec::new())),
        measured => measured,
    }
}

struct Walk<'a> {
    root: &'a Path,
    sources: &'a Sources<'a>,
    bound: Bound,
    /// `None` if nothing is to be left out.
    left_out: Option<Vec<OsString>>,
    progress: &'a Progress,
}

impl Walk<'_> {
    fn folder(&mut self, path: &Path, real: &OpenFolder, depth: usize) -> io::Result<()> {
        self.progress.go_on()?;
        for (name, source) in self.sources.within(path, Some(real), None).unwrap_or_default() {
            let (Some(Lower::Real(status)), false) = (source.lower, source.is_blank) else { continue };
            self.bound.take([status.bytes], self.root)?;
            if !status.is_folder() || depth == MAX_DEPTH {
                continue;
            }
            let path = path.join(&name);
            if let Some(left_out) = self.left_out.as_mut().filter(|_| by_product::is_staged(&path, &path)) {
                left_out.push(path.into());
            } else if let Ok(inner) = real.enter(&name) {
                self.folder(&path, &inner, depth + 1)?;
            }
        }
        Ok(())
    }
}

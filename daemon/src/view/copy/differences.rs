//! Finds what differs between a copy and its listing. It changes neither.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::Path,
};

use rayon::prelude::*;

use super::listing::{Doubt, Entry, MAX_DEPTH, Role};
use crate::files::{open_folder::OpenFolder, status::Status};

pub struct Difference {
    pub name: OsString,
    /// `None` if it is gone.
    pub now: Option<Status>,
    /// Whether it is the listed file or folder, changed in place.
    pub is_same_file: bool,
    /// Of a folder. In a new one, everything differs.
    pub inner: Vec<Difference>,
}

/// What is done with a folder that its owner cannot list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closed {
    /// For a moment. A process that changes its mode just then would see that undone.
    Opened,
    PassedOver,
}

/// For the entry with this name in `above`, which has this status now.
pub fn of(
    above: &OpenFolder,
    name: &OsStr,
    now: Status,
    listed: Option<&Entry>,
    depth: usize,
    closed: Closed,
) -> io::Result<Option<Difference>> {
    let same = listed.filter(|listed| listed.status.identity == now.identity && listed.status.kind() == now.kind());
    let is_still_closed = |listed: &Entry| {
        !matches!(listed.role, Role::Real | Role::Staged)
            && now.mode & 0o777 == 0
            && listed.status.changed == now.changed
    };
    let mut inner = Vec::new();
    let may_enter = closed == Closed::Opened || now.mode & 0o500 == 0o500;
    if now.is_folder() && may_enter && depth < MAX_DEPTH && !same.is_some_and(is_still_closed) {
        match above.with_bits(name, &now, 0o500, || within(&above.enter(name)?, same, depth + 1, closed)) {
            // A process is just moving it. The next look finds what has become of it.
            Err(error) if has_moved(&error) => return Ok(None),
            found => inner = found?,
        }
    }
    let is_sure = |listed: &Entry| listed.role != Role::Staged || listed.doubt == Doubt::None;
    if inner.is_empty() && same.is_some_and(|listed| now.is_as(&listed.status) && is_sure(listed)) {
        return Ok(None);
    }
    Ok(Some(Difference { name: name.into(), now: Some(now), is_same_file: same.is_some(), inner }))
}

fn within(folder: &OpenFolder, listed: Option<&Entry>, depth: usize, closed: Closed) -> io::Result<Vec<Difference>> {
    let mut differences = Vec::new();
    let mut names = folder.list()?;
    names.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    for name in listed.iter().flat_map(|listed| listed.entries.keys()) {
        if names.binary_search_by(|(other, _)| other.cmp(name)).is_err() {
            differences.push(Difference { name: name.clone(), now: None, is_same_file: false, inner: Vec::new() });
        }
    }
    let compare = |(name, now): &(OsString, Status)| {
        of(folder, name, *now, listed.and_then(|listed| listed.entries.get(name)), depth, closed).transpose()
    };
    let (folders, files): (Vec<_>, Vec<_>) = names.into_iter().partition(|(_, now)| now.is_folder());
    differences.extend(files.iter().filter_map(compare).collect::<io::Result<Vec<_>>>()?);
    differences.extend(folders.par_iter().filter_map(compare).collect::<io::Result<Vec<_>>>()?);
    Ok(differences)
}

/// Whether a name no longer leads to the kind of thing that it did.
pub fn has_moved(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        || matches!(error.raw_os_error(), Some(libc::ELOOP | libc::EINVAL | libc::ENXIO))
}

impl Difference {
    /// Calls `see` for it, and for each beneath it. `path` is its own.
    pub fn visit(&self, path: &Path, see: &mut impl FnMut(&Path, &Self)) {
        see(path, self);
        self.inner.iter().for_each(|inner| inner.visit(&path.join(&inner.name), see));
    }
}

//! Brings a copy up to date with the real files and with what is staged. It touches only what has changed.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rustix::fs::{CWD, FileType};

use super::{
    differences::has_moved,
    listing::{Entries, Entry, MAX_DEPTH, Origin, Role, staged_version, stamp, version},
    size::Bound,
    sources::{Lower, Source, Sources},
};
use crate::{
    exec::namespace::hard_links::HardLinks,
    files::{
        acl, content,
        open_folder::OpenFolder,
        progress::Progress,
        status::{Identity, Status},
        time::{TICK, Time, time_of},
    },
    view::overlay::{Overlay, marks},
};

pub struct Refresh<'a> {
    pub root: &'a Path,
    pub upper: &'a Path,
    pub overlay: &'a Overlay,
    pub hard_links: &'a HardLinks,
    pub sources: &'a Sources<'a>,
    pub bound: &'a mut Bound,
    pub progress: &'a Progress,
    /// Whether a process may be changing the copy.
    pub is_in_use: bool,
    /// Runs before the first change, and is then `None`.
    pub before_changing: Option<&'a dyn Fn() -> io::Result<()>>,
    /// The names in the copy of each file with several, by the identity of what it is made from.
    pub linked: HashMap<Identity, Vec<PathBuf>>,
    /// The real files that could not be copied.
    pub uncopied: Vec<PathBuf>,
    /// Counts each entry that is made or removed.
    pub changes: u64,
}

/// One folder, wherever it is.
#[derive(Clone, Copy)]
struct Folders<'a> {
    path: &'a Path,
    real: Option<&'a OpenFolder>,
    staged: Option<&'a OpenFolder>,
    copy: &'a OpenFolder,
    top: &'a OpenFolder,
    depth: usize,
}

/// What an entry is to look like.
#[derive(Clone, Copy)]
struct Look {
    mode: u32,
    modified: Time,
}

impl Look {
    const CLOSED: Self = Self { mode: 0, modified: (0, 0) };

    fn of(status: &Status) -> Self {
        Self { mode: status.mode, modified: status.modified }
    }
}

impl Refresh<'_> {
    /// The copy is the entry `name` of `above`, and `top` lists it.
    pub fn layer(&mut self, above: &OpenFolder, name: &OsStr, top: &mut Entry) -> io::Result<()> {
        let real = OpenFolder::open(self.root)?;
        let upper = Status::at(CWD, self.upper.as_os_str())?;
        let uppers = OpenFolder::open(self.upper.parent().unwrap_or(self.upper))?;
        let upper_name = self.upper.file_name().unwrap_or_default();
        uppers.with_bits(upper_name, &upper, 0o500, || {
            let staged = uppers.enter(upper_name)?;
            above.with_bits(name, &top.status.clone(), 0o700, || {
                let copy = above.enter(name)?;
                copy.copy_acls_of(&staged)?;
                let path = self.root;
                self.entries(
                    Folders { path, real: Some(&real), staged: Some(&staged), copy: &copy, top: &copy, depth: 1 },
                    &mut top.entries,
                )?;
                self.list_linked_files_anew(&copy, top);
                io::Result::Ok(())
            })
        })?;
        self.finish_folder(above, name, top, Look::of(&upper), true)
    }

    /// A new name changes the file under all the others.
    fn list_linked_files_anew(&mut self, copy: &OpenFolder, top: &mut Entry) {
        for inner in self.linked.values().filter(|names| names.len() > 1).flatten() {
            let status = || copy.descend(inner.parent()?).ok()?.status(inner.file_name()?).ok();
            if let Some((entry, status)) = top.inner_mut(inner).zip(status()) {
                entry.status = status;
            }
        }
    }

    fn begin_change(&mut self) -> io::Result<()> {
        self.changes += 1;
        self.before_changing.take().map_or(Ok(()), |prepare| prepare())
    }

    fn entries(&mut self, at: Folders, entries: &mut Entries) -> io::Result<()> {
        let sources = self.sources.within(at.path, at.real, at.staged)?;
        for name in Vec::from_iter(entries.keys().filter(|name| !sources.contains_key(*name)).cloned()) {
            self.clear(at, &name, entries)?;
        }
        for (name, source) in &sources {
            let bytes = if let Some(Lower::Real(real)) = &source.lower { real.bytes } else { 0 };
            if source.staged.is_none() {
                self.bound.take(bytes, self.root)?;
            }
            let done = match source.is_folder() {
                true => self.folder(at, name, source, entries),
                false => self.file(at, name, source, entries),
            };
            match done {
                // The user or a process is just changing it. The next look finds what has become of it.
                Err(error) if has_moved(&error) => {}
                Err(error) if self.is_in_use && error.kind() == io::ErrorKind::AlreadyExists => {}
                done => done?,
            }
        }
        Ok(())
    }

    /// `false` if it stays, as a process has changed it since it was last collected.
    fn clear(&mut self, at: Folders, name: &OsStr, entries: &mut Entries) -> io::Result<bool> {
        self.progress.go_on()?;
        self.progress.advance();
        self.begin_change()?;
        let Some(entry) = entries.get(name) else { return Ok(true) };
        // Its change time may be that of the removal of another of its names.
        let is_as_listed = |now: Status| Status { changed: entry.status.changed, ..now }.is_as(&entry.status);
        if self.is_in_use && entry.role != Role::Blank && !at.copy.status(name).is_ok_and(is_as_listed) {
            return Ok(false);
        }
        at.copy.remove(name)?;
        entries.remove(name);
        Ok(true)
    }

    fn folder(&mut self, at: Folders, name: &OsStr, source: &Source, entries: &mut Entries) -> io::Result<()> {
        match source.staged.zip(at.staged).filter(|_| !source.is_blank) {
            Some((status, above)) => above.with_bits(name, &status, 0o500, || {
                self.folder_with(at, name, source, Some(&above.enter(name)?), entries)
            }),
            None => self.folder_with(at, name, source, None, entries),
        }
    }

    fn folder_with(
        &mut self,
        at: Folders,
        name: &OsStr,
        source: &Source,
        staged: Option<&OpenFolder>,
        entries: &mut Entries,
    ) -> io::Result<()> {
        let path = at.path.join(name);
        let lower =
            source.lower.as_ref().filter(|lower| lower.is_folder() && !staged.is_some_and(marks::is_open_opaque));
        let enter_real = || at.real.filter(|_| at.depth < MAX_DEPTH).and_then(|real| real.enter(name).ok());
        let can_list = |real: &OpenFolder| real.status(".".as_ref()).is_ok();
        let (role, real, look) = match lower {
            _ if source.is_blank => (Role::Blank, None, Look::CLOSED),
            Some(Lower::Cover(cover)) if cover.is_closed() => {
                (Role::Shown, None, Look { mode: 0, modified: time_of(cover.modified) })
            }
            Some(Lower::Cover(_) | Lower::Real(_)) => match enter_real().filter(can_list) {
                Some(real) => {
                    let look = Look::of(&real.status(".".as_ref())?);
                    (Role::Real, Some(real), look)
                }
                None => (Role::Uncopied, None, Look::CLOSED),
            },
            Some(Lower::Replacement(_)) | None => (Role::Staged, None, Look::CLOSED),
        };
        let look = source.staged.filter(|_| !source.is_blank).map_or(look, |staged| Look::of(&staged));
        if !entries.get(name).is_some_and(|entry| entry.status.is_folder()) {
            if !self.clear(at, name, entries)? {
                return Ok(());
            }
            let made = at.copy.create_folder(name)?;
            entries.insert(name.into(), Entry::new(role, 0, made.status(".".as_ref())?));
        }
        let Some(entry) = entries.get_mut(name) else { return Ok(()) };
        let origin = staged.and_then(marks::open_real_path).filter(|_| role == Role::Staged);
        entry.origin = origin.map(|path| Origin { path, role: Role::Real, stamp: stamp(&entry.status) }.into());
        entry.role = role;
        if role == Role::Uncopied {
            self.uncopied.push(path.clone());
        }
        let changes_before = self.changes;
        let rights = real.as_ref().and_then(|real| real.status(".".as_ref()).ok()).map(|real| real.changed);
        let has_new_rights = std::mem::replace(&mut entry.version, version(rights)) != version(rights);
        if real.is_some() || staged.is_some() || !entry.entries.is_empty() {
            at.copy.with_bits(name, &entry.status.clone(), 0o700, || {
                let copy = at.copy.enter(name)?;
                if let Some(original) = staged.or(real.as_ref()).filter(|_| has_new_rights) {
                    self.begin_change()?;
                    copy.copy_acls_of(original)?;
                }
                let inner =
                    Folders { path: &path, real: real.as_ref(), staged, copy: &copy, depth: at.depth + 1, ..at };
                self.entries(inner, &mut entry.entries)
            })?;
        }
        self.finish_folder(at.copy, name, entry, look, self.changes != changes_before)
    }

    fn finish_folder(
        &mut self,
        above: &OpenFolder,
        name: &OsStr,
        entry: &mut Entry,
        look: Look,
        may_have_changed: bool,
    ) -> io::Result<()> {
        let looks_so = |status: &Status| (status.mode ^ look.mode) & 0o7777 == 0 && status.modified == look.modified;
        if looks_so(&entry.status) && (!may_have_changed || looks_so(&above.status(name)?)) {
            return Ok(());
        }
        self.begin_change()?;
        above.set_mode(name, look.mode)?;
        above.set_time(name, look.modified)?;
        entry.status = Status { identity: entry.status.identity, ..above.status(name)? };
        Ok(())
    }

    fn file(&mut self, at: Folders, name: &OsStr, source: &Source, entries: &mut Entries) -> io::Result<()> {
        let real = || at.real.and_then(|real| real.status(name).ok());
        let wanted = match (&source.staged, &source.lower) {
            _ if source.is_blank => version("blank"),
            (Some(staged), _) => staged_version(staged),
            (None, Some(Lower::Real(real))) => real_version(real),
            (None, Some(Lower::Cover(cover))) => {
                version((cover.modified, cover.size, cover.stand_in.as_ref().map(|it| (&it.digest, it.as_of))))
            }
            (None, Some(Lower::Replacement(file))) => version((file, Status::at(CWD, file.as_os_str())?.modified)),
            (None, None) => return Ok(()),
        };
        if let Some(entry) = entries.get(name).filter(|entry| wanted != 0 && entry.version == wanted) {
            if entry.role == Role::Uncopied {
                self.uncopied.push(at.path.join(name));
            }
            return Ok(());
        }
        if !self.clear(at, name, entries)? {
            return Ok(());
        }
        let mut origin = None;
        let role = match (source.staged.zip(at.staged), source.lower.as_ref().zip(at.real)) {
            _ if source.is_blank => make_closed(at.copy, name, 0, (0, 0)).map(|()| Role::Blank)?,
            (Some((status, staged)), _) => {
                origin = self.copy_staged(at, name, staged, &status)?;
                Role::Staged
            }
            (None, Some((Lower::Real(status), real))) => self.copy_real(at, name, real, status)?,
            (None, Some((Lower::Cover(cover), _))) => {
                let modified = time_of(cover.modified);
                match &cover.stand_in {
                    Some(stand_in) => {
                        let look = Look { mode: real().map_or(0o600, |real| real.mode), modified };
                        make_copy(at.copy, name, &content::open(&stand_in.content)?, look)?;
                    }
                    None => make_closed(at.copy, name, cover.size, modified)?,
                }
                Role::Shown
            }
            (None, Some((Lower::Replacement(file), _))) => {
                let like = real().map_or_else(|| Status::at(CWD, file.as_os_str()), Ok)?;
                make_copy(at.copy, name, &content::open(file)?, Look::of(&like)).map(|()| Role::Shown)?
            }
            (None, None) => return Ok(()),
        };
        let entry = Entry::new(role, wanted, at.copy.status(name)?);
        entries.insert(name.into(), Entry { origin: origin.map(Box::new), ..entry });
        Ok(())
    }

    fn copy_real(&mut self, at: Folders, name: &OsStr, real: &OpenFolder, status: &Status) -> io::Result<Role> {
        match self.copy_like(at, name, real, status) {
            Ok(()) if status.has_several_names() => Ok(Role::Linked),
            Ok(()) => Ok(Role::Real),
            Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) => {
                self.uncopied.push(at.path.join(name));
                make_closed(at.copy, name, status.size, status.modified).map(|()| Role::Uncopied)
            }
            Err(error) => Err(error),
        }
    }

    /// Returns what it began as, if the view has marked that.
    fn copy_staged(
        &mut self,
        at: Folders,
        name: &OsStr,
        staged: &OpenFolder,
        status: &Status,
    ) -> io::Result<Option<Origin>> {
        let path = at.path.join(name);
        let file = self.upper.join(path.strip_prefix(self.root).unwrap_or(&path));
        let details = file.symlink_metadata().ok();
        if let Some(moved) = details.as_ref().and_then(|details| self.overlay.moved_from(&file, details)) {
            let is_open = self.overlay.may_have_moved(&moved) && self.overlay.record.cover_at(&moved).is_none();
            let Some(real) = Status::at(CWD, moved.as_os_str()).ok().filter(|real| is_open && real.is_file()) else {
                make_closed(at.copy, name, status.size, status.modified)?;
                return Ok(Some(Origin { path: moved, role: Role::Uncopied, stamp: stamp(status) }));
            };
            make_copy(at.copy, name, &content::open(&moved)?, Look::of(&real))?;
            let role = if real.has_several_names() { Role::Linked } else { Role::Real };
            return Ok(Some(Origin { path: moved, role, stamp: stamp(&real) }));
        }
        let bits = if status.is_file() { 0o400 } else { 0 };
        staged.with_bits(name, status, bits, || self.copy_like(at, name, staged, status))?;
        let linked = details.and_then(|details| Some(self.hard_links.copy(&details)?.origin.clone()));
        Ok(linked.map(|name| Origin { path: name.path, role: Role::Linked, stamp: name.stamp }))
    }

    fn copy_like(&mut self, at: Folders, name: &OsStr, from: &OpenFolder, status: &Status) -> io::Result<()> {
        if status.has_several_names() {
            let names = self.linked.entry(status.identity).or_default();
            let is_linked = names.first().is_some_and(|first| at.copy.create_hard_link(name, at.top, first).is_ok());
            if !is_linked {
                make_copy(at.copy, name, &from.read(name)?, Look::of(status))?;
            }
            names.push(at.path.strip_prefix(self.root).unwrap_or(at.path).join(name));
            return Ok(());
        }
        match status.kind() {
            FileType::RegularFile => return make_copy(at.copy, name, &from.read(name)?, Look::of(status)),
            FileType::Symlink => at.copy.create_link(name, &from.read_link(name)?)?,
            FileType::Fifo => at.copy.create_pipe(name, status.mode)?,
            _ => return Err(io::ErrorKind::Unsupported.into()),
        }
        at.copy.set_time(name, status.modified)
    }
}

/// Zero for one that could change again with no new time to show for it.
fn real_version(real: &Status) -> u64 {
    let lag = if real.changed.1 == 0 { Duration::from_secs(2) } else { TICK };
    if real.changed >= time_of(SystemTime::now() - lag) && real.changed <= time_of(SystemTime::now() + lag) {
        return 0;
    }
    version((real.identity, real.mode, real.size, real.modified, real.changed))
}

fn make_copy(folder: &OpenFolder, name: &OsStr, source: &File, look: Look) -> io::Result<()> {
    let copy = folder.create_copy(name, source)?;
    acl::copy_open(source, &copy);
    finish(folder, name, &copy, look)
}

fn make_closed(folder: &OpenFolder, name: &OsStr, size: u64, modified: Time) -> io::Result<()> {
    let file = folder.create(name)?;
    file.set_len(size)?;
    finish(folder, name, &file, Look { mode: 0, modified })
}

fn finish(folder: &OpenFolder, name: &OsStr, file: &File, look: Look) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(look.mode & 0o7777))?;
    folder.set_time(name, look.modified)
}

//! Makes the entries of a copy that are no folders.

use std::{
    ffi::OsStr,
    fs::{File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    time::{Duration, SystemTime},
};

use rustix::fs::{CWD, FileType};

use super::work::{Folders, Look, Refresh};
use crate::{
    domain::locked,
    files::{
        acl, content,
        open_folder::OpenFolder,
        status::Status,
        time::{TICK, Time, time_of},
    },
    view::copy::{
        attributes,
        listing::{Doubt, Entries, Entry, Origin, Role, real_version, staged_version, stamp, version},
        sources::{Lower, Source},
    },
};

impl Refresh<'_> {
    pub(super) fn file(&self, at: Folders, name: &OsStr, source: &Source, entries: &mut Entries) -> io::Result<()> {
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
        let is_sure = |entry: &Entry| entry.role == Role::Staged || entry.doubt == Doubt::None;
        if let Some(entry) = entries.get(name).filter(|entry| entry.version == wanted && is_sure(entry)) {
            if entry.role == Role::Uncopied {
                self.note_uncopied(at.path.join(name));
            }
            return Ok(());
        }
        let has_writer = |folder: &OpenFolder| folder.read(name).is_ok_and(|file| self.writers.has_one_for(&file));
        // What that process goes on to write would be lost.
        if self.is_in_use && source.real_bytes().is_some() && has_writer(at.copy) {
            if entries.get(name).is_some_and(|entry| entry.version != wanted) {
                locked(&self.notes).held.push(at.path.join(name));
            }
            return Ok(());
        }
        if !self.clear(at, name, entries.get(name))? {
            return Ok(());
        }
        entries.remove(name);
        let doubt = match (&source.lower, at.real) {
            _ if source.real_bytes().is_none() => Doubt::None,
            (Some(Lower::Real(status)), Some(real)) if status.is_file() && has_writer(real) => Doubt::HasWriter,
            (Some(Lower::Real(status)), _) if is_recent(status) => Doubt::IsRecent,
            _ => Doubt::None,
        };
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
        entries.insert(name.into(), Entry { origin: origin.map(Box::new), doubt, ..entry });
        Ok(())
    }

    fn copy_real(&self, at: Folders, name: &OsStr, real: &OpenFolder, status: &Status) -> io::Result<Role> {
        match self.copy_like(at, name, real, status) {
            Ok(()) if status.has_several_names() => Ok(Role::Linked),
            Ok(()) => Ok(Role::Real),
            Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) => {
                self.note_uncopied(at.path.join(name));
                make_closed(at.copy, name, status.size, status.modified).map(|()| Role::Uncopied)
            }
            Err(error) => Err(error),
        }
    }

    /// Returns what it began as, if the view has marked that.
    fn copy_staged(
        &self,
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

    fn copy_like(&self, at: Folders, name: &OsStr, from: &OpenFolder, status: &Status) -> io::Result<()> {
        if status.has_several_names() {
            let mut linked = locked(&self.linked);
            let names = linked.entry(status.identity).or_default();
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
            #[cfg(target_os = "linux")]
            FileType::Socket => at.copy.create_dead_socket(name, status.mode)?,
            FileType::Fifo => at.copy.create_pipe(name, status.mode)?,
            _ => return Err(io::ErrorKind::Unsupported.into()),
        }
        at.copy.set_time(name, status.modified)
    }
}

fn is_recent(real: &Status) -> bool {
    // Some file systems keep only whole seconds, or every second one.
    let lag = if real.changed.1 == 0 { Duration::from_secs(2) } else { TICK };
    let now = SystemTime::now();
    (time_of(now - lag)..=time_of(now + lag)).contains(&real.changed)
}

fn make_copy(folder: &OpenFolder, name: &OsStr, source: &File, look: Look) -> io::Result<()> {
    let copy = folder.create_copy(name, source)?;
    attributes::pass_on(source, &copy);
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

//! The walk of a refresh.

use std::{ffi::OsStr, io};

use rayon::prelude::*;
use rustix::fs::CWD;

use super::work::{Folders, Look, Refresh};
use crate::{
    domain::locked,
    files::{open_folder::OpenFolder, status::Status, time::time_of},
    view::{
        copy::{
            differences::has_moved,
            listing::{Entries, Entry, MAX_DEPTH, Origin, Role, stamp, version},
            sources::{Lower, Source},
        },
        overlay::marks,
    },
};

/// What a folder shows of what is not staged.
struct Beneath {
    role: Role,
    real: Option<(OpenFolder, Status)>,
    look: Look,
}

impl Refresh<'_> {
    /// The copy is the entry `name` of `above`, and `top` lists it.
    pub fn layer(&self, above: &OpenFolder, name: &OsStr, top: &mut Entry) -> io::Result<()> {
        let real = OpenFolder::open(self.root)?;
        let upper = Status::at(CWD, self.upper.as_os_str())?;
        let uppers = OpenFolder::open(self.upper.parent().unwrap_or(self.upper))?;
        let upper_name = self.upper.file_name().unwrap_or_default();
        let listed = top.status;
        let filled = uppers.with_bits(upper_name, &upper, 0o500, || {
            let staged = uppers.enter(upper_name)?;
            above.with_bits(name, &listed, 0o700, || {
                let copy = above.enter(name)?;
                copy.copy_acls_of(&staged)?;
                let at = Folders {
                    path: self.root,
                    real: Some(&real),
                    staged: Some(&staged),
                    copy: &copy,
                    top: &copy,
                    depth: 1,
                };
                let filled = self.entries(at, &mut top.entries);
                self.list_linked_files_anew(&copy, top);
                filled
            })
        });
        filled.and(self.finish_folder(above, name, top, Look::of(&upper)))
    }

    /// A new name changes the file under all the others.
    fn list_linked_files_anew(&self, copy: &OpenFolder, top: &mut Entry) {
        for inner in locked(&self.linked).values().filter(|names| names.len() > 1).flatten() {
            let status = || copy.descend(inner.parent()?).ok()?.status(inner.file_name()?).ok();
            if let Some((entry, status)) = top.inner_mut(inner).zip(status()) {
                entry.status = status;
            }
        }
    }

    fn entries(&self, at: Folders, entries: &mut Entries) -> io::Result<()> {
        let sources = self.sources.within(at.path, at.real, at.staged)?;
        locked(&self.bound).take(sources.values().filter_map(Source::real_bytes), self.root)?;
        for name in Vec::from_iter(entries.keys().filter(|name| !sources.contains_key(*name)).cloned()) {
            if self.clear(at, &name, entries.get(&name))? {
                entries.remove(&name);
            }
        }
        let (folders, files): (Vec<_>, Vec<_>) = sources.iter().partition(|(_, source)| source.is_folder());
        for (name, source) in files {
            let done = self.file(at, name, source, entries);
            // What is left of it must not pass for a process's work.
            if done.is_err() && !self.is_in_use && !entries.contains_key(name) {
                at.copy.remove(name)?;
            }
            self.unless_raced(done)?;
        }
        let mut folders: Vec<_> =
            folders.into_iter().map(|(name, source)| (name, source, entries.remove(name))).collect();
        let done = folders
            .par_iter_mut()
            .try_for_each(|(name, source, entry)| self.unless_raced(self.folder(at, name, source, entry)));
        entries.extend(folders.into_iter().filter_map(|(name, _, entry)| Some((name.clone(), entry?))));
        done
    }

    /// The user or a process may be just changing an entry. The next look finds what has become of it.
    fn unless_raced(&self, done: io::Result<()>) -> io::Result<()> {
        match done {
            Err(error) if has_moved(&error) || (self.is_in_use && error.kind() == io::ErrorKind::AlreadyExists) => {
                Ok(())
            }
            done => done,
        }
    }

    fn folder(&self, at: Folders, name: &OsStr, source: &Source, listed: &mut Option<Entry>) -> io::Result<()> {
        match source.staged.zip(at.staged).filter(|_| !source.is_blank) {
            Some((status, above)) => above.with_bits(name, &status, 0o500, || {
                let staged = above.enter(name)?;
                let beneath = Beneath { look: Look::of(&status), ..beneath(at, name, source, Some(&staged)) };
                self.fill_folder(at, name, beneath, Some(&staged), listed)
            }),
            None => self.fill_folder(at, name, beneath(at, name, source, None), None, listed),
        }
    }

    fn fill_folder(
        &self,
        at: Folders,
        name: &OsStr,
        Beneath { role, real, look }: Beneath,
        staged: Option<&OpenFolder>,
        listed: &mut Option<Entry>,
    ) -> io::Result<()> {
        if !listed.as_ref().is_some_and(|entry| entry.status.is_folder()) {
            if !self.clear(at, name, listed.as_ref())? {
                return Ok(());
            }
            *listed = None;
            *listed = Some(Entry::new(role, 0, at.copy.create_folder(name)?.status(".".as_ref())?));
        }
        let Some(entry) = listed else { return Ok(()) };
        let path = at.path.join(name);
        let origin = staged.and_then(marks::open_real_path).filter(|_| role == Role::Staged);
        entry.origin = origin.map(|path| Origin { path, role: Role::Real, stamp: stamp(&entry.status) }.into());
        entry.role = role;
        if role == Role::Uncopied {
            self.note_uncopied(path.clone());
        }
        // A new ACL shows in nothing else.
        let wanted = version(real.as_ref().map(|(_, status)| status.changed));
        let may_have_new_acls = std::mem::replace(&mut entry.version, wanted) != wanted;
        let real = real.as_ref().map(|(real, _)| real);
        let mut filled = Ok(());
        if real.is_some() || staged.is_some() || !entry.entries.is_empty() {
            filled = at.copy.with_bits(name, &entry.status, 0o700, || {
                let copy = at.copy.enter(name)?;
                if let Some(original) = staged.or(real).filter(|_| may_have_new_acls) {
                    self.begin_change()?;
                    copy.copy_acls_of(original)?;
                }
                let inner = Folders { path: &path, real, staged, copy: &copy, depth: at.depth + 1, ..at };
                self.entries(inner, &mut entry.entries)
            });
        }
        filled.and(self.finish_folder(at.copy, name, entry, look))
    }

    fn finish_folder(&self, above: &OpenFolder, name: &OsStr, entry: &mut Entry, look: Look) -> io::Result<()> {
        let looks_so = |status: &Status| (status.mode ^ look.mode) & 0o7777 == 0 && status.modified == look.modified;
        let is_untouched = locked(&self.notes).changes == 0;
        if looks_so(&entry.status) && (is_untouched || looks_so(&above.status(name)?)) {
            return Ok(());
        }
        self.begin_change()?;
        above.set_mode(name, look.mode)?;
        above.set_time(name, look.modified)?;
        entry.status = Status { identity: entry.status.identity, ..above.status(name)? };
        Ok(())
    }
}

fn beneath(at: Folders, name: &OsStr, source: &Source, staged: Option<&OpenFolder>) -> Beneath {
    let closed = |role| Beneath { role, real: None, look: Look::CLOSED };
    let enter_real = || {
        let real = at.real.filter(|_| at.depth < MAX_DEPTH)?.enter(name).ok()?;
        let status = real.status(".".as_ref()).ok()?;
        Some(Beneath { role: Role::Real, real: Some((real, status)), look: Look::of(&status) })
    };
    match source.lower.as_ref().filter(|lower| lower.is_folder() && !staged.is_some_and(marks::is_open_opaque)) {
        _ if source.is_blank => closed(Role::Blank),
        Some(Lower::Cover(cover)) if cover.is_closed() => {
            Beneath { look: Look { mode: 0, modified: time_of(cover.modified) }, ..closed(Role::Shown) }
        }
        Some(Lower::Cover(_) | Lower::Real(_)) => enter_real().unwrap_or(closed(Role::Uncopied)),
        Some(Lower::Replacement(_)) | None => closed(Role::Staged),
    }
}

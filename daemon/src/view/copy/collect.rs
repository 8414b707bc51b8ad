//! Stages what processes have changed in a copy, with the marks that an overlay would have left.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use rustix::fs::{FileType, renameat};

use super::{
    attributes,
    differences::{Difference, has_moved},
    kept_names::Arrivals,
    listing::{Doubt, Entries, Entry, MAX_DEPTH, Origin, Role, staged_version, stamp},
};
use crate::{
    exec::in_view::{
        hard_links::{LinkEvent, LinkedName, StagedId},
        placeholder,
    },
    files::{
        acl, content,
        in_use::Writers,
        open_folder::OpenFolder,
        status::{Identity, Status},
        tree,
    },
    view::overlay::marks,
};

/// A file is made under this name, and takes its own once it is whole.
const FRESH: &str = "fresh";

pub struct Collect<'a> {
    root: &'a Path,
    work_folder: &'a Path,
    /// Where new files are made. It is on the disk of the upper folder, and not in that.
    spare: OpenFolder,
    fresh: PathBuf,
    is_in_use: bool,
    writers: Writers,
    /// What each listed file or folder that differs began as.
    origins: HashMap<Identity, Origin>,
    /// The first staged name of each file with several.
    linked: HashMap<Identity, PathBuf>,
    arrivals: Arrivals,
    pub link_events: Vec<LinkEvent>,
}

/// One folder, wherever it is.
#[derive(Clone, Copy)]
struct Folders<'a> {
    path: &'a Path,
    copy: &'a OpenFolder,
    staged: &'a OpenFolder,
    upper: &'a OpenFolder,
    /// Whether real entries show through the staged folder.
    shows_real: bool,
    depth: usize,
}

impl<'a> Collect<'a> {
    pub fn new(root: &'a Path, work_folder: &'a Path, spare: &Path, is_in_use: bool) -> io::Result<Self> {
        Ok(Self {
            root,
            work_folder,
            spare: OpenFolder::open(spare)?,
            fresh: spare.join(FRESH),
            is_in_use,
            writers: Writers::default(),
            origins: HashMap::new(),
            linked: HashMap::new(),
            arrivals: Arrivals::default(),
            link_events: Vec::new(),
        })
    }

    /// `difference` is of the copy's own folder, which lies in `above` and is listed by `top`.
    pub fn layer(
        &mut self,
        above: &OpenFolder,
        difference: &Difference,
        top: &mut Entry,
        upper: &Path,
    ) -> io::Result<()> {
        let Some(now) = difference.now else { return Ok(()) };
        self.find_origins(self.root, difference, top);
        self.arrivals = Arrivals::of(difference);
        self.linked = self.arrivals.kept_names(difference, top);
        let uppers = OpenFolder::open(upper.parent().unwrap_or(upper))?;
        let upper_name = upper.file_name().unwrap_or_default();
        uppers.set_mode(upper_name, 0o700)?;
        let staged = uppers.enter(upper_name)?;
        let done = above.with_bits(&difference.name, &now, 0o500, || {
            let copy = above.enter(&difference.name)?;
            let at =
                Folders { path: self.root, copy: &copy, staged: &staged, upper: &staged, shows_real: true, depth: 1 };
            difference.inner.iter().try_for_each(|inner| self.entry(at, inner, &mut top.entries))
        });
        liken(&uppers, upper_name, &now)?;
        top.status = now;
        done
    }

    /// First, since a file may turn up in a folder that comes before the one which it has left.
    fn find_origins(&mut self, path: &Path, difference: &Difference, listed: &Entry) {
        if !difference.is_same_file {
            return self.vacate(path, listed);
        }
        self.origins.extend(listed.origin(path).map(|origin| (listed.status.identity, origin)));
        for inner in &difference.inner {
            if let Some(entry) = listed.entries.get(&inner.name) {
                self.find_origins(&path.join(&inner.name), inner, entry);
            }
        }
    }

    fn vacate(&mut self, path: &Path, listed: &Entry) {
        if let Some(origin) = listed.origin(path) {
            if origin.role == Role::Linked {
                self.link_events
                    .push(LinkEvent::Vacated(LinkedName { path: origin.path.clone(), stamp: origin.stamp }));
            }
            self.origins.insert(listed.status.identity, origin);
        }
        listed.entries.iter().for_each(|(name, inner)| self.vacate(&path.join(name), inner));
    }

    fn entry(&mut self, at: Folders, difference: &Difference, entries: &mut Entries) -> io::Result<()> {
        let name = &*difference.name;
        if entries.get(name).is_some_and(|listed| listed.role == Role::Blank) {
            entries.remove(name);
            return at.copy.remove(name);
        }
        let done = match difference.now {
            None => self.remove(at, name, entries),
            Some(now) if now.is_folder() && at.depth < MAX_DEPTH => self.folder(at, difference, &now, entries),
            Some(now) => self.file(at, difference, &now, entries),
        };
        match done {
            // A process is just changing it. The next look finds what has become of it.
            Err(error) if self.is_in_use && has_moved(&error) => Ok(()),
            done => done,
        }
    }

    /// Whether something real must be kept from showing at a name that has been vacated.
    fn hides_real(&self, at: Folders, name: &OsStr, entries: &Entries) -> bool {
        match entries.get(name) {
            _ if !at.shows_real => false,
            Some(listed) => listed.role != Role::Staged || at.path.join(name).symlink_metadata().is_ok(),
            None => at.staged.status(name).is_ok_and(|staged| marks::is_plain_whiteout(staged.mode)),
        }
    }

    fn remove(&mut self, at: Folders, name: &OsStr, entries: &mut Entries) -> io::Result<()> {
        at.staged.remove(name)?;
        if self.hides_real(at, name, entries) {
            at.staged.create_pipe(name, marks::PLAIN_WHITEOUT)?;
        }
        entries.remove(name);
        Ok(())
    }

    fn folder(&mut self, at: Folders, difference: &Difference, now: &Status, entries: &mut Entries) -> io::Result<()> {
        let name = &*difference.name;
        let is_staged = difference.is_same_file && at.staged.status(name).is_ok_and(|staged| staged.is_folder());
        let staged = if is_staged {
            at.staged.set_mode(name, 0o700).and_then(|()| at.staged.enter(name))?
        } else {
            let is_opaque = !difference.is_same_file && self.hides_real(at, name, entries);
            at.staged.remove(name)?;
            let staged = at.staged.create_folder(name)?;
            if is_opaque {
                marks::make_open_opaque(&staged)?;
            }
            staged
        };
        if !difference.is_same_file {
            let origin = self.origins.get(&now.identity).cloned();
            match &origin {
                // It shows as empty, so what it holds would be lost.
                Some(origin) if origin.role == Role::Uncopied => return self.file(at, difference, now, entries),
                Some(origin) => marks::set_open_real_path(&staged, &origin.path)?,
                None => {}
            }
            entries.insert(name.into(), Entry { origin: origin.map(Box::new), ..Entry::new(Role::Staged, 0, *now) });
        }
        let entry = entries.get_mut(name).ok_or(io::ErrorKind::NotFound)?;
        let path = at.path.join(name);
        let done = at.copy.with_bits(name, now, 0o500, || {
            let copy = at.copy.enter(name)?;
            if !is_staged {
                staged.copy_acls_of(&copy)?;
            }
            let shows_real = at.shows_real && entry.role == Role::Real;
            let inner = Folders { path: &path, copy: &copy, staged: &staged, shows_real, depth: at.depth + 1, ..at };
            difference.inner.iter().try_for_each(|difference| self.entry(inner, difference, &mut entry.entries))
        });
        entry.status = *now;
        liken(at.staged, name, now).and(done)
    }

    fn file(&mut self, at: Folders, difference: &Difference, now: &Status, entries: &mut Entries) -> io::Result<()> {
        let name = &*difference.name;
        let path = at.path.join(name);
        // Asked first, so that no write comes between the copying and the answer.
        let has_writer =
            self.is_in_use && now.is_file() && at.copy.read(name).is_ok_and(|it| self.writers.has_one_for(&it));
        let doubt = if has_writer { Doubt::HasWriter } else { Doubt::None };
        let is_as_staged =
            || at.copy.read(name).is_ok_and(|own| at.staged.read(name).is_ok_and(|it| content::is_same(&own, &it)));
        let may_stay = |listed: &Entry| now.is_as(&listed.status) && !self.arrivals.includes(now) && is_as_staged();
        if let Some(listed) = entries.get_mut(name).filter(|listed| may_stay(listed)) {
            listed.doubt = doubt;
            return Ok(());
        }
        let own = entries.get(name).filter(|_| difference.is_same_file).and_then(|listed| listed.origin(&path));
        let origin = own.or_else(|| self.origins.get(&now.identity).cloned());
        let fresh = OsStr::new(FRESH);
        let mut status = *now;
        self.spare.remove(fresh)?;
        let first = self.linked.get(&now.identity).filter(|_| now.has_several_names());
        let is_linked = first.is_some_and(|first| self.spare.create_hard_link(fresh, at.upper, first).is_ok());
        match now.kind() {
            _ if is_linked => {}
            FileType::RegularFile if origin.as_ref().is_none_or(|origin| origin.role != Role::Uncopied) => {
                let source = at.copy.with_bits(name, now, 0o400, || at.copy.read(name))?;
                if now.mode & 0o400 == 0 {
                    status.changed = at.copy.status(name)?.changed;
                }
                match self.make_file(&source, now, origin.as_ref(), &path) {
                    Err(error) if tree::is_full(&error) && !self.is_in_use => return self.take_file(at, name, entries),
                    made => made?,
                }
            }
            FileType::Symlink => {
                self.spare.create_link(fresh, &at.copy.read_link(name)?)?;
                self.spare.set_time(fresh, now.modified)?;
            }
            // Whatever cannot be staged stands as a special file, which is never applied, and is named as such.
            _ => {
                self.spare.create_pipe(fresh, now.mode | 0o600)?;
                if now.kind() == FileType::Fifo {
                    self.spare.set_time(fresh, now.modified)?;
                }
            }
        }
        if at.staged.status(name).is_ok_and(|staged| staged.is_folder()) {
            at.staged.remove(name)?;
        }
        if let Some(Origin { path, stamp, role: Role::Linked }) = origin.clone() {
            let file = self.fresh.symlink_metadata()?;
            if placeholder::origin(self.work_folder, &self.fresh, &file).is_none() {
                self.link_events.push(LinkEvent::Copied(LinkedName { path, stamp }, StagedId::of(&file)));
            }
        }
        renameat(&self.spare, fresh, at.staged, name)?;
        if is_linked {
            // A rename onto another name of the same file does nothing.
            self.spare.remove(fresh)?;
        } else if now.has_several_names() {
            self.linked.insert(now.identity, path.strip_prefix(self.root).unwrap_or(&path).into());
        }
        let entry = Entry::new(Role::Staged, staged_version(&at.staged.status(name)?), status);
        entries.insert(name.into(), Entry { origin: origin.map(Box::new), doubt, ..entry });
        Ok(())
    }

    fn make_file(&self, source: &File, now: &Status, origin: Option<&Origin>, path: &Path) -> io::Result<()> {
        let fresh = OsStr::new(FRESH);
        let unwritten = origin.filter(|it| (it.stamp.size, it.stamp.modified) == (now.size, now.modified));
        if let Some(origin) = unwritten.filter(|origin| origin.path != path && is_only_moved(source, now, origin)) {
            let real = origin.path.symlink_metadata()?;
            return placeholder::make(self.work_folder, &self.spare.create(fresh)?, &origin.path, &real);
        }
        let file = self.spare.create_copy(fresh, source)?;
        attributes::pass_on(source, &file);
        if unwritten.is_some_and(|origin| origin.role != Role::Linked) {
            marks::set_open_unwritten(&file)?;
        }
        acl::copy_open(source, &file);
        file.set_permissions(Permissions::from_mode(now.mode & 0o7777))?;
        self.spare.set_time(fresh, now.modified)
    }

    /// For a disk with no room for a second copy. The next refresh makes the first anew.
    fn take_file(&self, at: Folders, name: &OsStr, entries: &mut Entries) -> io::Result<()> {
        self.spare.remove(FRESH.as_ref())?;
        at.staged.remove(name)?;
        renameat(at.copy, name, at.staged, name)?;
        entries.remove(name);
        Ok(())
    }
}

/// Whether a large file is still what the real one is, so that it need not be staged whole.
fn is_only_moved(source: &File, now: &Status, origin: &Origin) -> bool {
    let is_real = matches!(origin.role, Role::Real | Role::Linked) && now.names == 1;
    is_real
        && now.size >= placeholder::LARGE
        && stamp(now) == origin.stamp
        && content::open(&origin.path).is_ok_and(|real| content::is_same(&real, source))
}

fn liken(above: &OpenFolder, name: &OsStr, like: &Status) -> io::Result<()> {
    above.set_time(name, like.modified)?;
    above.set_mode(name, like.mode)
}

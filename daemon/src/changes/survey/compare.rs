//! Walks one staged tree beside the real one, and makes an entry for each path that is staged or deleted.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Draft, Reason, Survey, which_stand_in};
use crate::{
    changes::entry::Entry,
    files::{at, content, progress::Progress, time::Version, tree},
    view::{
        by_product,
        node::{Kind, Node},
    },
};

/// A path that was found at another than its own.
pub struct Displaced {
    pub real: PathBuf,
    pub staged_as: PathBuf,
}

/// What the walks find beside the entries.
#[derive(Default)]
pub struct Found {
    pub covers: Vec<Displaced>,
    /// Covers, and large files, that are staged at their own paths.
    pub covers_in_place: Vec<PathBuf>,
    /// Displaced covers that got there by a rename, and cannot have been read since.
    pub renamed_covers: HashSet<PathBuf>,
    pub stand_ins: Vec<Displaced>,
    /// Those that were moved without being copied.
    pub large_files: Vec<Displaced>,
    pub folders: Vec<Displaced>,
    /// Real folders in whose place the view has another folder, or the same one rebuilt.
    pub emptied: HashSet<PathBuf>,
    /// The paths of each staged file that has several, by its inode.
    pub linked: HashMap<u64, Vec<PathBuf>>,
    pub refused: Vec<(PathBuf, Reason)>,
}

/// What lies beneath a staged folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Beneath {
    Nothing,
    /// A real folder whose entries show through.
    Shown,
    /// A real folder that was deleted first.
    Deleted,
}

/// A staged folder whose entries are yet to be compared.
struct Folder {
    staged: PathBuf,
    path: PathBuf,
    beneath: Beneath,
    /// Whether it is or lies in a by-product, of which only what the model has named is kept.
    keeps_only_named: bool,
    /// That its entries are on.
    mount: usize,
}

pub struct Walk<'a> {
    survey: &'a mut Survey,
    draft: &'a mut Draft,
    found: &'a mut Found,
    progress: &'a Progress,
    /// The path of each closed cover, by its time.
    covers: HashMap<SystemTime, PathBuf>,
    /// The mode of each staged inode that had to be opened.
    opened: HashMap<u64, u32>,
    waiting: Vec<Folder>,
}

impl<'a> Walk<'a> {
    pub fn new(survey: &'a mut Survey, draft: &'a mut Draft, found: &'a mut Found, progress: &'a Progress) -> Self {
        let closed = survey.snapshot.record().covers.iter().filter(|cover| cover.is_closed());
        let covers = closed.map(|cover| (cover.modified, cover.path.clone())).collect();
        Self { survey, draft, found, progress, covers, opened: HashMap::new(), waiting: Vec::new() }
    }

    pub fn tree(&mut self, root: &Path, top: PathBuf) -> io::Result<()> {
        if !self.survey.rules.keeps_any_in(root) {
            if fs::read_dir(&top).is_ok_and(|mut entries| entries.next().is_some()) {
                self.survey.dropped.push((root.into(), top));
            }
            return Ok(());
        }
        let before = Node::of(&root.symlink_metadata().map_err(at(root))?);
        let status = top.symlink_metadata()?;
        let mount = self.survey.mount_of(root);
        self.open(&top, &status)?;
        self.add(root, Some(before), Some(self.staged_node(&status)), mount);
        self.waiting.push(Folder {
            staged: top,
            path: root.into(),
            beneath: Beneath::Shown,
            keeps_only_named: false,
            mount,
        });
        while let Some(folder) = self.waiting.pop() {
            self.entries_of(&folder)?;
        }
        Ok(())
    }

    fn mount_within(&mut self, folder: &Path, outer: usize) -> usize {
        let device = |path: &Path| path.symlink_metadata().ok().filter(Metadata::is_dir).map(|status| status.dev());
        match device(folder) {
            Some(own) if Some(own) != device(&self.survey.mounts[outer]) => self.survey.mount_of(folder),
            _ => outer,
        }
    }

    fn add(&mut self, path: &Path, before: Option<Node>, after: Option<Node>, mount: usize) {
        self.draft.insert(path.into(), Entry::new(path.into(), before, after, mount));
    }

    fn real(&self, path: &Path) -> io::Result<Option<Node>> {
        Node::at(path, self.survey.cover(path).is_some())
    }

    fn open(&mut self, staged: &Path, status: &Metadata) -> io::Result<()> {
        let Some(mode) = tree::closed_mode(status) else { return Ok(()) };
        self.opened.insert(status.ino(), mode & 0o7777);
        self.survey.snapshot.open_to_owner(staged, mode)
    }

    /// With the mode that it had, if it has been opened under another name.
    fn staged_node(&self, status: &Metadata) -> Node {
        let node = Node::of(status);
        Node { mode: self.opened.get(&status.ino()).copied().unwrap_or(node.mode), ..node }
    }

    /// An error that would come again leaves out its own path. Any other ends the survey, which can be tried again.
    fn try_on(&mut self, path: &Path, mount: usize, work: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        self.progress.go_on()?;
        self.progress.advance();
        let reason = match work(self) {
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => Reason::TooDeep,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Reason::NotPermitted,
            done => return done.map_err(at(path)),
        };
        // So that the folders around it stay or go with it.
        let folder = path.parent().and_then(|folder| self.draft.get(folder));
        let before = folder.filter(|folder| !folder.stays()).and_then(|folder| folder.before.clone());
        self.draft.entry(path.into()).or_insert_with(|| Entry::new(path.into(), before, None, mount));
        self.found.refused.push((path.into(), reason));
        Ok(())
    }

    fn entries_of(&mut self, folder: &Folder) -> io::Result<()> {
        self.try_on(&folder.path, folder.mount, |walk| {
            let names = walk.survey.snapshot.names_in(&folder.staged)?;
            for name in &names {
                let path = folder.path.join(name);
                walk.try_on(&path, folder.mount, |walk| walk.entry(&folder.staged.join(name), &path, folder))?;
            }
            if folder.beneath == Beneath::Deleted {
                for gone in names_in(&folder.path)?.difference(&names).map(|name| folder.path.join(name)) {
                    walk.try_on(&gone, folder.mount, |walk| walk.deleted(&gone, walk.real(&gone)?, folder.mount))?;
                }
            }
            Ok(())
        })
    }

    fn entry(
        &mut self,
        staged: &Path,
        path: &Path,
        &Folder { beneath, keeps_only_named, mount, .. }: &Folder,
    ) -> io::Result<()> {
        let rules = &self.survey.rules;
        let is_unopened = !rules.keeps(path) && (!rules.keeps_any_in(path) || self.survey.cover(path).is_some());
        if is_unopened || (keeps_only_named && !self.survey.snapshot.record().holds_wanted(path)) {
            self.survey.dropped.push((path.into(), staged.into()));
            return Ok(());
        }
        let status = self.survey.snapshot.status(staged)?;
        let before = if beneath == Beneath::Nothing { None } else { self.real(path)? };
        let Some(status) = status else { return self.deleted(path, before, mount) };
        if let Some(origin) = self.survey.snapshot.moved_from(staged, &status) {
            return self.large_file(path, origin, before, mount);
        }
        self.open(staged, &status)?;
        let is_empty = |real: &&PathBuf| match status.is_dir() {
            true => fs::read_dir(staged).is_ok_and(|mut all| all.next().is_none()),
            false => self.survey.cover(real).is_some_and(|cover| cover.size == status.len()),
        };
        let is_closed = self.staged_node(&status).mode & !0o100 == 0;
        match self.covers.get(&status.modified()?).filter(is_empty).cloned() {
            Some(real) if real == path && is_closed => {
                self.found.covers_in_place.push(real);
                return Ok(());
            }
            Some(real) if real != path => {
                self.deleted_within(path, before.as_ref(), mount)?;
                self.add(path, before, self.real(&real)?.or(Some(self.staged_node(&status))), mount);
                let is_itself =
                    self.survey.snapshot.began_as_real(staged) || self.survey.snapshot.renamed_from(staged).is_some();
                if is_itself && is_closed {
                    self.found.renamed_covers.insert(path.into());
                }
                self.found.covers.push(Displaced { real, staged_as: path.into() });
                return Ok(());
            }
            _ => {}
        }
        if !status.is_dir() {
            self.deleted_within(path, before.as_ref(), mount)?;
            return self.file(staged, path, &status, before, mount);
        }
        let beneath = match &before {
            Some(real) if !real.is_folder() => Beneath::Nothing,
            Some(_) if beneath == Beneath::Shown && !self.survey.snapshot.replaces_real(staged) => Beneath::Shown,
            Some(_) => Beneath::Deleted,
            None => Beneath::Nothing,
        };
        let renamed = self.survey.snapshot.renamed_from(staged).filter(|_| beneath != Beneath::Shown);
        let is_by_product = renamed.is_none() && self.is_by_product(staged, path, beneath);
        let record = self.survey.snapshot.record();
        let keeps_only_named = (keeps_only_named || is_by_product) && !record.is_wanted(path);
        if is_by_product && !record.holds_wanted(path) {
            self.survey.dropped.push((path.into(), staged.into()));
            return self.deleted(path, before.filter(|_| beneath != Beneath::Shown), mount);
        }
        self.add(path, before, Some(self.staged_node(&status)), mount);
        self.survey.contents.insert(path.into(), staged.into());
        if beneath == Beneath::Deleted {
            self.found.emptied.insert(path.into());
        }
        let mount = match (&renamed, beneath) {
            (Some(real), _) => self.mount_within(real, mount),
            (None, Beneath::Nothing) => mount,
            (None, _) => self.mount_within(path, mount),
        };
        if let Some(real) = renamed.filter(|real| real != path) {
            self.found.folders.push(Displaced { real, staged_as: path.into() });
        }
        self.waiting.push(Folder { staged: staged.into(), path: path.into(), beneath, keeps_only_named, mount });
        Ok(())
    }

    fn is_by_product(&self, staged: &Path, path: &Path, beneath: Beneath) -> bool {
        self.survey.cover(path).is_none()
            && by_product::is_staged(staged, path)
            && (beneath == Beneath::Nothing || holds_a_file(staged))
    }

    fn file(
        &mut self,
        staged: &Path,
        path: &Path,
        status: &Metadata,
        mut before: Option<Node>,
        mount: usize,
    ) -> io::Result<()> {
        if self.survey.snapshot.record().findings.cut_short.contains(&Version::of(status)) {
            self.found.refused.push((path.into(), Reason::CutShort));
            self.add(path, before, Some(self.staged_node(status)), mount);
            return Ok(());
        }
        let after = Node { content: Some(content::digest(staged, self.progress)?), ..self.staged_node(status) };
        let digest = after.content.as_deref().filter(|_| after.kind == Kind::File);
        if let Some(known) = digest.and_then(|digest| which_stand_in::identify(self.survey, path, digest)) {
            if known.real == path {
                let has_own_time = status.modified()? != known.modified;
                self.secret_in_place(path, before, &after, has_own_time, mount);
                return Ok(());
            }
            self.found.stand_ins.push(Displaced { real: known.real.clone(), staged_as: path.into() });
        } else if after.kind == Kind::File && status.nlink() > 1 {
            self.found.linked.entry(status.ino()).or_default().push(path.into());
        }
        if let Some(before) = before.as_mut().filter(|before| !before.is_folder() && self.survey.cover(path).is_none())
        {
            before.content = self.survey.digest_of_real(path, before, self.progress);
        }
        self.survey.contents.insert(path.into(), staged.into());
        self.add(path, before, Some(after), mount);
        Ok(())
    }

    /// For a stand-in that is as it was, but perhaps for its mode or its time.
    fn secret_in_place(&mut self, path: &Path, before: Option<Node>, staged: &Node, has_own_time: bool, mount: usize) {
        self.found.covers_in_place.push(path.into());
        let Some(before) = before.filter(|before| before.kind == Kind::File) else { return };
        let modified = if has_own_time { staged.modified } else { before.modified };
        let after = Node { mode: staged.mode, modified, ..before.clone() };
        let entry = Entry::new(path.into(), Some(before), Some(after), mount);
        self.draft.insert(path.into(), Entry { copy_of: Some(path.into()), ..entry });
    }

    /// It is not read, so it has no digest.
    fn large_file(&mut self, path: &Path, origin: PathBuf, before: Option<Node>, mount: usize) -> io::Result<()> {
        if origin == path {
            self.found.covers_in_place.push(origin);
            return Ok(());
        }
        self.deleted_within(path, before.as_ref(), mount)?;
        let real = if self.survey.snapshot.may_have_moved(&origin) { Node::at(&origin, false)? } else { None };
        let real = real.filter(|real| real.kind == Kind::File);
        let moved = Displaced { real: origin, staged_as: path.into() };
        if real.is_none() {
            self.found.refused.push((path.into(), Reason::Vanished));
        } else if self.survey.cover(&moved.real).is_some() {
            self.found.renamed_covers.insert(path.into());
            self.found.covers.push(moved);
        } else {
            self.survey.contents.insert(path.into(), moved.real.clone());
            self.found.large_files.push(moved);
        }
        self.add(path, before, real, mount);
        Ok(())
    }

    fn deleted(&mut self, path: &Path, before: Option<Node>, mount: usize) -> io::Result<()> {
        if before.is_some() {
            self.add(path, before.clone(), None, mount);
        }
        self.deleted_within(path, before.as_ref(), mount)
    }

    fn deleted_within(&mut self, path: &Path, before: Option<&Node>, mount: usize) -> io::Result<()> {
        let mut folders = Vec::from_iter(before.is_some_and(Node::is_folder).then(|| (path.to_owned(), mount)));
        while let Some((folder, outer)) = folders.pop() {
            let mount = self.mount_within(&folder, outer);
            self.try_on(&folder, outer, |walk| {
                for path in names_in(&folder)?.into_iter().map(|name| folder.join(name)) {
                    let Some(node) = walk.real(&path)? else { continue };
                    walk.progress.advance();
                    if node.is_folder() {
                        folders.push((path.clone(), mount));
                    }
                    walk.add(&path, Some(node), None, mount);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn names_in(folder: &Path) -> io::Result<HashSet<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// If not, things were only deleted in it.
fn holds_a_file(staged: &Path) -> bool {
    let mut found = false;
    tree::visit(staged, |_, status| found |= status.is_file());
    found
}

//! Walks one upper folder beside the real one, and makes an entry for each path that differs.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    fs::{self, Metadata},
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{Draft, Survey};
use crate::{
    changes::{
        by_product,
        entry::{Entry, Kind, Node, digest},
        error::at,
        git_index::Index,
        progress::Progress,
        stage::overlay,
    },
    exec::leftovers,
    policy::change::Class,
};

const MAX_DEPTH: usize = 200;

/// What lies beneath a staged folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Beneath {
    Nothing,
    /// A real folder whose entries show through.
    Shown,
    /// A real folder that was deleted first.
    Deleted,
}

struct Walk<'a> {
    survey: &'a mut Survey,
    draft: &'a mut Draft,
    mount: usize,
    progress: &'a Progress,
    /// The path of each mask, by its time.
    masks: HashMap<std::time::SystemTime, PathBuf>,
    moved_masks: Vec<(PathBuf, PathBuf)>,
}

/// Returns each mask that was found away from its place: that place, and where it is.
pub fn layer(
    survey: &mut Survey,
    draft: &mut Draft,
    (upper, root): (&Path, &Path),
    mount: usize,
    progress: &Progress,
) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    if !survey.rules.keeps_any_in(root) {
        let is_used = fs::read_dir(upper).is_ok_and(|mut entries| entries.next().is_some());
        survey.dropped.extend(is_used.then(|| (root.into(), upper.into())));
        return Ok(Vec::new());
    }
    let masks = survey.stage.masks.iter().map(|mask| (mask.modified, mask.path.clone())).collect();
    let mut walk = Walk { survey, draft, mount, progress, masks, moved_masks: Vec::new() };
    let before = root.symlink_metadata().map_err(at(root))?;
    walk.folder(upper, root, &upper.symlink_metadata()?, Some(Node::of(&before)), Beneath::Shown, 0)?;
    Ok(walk.moved_masks)
}

impl Walk<'_> {
    fn add(&mut self, path: &Path, before: Option<Node>, after: Option<Node>) {
        let entry = Entry {
            path: path.into(),
            before,
            after,
            from: None,
            heir_of: None,
            class: Class::Ordinary,
            mount: self.mount,
            shared_with: None,
        };
        self.draft.insert(path.into(), entry);
    }

    fn real(&self, path: &Path) -> Option<Node> {
        let node = Node::of(&path.symlink_metadata().ok()?);
        if !node.is_folder() || self.survey.mask(path).is_none() {
            return Some(node);
        }
        let mut size = 0;
        leftovers::visit(path, |_, status| size += if status.is_dir() { 0 } else { status.len() });
        Some(Node { kind: Kind::Closed, size, ..node })
    }

    fn entry(&mut self, staged: &Path, path: &Path, beneath: Beneath, depth: usize) -> io::Result<()> {
        self.progress.advance();
        let rules = &self.survey.rules;
        if !rules.keeps(path) && (!rules.keeps_any_in(path) || self.survey.mask(path).is_some()) {
            self.survey.dropped.push((path.into(), staged.into()));
            return Ok(());
        }
        let (status, before) = (
            staged.symlink_metadata().map_err(at(path))?,
            (beneath != Beneath::Nothing).then(|| self.real(path)).flatten(),
        );
        if overlay::is_whiteout(&status) {
            return before.map_or(Ok(()), |before| self.deleted(path, before));
        }
        self.survey.open(staged, &status)?;
        let is_empty = || {
            if status.is_dir() {
                fs::read_dir(staged).is_ok_and(|mut all| all.next().is_none())
            } else {
                status.len() == 0
            }
        };
        match self.masks.get(&status.modified()?).filter(|_| is_empty()).cloned() {
            Some(origin) if origin == path && Node::of(&status).mode & !0o100 == 0 => return Ok(()),
            Some(origin) if origin != path => {
                self.deleted_within(path, before.as_ref())?;
                self.add(path, before, self.real(&origin).or(Some(Node::of(&status))));
                self.moved_masks.push((origin, path.into()));
                return Ok(());
            }
            _ => {}
        }
        if !status.is_dir() {
            self.deleted_within(path, before.as_ref())?;
            return self.file(staged, path, &status, before);
        }
        let beneath = match &before {
            Some(real) if real.is_folder() && beneath == Beneath::Shown && !overlay::is_opaque(staged) => {
                Beneath::Shown
            }
            Some(real) if real.is_folder() => Beneath::Deleted,
            _ => Beneath::Nothing,
        };
        if self.survey.mask(path).is_none()
            && !self.survey.rules.opened.iter().any(|opened| opened.starts_with(path))
            && by_product::is_staged(staged, path)
            && (beneath == Beneath::Nothing || holds_a_file(staged))
        {
            self.survey.dropped.push((path.into(), staged.into()));
            return before.filter(|_| beneath != Beneath::Shown).map_or(Ok(()), |before| self.deleted(path, before));
        }
        self.folder(staged, path, &status, before, beneath, depth)
    }

    fn folder(
        &mut self,
        staged: &Path,
        path: &Path,
        status: &Metadata,
        before: Option<Node>,
        beneath: Beneath,
        depth: usize,
    ) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!("they have folders more than {MAX_DEPTH} deep")));
        }
        if depth == 0 {
            self.survey.open(staged, status)?;
        }
        let after = Node::of(status);
        if !before.as_ref().is_some_and(|before| before.is_folder() && before.mode == after.mode) {
            self.add(path, before, Some(after));
        }
        let names = names_in(staged).map_err(at(path))?;
        names.iter().try_for_each(|name| self.entry(&staged.join(name), &path.join(name), beneath, depth + 1))?;
        if beneath == Beneath::Deleted {
            for gone in names_in(path).map_err(at(path))?.difference(&names).map(|name| path.join(name)) {
                self.real(&gone).map_or(Ok(()), |before| self.deleted(&gone, before))?;
            }
        }
        Ok(())
    }

    fn file(&mut self, staged: &Path, path: &Path, status: &Metadata, mut before: Option<Node>) -> io::Result<()> {
        let (mut after, mut content) = (Node::of(status), staged.to_owned());
        if let Some(before) = before.as_mut().filter(|_| self.survey.mask(path).is_none()) {
            before.content = digest(path, before.kind).ok();
        }
        if after.kind != Kind::Special {
            after.content = Some(digest(staged, after.kind).map_err(at(path))?);
        }
        let is_index =
            path.ends_with("index") && self.survey.rules.in_git(path).is_some_and(|place| place.names == ["index"]);
        if let Some(index) = is_index.then(|| Index::read(staged)).flatten() {
            let real = before.as_ref().and_then(|_| Index::read(path));
            let index = self.unmarked(index, real.as_ref());
            after.content = Some(index.digest());
            if let Some((before, real)) = before.as_mut().zip(real) {
                (before.content, after.mode) = (Some(real.digest()), before.mode);
            }
            content = self.survey.stage.workshop().join(format!("unmarked-{:016x}", fastrand::u64(..)));
            fs::write(&content, index.into_bytes())?;
        }
        let is_same = |before: &Node| {
            before.content.is_some()
                && (before.kind, before.mode, &before.content) == (after.kind, after.mode, &after.content)
        };
        if !before.as_ref().is_some_and(is_same) {
            self.survey.contents.insert(path.into(), content);
            self.add(path, before, Some(after));
        } else if before.is_some_and(|before| before.modified != after.modified)
            && self.survey.rules.in_git(path).is_none()
        {
            self.survey.touched.push(path.into());
        }
        Ok(())
    }

    /// Without the marks that the view gave its masks. Those follow a mask that is moved, so they are known by name.
    fn unmarked(&self, mut index: Index, real: Option<&Index>) -> Index {
        let own = real.map(Index::marked).unwrap_or_default();
        let masked: HashSet<_> = self.survey.stage.masks.iter().filter_map(|mask| mask.path.file_name()).collect();
        let is_masked = |name: &[u8]| {
            let path = Path::new(OsStr::from_bytes(name));
            path.iter().any(|name| masked.contains(name)) || self.survey.rules.secrets.hides_as(path, false)
        };
        index.mark(false, |name| !own.contains(name) && is_masked(name));
        index
    }

    fn deleted(&mut self, path: &Path, before: Node) -> io::Result<()> {
        self.deleted_within(path, Some(&before))?;
        self.add(path, Some(before), None);
        Ok(())
    }

    fn deleted_within(&mut self, path: &Path, before: Option<&Node>) -> io::Result<()> {
        let mut folders = Vec::from_iter(before.is_some_and(Node::is_folder).then(|| path.to_owned()));
        while let Some(folder) = folders.pop() {
            for path in names_in(&folder).map_err(at(&folder))?.into_iter().map(|name| folder.join(name)) {
                let Some(node) = self.real(&path) else { continue };
                self.progress.advance();
                folders.extend(node.is_folder().then(|| path.clone()));
                self.add(&path, Some(node), None);
            }
        }
        Ok(())
    }
}

fn names_in(folder: &Path) -> io::Result<HashSet<std::ffi::OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// If not, things were only deleted in it.
fn holds_a_file(staged: &Path) -> bool {
    let mut found = false;
    leftovers::visit(staged, |_, status| found |= status.is_file());
    found
}

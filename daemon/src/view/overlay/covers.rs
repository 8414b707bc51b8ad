//! What a view covers: the secrets in all that shows, and whatever lies beside an open path.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{
    Overlay,
    tops::{MAX_SIBLINGS, TMP, Tops},
};
use crate::{
    domain::change_time,
    exec::{StillOpen, in_view::Cover},
    paths::{
        links,
        search::{self, Extent, Found},
        secrets::Secrets,
    },
    policy::Scope,
};

/// One with more entries stays closed.
const MAX_IN_A_SECRET_FOLDER: usize = 200;

pub type Covers = BTreeMap<PathBuf, Cover>;

/// The entries of each overlaid parent.
#[derive(Default)]
pub struct Siblings {
    pub shown: BTreeSet<PathBuf>,
    closed: Vec<PathBuf>,
}

impl Siblings {
    /// The view's `/tmp` has nothing in place of what is closed, so that programs can use any name there.
    pub fn of(tops: &Tops, scope: &Scope, secrets: &Secrets, open: &[StillOpen]) -> io::Result<Self> {
        let mut siblings = Self::default();
        let is_readable = |path: &Path| {
            let mut searched = open.iter().flat_map(|open| &open.searched);
            let is_program = open.iter().flat_map(|open| &open.programs).any(|it| path.parent() == Some(it));
            ((scope.is_system(path) || searched.any(|it| path.starts_with(it))) && !secrets.hides(path))
                || (is_program && path.is_file() && !secrets.is_secret(path, false))
        };
        for parent in tops.parents() {
            for entry in fs::read_dir(parent)? {
                let path = entry?.path();
                let is_tmp = parent == Path::new(TMP);
                // The kernel judges a link by where it leads.
                if tops.whole.contains(&path) || is_readable(&path) || (path.is_symlink() && !is_tmp) {
                    siblings.shown.insert(path);
                } else if !is_tmp {
                    siblings.closed.push(path);
                }
            }
        }
        Ok(siblings)
    }

    /// Those with an entry that is closed.
    pub fn parents(&self) -> Vec<PathBuf> {
        BTreeSet::from_iter(self.closed.iter().filter_map(|path| path.parent())).into_iter().map(Into::into).collect()
    }
}

/// The paths that show whole, or as an entry of an overlaid parent.
pub(super) fn roots(tops: &Tops, siblings: &Siblings) -> Vec<PathBuf> {
    let all = tops.whole.union(&siblings.shown).cloned();
    all.filter(|root| root.symlink_metadata().is_ok_and(|status| !status.is_symlink())).collect()
}

impl Overlay {
    /// The covers for one view.
    pub(super) fn cover(
        &mut self,
        tops: &Tops,
        siblings: &Siblings,
        secrets: &Secrets,
        open: &[StillOpen],
    ) -> (Covers, Found) {
        let mut found = Found::default();
        let roots = roots(tops, siblings);
        for root in &roots {
            if root.is_dir() {
                search::search(root, Extent::WHOLE, secrets, &mut found);
            } else if !root.is_file() {
                found.unreached.push(root.clone());
            }
        }
        found
            .linked
            .extend(siblings.shown.iter().filter(|it| it.is_symlink()).filter_map(|it| links::secret_behind(it)));
        found.linked.extend(open.iter().flat_map(|open| open.linked.iter().cloned()));
        let is_within = |path: &&PathBuf| tops.kinds.keys().any(|top| path.starts_with(top) && *path != top);
        found.secrets.extend(secrets.listed().chain(&found.linked).filter(is_within).cloned().collect::<Vec<_>>());
        let other_names = search::hard_links(&roots, secrets, &found);
        found.secrets.extend(other_names);
        self.record.link_steps.extend(found.link_steps.drain(..));

        let is_opened = |path: &PathBuf| {
            (self.beside.contains(path) || secrets.is_private(path))
                && tops.shows(path, secrets)
                && !self.has_touched(path)
        };
        let kept = self.record.covers.iter().filter(|cover| !is_opened(&cover.path));
        let mut covers: Covers = kept.map(|cover| (cover.path.clone(), cover.clone())).collect();
        self.beside.retain(|path| covers.contains_key(path));
        for path in &siblings.closed {
            if !covers.contains_key(path) {
                self.beside.insert(path.clone());
            }
            self.add_closed_cover(&mut covers, path, secrets.hides(path));
        }
        self.add_covers(&mut covers, &found, secrets);
        self.record.covers = covers.values().cloned().collect();
        covers.retain(|path, cover| cover.is_secret || !(self.beside.contains(path) && siblings.shown.contains(path)));
        (covers, found)
    }

    pub(super) fn add_covers(&mut self, covers: &mut Covers, found: &Found, secrets: &Secrets) {
        found.secrets.iter().for_each(|path| self.cover_secret(covers, path, secrets));
        found.unreached.iter().for_each(|path| self.add_closed_cover(covers, path, false));
        found.unreached.iter().for_each(|path| _ = self.beside.remove(path));
    }

    /// With stand-ins if it may have them. Those follow the user's edits.
    pub(super) fn cover_secret(&mut self, covers: &mut Covers, path: &Path, secrets: &Secrets) {
        let Ok(status) = path.symlink_metadata() else { return self.add_closed_cover(covers, path, true) };
        let known = covers.get(path);
        let is_current = |cover: &Cover| cover.stand_in.as_ref().is_some_and(|it| it.as_of == change_time(&status));
        if known.is_some_and(is_current) {
            return;
        }
        let is_shown = !known.is_some_and(Cover::is_closed)
            && secrets.gets_a_stand_in(path)
            && !path.starts_with(self.own_folder());
        let mut cover = cover_like(path, &status, true);
        if is_shown && status.is_file() {
            cover.stand_in = self.make_stand_in(path, &status);
        } else if is_shown && status.is_dir() {
            let entries = entries_unless_many(path).filter(|_| covers.len() < MAX_SIBLINGS);
            cover.is_listed = entries.is_some();
            entries.iter().flatten().for_each(|entry| self.cover_secret(covers, entry, secrets));
        }
        if !cover.is_closed() {
            covers.insert(path.into(), cover);
        } else {
            if covers.get(path).is_some_and(|known| !known.is_closed()) {
                covers.remove(path);
            }
            self.add_closed_cover(covers, path, true);
        }
    }

    pub(super) fn add_closed_cover(&mut self, covers: &mut Covers, path: &Path, is_secret: bool) {
        if let Some(cover) = covers.get_mut(path) {
            cover.is_secret |= is_secret;
        } else if let Ok(status) = path.symlink_metadata() {
            self.covers_made += 1;
            // Its own second, and a fraction that no other has.
            let time = Duration::new(status.mtime().max(0).unsigned_abs(), 765_000_000 + self.covers_made);
            let modified = SystemTime::UNIX_EPOCH + time;
            covers.insert(path.into(), Cover { modified, ..cover_like(path, &status, is_secret) });
        }
    }
}

fn cover_like(path: &Path, status: &Metadata, is_secret: bool) -> Cover {
    Cover {
        path: path.into(),
        is_folder: status.is_dir(),
        is_secret,
        modified: status.modified().unwrap_or(SystemTime::UNIX_EPOCH),
        size: if status.is_file() { status.len() } else { 0 },
        stand_in: None,
        is_listed: false,
    }
}

/// Without its links, which show as they are.
fn entries_unless_many(folder: &Path) -> Option<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).ok()?.take(MAX_IN_A_SECRET_FOLDER + 1).collect::<io::Result<Vec<_>>>().ok()?;
    let paths = entries.iter().map(fs::DirEntry::path).filter(|path| !path.is_symlink());
    (entries.len() <= MAX_IN_A_SECRET_FOLDER).then(|| paths.collect())
}

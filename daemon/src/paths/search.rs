//! The search of a tree for secret files.
//!
//! It remembers each folder's listing with the folder's change time, which any new name moves and no user can set. So a
//! later search costs one `stat` for each folder, and still finds a secret that was made since.

use std::{
    collections::{BTreeSet, VecDeque},
    ffi::{OsStr, OsString},
    fs::{self, FileType, Metadata},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirEntryExt, MetadataExt},
    },
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use nix::unistd::{AccessFlags, access, getegid, geteuid};

use super::{
    is_kernel, links,
    secrets::{Secrets, has_secret_name},
};
use crate::{domain::change_time, mask::secret_folder};

/// For one search. What is remembered does not count, so the next one gets further.
const MAX_LISTED: usize = 400_000;
const MAX_TIME: Duration = Duration::from_secs(3);
const MAX_FOLDERS: usize = 100_000;
const MAX_DEPTH: usize = 100;
/// In folders, beside those of the latest search.
const REMEMBERED: usize = 20_000;

/// How far a search goes.
#[derive(Clone, Copy)]
pub struct Extent {
    /// With 0, every folder in the root counts as unreached.
    pub depth: usize,
    /// If set, it stops after so many, and does not list those that it has not reached.
    pub folders: Option<usize>,
    /// Whether a folder of this name has only its top searched.
    pub is_last: fn(&OsStr) -> bool,
}

impl Extent {
    pub const WHOLE: Self = Self { depth: MAX_DEPTH, folders: None, is_last: |_| false };
    pub const TOP: Self = Self { depth: 0, ..Self::WHOLE };
}

#[derive(Default)]
pub struct Found {
    pub secrets: Vec<PathBuf>,
    /// Folders that were not searched, for their number or because they cannot be listed.
    pub unreached: Vec<PathBuf>,
    /// Whether any of those is left out for the size of the tree.
    pub ran_out: bool,
    /// What links with a secret's name lead to, wherever that is.
    pub linked: Vec<PathBuf>,
    /// The paths that those links pass through. Changing one would leave a secret without its name.
    pub ways: Vec<PathBuf>,
    /// Writable folders of another owner or group.
    pub foreign: Vec<PathBuf>,
    /// Folders with a `.git`.
    pub work_trees: Vec<PathBuf>,
}

#[derive(Default)]
pub struct SecretSearch {
    /// Each tree with its number of folders, the latest first.
    trees: Mutex<VecDeque<(Folder, usize)>>,
}

#[derive(Default)]
struct Folder {
    /// For the top of a tree, its path.
    name: OsString,
    /// Its inode and change time when it was listed. `None` if it must be listed again.
    listed: Option<(u64, SystemTime)>,
    /// The entries whose names could make them secret.
    suspects: Vec<(OsString, FileType)>,
    folders: Vec<Folder>,
}

impl SecretSearch {
    /// Adds to `found`.
    pub fn search(&self, root: &Path, extent: Extent, secrets: &Secrets, found: &mut Found) {
        let trees = || self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        let known = {
            let mut trees = trees();
            trees.iter().position(|(tree, _)| tree.name == root).and_then(|at| trees.remove(at))
        };
        let mut tree = known.map_or_else(|| Folder { name: root.into(), ..Folder::default() }, |(tree, _)| tree);
        let count = walk(&mut tree, extent, secrets, found);
        let (mut trees, mut room) = (trees(), REMEMBERED);
        trees.retain(|(_, count)| room.checked_sub(*count + 100).map(|left| room = left).is_some());
        trees.push_front((tree, count));
    }
}

/// The secrets in these folders, under every name that they have there.
pub fn with_other_names(roots: &[PathBuf], secrets: &Secrets) -> Vec<PathBuf> {
    static SEARCH: LazyLock<SecretSearch> = LazyLock::new(SecretSearch::default);
    let mut found = Found::default();
    let is_outermost = |root: &&PathBuf| !roots.iter().any(|other| other != *root && root.starts_with(other));
    for root in BTreeSet::from_iter(roots.iter().filter(is_outermost)) {
        if root.is_dir() {
            SEARCH.search(root, Extent::WHOLE, secrets, &mut found);
        }
    }
    let other_names = hard_links(roots, secrets, &found);
    [found.secrets, found.linked, other_names].concat()
}

/// Level by level, so that in a tree too big to finish it is the deep folders that stay closed.
fn walk(tree: &mut Folder, extent: Extent, secrets: &Secrets, found: &mut Found) -> usize {
    let Extent { depth: max_depth, folders: max_folders, is_last } = extent;
    let (deadline, ours) = (Instant::now() + MAX_TIME, (geteuid().as_raw(), getegid().as_raw()));
    let (mut room, mut count) = (MAX_LISTED, 0);
    let listed: BTreeSet<_> = secrets.listed().map(|path| path.as_os_str()).collect();
    let mut waiting = VecDeque::from([(PathBuf::from(&tree.name), 0, tree)]);
    while let Some((path, depth, folder)) = waiting.pop_front() {
        let bytes = path.as_os_str().as_bytes();
        if listed.contains(path.as_os_str()) {
            continue;
        }
        count += 1;
        if depth > max_depth || count > MAX_FOLDERS {
            found.ran_out |= depth <= max_depth;
            found.unreached.push(path);
            continue;
        }
        let status = match path.symlink_metadata() {
            Ok(status) if status.is_dir() && (depth > 1 || !is_kernel(&path)) => status,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            _ => {
                found.unreached.push(path);
                continue;
            }
        };
        let is_known = folder.listed == Some((status.ino(), change_time(&status)));
        let is_too_much = !is_known && (room == 0 || Instant::now() > deadline);
        if is_too_much || (!is_known && folder.list(&path, &status, &mut room).is_err()) {
            found.ran_out |= is_too_much;
            found.unreached.push(path);
            continue;
        }
        if (status.uid(), status.gid()) != ours && ours.0 != 0 && access(&path, AccessFlags::W_OK).is_ok() {
            found.foreign.push(path.clone());
        }
        let hidden = folder.judge_suspects(&path, secrets, found);
        // Git's own store has no secret names, and may have very many.
        let is_skipped = |name: &OsString| hidden.contains(name) || (name == "objects" && bytes.ends_with(b"/.git"));
        let inner = folder.folders.iter_mut().filter(|inner| !is_skipped(&inner.name));
        let below = |name: &OsStr| if is_last(name) { max_depth.max(depth + 1) } else { depth + 1 };
        let mut inner = inner.map(|inner| (path.join(&inner.name), below(&inner.name), inner));
        let room = max_folders.map_or(usize::MAX, |most| most.saturating_sub(count + waiting.len()));
        waiting.extend(inner.by_ref().take(room));
        found.ran_out |= inner.next().is_some();
    }
    count
}

impl Folder {
    fn list(&mut self, path: &Path, status: &Metadata, room: &mut usize) -> std::io::Result<()> {
        // A change in the same tick of the file system's clock would leave the time as it is.
        let tick = Duration::from_millis(if status.ctime_nsec() == 0 { 2000 } else { 20 });
        let is_settled = change_time(status).elapsed().is_ok_and(|age| age > tick);
        let mut earlier = std::mem::take(&mut self.folders);
        (self.listed, self.suspects) = (None, Vec::new());
        let is_for_secrets = secret_folder::is_one(path);
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            *room = room.saturating_sub(1);
            if is_for_secrets || name.as_bytes().starts_with(b".") || has_secret_name(name.as_bytes(), false) {
                self.suspects.push((name.clone(), kind));
            }
            if kind.is_dir() {
                let known = earlier.binary_search_by(|folder| folder.name.cmp(&name)).ok().map(|at| &mut earlier[at]);
                let rest = known.map(|known| std::mem::replace(known, Self { name: name.clone(), ..Self::default() }));
                self.folders.push(Self { name, ..rest.unwrap_or_default() });
            }
        }
        self.folders.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        self.folders.shrink_to_fit();
        self.listed = is_settled.then(|| (status.ino(), change_time(status)));
        Ok(())
    }

    /// Returns the names of its secret folders.
    fn judge_suspects(&self, path: &Path, secrets: &Secrets, found: &mut Found) -> Vec<OsString> {
        let mut hidden = Vec::new();
        let Some(rules) = (!self.suspects.is_empty()).then(|| secrets.in_folder(path)) else { return hidden };
        for (name, kind) in &self.suspects {
            if kind.is_symlink() {
                let link = path.join(name);
                if let Some(secret) = rules.hides(name, false).then(|| links::secret_behind(&link)).flatten() {
                    found.linked.push(secret);
                    found.ways.extend(links::follow(&link, |path| fs::read_link(path).ok()).0);
                }
            } else if rules.hides(name, kind.is_dir()) {
                found.secrets.push(path.join(name));
                hidden.extend(kind.is_dir().then(|| name.clone()));
            } else if name == ".git" {
                found.work_trees.push(path.into());
            }
        }
        hidden
    }
}

/// The other names that secrets have at or beneath `roots`. It takes a walk only if some secret has another name at all.
pub fn hard_links(roots: &[PathBuf], secrets: &Secrets, found: &Found) -> Vec<PathBuf> {
    if roots.is_empty() {
        return Vec::new();
    }
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let at_home = secrets.homes.iter().flat_map(|home| entries(home));
    let at_home =
        at_home.filter(|entry| has_secret_name(entry.file_name().as_bytes(), false)).map(|entry| entry.path());
    let mut shared = Vec::new();
    for path in found.secrets.iter().chain(secrets.listed()).cloned().chain(at_home) {
        let within = entries(&path).take(200).filter_map(|entry| entry.metadata().ok());
        let files = within.chain(path.metadata()).filter(|file| file.is_file() && file.nlink() > 1);
        shared.extend(files.map(|file| (file.dev(), file.ino())));
    }
    let (mut folders, mut names): (Vec<_>, Vec<_>) =
        roots.iter().filter(|_| !shared.is_empty()).cloned().partition(|root| root.is_dir());
    names.retain(|name| name.metadata().is_ok_and(|file| shared.contains(&(file.dev(), file.ino()))));
    let mut seen = BTreeSet::new();
    while let Some(folder) = folders.pop() {
        // One root may lie in another.
        if is_kernel(&folder) || !seen.insert(folder.clone()) {
            continue;
        }
        for entry in entries(&folder) {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_closed = |path: &PathBuf| found.secrets.contains(path) || found.unreached.contains(path);
                folders.extend(Some(entry.path()).filter(|path| !is_closed(path)));
            } else if shared.iter().any(|&(_, inode)| inode == entry.ino())
                && entry.metadata().is_ok_and(|file| shared.contains(&(file.dev(), file.ino())))
            {
                names.push(entry.path());
            }
        }
    }
    names
}

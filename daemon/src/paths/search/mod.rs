//! What the index is asked: the secret files in a tree, their other names, and what must not be written to.
//!
//! Each answer holds every file that was made before it was asked for.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsString,
    fs::{self, DirEntry, FileType, Metadata},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirEntryExt, FileTypeExt, MetadataExt},
    },
    path::{Path, PathBuf},
};

pub use super::walk::{Extent, Packages};
use super::{
    index::{self, Folder},
    links,
    secrets::{Secrets, has_secret_name, is_in_a_package},
    walk::{Missed, Next, walk},
};
use crate::{files::content, git};

/// So many files of a secret folder are checked for other names.
const MAX_IN_A_SECRET_FOLDER: usize = 200;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Found {
    pub secrets: Vec<PathBuf>,
    /// Folders that were not searched, for their number or because they cannot be listed.
    pub unreached: Vec<PathBuf>,
    /// Whether any of those is left out for the size of the tree.
    pub ran_out: bool,
    /// What links with a secret's name lead to, wherever that is.
    pub linked: Vec<PathBuf>,
    /// The paths that those links pass through. Changing one would leave a secret without its name.
    pub link_steps: Vec<PathBuf>,
    /// Writable folders of another owner or group.
    pub foreign: Vec<PathBuf>,
    /// Folders with a `.git`.
    pub work_trees: Vec<PathBuf>,
    /// Git folders by another name, such as bare repositories.
    pub other_git_folders: Vec<PathBuf>,
    /// Pipes and devices.
    pub special: Vec<PathBuf>,
    /// The secrets that were given their names after [`Extent::since`], even if they are gone again. Only a folder that
    /// was watched throughout tells of them.
    pub appeared: Vec<PathBuf>,
}

impl Found {
    pub fn git_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.work_trees.iter().filter_map(|tree| git::folder::of_work_tree(tree)).chain(self.other_git_folders.clone())
    }
}

/// Adds to `found`. It does not enter [`Secrets::listed`] paths, and need not report them.
pub fn search(root: &Path, extent: Extent, secrets: &Secrets, found: &mut Found) {
    let mut missed =
        walk(root, extent, secrets.listed(), |folder, _| Next::EnterAllBut(find_secrets(folder, secrets, found)));
    found.unreached.append(&mut missed.folders);
    found.ran_out |= missed.ran_out;
    if let Some(since) = extent.since {
        let named = index::secret_names_since(since).into_iter();
        found.appeared.extend(named.filter(|path| path.starts_with(root) && secrets.hides(path)));
    }
}

/// Returns the names of its secret folders.
fn find_secrets(folder: &Folder, secrets: &Secrets, found: &mut Found) -> Vec<OsString> {
    if folder.is_foreign {
        found.foreign.push(folder.path.clone());
    }
    if let Some(above) = folder.path.parent().filter(|_| folder.role.is_refs)
        && !above.ends_with(".git")
        && git::folder::is_git_folder(above)
    {
        found.other_git_folders.push(above.into());
    }
    let mut hidden = Vec::new();
    let mut rules = None;
    for (name, kind) in suspects(folder, secrets) {
        let is_hidden = rules.get_or_insert_with(|| secrets.in_folder(&folder.path)).hides(name, kind.is_dir());
        if kind.is_symlink() {
            if is_hidden && let Some(secret) = links::secret_behind(&folder.path.join(name)) {
                found.linked.push(secret);
                found.link_steps.extend(links::follow(&folder.path.join(name), |path| fs::read_link(path).ok()).0);
            }
        } else if is_hidden || (kind.is_file() && is_installed_copy(&folder.path.join(name), &found.secrets)) {
            found.secrets.push(folder.path.join(name));
            if kind.is_dir() {
                hidden.push(name.clone());
            }
        } else if name == ".git" {
            found.work_trees.push(folder.path.clone());
        } else if is_pipe_or_device(*kind) {
            found.special.push(folder.path.join(name));
        }
    }
    hidden
}

/// Installing a folder of the project as a package copies its secrets along, and those may have been edited since. The
/// project's own are found first.
fn is_installed_copy(file: &Path, secrets: &[PathBuf]) -> bool {
    const MAX_BYTES: u64 = 1 << 20;
    let size = |file: &Path| file.symlink_metadata().ok().map(|status| status.len());
    let lines = |file: &Path| -> HashSet<Vec<u8>> {
        let text = content::read(file, MAX_BYTES).unwrap_or_default();
        let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        // A setting is known by its name, and every key begins alike.
        let telling = lines.filter(|line| line.len() > 3 && !line.starts_with(b"-----") && !line.starts_with(b"#"));
        telling.filter_map(|line| line.split(|&byte| byte == b'=').next().map(Vec::from)).collect()
    };
    let is_alike = |secret: &&PathBuf| size(secret) == size(file) || !lines(secret).is_disjoint(&lines(file));
    let mut namesakes = secrets.iter().filter(|secret| secret.file_name() == file.file_name());
    is_in_a_package(file) && namesakes.find(is_alike).is_some()
}

fn suspects<'a>(folder: &'a Folder, secrets: &Secrets) -> impl Iterator<Item = &'a (OsString, FileType)> + use<'a> {
    let is_home = !folder.dotted.is_empty() && secrets.is_home(&folder.path);
    let dotted = if is_home { &folder.dotted[..] } else { &[] };
    folder.suspects.iter().chain(dotted)
}

fn is_pipe_or_device(kind: FileType) -> bool {
    kind.is_fifo() || kind.is_block_device() || kind.is_char_device()
}

/// What the links with a secret's name in these folders lead to. The kernel judges a link by where it leads, so the
/// link can be hidden only by hiding that.
pub fn linked_secrets(roots: &[PathBuf], secrets: &Secrets) -> Vec<PathBuf> {
    let extent = Extent { packages: Packages::Skipped, ..Extent::WHOLE };
    let mut linked = Vec::new();
    let mut searched = BTreeSet::new();
    // Sorted, so that each comes after those that may hold it.
    let roots = BTreeSet::from_iter(roots);
    for root in &roots {
        if searched.contains(*root) {
            continue;
        }
        walk(root, extent, secrets.listed(), |folder, _| {
            if !folder.is_generated && roots.iter().any(|root| root.as_os_str() == folder.path.as_os_str()) {
                searched.insert(folder.path.clone());
            }
            let mut hidden = Vec::new();
            for (name, kind) in suspects(folder, secrets) {
                if kind.is_symlink() {
                    linked.extend(links::secret_behind(&folder.path.join(name)));
                } else if kind.is_dir() && secrets.in_folder(&folder.path).hides(name, true) {
                    hidden.push(name.clone());
                }
            }
            Next::EnterAllBut(hidden)
        });
    }
    linked
}

/// The other names that secrets have at or beneath `roots`, given what a search of those has found.
pub fn hard_links(roots: &[PathBuf], secrets: &Secrets, found: &Found) -> Vec<PathBuf> {
    let shared = if roots.is_empty() { BTreeSet::new() } else { secrets_with_other_names(secrets, found) };
    let mut names = Vec::new();
    if shared.is_empty() {
        return names;
    }
    let inodes: BTreeSet<_> = shared.iter().map(|&(_, inode)| inode).collect();
    let is_shared = |file: Metadata| shared.contains(&(file.dev(), file.ino()));
    let extent = Extent { packages: Packages::LastWithGitObjects, ..Extent::WHOLE };
    for root in roots {
        if !root.is_dir() {
            if root.metadata().is_ok_and(is_shared) {
                names.push(root.clone());
            }
            continue;
        }
        let closed = secrets.listed().chain(&found.secrets).chain(&found.unreached);
        let missed = walk(root, extent, closed, |folder, _| {
            if inodes.iter().any(|&inode| folder.may_hold_inode(inode)) {
                let candidates = entries(&folder.path).filter(|entry| inodes.contains(&entry.ino()));
                names.extend(candidates.filter(|entry| entry.metadata().is_ok_and(is_shared)).map(|it| it.path()));
            }
            Next::EnterAllBut(Vec::new())
        });
        // Any of them may hold such a name.
        names.extend(missed.folders.into_iter().filter(|folder| !found.unreached.contains(folder)));
    }
    names
}

/// By device and inode. No watch on a folder tells of a new name elsewhere, so this is never remembered.
fn secrets_with_other_names(secrets: &Secrets, found: &Found) -> BTreeSet<(u64, u64)> {
    let mut paths: BTreeSet<_> = found.secrets.iter().chain(secrets.listed()).cloned().collect();
    for home in &secrets.homes {
        walk(home, Extent::TOP, [].into_iter(), |folder, _| {
            let named = folder.suspects.iter().filter(|(name, _)| has_secret_name(name.as_bytes(), false));
            paths.extend(named.map(|(name, _)| home.join(name)));
            Next::EnterAllBut(Vec::new())
        });
    }
    let mut files = Vec::new();
    for path in paths {
        match path.metadata() {
            Ok(status) if status.is_dir() => {
                let within = entries(&path).take(MAX_IN_A_SECRET_FOLDER);
                files.extend(within.filter(is_file).filter_map(|entry| entry.metadata().ok()));
            }
            status => files.extend(status),
        }
    }
    files.iter().filter(|file| file.is_file() && file.nlink() > 1).map(|file| (file.dev(), file.ino())).collect()
}

/// What an MCP server must not write to in a tree.
#[derive(Default)]
pub struct Unwritable {
    /// Secret or protected.
    pub protected: Vec<PathBuf>,
    /// Pipes, devices, and files with several names, which may be anywhere.
    pub special: Vec<PathBuf>,
    pub missed: Missed,
}

pub fn unwritable(root: &Path, secrets: &Secrets) -> Unwritable {
    let mut protected = listed_in(root, secrets);
    let mut special = Vec::new();
    let missed = walk(root, Extent::WHOLE, protected.clone().iter(), |folder, budget| {
        if budget.is_spent() {
            return Next::OutOfBudget;
        }
        // The number of a file's names changes with no trace in its folder.
        let may_have_other_names = |file: &DirEntry| !file.metadata().is_ok_and(|status| status.nlink() == 1);
        special.extend(entries(&folder.path).filter(is_file).filter(may_have_other_names).map(|file| file.path()));
        let pipes = folder.suspects.iter().filter(|(_, kind)| is_pipe_or_device(*kind));
        special.extend(pipes.map(|(name, _)| folder.path.join(name)));
        Next::EnterAllBut(find_protected(folder, secrets, &mut protected))
    });
    Unwritable { protected, special, missed }
}

/// The paths beneath `root` that must not be written to, whatever their names.
fn listed_in(root: &Path, secrets: &Secrets) -> Vec<PathBuf> {
    let listed = secrets.paths.iter().chain(&secrets.private).chain(&secrets.protected);
    listed.filter(|path| path.starts_with(root) && *path != root && path.symlink_metadata().is_ok()).cloned().collect()
}

/// Returns their names.
fn find_protected(folder: &Folder, secrets: &Secrets, protected: &mut Vec<PathBuf>) -> Vec<OsString> {
    let mut names = Vec::new();
    let mut rules = None;
    for (name, kind) in suspects(folder, secrets) {
        if rules.get_or_insert_with(|| secrets.in_folder(&folder.path)).forbids_writing(name, kind.is_dir()) {
            protected.push(folder.path.join(name));
            names.push(name.clone());
        }
    }
    names
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn is_file(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_file())
}

#[cfg(test)]
mod tests;

//! The secret files in what every tool may read unasked: the user's toolchains, and the system's folders.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex, PoisonError},
    time::{Duration, Instant},
};

use nix::unistd::{AccessFlags, access};

use super::{
    certificates::holds_only_certificates,
    places,
    search::{Extent, Found, Packages, search},
    secrets::{Secrets, canonical},
};

/// The system folders in which people deploy and configure programs. The others hold only what packages put there.
const LOCAL_FOLDERS: &[&str] = &[
    "/etc",
    "/opt",
    "/usr/local",
    "/usr/src",
    "/usr/share/nginx",
    "/usr/share/webapps",
    "/usr/lib/cgi-bin",
    "/var/log",
    "/home/linuxbrew/.linuxbrew",
];
const SAMPLE_FOLDERS: &[&str] = &["doc", "docs", "examples", "samples"];
const TOOLCHAIN_DEPTH: usize = 4;
/// Of each system folder, so many of the nearest are looked at for every call, and the rest after [`DEEP_INTERVAL`].
const NEAR_FOLDERS: usize = 1000;
const DEEP_INTERVAL: Duration = Duration::from_secs(60);

/// An installed program's samples are hidden, but their values are those of every tutorial.
pub fn is_a_sample(file: &Path) -> bool {
    let below = LOCAL_FOLDERS.iter().find_map(|folder| file.strip_prefix(folder).ok());
    // The first name is the program's own, and one may be deployed as `/opt/docs`.
    let mut within_program = below.into_iter().flat_map(|path| path.iter().skip(1));
    within_program.any(|name| SAMPLE_FOLDERS.iter().any(|folder| name == *folder))
}

/// It goes only to the top of a folder of packages, and a cache holds nothing else.
pub(super) fn in_toolchain(root: &Path, secrets: &Secrets) -> Vec<PathBuf> {
    let mut found = Found::default();
    let holds_packages =
        root.iter().any(|name| name == ".cache") || root.file_name().is_some_and(places::holds_packages);
    if root.is_dir() && !secrets.listed().any(|path| path == root) {
        let depth = if holds_packages { 0 } else { TOOLCHAIN_DEPTH };
        search(root, Extent { depth, packages: Packages::TopsInToolchain, ..Extent::WHOLE }, secrets, &mut found);
    }
    worth_hiding(found)
}

/// What to do about the deep folders of a big tree, which take long to search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deep {
    SearchIfDue,
    AsLastFound,
}

/// `project` is left out, as it has a search of its own.
pub fn in_system(project: &Path, secrets: &Secrets, deep: Deep) -> Vec<PathBuf> {
    let mut passed_over = secrets.clone();
    passed_over.paths.extend(secrets.homes.iter().cloned().chain([project.to_owned()]));
    let whole = Extent { packages: Packages::TopsInSystem, ..Extent::WHOLE };
    let mut all = Vec::new();
    for root in canonical(LOCAL_FOLDERS.iter().map(PathBuf::from)) {
        if passed_over.listed().any(|path| *path == root) {
            continue;
        }
        let mut found = Found::default();
        search(&root, Extent { folders: Some(NEAR_FOLDERS), ..whole }, &passed_over, &mut found);
        if found.ran_out {
            all.extend(deep_in(&root, Extent { is_watched: false, ..whole }, &passed_over, deep));
        }
        all.extend(worth_hiding(found));
    }
    let is_own = |path: &PathBuf| path == project || secrets.homes.iter().any(|home| path.starts_with(home));
    all.retain(|path| !is_own(path) && !project.starts_with(path));
    all.sort();
    all.dedup();
    all
}

fn deep_in(root: &Path, extent: Extent, secrets: &Secrets, deep: Deep) -> Vec<PathBuf> {
    /// The root, and the paths in it that the search passed over. A caller who can read those needs them searched too.
    type Key = (PathBuf, BTreeSet<PathBuf>);
    struct Searched {
        at: Instant,
        secrets: Vec<PathBuf>,
    }
    static SEARCHED: LazyLock<Mutex<HashMap<Key, Searched>>> = LazyLock::new(Mutex::default);
    let mut searched = SEARCHED.lock().unwrap_or_else(PoisonError::into_inner);
    if deep == Deep::AsLastFound {
        let of_root = searched.iter().filter(|((searched_root, _), _)| searched_root == root);
        return of_root.flat_map(|(_, earlier)| earlier.secrets.clone()).collect();
    }
    let key = (root.to_owned(), secrets.listed().filter(|path| path.starts_with(root)).cloned().collect());
    if let Some(earlier) = searched.get(&key).filter(|earlier| earlier.at.elapsed() < DEEP_INTERVAL) {
        return earlier.secrets.clone();
    }
    // Each program has a search's whole budget, so that a huge one leaves none of its neighbours out.
    let mut found = Found::default();
    let top = Extent { depth: 0, ..extent };
    search(root, top, secrets, &mut found);
    for folder in std::mem::take(&mut found.unreached) {
        let holds_packages = folder.file_name().is_some_and(places::holds_system_packages);
        search(&folder, if holds_packages { top } else { extent }, secrets, &mut found);
    }
    let secrets = worth_hiding(found);
    searched.insert(key, Searched { at: Instant::now(), secrets: secrets.clone() });
    secrets
}

/// Programs need the certificates that they bring, and hiding what the system refuses anyway would only cost time.
fn worth_hiding(found: Found) -> Vec<PathBuf> {
    let is_open = |path: &PathBuf| {
        access(path, AccessFlags::R_OK).is_ok() || (path.is_dir() && access(path, AccessFlags::X_OK).is_ok())
    };
    let is_public = |path: &PathBuf| path.extension().is_some_and(|it| it == "pem") && holds_only_certificates(path);
    found.secrets.into_iter().chain(found.linked).filter(|path| is_open(path) && !is_public(path)).collect()
}

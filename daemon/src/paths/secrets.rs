//! What is secret, which nothing opens; what is private, which only the user opens; and what no grant lets anything
//! change. Names match in any letter case.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    config::Settings,
    domain::stored_path,
    mask::{
        file_names::{ends_with_any, is_one_of, is_secret_file, is_secret_name},
        secret_folder,
    },
};

/// Whatever is written to these is later run by the user's shell or by git.
pub const PROTECTED_NAMES: &[&str] = &[
    ".git",
    ".gitconfig",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".zlogin",
    ".zlogout",
    ".kshrc",
    ".cshrc",
    "config.fish",
];

/// Tells whether there is such a path.
pub type Exists<'a> = &'a dyn Fn(&Path) -> bool;

/// All paths in here are canonical.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secrets {
    /// Unreadable, with everything beneath.
    #[serde(with = "stored_path::many")]
    pub paths: Vec<PathBuf>,
    /// The user's. Their hidden entries are private, and those of any other home are secret.
    #[serde(with = "stored_path::many")]
    pub homes: Vec<PathBuf>,
    /// What those entries lead to.
    #[serde(with = "stored_path::many")]
    pub private: Vec<PathBuf>,
    /// The private paths that the user has opened, each with all that is private beneath it.
    #[serde(with = "stored_path::many")]
    pub opened: Vec<PathBuf>,
    /// Readable, but never writable.
    #[serde(with = "stored_path::many")]
    pub protected: Vec<PathBuf>,
    /// The packages that are installed beneath this have no secrets by name.
    #[serde(default, with = "stored_path::optional")]
    pub project: Option<PathBuf>,
}

/// The rules for the entries of one folder, worked out once so that a walk can test names quickly.
pub struct FolderRules<'a> {
    /// What its hidden entries are, if it is a home.
    dotted: Option<Kind>,
    holds_certificates: bool,
    is_in_a_package: bool,
    is_for_secrets: bool,
    secret: Vec<&'a OsStr>,
    private: Vec<&'a OsStr>,
    /// `None` if the whole folder is opened.
    opened: Option<Vec<&'a OsStr>>,
    protected: Vec<&'a OsStr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Secret,
    Private,
}

impl Secrets {
    /// Those that take no search to know.
    pub fn at_least(settings: &Settings) -> Self {
        let homes = canonical(settings.caller.os_var("HOME").map(PathBuf::from));
        Self { homes, paths: vec![settings.home.root().into()], ..Self::default() }
    }

    /// Whether it is the user's home, or a folder above that or above everyone's.
    pub fn holds_a_home(&self, folder: &Path) -> bool {
        let everyones = ["/home", "/Users"].map(Path::new);
        self.homes.iter().map(PathBuf::as_path).chain(everyones).any(|home| home.starts_with(folder))
    }

    /// Whether it is, or is above, one of the folders in which all programs keep their files.
    pub(super) fn holds_settings(&self, folder: &Path) -> bool {
        let holds =
            |home: &PathBuf| [".config", ".local/share", ".cache"].iter().any(|it| home.join(it).starts_with(folder));
        self.homes.iter().any(holds)
    }

    pub(super) fn is_home(&self, folder: &Path) -> bool {
        self.homes.iter().any(|home| home == folder)
            || folder == Path::new("/root")
            || folder.parent().is_some_and(|parent| parent == Path::new("/home") || parent == Path::new("/Users"))
    }

    pub fn in_folder(&self, folder: &Path) -> FolderRules<'_> {
        self.in_folder_given(folder, &Path::exists)
    }

    fn in_folder_given(&self, folder: &Path, exists: Exists) -> FolderRules<'_> {
        fn children<'a>(paths: &'a [PathBuf], folder: &Path) -> Vec<&'a OsStr> {
            let prefix = folder.as_os_str().as_bytes();
            let near = paths.iter().filter(|path| path.as_os_str().as_bytes().starts_with(prefix));
            near.filter(|path| path.parent() == Some(folder)).filter_map(|path| path.file_name()).collect()
        }
        let kind = || if self.homes.iter().any(|home| home == folder) { Kind::Private } else { Kind::Secret };
        let is_installed = |package: &Path| {
            self.project.as_ref().is_some_and(|project| package.starts_with(project) && package != project)
                && !holds_a_repository(package, folder, exists)
        };
        FolderRules {
            dotted: self.is_home(folder).then(kind),
            holds_certificates: folder == Path::new("/etc/ssl/certs") || folder.starts_with("/etc/pki/ca-trust"),
            is_in_a_package: package_around(folder).is_some_and(is_installed),
            is_for_secrets: is_for_secrets(folder, exists),
            secret: children(&self.paths, folder),
            private: children(&self.private, folder),
            opened: (!self.is_opened(folder)).then(|| children(&self.opened, folder)),
            protected: children(&self.protected, folder),
        }
    }

    /// Whether a canonical path cannot be read: it is secret, or private and not opened.
    pub fn hides(&self, path: &Path) -> bool {
        self.hides_as(path, path.is_dir())
    }

    /// The same, for a path that need not exist.
    pub fn hides_as(&self, path: &Path, is_folder: bool) -> bool {
        self.is_secret(path, is_folder) || self.is_closed_private(path)
    }

    pub fn is_secret(&self, path: &Path, is_folder: bool) -> bool {
        self.is_secret_given(path, is_folder, &Path::exists)
    }

    /// Whether a package's file would be one elsewhere. Only a search can tell that it is no copy of the user's.
    pub fn may_be_an_installed_secret(&self, path: &Path, is_folder: bool) -> bool {
        is_in_a_package(path) && Self { project: None, ..self.clone() }.is_secret(path, is_folder)
    }

    pub fn is_secret_given(&self, path: &Path, is_folder: bool, exists: Exists) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
        self.in_folder_given(folder, exists).is_secret(name, is_folder) || self.is_secret_given(folder, true, exists)
    }

    /// Whether a path in `top` would be hidden even if that were open.
    pub fn hides_below(&self, top: &Path, path: &Path, is_folder: bool, exists: Exists) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return true };
        path != top
            && (self.in_folder_given(folder, exists).hides(name, is_folder)
                || self.hides_below(top, folder, true, exists))
    }

    /// Whether a view shows a hidden path with filler for its secrets. What is kept in the home stays closed: its
    /// programs would try their logins with that, and much of it is too large.
    pub fn gets_a_stand_in(&self, path: &Path) -> bool {
        let is_a_store = |secret: &PathBuf| path.starts_with(secret) && (secret.is_dir() || self.is_private(secret));
        let is_own = path.iter().any(|name| name == ".ash");
        !self.is_closed_private(path) && !is_own && !self.paths.iter().any(is_a_store)
    }

    pub(super) fn is_closed_private(&self, path: &Path) -> bool {
        self.is_private(path) && !self.is_opened(path)
    }

    /// Opened or not.
    pub fn is_private(&self, path: &Path) -> bool {
        let is_dotted =
            |home| path.strip_prefix(home).is_ok_and(|inner| inner.as_os_str().as_bytes().starts_with(b"."));
        self.homes.iter().any(is_dotted) || self.private.iter().any(|private| path.starts_with(private))
    }

    fn is_opened(&self, path: &Path) -> bool {
        self.opened.iter().any(|opened| path.starts_with(opened))
    }

    /// The paths that are hidden whatever their names.
    pub fn listed(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().chain(self.private.iter().filter(|path| !self.is_opened(path)))
    }

    pub(super) fn forbids_writing_given(&self, path: &Path, is_folder: bool, exists: Exists) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
        self.in_folder_given(folder, exists).forbids_writing(name, is_folder)
            || self.forbids_writing_given(folder, true, exists)
    }

    /// Takes in what a later look has found.
    pub fn add_new(&mut self, later: &Self) {
        fn extend(known: &mut Vec<PathBuf>, later: &[PathBuf]) {
            let seen: BTreeSet<_> = known.iter().map(|path| path.as_os_str()).collect();
            let mut new: Vec<_> = later.iter().filter(|path| !seen.contains(path.as_os_str())).cloned().collect();
            known.append(&mut new);
        }
        extend(&mut self.paths, &later.paths);
        extend(&mut self.private, &later.private);
        extend(&mut self.protected, &later.protected);
    }
}

impl FolderRules<'_> {
    pub fn hides(&self, name: &OsStr, is_folder: bool) -> bool {
        self.is_secret(name, is_folder)
            || (self.is_private(name) && self.opened.as_ref().is_some_and(|opened| !opened.contains(&name)))
    }

    pub fn forbids_writing(&self, name: &OsStr, is_folder: bool) -> bool {
        self.is_secret(name, is_folder)
            || self.is_private(name)
            || self.protected.contains(&name)
            || is_one_of(name.as_bytes(), PROTECTED_NAMES)
    }

    fn is_secret(&self, name: &OsStr, is_folder: bool) -> bool {
        (self.dotted == Some(Kind::Secret) && name.as_bytes().starts_with(b"."))
            || self.secret.contains(&name)
            || (!self.is_in_a_package && self.is_secret_by_name(name.as_bytes(), is_folder))
    }

    fn is_secret_by_name(&self, name: &[u8], is_folder: bool) -> bool {
        (self.is_for_secrets && !is_folder && secret_folder::hides(name))
            || (!(self.holds_certificates && ends_with_any(name, &[".pem"])) && has_secret_name(name, is_folder))
    }

    fn is_private(&self, name: &OsStr) -> bool {
        (self.dotted.is_some() && name.as_bytes().starts_with(b".")) || self.private.contains(&name)
    }
}

/// A repository that is kept in a folder of that name is a project like any other.
fn is_for_secrets(folder: &Path, exists: Exists) -> bool {
    let Some(named) = secret_folder::nearest(folder) else { return false };
    !folder.ancestors().take_while(|between| *between != named).any(|between| exists(&between.join(".git")))
}

/// The folder of the installed package that a path is or lies in. Its keys are those of its own tests.
fn package_around(path: &Path) -> Option<&Path> {
    const STORES: [&str; 3] = ["node_modules", "site-packages", "dist-packages"];
    let is_package = |folder: &&Path| {
        let name = folder.file_name().unwrap_or_default();
        // Tools keep their caches in the other hidden folders there.
        let is_a_package = !name.as_bytes().starts_with(b".") || name == ".pnpm" || name == ".bun";
        is_a_package && folder.parent().is_some_and(|store| STORES.iter().any(|known| store.ends_with(known)))
    };
    // It is asked of every folder above every path, and most lie in no store.
    let text = path.to_string_lossy();
    STORES.iter().find(|store| text.contains(*store)).and_then(|_| path.ancestors().find(is_package))
}

pub fn is_in_a_package(file: &Path) -> bool {
    file.parent().and_then(package_around).is_some()
}

/// Whether somebody works on a package where it is installed.
fn holds_a_repository(package: &Path, folder: &Path, exists: Exists) -> bool {
    folder.ancestors().take_while(|between| between.starts_with(package)).any(|between| exists(&between.join(".git")))
}

/// Whether the path has a secret's name, which is lost if it is a link and is resolved.
pub fn is_named_as_secret(written: &str, is_folder: bool) -> bool {
    Path::new(written).file_name().is_some_and(|name| has_secret_name(name.as_bytes(), is_folder))
}

pub fn has_secret_name(name: &[u8], is_folder: bool) -> bool {
    if is_folder { is_secret_name(name) } else { is_secret_file(name) }
}

pub fn is_protected_name(name: &OsStr) -> bool {
    is_one_of(name.as_bytes(), PROTECTED_NAMES)
}

/// `None` if it does not exist. Most of the paths that are tried do not, or are canonical already. One lookup tells
/// either, where resolving takes one for each name.
pub fn resolved(path: &Path) -> Option<PathBuf> {
    #[cfg(target_os = "linux")]
    if path.is_absolute() && !path.iter().any(|name| name == "..") {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

        match openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Ok(_) => return Some(path.components().collect()),
            Err(rustix::io::Errno::NOENT) => return None,
            Err(_) => {}
        }
    }
    if path.exists() { path.canonicalize().ok() } else { None }
}

/// Those that exist, with symlinks resolved, each once.
pub fn canonical(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in paths.into_iter().filter_map(|path| resolved(&path)) {
        if !found.contains(&path) {
            found.push(path);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_name_at_any_depth() {
        let (homes, paths) = (vec!["/h".into()], vec!["/srv/ash".into()]);
        let secrets = Secrets { homes, paths, project: Some("/p".into()), ..Secrets::default() };
        for path in [
            "/p/a/.env",
            "/p/.ENV.production",
            "/p/prod.env",
            "/p/.ssh/config",
            "/p/id_ed25519",
            "/p/id_work",
            "/p/tls.pem",
            "/h/.config/x",
            "/home/other/.profile",
            "/srv/ash/ash.db",
            "/p/node_modules/.cache/a/.env",
            "/p/node_modules/.env",
        ] {
            assert!(secrets.hides(Path::new(path)), "{path}");
        }
        for path in [
            "/p/.env.example",
            "/p/id_rsa.pub",
            "/p/id_pool.rs",
            "/p/cacert.pem",
            "/p/.gitignore",
            "/h/p/.git/HEAD",
            "/srv/ashes",
            "/p/node_modules/a/test/a.key",
            "/p/v/lib/site-packages/a/.env",
        ] {
            assert!(!secrets.hides(Path::new(path)), "{path}");
        }
        let is_protected = |path: &str| secrets.forbids_writing_given(path.as_ref(), false, &|_| false);
        assert_eq!(["/p/.git/hooks/x", "/p/src/x"].map(is_protected), [true, false]);
    }
}

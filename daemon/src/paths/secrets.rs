//! What is secret, which nothing opens; what is private, which only the user opens; and what no grant lets anything
//! change. Names match in any letter case.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{is_kernel, links, places};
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

const SYSTEM_SECRETS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/master.passwd",
    "/etc/security/opasswd",
    "/etc/sudoers",
    "/etc/sudoers.d",
    "/etc/krb5.keytab",
    "/etc/ssl/private",
    "/etc/pki/tls/private",
    "/etc/letsencrypt",
    "/etc/wireguard",
    "/etc/NetworkManager/system-connections",
    "/etc/wpa_supplicant",
    "/etc/credstore",
    "/etc/credstore.encrypted",
    "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d",
    "/etc/environment",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssh/ssh_host_dsa_key",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
];
const PACKAGE_STORES: &[&str] = &["/usr", "/opt", "/nix", "/gnu"];
/// Start-up files for every user, which matter when root works in `/` or `/etc`.
const SYSTEM_START_UP: &[&str] =
    &["/etc/profile", "/etc/profile.d", "/etc/bash.bashrc", "/etc/bashrc", "/etc/zsh", "/etc/fish"];

/// All paths in here are canonical.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
}

/// The rules for the entries of one folder, worked out once so that a walk can test names quickly.
pub struct FolderRules<'a> {
    /// What its hidden entries are, if it is a home.
    dotted: Option<Kind>,
    holds_certificates: bool,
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

    pub fn gather(settings: &Settings, project: &Path) -> Self {
        let homes = [settings.caller.os_var("HOME").map(PathBuf::from), ash_shared::home::account_home()];
        let mut secrets = Self { homes: canonical(homes.into_iter().flatten()), ..Self::default() };
        let home = &settings.home;
        // Where the system refuses this user anyway, hiding a file would only cost time.
        let readable = SYSTEM_SECRETS
            .iter()
            .map(PathBuf::from)
            .filter(|path| nix::unistd::access(path, nix::unistd::AccessFlags::R_OK).is_ok());
        let own = [home.root().into(), home.socket(), home.config(), home.join(".ash_env")];
        secrets.paths = canonical(readable.chain(own));
        let stores = places::stores(&secrets.homes, &settings.caller);
        // Stow and its like link each file of a store into a dotfiles repository.
        let linked = stores.iter().flat_map(|store| links::targets_in(store));
        secrets.add(linked.filter(|target| !is_public(target, project)).collect());
        secrets.add(stores);
        let policy = [".ash_allow", ".ash_tools", ".ash_deny", ".ash_system", "prompts", "tools", "plugins"]
            .map(|name| home.join(name));
        secrets.protected = canonical(
            settings.caller.search_path().into_iter().chain(policy).chain(SYSTEM_START_UP.iter().map(PathBuf::from)),
        );
        for folder in secrets.homes.clone().iter().map(PathBuf::as_path).chain([project]) {
            secrets.follow_links_in(folder, project);
        }
        secrets
    }

    /// People link a history to `/dev/null`, and a variable may name the home itself.
    pub fn add(&mut self, paths: Vec<PathBuf>) {
        let mut paths = canonical(paths);
        paths.retain(|path| !is_kernel(path) && !self.holds_a_home(path));
        self.paths.append(&mut paths);
    }

    /// People link such files into a dotfiles repository, where they have other names.
    fn follow_links_in(&mut self, folder: &Path, project: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let (name, Some(target)) = (link.file_name(), links::target(&link.path())) else { continue };
            let hidden_at_home = name.as_bytes().starts_with(b".") && self.is_home(folder);
            if has_secret_name(name.as_bytes(), target.is_dir()) {
                self.paths.push(target);
            } else if hidden_at_home && !is_public(&target, project) {
                self.private.push(target);
            } else if hidden_at_home || is_one_of(name.as_bytes(), PROTECTED_NAMES) {
                self.protected.push(target);
            }
        }
    }

    /// Whether it is the user's home, or a folder above that or above everyone's.
    pub fn holds_a_home(&self, folder: &Path) -> bool {
        let everyones = ["/home", "/Users"].map(Path::new);
        self.homes.iter().map(PathBuf::as_path).chain(everyones).any(|home| home.starts_with(folder))
    }

    fn is_home(&self, folder: &Path) -> bool {
        self.homes.iter().any(|home| home == folder)
            || folder == Path::new("/root")
            || folder.parent().is_some_and(|parent| parent == Path::new("/home") || parent == Path::new("/Users"))
    }

    pub fn in_folder(&self, folder: &Path) -> FolderRules<'_> {
        fn children<'a>(paths: &'a [PathBuf], folder: &Path) -> Vec<&'a OsStr> {
            let prefix = folder.as_os_str().as_bytes();
            let near = paths.iter().filter(|path| path.as_os_str().as_bytes().starts_with(prefix));
            near.filter(|path| path.parent() == Some(folder)).filter_map(|path| path.file_name()).collect()
        }
        let kind = || if self.homes.iter().any(|home| home == folder) { Kind::Private } else { Kind::Secret };
        FolderRules {
            dotted: self.is_home(folder).then(kind),
            holds_certificates: folder == Path::new("/etc/ssl/certs") || folder.starts_with("/etc/pki/ca-trust"),
            is_for_secrets: is_for_secrets(folder),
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
        self.is_secret(path, is_folder) || (self.is_private(path) && !self.is_opened(path))
    }

    pub fn is_secret(&self, path: &Path, is_folder: bool) -> bool {
        path.parent().zip(path.file_name()).is_some_and(|(folder, name)| {
            self.in_folder(folder).is_secret(name, is_folder) || self.is_secret(folder, true)
        })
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

    pub fn forbids_writing(&self, path: &Path) -> bool {
        let mut steps = path.ancestors().filter_map(|step| step.parent().zip(step.file_name())).enumerate();
        steps.any(|(up, (folder, name))| self.in_folder(folder).forbids_writing(name, up > 0 || path.is_dir()))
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
            || (self.is_for_secrets && !is_folder && secret_folder::hides(name.as_bytes()))
            || (has_secret_name(name.as_bytes(), is_folder)
                && !(self.holds_certificates && ends_with_any(name.as_bytes(), &[".pem"])))
    }

    fn is_private(&self, name: &OsStr) -> bool {
        (self.dotted.is_some() && name.as_bytes().starts_with(b".")) || self.private.contains(&name)
    }
}

/// A repository that is kept in a folder of that name is a project like any other.
fn is_for_secrets(folder: &Path) -> bool {
    let Some(named) = secret_folder::nearest(folder) else { return false };
    !folder.ancestors().take_while(|between| *between != named).any(|between| between.join(".git").exists())
}

fn is_public(target: &Path, project: &Path) -> bool {
    project.starts_with(target) || PACKAGE_STORES.iter().any(|store| target.starts_with(store))
}

/// Whether the path has a secret's name, which is lost if it is a link and is resolved.
pub fn is_named_as_secret(written: &str, resolved: &Path) -> bool {
    Path::new(written).file_name().is_some_and(|name| has_secret_name(name.as_bytes(), resolved.is_dir()))
}

pub fn has_secret_name(name: &[u8], is_folder: bool) -> bool {
    if is_folder { is_secret_name(name) } else { is_secret_file(name) }
}

pub fn is_protected_name(name: &OsStr) -> bool {
    is_one_of(name.as_bytes(), PROTECTED_NAMES)
}

/// `None` if it does not exist. Most of the paths that are tried do not, and one `stat` tells that sooner than resolving.
pub fn resolved(path: &Path) -> Option<PathBuf> {
    path.exists().then(|| path.canonicalize().ok()).flatten()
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
        let secrets = Secrets { homes: vec!["/h".into()], paths: vec!["/srv/ash".into()], ..Secrets::default() };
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
        ] {
            assert!(!secrets.hides(Path::new(path)), "{path}");
        }
        assert!(
            secrets.forbids_writing(Path::new("/p/.git/hooks/x")) && !secrets.forbids_writing(Path::new("/p/src/x"))
        );
    }
}

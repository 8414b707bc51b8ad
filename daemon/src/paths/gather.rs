//! Finds the paths that are secret, private or protected for where they are, and not for their names.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access};

use super::{
    kernel::is_kernel,
    links, places,
    secrets::{Secrets, canonical, has_secret_name, is_protected_name},
};
use crate::config::Settings;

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
/// What in `ASH_HOME` says what may run.
const OWN_POLICY: [&str; 7] = [".ash_allow", ".ash_tools", ".ash_deny", ".ash_system", "prompts", "tools", "plugins"];

impl Secrets {
    pub fn gather(settings: &Settings, project: &Path) -> Self {
        let homes = [settings.caller.os_var("HOME").map(PathBuf::from), ash_shared::home::account_home()];
        let homes = canonical(homes.into_iter().flatten());
        let mut secrets = Self { homes, project: Some(project.into()), ..Self::default() };
        let home = &settings.home;

        // Where the system refuses this user anyway, hiding a file would only cost time.
        let readable = SYSTEM_SECRETS.iter().map(PathBuf::from).filter(|path| access(path, AccessFlags::R_OK).is_ok());
        let own = [home.root().into(), home.socket(), home.config(), home.join(".ash_env")];
        secrets.paths = canonical(readable.chain(own));

        let stores = places::stores(&secrets.homes, &settings.caller);
        // Stow and its like link each file of a store into a dotfiles repository.
        let linked = stores.iter().flat_map(|store| links::targets_in(store));
        secrets.add(linked.filter(|target| !is_public(target, project)).collect());
        secrets.add(stores);

        let mut protected = settings.caller.search_path();
        protected.extend(settings.caller.library_path());
        protected.extend(OWN_POLICY.map(|name| home.join(name)));
        protected.extend(SYSTEM_START_UP.iter().map(PathBuf::from));
        secrets.protected = canonical(protected);

        for folder in secrets.homes.clone() {
            secrets.follow_links_in(&folder, project);
        }
        secrets.follow_links_in(project, project);
        secrets
    }

    /// People link a history to `/dev/null`, and a variable may name the home itself.
    pub(super) fn add(&mut self, paths: Vec<PathBuf>) {
        let mut paths = canonical(paths);
        paths.retain(|path| !is_kernel(path) && !self.holds_a_home(path));
        self.paths.append(&mut paths);
    }

    /// People link such files into a dotfiles repository, where they have other names.
    fn follow_links_in(&mut self, folder: &Path, project: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let Some(target) = links::target(&link.path()) else { continue };
            let name = link.file_name();
            let is_hidden_at_home = name.as_bytes().starts_with(b".") && self.is_home(folder);
            if has_secret_name(name.as_bytes(), target.is_dir()) {
                self.paths.push(target);
            } else if is_hidden_at_home && !is_public(&target, project) {
                self.private.push(target);
            } else if is_hidden_at_home || is_protected_name(&name) {
                self.protected.push(target);
            }
        }
    }
}

fn is_public(target: &Path, project: &Path) -> bool {
    project.starts_with(target) || PACKAGE_STORES.iter().any(|store| target.starts_with(store))
}

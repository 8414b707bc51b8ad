//! What the sandbox opens to one process. Everything else is closed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Scope,
    table::{Profile, Reads},
};
use crate::{
    domain::{Effect, Effects, stored_path},
    git,
    paths::{Level, is_kernel, secrets::Secrets},
};

/// Beside a `bin` or `shims` folder, these hold what its programs need: a virtual environment, conda, pyenv, asdf.
const RUNTIME_NAMES: &[&str] = &["lib", "lib64", "libexec", "pyvenv.cfg"];
const VERSION_MANAGER_NAMES: &[&str] = &["bin", "versions", "installs", "plugins", "pyenv.d", "version"];

/// Nothing changes it after the decision. All paths in here are canonical. A listed path is opened even if it lies beneath a secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    /// Readable whole, but for the listed secrets, `secrets.homes` and `searched` paths beneath them.
    #[serde(with = "stored_path::many")]
    pub trusted: Vec<PathBuf>,
    /// Readable but for every secret found in them, most wanted first.
    #[serde(with = "stored_path::many")]
    pub searched: Vec<PathBuf>,
    /// Folders of programs: searched in the same way, but what is in their subfolders stays closed.
    #[serde(with = "stored_path::many")]
    pub programs: Vec<PathBuf>,
    /// Writable but for what is secret or protected. Only an MCP server has one.
    #[serde(with = "stored_path::optional")]
    pub writable: Option<PathBuf>,
    /// In place of that: it may write anything in a view of the project.
    pub stages: bool,
    /// What else it may write to in a view. These need not exist.
    #[serde(with = "stored_path::many")]
    pub opened: Vec<PathBuf>,
    #[serde(with = "stored_path")]
    pub scratch: PathBuf,
    /// If set, it can only write to scratch, and can read and write this folder in it.
    #[serde(with = "stored_path::optional")]
    pub temporary: Option<PathBuf>,
    /// Whether it may make links, and set modes and times, in scratch.
    pub installs: bool,
    /// Where to look for links with a secret's name. That is done as the process starts, so that none is missed.
    #[serde(with = "stored_path::many")]
    pub link_roots: Vec<PathBuf>,
    pub network: bool,
    pub netlink: bool,
    /// Set if it reads git's settings. Should those hold a credential, it gets copies from this folder in their place.
    #[serde(with = "stored_path::optional")]
    pub git_copies: Option<PathBuf>,
    /// The Landlock ABI to use.
    pub abi: u32,
    pub secrets: Secrets,
}

impl Confinement {
    /// `named` are the paths in its arguments that it may read. `None` if there is no sandbox.
    pub(super) fn for_process(
        scope: &Scope,
        program: &Path,
        profile: &Profile,
        effects: &Effects,
        named: Vec<PathBuf>,
    ) -> Option<Self> {
        let abi = abi_of(scope.level)?;
        let writes = effects.contains(&Effect::Write);
        let mut confinement = Self {
            trusted: scope.system.clone(),
            searched: named,
            programs: Vec::new(),
            writable: None,
            stages: writes && scope.has_view,
            opened: Vec::new(),
            scratch: scope.scratch.clone(),
            temporary: None,
            installs: false,
            link_roots: Vec::new(),
            network: effects.contains(&Effect::Network),
            netlink: profile.netlink,
            git_copies: None,
            abi,
            secrets: scope.secrets.clone(),
        };
        let whole_project = profile.reads == Reads::Tree || writes;
        for folder in [&scope.cwd, &scope.project].into_iter().chain(&scope.also_project) {
            // A project inside a system folder is always searched, or the system's grant would cover its secrets.
            if (whole_project || scope.is_system(folder)) && !scope.is_hidden(folder) && !is_kernel(folder) {
                confinement.searched.push(folder.clone());
            }
        }
        confinement.link_roots = link_roots(&confinement.searched, scope);
        confinement.add_programs(scope, program);
        if profile.reads == Reads::Tree || !scope.is_system(program) {
            confinement.trusted.extend_from_slice(&scope.toolchains);
        }
        if profile.reads == Reads::Tree || confinement.network {
            confinement.trusted.extend_from_slice(&scope.certificates);
        }
        if profile.reads == Reads::Tree {
            let (folders, files): (Vec<_>, Vec<_>) =
                scope.git.readable.iter().cloned().partition(|path| scope.disk.has_folder(path));
            confinement.trusted.extend(files);
            confinement.searched.extend(folders);
            confinement.git_copies = Some(scope.settings.home.join(git::copies::FOLDER));
            let linked = scope.repository.iter().filter(|repository| repository.points_back);
            confinement.searched.extend(linked.map(|repository| repository.common.clone()));
        }
        Some(confinement)
    }

    /// For ash's own git, which reads only these paths and prints to no model. `None` if there is no sandbox.
    pub fn for_own_git(level: Level, readable: Vec<PathBuf>, scratch: PathBuf) -> Option<Self> {
        Some(Self { trusted: readable, scratch, abi: abi_of(level)?, ..Self::default() })
    }

    fn add_programs(&mut self, scope: &Scope, program: &Path) {
        let home = &scope.settings.home;
        let disk = scope.disk;
        // A PATH entry in the project, such as node_modules/.bin, may be a link that the project's author planted.
        let leads_out = |folder: &PathBuf| {
            scope.is_project(folder)
                && !scope.secrets.homes.contains(&scope.project)
                && disk.resolve(folder).is_some_and(|real| !scope.is_project(&real))
        };
        let caller = &scope.settings.caller;
        // A hidden folder may hold other things than libraries.
        let is_for_libraries = |folder: &PathBuf| {
            !scope.is_hidden(folder) || folder.iter().any(|name| name.as_encoded_bytes().starts_with(b"lib"))
        };
        let libraries = caller.library_path().into_iter().filter(is_for_libraries);
        let search_path = caller.search_path().into_iter().chain(libraries).filter(|folder| !leads_out(folder));
        let folders = disk.resolve_all(&Vec::from_iter(search_path));
        self.searched.extend(disk.resolve_all(&[home.join("tools"), home.join("plugins")]));
        // A PATH that lists the home folder or the project itself does not open them.
        let is_broad = |folder: &Path| {
            scope.secrets.homes.iter().chain([&scope.project]).any(|inner| inner.starts_with(folder))
                || home.root().starts_with(folder)
        };
        self.programs.extend(folders.into_iter().filter(|folder| !scope.is_system(folder) && !is_broad(folder)));

        self.add_runtime(scope, program, is_broad);
        if let Some(real) = disk.resolve(program) {
            self.add_runtime(scope, &real, is_broad);
            if !scope.is_system(&real) {
                self.trusted.push(real);
            }
        }
    }

    fn add_runtime(&mut self, scope: &Scope, program: &Path, is_broad: impl Fn(&Path) -> bool) {
        let Some(folder) = program.parent() else { return };
        let Some(prefix) = folder.parent().and_then(|prefix| scope.disk.resolve(prefix)) else { return };
        if scope.is_system(&prefix) || is_broad(&prefix) || !(folder.ends_with("bin") || folder.ends_with("shims")) {
            return;
        }
        let manager = if folder.ends_with("shims") { VERSION_MANAGER_NAMES } else { &[] };
        let beside: Vec<_> = RUNTIME_NAMES.iter().chain(manager).map(|name| prefix.join(name)).collect();
        let runtime = scope.disk.resolve_all(&beside).into_iter().filter(|path| path.starts_with(&prefix));
        if scope.is_project(&prefix) && !scope.is_hidden(&prefix) {
            self.searched.extend(runtime);
        } else {
            self.trusted.extend(runtime);
        }
    }
}

fn abi_of(level: Level) -> Option<u32> {
    match level {
        Level::Landlock(abi) => Some(abi),
        Level::Seatbelt => Some(0),
        Level::Missing | Level::Off => None,
    }
}

/// The folders from which a link may lead to any of `readable`. A whole home is searched only if it is to be read.
pub(super) fn link_roots(readable: &[PathBuf], scope: &Scope) -> Vec<PathBuf> {
    if readable.is_empty() {
        return Vec::new();
    }
    let repositories = readable.iter().filter_map(|path| scope.disk.git_root(path));
    let around = repositories.chain([scope.project.as_path()]).filter(|folder| !scope.secrets.holds_a_home(folder));
    let keys = scope.secrets.homes.iter().map(|home| home.join(".ssh"));
    let folders = readable.iter().filter(|path| scope.disk.has_folder(path)).cloned();
    let all = keys.chain(folders).chain(around.map(Path::to_owned));
    scope.disk.resolve_all(&Vec::from_iter(all.filter(|folder| !is_kernel(folder))))
}

//! What the sandbox opens to one process. Everything else is closed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Level, Scope,
    table::{Profile, Reads},
};
use crate::{
    domain::{Effect, Effects, stored_path},
    paths::{
        git_root, is_kernel, places,
        secrets::{Secrets, canonical},
    },
};

/// Beside a `bin` or `shims` folder, these hold what its programs need: a virtual environment, conda, pyenv, asdf.
const RUNTIME_NAMES: &[&str] = &["lib", "lib64", "libexec", "pyvenv.cfg"];
const VERSION_MANAGER_NAMES: &[&str] = &["bin", "versions", "installs", "plugins", "pyenv.d", "version"];
pub(super) const GIT_CONFIG: &[&str] = &[
    "~/.gitconfig",
    "~/.gitignore_global",
    "~/.config/git/config",
    "~/.config/git/ignore",
    "~/.config/git/attributes",
];

/// All paths in here are canonical. A listed path is opened even if it lies beneath a secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// Writable but for what is secret or protected.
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
    /// Where to look for links with a secret's name. That takes a search, so it is left to the supervisor.
    #[serde(with = "stored_path::many")]
    pub link_roots: Vec<PathBuf>,
    pub network: bool,
    pub netlink: bool,
    pub reads_git_settings: bool,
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
        let abi = match scope.level {
            Level::Landlock(abi) => abi,
            Level::Seatbelt => 0,
            Level::Missing | Level::Off => return None,
        };
        let writes = effects.contains(&Effect::Write);
        let mut grants = Self {
            trusted: scope.system.clone(),
            searched: named,
            programs: Vec::new(),
            writable: Some(scope.project.clone()).filter(|project| {
                writes && !scope.has_view && !scope.secrets.forbids_writing(project) && !is_kernel(project)
            }),
            stages: writes && scope.has_view,
            opened: Vec::new(),
            scratch: scope.scratch.clone(),
            temporary: None,
            installs: false,
            link_roots: Vec::new(),
            network: effects.contains(&Effect::Network),
            netlink: profile.netlink,
            reads_git_settings: profile.reads == Reads::Tree,
            abi,
            secrets: scope.secrets.clone(),
        };
        let whole_project = profile.reads == Reads::Tree || writes;
        for folder in [&scope.cwd, &scope.project].into_iter().chain(&scope.also_project) {
            // A project inside a system folder is always searched, or the system's grant would cover its secrets.
            if (whole_project || scope.is_system(folder)) && !scope.secrets.hides(folder) && !is_kernel(folder) {
                grants.searched.push(folder.clone());
            }
        }
        grants.link_roots = link_roots(&grants.searched, scope);
        grants.add_programs(scope, program);
        if profile.reads == Reads::Tree || !scope.is_system(program) {
            grants.trusted.extend_from_slice(&scope.toolchains);
        }
        if profile.reads == Reads::Tree || grants.network {
            grants.trusted.extend(places::certificates(&scope.settings.caller, |path| scope.is_system(path)));
        }
        if profile.reads == Reads::Tree {
            grants.trusted.extend(canonical(GIT_CONFIG.iter().map(|path| scope.settings.caller.expand_home(path))));
            let linked = scope.repository.iter().filter(|repository| repository.points_back);
            grants.searched.extend(linked.map(|repository| repository.common.clone()));
        }
        Some(grants)
    }

    /// Makes more paths secret. `false` if all were already.
    pub fn hide(&mut self, mut paths: Vec<PathBuf>) -> bool {
        paths.retain(|path| !self.secrets.is_secret(path, path.is_dir()));
        for open in [&mut self.searched, &mut self.opened] {
            open.retain(|open| !paths.iter().any(|path| open.starts_with(path)));
        }
        self.secrets.paths.extend_from_slice(&paths);
        !paths.is_empty()
    }

    pub(super) fn with_file(mut self, file: Option<PathBuf>) -> Self {
        self.trusted.extend(canonical(file));
        self
    }

    fn add_programs(&mut self, scope: &Scope, program: &Path) {
        let home = &scope.settings.home;
        // A PATH entry in the project, such as node_modules/.bin, may be a link that the project's author planted.
        let leads_out = |folder: &PathBuf| {
            scope.is_project(folder)
                && !scope.secrets.homes.contains(&scope.project)
                && folder.canonicalize().is_ok_and(|real| !scope.is_project(&real))
        };
        let search_path = scope.settings.caller.search_path().into_iter().filter(|folder| !leads_out(folder));
        let folders = canonical(search_path);
        self.searched.extend(canonical([home.join("tools"), home.join("plugins")]));
        // A PATH that lists the home folder or the project itself does not open them.
        let is_broad = |folder: &Path| {
            scope.secrets.homes.iter().chain([&scope.project]).any(|inner| inner.starts_with(folder))
                || home.root().starts_with(folder)
        };
        self.programs.extend(folders.into_iter().filter(|folder| !scope.is_system(folder) && !is_broad(folder)));

        let real = canonical([program.to_owned()]);
        for path in [program].into_iter().chain(real.iter().map(PathBuf::as_path)) {
            let Some((folder, prefix)) =
                path.parent().and_then(|folder| Some((folder, folder.parent()?.canonicalize().ok()?)))
            else {
                continue;
            };
            let manager = if folder.ends_with("shims") { VERSION_MANAGER_NAMES } else { &[] };
            if scope.is_system(&prefix) || is_broad(&prefix) || !(folder.ends_with("bin") || folder.ends_with("shims"))
            {
                continue;
            }
            let names = RUNTIME_NAMES.iter().chain(manager);
            let runtime =
                canonical(names.map(|name| prefix.join(name))).into_iter().filter(|path| path.starts_with(&prefix));
            let in_project = scope.is_project(&prefix) && !scope.secrets.hides(&prefix);
            if in_project { &mut self.searched } else { &mut self.trusted }.extend(runtime);
        }
        self.trusted.extend(real.into_iter().filter(|real| !scope.is_system(real)));
    }
}

/// The folders from which a link may lead to any of `readable`. A whole home is searched only if it is to be read.
pub(super) fn link_roots(readable: &[PathBuf], scope: &Scope) -> Vec<PathBuf> {
    if readable.is_empty() {
        return Vec::new();
    }
    let repositories = readable.iter().filter_map(|path| git_root(path));
    let around = repositories.chain([scope.project.as_path()]).filter(|folder| !scope.secrets.holds_a_home(folder));
    let keys = scope.secrets.homes.iter().map(|home| home.join(".ssh"));
    let folders = readable.iter().filter(|path| path.is_dir()).cloned();
    canonical(keys.chain(folders).chain(around.map(Path::to_owned)).filter(|folder| !is_kernel(folder)))
}

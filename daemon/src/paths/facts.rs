//! What a decision starts from: the project, the system folders, the toolchains and the secrets.

use std::{
    fs,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access};

use super::{
    installed::{self, Deep},
    kernel::is_kernel,
    level::Level,
    places::{self, Toolchains},
    project::project_of,
    real_disk::anchored,
    repository::Repository,
    secrets::{Secrets, canonical},
    skills,
};
use crate::{
    config::Settings,
    git::{folder, setup::Setup},
};
use crate::{config::ViewChoice, domain::ViewKind};

/// Readable by every confined process, but for the secrets in them.
const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/proc",
    "/sys",
    "/var/log",
    "/var/lib/dpkg",
    "/var/lib/apt/lists",
    "/var/lib/rpm",
    "/var/lib/pacman",
    "/var/cache/man",
    "/run/log/journal",
    "/run/udev/data",
    "/run/mount",
    "/run/utmp",
    "/etc/resolv.conf",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/home/linuxbrew/.linuxbrew",
    "/System/Library",
    "/Library/Apple",
    "/Library/Developer",
    "/Applications/Xcode.app",
    "/Applications/Xcode-beta.app",
    // Apple's git and python3 look here for the accepted licence.
    "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/var/db/timezone",
    "/var/db/dyld",
    "/var/select",
];

/// As of one moment. All paths in here are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    pub level: Level,
    pub cwd: PathBuf,
    /// The git root around the cwd, else the cwd.
    pub project: PathBuf,
    /// More folders that count as the project for reading.
    pub also_project: Vec<PathBuf>,
    pub system: Vec<PathBuf>,
    /// Their folders and files, none within another. They can be read though they are private.
    pub toolchains: Vec<PathBuf>,
    /// The folders and files of the user's skills. They can be read though they are private, or in `ASH_HOME`.
    pub skills: Vec<PathBuf>,
    /// The files of certificates that the caller's variables name, outside the system's folders.
    pub certificates: Vec<PathBuf>,
    pub scratch: PathBuf,
    pub secrets: Secrets,
    pub repository: Option<Repository>,
    pub git: Setup,
    /// Whether what a process writes to the project is staged.
    pub has_view: bool,
    /// Whether a shell there has the proxy, and a loopback of its own.
    pub view_has_network: bool,
}

impl Facts {
    pub fn gather(settings: &Settings, scratch: &Path, view: Option<ViewKind>) -> Self {
        let caller = &settings.caller;
        let cwd = caller.cwd.canonicalize().unwrap_or_else(|_| caller.cwd.clone());
        let project = project_of(&cwd);
        let toolchains = places::toolchains(settings);
        let mut secrets = secrets_by_place(settings, &project, &toolchains);
        let listed = settings.file.sandbox.read.iter().filter_map(|path| anchored(&caller.expand_home(path)));
        let also_project: Vec<_> = listed.filter(|folder| !secrets.is_secret(folder, folder.is_dir())).collect();
        secrets.opened = also_project.iter().filter(|folder| secrets.is_private(folder)).cloned().collect();
        let mut facts = Self {
            level: Level::of(settings),
            repository: Repository::of(&project, &secrets),
            git: Setup::default(),
            has_view: view.is_some(),
            view_has_network: view == Some(ViewKind::Overlay),
            skills: skills::own(settings, &secrets).places,
            secrets,
            also_project,
            scratch: scratch.into(),
            system: system_folders(),
            toolchains: Vec::new(),
            certificates: Vec::new(),
            project,
            cwd,
        };
        let mut toolchains = canonical(toolchains.readable);
        toolchains.retain(|path| facts.can_be_toolchain(path));
        facts.toolchains = outermost(toolchains);
        facts.certificates = places::certificates(caller, |path| facts.is_system(path));
        let installed = facts.installed_secrets(&facts.secrets);
        facts.secrets.paths.extend(installed);
        facts.git = facts.git_setup(settings);
        facts
    }

    /// Without the paths that no setting may open.
    fn git_setup(&self, settings: &Settings) -> Setup {
        let git_folder = folder::of_work_tree(&self.project).unwrap_or_else(|| self.project.join(".git"));
        let mut setup = Setup::read(&settings.caller, &self.project, &git_folder);
        let is_outside = |path: &PathBuf| !self.is_project(path) && !self.is_system(path);
        setup.readable = canonical(setup.global.iter().cloned().chain(setup.readable));
        setup.readable.retain(|path| self.can_be_toolchain(path) && !self.project.starts_with(path));
        setup.to_filter = canonical(setup.to_filter);
        setup.to_filter.retain(|path| is_outside(path) || self.secrets.hides(path));
        setup.borrowed.retain(is_outside);
        setup
    }

    /// The same, with the secrets that have appeared since. Minutes may pass between a decision and its call.
    pub fn with_new_secrets(&self, settings: &Settings) -> Self {
        let mut now = secrets_by_place(settings, &self.project, &places::toolchains(settings));
        now.opened.clone_from(&self.secrets.opened);
        now.paths.extend(self.installed_secrets(&now));
        let mut facts = self.clone();
        facts.secrets.add_new(&now);
        facts
    }

    fn installed_secrets(&self, by_place: &Secrets) -> Vec<PathBuf> {
        let in_toolchains = self.toolchains.iter().flat_map(|toolchain| installed::in_toolchain(toolchain, by_place));
        in_toolchains.chain(installed::in_system(&self.project, by_place, Deep::SearchIfDue)).collect()
    }

    /// A variable or a link may lead anywhere.
    fn can_be_toolchain(&self, path: &Path) -> bool {
        let secrets = &self.secrets;
        !(secrets.is_secret(path, path.is_dir())
            || secrets.holds_a_home(path)
            || secrets.holds_settings(path)
            || is_kernel(path)
            || path == Path::new("/tmp")
            || (path.starts_with(&self.project) && !secrets.is_private(path))
            || (self.is_system(path) && access(path, AccessFlags::W_OK).is_err()))
    }

    /// Where an `a` holds. A repository of dotfiles does not make one project of every folder in a home.
    pub fn consent_folder(&self) -> &Path {
        if self.secrets.holds_a_home(&self.project) { &self.cwd } else { &self.project }
    }

    pub fn is_project(&self, path: &Path) -> bool {
        path.starts_with(&self.project) || self.also_project.iter().any(|folder| path.starts_with(folder))
    }

    /// A home folder is not part of the system, even where it lies in one of these.
    pub fn is_system(&self, path: &Path) -> bool {
        let holds = |folder: &PathBuf| {
            path.starts_with(folder)
                && !self.secrets.homes.iter().any(|home| home.starts_with(folder) && path.starts_with(home))
        };
        self.system.iter().any(holds)
    }
}

pub fn system_folders() -> Vec<PathBuf> {
    outermost(canonical(SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(selected_xcode())))
}

fn secrets_by_place(settings: &Settings, project: &Path, toolchains: &Toolchains) -> Secrets {
    let mut secrets = Secrets::gather(settings, project);
    secrets.add(toolchains.secrets.iter().map(|(file, _)| file.clone()).collect());
    secrets
}

/// Apple's `git` and `python3` start the real ones in the Xcode that root has selected, and load its frameworks.
fn selected_xcode() -> Option<PathBuf> {
    let links = ["/var/select/developer_dir", "/var/db/xcode_select_link"];
    let selected = links.iter().filter(|_| cfg!(target_os = "macos")).find_map(|link| fs::canonicalize(link).ok())?;
    selected.ancestors().find(|folder| folder.extension().is_some_and(|ending| ending == "app")).map(PathBuf::from)
}

fn outermost(all: Vec<PathBuf>) -> Vec<PathBuf> {
    all.iter().filter(|path| !all.iter().any(|other| other != *path && path.starts_with(other))).cloned().collect()
}

/// Whether the settings and the project allow a view. The system may still refuse one.
pub fn check_viewable(settings: &Settings) -> Result<(), &'static str> {
    let project = project_of(&settings.caller.cwd);
    if !Level::of(settings).confines() {
        Err("there is no sandbox")
    } else if settings.file.sandbox.view == ViewChoice::None {
        Err("sandbox.view is false")
    } else if project.parent().is_none() || is_kernel(&project) || Secrets::at_least(settings).is_secret(&project, true)
    {
        Err("this folder is a secret, is /, or lies in /dev, /proc or /sys")
    } else {
        Ok(())
    }
}

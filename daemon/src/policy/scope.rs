//! The lie of the land for one run: the project, the system folders and the secrets.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    Level, Repository, Rights, is_kernel,
    secrets::{Secrets, canonical},
};
use crate::config::{Caller, Settings};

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
    "/var/db/timezone",
    "/var/db/dyld",
    "/var/select",
];

/// All paths in here are canonical.
pub struct Scope<'a> {
    pub settings: &'a Settings,
    pub level: Level,
    pub cwd: PathBuf,
    /// The git root around the cwd, else the cwd.
    pub project: PathBuf,
    /// More folders that count as the project for reading.
    pub also_project: Vec<PathBuf>,
    pub system: Vec<PathBuf>,
    pub scratch: PathBuf,
    pub secrets: Secrets,
    pub repository: Option<Repository>,
    /// Whether what a process writes to the project is staged.
    pub has_view: bool,
}

impl<'a> Scope<'a> {
    pub fn new(settings: &'a Settings, scratch: &Path) -> Self {
        let cwd = settings.caller.cwd.canonicalize().unwrap_or_else(|_| settings.caller.cwd.clone());
        let project = project_of(&cwd);
        let mut system = canonical(SYSTEM_FOLDERS.iter().map(PathBuf::from));
        let all = system.clone();
        system.retain(|folder| !all.iter().any(|other| other != folder && folder.starts_with(other)));
        let secrets = Secrets::gather(settings, &project);
        Self {
            settings,
            level: Level::of(settings),
            repository: Repository::of(&project, &secrets),
            has_view: false,
            secrets,
            also_project: canonical(
                settings.file.sandbox.read.iter().map(|folder| settings.caller.expand_home(folder)),
            ),
            scratch: scratch.into(),
            system,
            project,
            cwd,
        }
    }

    /// Where an `a` holds. A repository of dotfiles does not make one project of every folder in a home.
    pub fn consent_folder(&self) -> &Path {
        if self.secrets.holds_a_home(&self.project) { &self.cwd } else { &self.project }
    }

    pub fn is_project(&self, path: &Path) -> bool {
        path.starts_with(&self.project) || self.also_project.iter().any(|folder| path.starts_with(folder))
    }

    /// The paths that the user typed, but for a home and what is above it: a question about those does not open them.
    pub(super) fn typed<'s>(&'s self, rights: &'s Rights) -> impl Iterator<Item = &'s PathBuf> {
        rights.typed_paths().filter(|path| !self.secrets.holds_a_home(path))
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

pub fn project_of(cwd: &Path) -> PathBuf {
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.into());
    git_root(&cwd).unwrap_or(&cwd).into()
}

/// Whether the settings and the project allow a view. The system may still refuse one.
pub fn can_be_viewed(settings: &Settings) -> bool {
    let project = project_of(&settings.caller.cwd);
    matches!(Level::of(settings), Level::Landlock(_))
        && settings.file.sandbox.view != Some(false)
        && project.parent().is_some()
        && !is_kernel(&project)
        && !Secrets::at_least(settings).hides(&project)
}

/// A `.git` that another user planted, in `/tmp` say, must not widen the project.
pub fn git_root(cwd: &Path) -> Option<&Path> {
    let owners = [nix::unistd::geteuid().as_raw(), cwd.metadata().ok()?.uid()];
    cwd.ancestors()
        .find(|folder| fs::symlink_metadata(folder.join(".git")).is_ok_and(|git| owners.contains(&git.uid())))
}

/// The paths that the user typed as whole words, which count as the project from then on.
pub fn typed_paths(words: &str, caller: &Caller) -> Vec<PathBuf> {
    let quoted = words.split(['"', '\'', '`']).skip(1).step_by(2);
    let bare = words.split_whitespace().flat_map(|word| {
        [
            word,
            word.trim_start_matches(['"', '\'', '`', '('])
                .trim_end_matches(['"', '\'', '`', ')', ',', '.', ':', ';', '?', '!']),
        ]
    });
    let written =
        bare.chain(quoted).filter(|word| word.starts_with(['/', '~']) || word.starts_with("../") || *word == "..");
    // A link planted in the project must not turn the user's word into a grant.
    let is_planted = |step: &Path| {
        let project = git_root(&caller.cwd).unwrap_or(&caller.cwd).canonicalize();
        let folder = step.parent().and_then(|folder| folder.canonicalize().ok());
        folder.zip(project.ok()).is_none_or(|(folder, project)| folder.starts_with(project))
    };
    let paths = written.map(|word| caller.cwd.join(caller.expand_home(word)).components().collect::<PathBuf>());
    canonical(paths.filter(|path| !path.ancestors().any(|step| step.is_symlink() && is_planted(step))))
}

//! The lie of the land for one run: the project, the system folders and the secrets.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use super::{Level, Opening, Rights};
use crate::{
    config::{Caller, Settings},
    domain::Effect,
    paths::{
        Repository, anchored, git_root, installed, is_kernel, links, places, project_of,
        secrets::{Secrets, canonical},
    },
};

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

/// All paths in here are canonical.
#[derive(Clone)]
pub struct Scope<'a> {
    pub settings: &'a Settings,
    pub level: Level,
    pub cwd: PathBuf,
    /// The git root around the cwd, else the cwd.
    pub project: PathBuf,
    /// More folders that count as the project for reading.
    pub also_project: Vec<PathBuf>,
    pub system: Vec<PathBuf>,
    /// Their folders and files, none within another. They can be read though they are private.
    pub toolchains: Vec<PathBuf>,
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
        let (mut secrets, toolchains) = (Secrets::gather(settings, &project), places::toolchains(settings));
        secrets.add(toolchains.secrets.into_iter().map(|(file, _)| file).collect());
        let mut also_project: Vec<_> =
            settings.file.sandbox.read.iter().filter_map(|it| anchored(&settings.caller.expand_home(it))).collect();
        also_project.retain(|folder| !secrets.is_secret(folder, folder.is_dir()));
        secrets.opened = also_project.iter().filter(|folder| secrets.is_private(folder)).cloned().collect();
        let mut scope = Self {
            settings,
            level: Level::of(settings),
            repository: Repository::of(&project, &secrets),
            has_view: false,
            secrets,
            also_project,
            scratch: scratch.into(),
            system: outermost(canonical(SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(selected_xcode()))),
            toolchains: Vec::new(),
            project,
            cwd,
        };
        let mut toolchains = canonical(toolchains.readable);
        toolchains.retain(|path| scope.can_be_toolchain(path));
        scope.toolchains = outermost(toolchains);
        let named = scope.toolchains.iter().flat_map(|toolchain| installed::in_toolchain(toolchain, &scope.secrets));
        let named: Vec<_> =
            named.chain(installed::in_system(&scope.project, &scope.secrets, installed::Deep::SearchIfDue)).collect();
        scope.secrets.paths.extend(named);
        scope
    }

    /// A variable or a link may lead anywhere.
    fn can_be_toolchain(&self, path: &Path) -> bool {
        let secrets = &self.secrets;
        let holds_settings =
            |home: &PathBuf| [".config", ".local/share", ".cache"].iter().any(|it| home.join(it).starts_with(path));
        !(secrets.is_secret(path, path.is_dir())
            || secrets.holds_a_home(path)
            || secrets.homes.iter().any(holds_settings)
            || is_kernel(path)
            || path == Path::new("/tmp")
            || (path.starts_with(&self.project) && !secrets.is_private(path))
            || (self.is_system(path) && nix::unistd::access(path, nix::unistd::AccessFlags::W_OK).is_err()))
    }

    /// The same, with the hidden ones among these opened.
    pub(super) fn opening(&self, openings: &[Opening]) -> Self {
        let hidden = openings.iter().filter(|opening| opening.effect == Effect::ReadHidden);
        let mut scope = self.clone();
        scope.secrets.opened.extend(hidden.map(|opening| opening.path.clone()));
        scope
    }

    /// Whether it is in one of the folders of `ASH_HOME` that every process is given.
    pub(super) fn is_own(&self, path: &Path) -> bool {
        let home = &self.settings.home;
        [&self.scratch, &home.join("tools"), &home.join("plugins")].iter().any(|folder| path.starts_with(folder))
    }

    pub(super) fn is_toolchain(&self, path: &Path) -> bool {
        self.toolchains.iter().any(|it| path.starts_with(it)) && !self.secrets.is_secret(path, path.is_dir())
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
pub fn can_be_viewed(settings: &Settings) -> bool {
    let project = project_of(&settings.caller.cwd);
    matches!(Level::of(settings), Level::Landlock(_))
        && settings.file.sandbox.view != Some(false)
        && project.parent().is_some()
        && !is_kernel(&project)
        && !Secrets::at_least(settings).is_secret(&project, true)
}

/// The paths that the user typed as whole words, which are open from then on. They need not exist.
pub fn typed_paths(words: &str, caller: &Caller) -> Vec<PathBuf> {
    let whole = |word: &str| caller.cwd.join(caller.expand_home(word)).components().collect::<PathBuf>();
    let is_path = |word: &&str| {
        let is_anchored = word.starts_with('/') || ["~", ".."].contains(&word.split('/').next().unwrap_or(word));
        // As in "what does cd .. do", which names no folder.
        is_anchored && matches!(Path::new(word).components().next_back(), Some(Component::Normal(_)))
    };
    let quoted = words.split(['"', '\'', '`']).skip(1).step_by(2);
    let bare = words.split_whitespace().flat_map(|word| {
        let trimmed = word
            .trim_start_matches(['"', '\'', '`', '('])
            .trim_end_matches(['"', '\'', '`', ')', ',', '.', ':', ';', '?', '!']);
        // Punctuation is part of a name only if there is such a file. A word that opens a quote may be half a name.
        let is_half = word.starts_with(['"', '\'', '`']) && word.matches(['"', '\'', '`']).count() == 1;
        [(word, false), (trimmed, !is_half)]
    });
    let written = bare.chain(quoted.map(|word| (word, true))).filter(|(word, _)| is_path(word));
    // A link planted in the project must not turn the user's word into a grant.
    let is_planted = |step: &Path| {
        let project = git_root(&caller.cwd).unwrap_or(&caller.cwd).canonicalize();
        let folder = step.parent().and_then(|folder| folder.canonicalize().ok());
        folder.zip(project.ok()).is_none_or(|(folder, project)| folder.starts_with(project))
    };
    // Typing never opens what is hidden, and it would be lost that this is.
    let passes_a_hidden_link = |path: &Path| {
        let hidden = Secrets { homes: canonical([caller.expand_home("~")]), ..Secrets::default() };
        links::follow(path, |step| step.read_link().ok()).0.iter().any(|step| step.is_symlink() && hidden.hides(step))
    };
    let paths = written.map(|(word, may_be_new)| (whole(word), may_be_new));
    let paths = paths.filter(|(path, may_be_new)| {
        let is_pattern = path.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[{".contains(byte));
        ((*may_be_new && !is_pattern) || path.exists())
            && !path.ancestors().any(|step| step.is_symlink() && is_planted(step))
            && !passes_a_hidden_link(path)
    });
    // Such as /api/users, which is no path at all.
    let is_rooted = |path: &PathBuf| path.ancestors().any(|above| above.parent().is_some() && above.exists());
    BTreeSet::from_iter(paths.filter_map(|(path, _)| anchored(&path)).filter(is_rooted)).into_iter().collect()
}

//! How the user has set git up: its settings files, and the files and programs that those name.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use globset::GlobBuilder;

use super::{
    config::{self, Setting},
    credentials::{is_free_of_credentials, without_credentials},
    folder,
    names::HOOKS,
    objects,
    refs::RefFiles,
    scripts::{named_by_hook, scripts_in},
};
use crate::{config::Caller, domain::decode, files::content};

/// As in git.
pub(super) const MAX_INCLUDE_DEPTH: usize = 10;
/// Files may include each other many times over.
pub(super) const MAX_FILES: usize = 100;
const MAX_BYTES: u64 = 1 << 20;
/// Each setting that names a file for git to read, with words for that file's usual names. A repository's settings open
/// only a file with such a name, since they may have come with a download.
const NAMED_FILES: [(&str, &[&str]); 14] = [
    ("core.excludesfile", &["gitignore", "ignore", "exclude", "excludes"]),
    ("core.attributesfile", &["gitattributes", "attributes"]),
    ("commit.template", &["gitmessage", "gitcommit", "commit"]),
    ("mailmap.file", &["mailmap"]),
    ("blame.ignorerevsfile", &["revs"]),
    ("diff.orderfile", &["orderfile"]),
    ("format.signaturefile", &[]),
    ("gpg.allowedsignersfile", &["signers"]),
    ("gpg.revocationfile", &[]),
    ("fsck.skiplist", &["skiplist"]),
    ("fetch.skiplist", &["skiplist"]),
    ("receive.skiplist", &["skiplist"]),
    ("http.sslcainfo", &[]),
    ("http.sslcapath", &[]),
];
/// The last name of each setting that is a command.
const COMMAND_KEYS: &str = "askpass clean cmd command defaultkeycommand difffilter driver editor external fsmonitor helper \
    pager process program recentobjectshook smudge sshcommand textconv";

/// Its paths are as the settings give them: they may be links, or lead nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// The user's own settings files, in the order in which git reads them.
    pub global: Vec<PathBuf>,
    /// What the settings name for git to read or run.
    pub readable: Vec<PathBuf>,
    /// Files that the repository or the system includes, and that may hold a credential.
    pub to_filter: Vec<PathBuf>,
    /// What git runs or obeys in any repository. A relative path is in each work tree.
    pub obeyed: Vec<PathBuf>,
    pub ignore_file: Option<PathBuf>,
    /// The other repositories' folders of objects that the project's borrows from.
    pub borrowed: Vec<PathBuf>,
    /// The remotes that are folders, each as it is written and as a path.
    pub local_remotes: Vec<(String, PathBuf)>,
    pub signs_commits: bool,
    pub has_hooks: bool,
    /// Those of `GIT_CONFIG_COUNT`, less any credential.
    pub from_environment: Vec<Setting>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    System,
    Global,
    Repository,
}

impl Level {
    /// Whether the user has chosen where a path leads. A relative one may be a link that came with the project.
    fn chooses(self, written: &Path) -> bool {
        self != Self::Repository && written.is_absolute()
    }
}

/// Where a settings file stands.
#[derive(Clone, Copy)]
struct Origin {
    level: Level,
    depth: usize,
    /// Whether each condition on the way to it is known to hold.
    holds: bool,
}

struct Walk<'a> {
    setup: Setup,
    home: &'a Path,
    git_folder: &'a Path,
    work_tree: &'a Path,
    files_read: usize,
}

impl Setup {
    /// `git_folder` need not exist.
    pub fn read(caller: &Caller, work_tree: &Path, git_folder: &Path) -> Self {
        let home = caller.expand_home("~");
        let variable = |name| caller.os_var(name).map(|path| caller.cwd.join(path));
        let usual = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("git");
        let global = match variable("GIT_CONFIG_GLOBAL") {
            Some(file) => vec![file],
            None => vec![usual.join("config"), home.join(".gitconfig")],
        };
        let setup = Self {
            readable: [usual.join("ignore"), usual.join("attributes")].into(),
            obeyed: [&global[..], &[usual.join("attributes")]].concat(),
            ignore_file: Some(usual.join("ignore")),
            global: global.clone(),
            ..Self::default()
        };
        let mut walk = Walk { setup, home: &home, git_folder, work_tree, files_read: 0 };
        walk.setup.readable.extend(variable("GIT_TEMPLATE_DIR"));
        if caller.os_var("GIT_CONFIG_NOSYSTEM").is_none() {
            let system = variable("GIT_CONFIG_SYSTEM");
            let origin = Origin { level: Level::System, depth: usize::from(system.is_some()), holds: true };
            walk.file(&system.unwrap_or_else(|| "/etc/gitconfig".into()), origin);
        }
        for file in &global {
            walk.file(file, Origin { level: Level::Global, depth: 0, holds: true });
        }
        let from_environment = from_environment(caller);
        for setting in &from_environment {
            walk.setting(setting, Origin { level: Level::Global, depth: 0, holds: true });
        }
        let obeyed = walk.setup.obeyed.clone();
        walk.repository();
        let borrowed = objects::borrowed_from(&folder::common(git_folder).join("objects"));
        Self { obeyed, borrowed, from_environment, ..walk.setup }
    }
}

fn from_environment(caller: &Caller) -> Vec<Setting> {
    const MAX_SETTINGS: usize = 100;
    let count = caller.var("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    let setting = |at: usize| {
        let (section, rest) = caller.var(&format!("GIT_CONFIG_KEY_{at}"))?.split_once('.')?;
        let (subsection, key) = rest.rsplit_once('.').map_or((None, rest), |(middle, key)| (Some(middle.into()), key));
        let value = Some(caller.var(&format!("GIT_CONFIG_VALUE_{at}")).unwrap_or_default().into());
        Some(Setting { section: section.to_lowercase(), subsection, key: key.to_lowercase(), value })
    };
    without_credentials(&Vec::from_iter((0..MAX_SETTINGS.min(count)).filter_map(setting)))
}

/// What git runs or obeys in one work tree, given what it does in all. With no links followed.
pub fn obeyed_in(work_tree: &Path, git_folder: &Path, home: &Path, everywhere: &[PathBuf]) -> Vec<PathBuf> {
    let setup = Setup { obeyed: everywhere.into(), ..Setup::default() };
    let mut walk = Walk { setup, home, git_folder, work_tree, files_read: 0 };
    walk.repository();
    let mut obeyed = vec![work_tree.join(".lfsconfig")];
    for path in walk.setup.obeyed.iter().map(|path| work_tree.join(path)) {
        // A hook may be a link, and the folder of hooks may be the work tree itself.
        obeyed.extend(HOOKS.split_whitespace().map(|hook| path.join(hook)).filter(|_| path.is_dir()));
        if !path.canonicalize().is_ok_and(|folder| work_tree.starts_with(folder)) {
            obeyed.push(path);
        }
    }
    let hooks = obeyed.iter().filter(|path| is_hook(path)).filter_map(|hook| read_text(hook));
    let of_hooks: Vec<_> = hooks.flat_map(|text| named_by_hook(&text)).collect();
    obeyed.extend(of_hooks.iter().map(|written| work_tree.join(expand(written, home))));
    obeyed
}

/// `None` if it is no plain file, or is too large to be one of settings.
pub(super) fn read_text(file: &Path) -> Option<String> {
    let bytes = content::read(&file.canonicalize().ok()?, MAX_BYTES)?;
    Some(decode(&bytes).0)
}

pub(super) fn expand(written: &str, home: &Path) -> PathBuf {
    let written = written.strip_prefix(":(optional)").unwrap_or(written);
    let inner = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|prefix| written.strip_prefix(prefix));
    inner.map_or_else(|| written.into(), |inner| home.join(inner))
}

fn is_hook(path: &Path) -> bool {
    HOOKS.split_whitespace().any(|hook| path.ends_with(hook))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|status| status.is_file() && status.mode() & 0o111 != 0)
}

impl Walk<'_> {
    fn repository(&mut self) {
        let common = folder::common(self.git_folder);
        for file in [common.join("config"), self.git_folder.join("config.worktree")] {
            self.file(&file, Origin { level: Level::Repository, depth: 0, holds: true });
            self.setup.obeyed.push(file);
        }
        self.setup.obeyed.push(common.join("info/attributes"));
        self.hooks(&common.join("hooks"), Level::Repository);
    }

    fn file(&mut self, file: &Path, origin: Origin) {
        self.files_read += 1;
        if origin.depth > MAX_INCLUDE_DEPTH || self.files_read > MAX_FILES {
            return;
        }
        let Some(text) = read_text(file) else { return };
        let settings = config::parse(&text).unwrap_or_default();
        // The global ones are included by a copy, which names copies.
        let is_another_repositorys = || {
            let folder = file.canonicalize().ok().and_then(|real| Some(real.parent()?.to_owned()));
            folder.is_some_and(|folder| folder::is_git_folder(&folder))
        };
        if origin.depth > 0 && origin.level != Level::Global && !is_another_repositorys() {
            let is_plain =
                !settings.is_empty() && !text.contains(['#', ';']) && is_free_of_credentials(&text, &settings);
            if is_plain { &mut self.setup.readable } else { &mut self.setup.to_filter }.push(file.into());
        }
        for setting in settings.iter().filter(|setting| setting.value.as_deref() != Some("")) {
            if setting.is_include() {
                let included = file.with_file_name("").join(expand(setting.text(), self.home));
                let holds = origin.holds && setting.subsection.as_ref().is_none_or(|it| self.holds(it, file));
                self.file(&included, Origin { depth: origin.depth + 1, holds, ..origin });
                self.setup.obeyed.push(included);
            } else {
                self.setting(setting, origin);
            }
        }
    }

    fn setting(&mut self, setting: &Setting, Origin { level, holds, .. }: Origin) {
        let name = setting.name();
        let written = expand(setting.text(), self.home);
        let path = self.work_tree.join(&written);
        let is_users_choice = level.chooses(&written);
        if let Some((_, usual_names)) = NAMED_FILES.iter().find(|(known, _)| *known == name) {
            let real = path.canonicalize().unwrap_or_default();
            let file_name = real.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if is_users_choice
                || (real.is_file()
                    && file_name.split(|it: char| !it.is_alphanumeric()).any(|word| usual_names.contains(&word)))
            {
                self.setup.readable.push(path.clone());
            }
        }
        self.setup.has_hooks |= name == "hook.command";
        match name.as_str() {
            "core.excludesfile" if holds => self.setup.ignore_file = Some(path),
            "core.attributesfile" => self.setup.obeyed.push(written),
            "commit.gpgsign" if holds => self.setup.signs_commits = setting.is_true(),
            "core.hookspath" => self.hooks(&written, level),
            "init.templatedir" if is_users_choice => {
                self.hooks(&written.join("hooks"), level);
                self.setup.readable.push(path);
                self.setup.obeyed.push(written);
            }
            "remote.url" | "remote.pushurl" => {
                let written = setting.text().trim_start_matches("file://");
                let path = self.work_tree.join(expand(written, self.home));
                if !written.contains(':') && path.is_dir() {
                    self.setup.local_remotes.push((written.into(), path));
                }
            }
            _ if setting.section == "alias" => self.command(setting.text().strip_prefix('!').unwrap_or(""), level),
            _ if COMMAND_KEYS.split_whitespace().any(|key| key == setting.key) => self.command(setting.text(), level),
            _ => {}
        }
    }

    fn hooks(&mut self, written: &Path, level: Level) {
        let folder = self.work_tree.join(written);
        if level.chooses(written) {
            self.setup.readable.push(folder.clone());
        }
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().filter(|entry| is_hook(&entry.path())) {
            let Ok(real) = entry.path().canonicalize() else { continue };
            self.setup.has_hooks |= is_program(&real);
            if is_program(&real) && (level.chooses(written) || is_hook(&real)) {
                self.setup.readable.push(real);
            }
        }
        // Husky's own hooks are in `_`, and run the scripts beside that.
        if written.ends_with("_") {
            self.setup.obeyed.extend(written.parent().map(Path::to_owned));
        }
        self.setup.obeyed.push(written.into());
    }

    fn command(&mut self, command: &str, level: Level) {
        for script in scripts_in(command) {
            let written = expand(&script, self.home);
            if level.chooses(&written) && is_program(&written) {
                self.setup.readable.push(written.clone());
            }
            self.setup.obeyed.push(written);
        }
    }

    /// As git-config(1) has it for `includeIf`.
    fn holds(&self, condition: &str, file: &Path) -> bool {
        let Some((kind, pattern)) = condition.split_once(':') else { return false };
        let rest = if pattern.ends_with('/') { "**" } else { "" };
        match kind {
            "gitdir" | "gitdir/i" => {
                let whole = match pattern.strip_prefix("./") {
                    Some(inner) => file.with_file_name(inner),
                    None => Path::new("**").join(expand(pattern, self.home)),
                };
                is_match(&format!("{}{rest}", whole.display()), kind == "gitdir/i", self.git_folder)
            }
            "onbranch" => {
                let refs = RefFiles::read(self.git_folder).refs().unwrap_or_default();
                refs.branch().is_some_and(|branch| is_match(&format!("refs/heads/{pattern}{rest}"), false, branch))
            }
            "hasconfig" => {
                let Some(pattern) = pattern.strip_prefix("remote.*.url:") else { return false };
                let own = read_text(&folder::common(self.git_folder).join("config"));
                let settings = own.and_then(|text| config::parse(&text)).unwrap_or_default();
                settings
                    .iter()
                    .any(|setting| setting.name() == "remote.url" && is_match(pattern, false, setting.text()))
            }
            _ => false,
        }
    }
}

fn is_match(pattern: &str, ignores_case: bool, text: impl AsRef<Path>) -> bool {
    let glob = GlobBuilder::new(pattern).literal_separator(true).case_insensitive(ignores_case).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

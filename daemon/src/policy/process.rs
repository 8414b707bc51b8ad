//! Turns a command into a process with its effects and grants.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use super::{
    Confinement, Level, Opening, PythonSource, Refusal, Rights, Scope,
    arguments::{self, Rules},
    closed_folder, files, program,
    table::{self, Profile, Reads},
    verdict::Needs,
};
use crate::{
    domain::Effect,
    paths::{Repository, anchored, is_kernel, programs, secrets},
};

#[derive(Debug)]
pub struct Process {
    pub program: PathBuf,
    pub argv: Vec<OsString>,
    /// `None` if there is no sandbox.
    pub grants: Option<Confinement>,
}

impl Process {
    pub fn has_whole_network(&self) -> bool {
        self.grants.as_ref().is_some_and(|grants| grants.network)
    }
}

pub(super) fn command(
    argv: Vec<String>,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<Process, Refusal> {
    let (name, args) = argv.split_first().ok_or_else(|| Refusal::NotAName(String::new()))?;
    let profile = table::profile(name, args, scope.settings);
    let resolved = program::resolve(name, scope.settings);
    // Allowing such a program would not help, so say what would.
    if scope.level.confines() && !matches!(resolved, Err(Refusal::Denied(_))) {
        profile.refuse.map_or(Ok(()), |advice| Err(Refusal::CannotWork(advice)))?;
        (scope.has_view || !profile.needs_view).then_some(()).ok_or(Refusal::NeedsView)?;
    }
    let open_folders = || {
        let is_limited =
            profile.effects.contains(&Effect::Write) && !scope.has_view && matches!(scope.level, Level::Landlock(_));
        let closed = is_limited.then(|| closed_folder::find(args, &profile, scope)).flatten();
        closed.map_or(Ok(()), |folder| Err(Refusal::ClosedFolder(folder)))
    };
    matches!(resolved, Err(Refusal::NotAllowed { .. })).then(open_folders).transpose()?;
    let program = resolved?;
    let rules = Rules::new(scope, profile.expressions);
    args.iter().try_for_each(|argument| rules.check(argument).map_err(|refusal| deepen(refusal, argument, scope)))?;
    if profile.effects.contains(&Effect::Write) {
        // With no view, the sandbox protects what exists but cannot tell which names a command creates.
        let is_protected = |argument: &&String| Path::new(argument).iter().any(secrets::is_protected_name);
        args.iter().find(is_protected).map_or(Ok(()), |argument| Err(Refusal::Protected(argument.clone())))?;
    }
    open_folders()?;
    let (program, launched, script) = with_interpreter(program, &argv, scope)?;
    let grants = confine(name, &program, args, &profile, scope, rights, needs)?;
    Ok(Process { program, argv: launched, grants: grants.map(|grants| grants.with_file(script)) })
}

/// `sandbox.visible` would not open a dotfile that is secret too, so it must not be advised.
fn deepen(refusal: Refusal, argument: &str, scope: &Scope) -> Refusal {
    let closed = |written: &str| {
        let path = scope.cwd.join(scope.settings.caller.expand_home(written));
        Refusal::if_hidden(written, &path.canonicalize().unwrap_or(path), &scope.secrets)
    };
    match (refusal, arguments::possible_paths(argument).find_map(closed)) {
        (Refusal::Dotfile(_), Some(deeper)) => deeper,
        (refusal, _) => refusal,
    }
}

/// `None` if git is denied or missing.
fn unstaged_git(opened: &[PathBuf], scope: &Scope) -> Option<PathBuf> {
    // One that the model could have changed would describe whatever the model wished.
    let is_staged = |git: &PathBuf| {
        let real = git.canonicalize().unwrap_or_default();
        opened.iter().chain([&scope.project]).any(|folder| git.starts_with(folder) || real.starts_with(folder))
    };
    let on_path = scope.settings.caller.search_path().into_iter().map(|folder| folder.join("git"));
    let program = on_path.filter(|git| programs::is_executable(git)).find(|git| !is_staged(git));
    program.filter(|_| !program::is_denied("git", scope.settings))
}

/// A git that can read a repository's own folders, for the daemon alone. `None` with no sandbox, or no git.
pub fn read_repository(
    args: impl Iterator<Item = OsString>,
    repository: &Repository,
    scope: &Scope,
) -> Option<Process> {
    let program = unstaged_git(&[], scope)?;
    let profile = Profile { reads: Reads::Names, ..Profile::default() };
    let mut grants = Confinement::for_process(scope, &program, &profile, &profile.effects, Vec::new())?;
    // No search of it is needed, as what git prints goes to no model.
    grants.trusted.extend([repository.common.clone(), repository.own.clone()]);
    let alternates = repository.common.join("objects/info/alternates");
    if alternates.metadata().is_ok_and(|status| status.is_file() && status.len() < 1 << 16) {
        let listed = std::fs::read_to_string(alternates).unwrap_or_default();
        let stores = secrets::canonical(listed.lines().map(|line| repository.common.join("objects").join(line)));
        grants.trusted.extend(stores.into_iter().filter(|store| store.ends_with("objects")));
    }
    grants.link_roots.clear();
    let argv = ["git".into(), "--git-dir".into(), repository.own.clone().into()].into_iter().chain(args).collect();
    Some(Process { program, argv, grants: Some(grants) })
}

/// `None` with no sandbox, or no git.
pub(super) fn inspect_git(args: Vec<OsString>, mut opened: Vec<PathBuf>, scope: &Scope) -> Option<Process> {
    let program = unstaged_git(&opened, scope)?;
    opened.extend(scope.repository.iter().map(|repository| repository.common.clone()));
    let profile = Profile::default();
    let grants = Confinement::for_process(scope, &program, &profile, &profile.effects, opened)?;
    Some(Process { program, argv: ["git".into()].into_iter().chain(args).collect(), grants: Some(grants) })
}

/// A call for a script's description: no effects and no project, whatever its config says. `None` with no sandbox.
pub(super) fn describe(name: &str, scope: &Scope) -> Option<Process> {
    let program = program::resolve(name, scope.settings).ok()?;
    let (program, argv, script) = with_interpreter(program, &[name.into(), "--ai-docs".into()], scope).ok()?;
    let profile = Profile { reads: Reads::Names, ..Profile::default() };
    let grants = Confinement::for_process(scope, &program, &profile, &profile.effects, Vec::new())?;
    Some(Process { program, argv, grants: Some(grants.with_file(script)) })
}

/// The user's `.py` tools run in the Python that they have chosen. Returns the script too, in that case.
fn with_interpreter(
    program: PathBuf,
    argv: &[String],
    scope: &Scope,
) -> Result<(PathBuf, Vec<OsString>, Option<PathBuf>), Refusal> {
    let Some((_, args)) = argv
        .split_first()
        .filter(|(name, _)| name.ends_with(".py") && programs::own_program(name, scope.settings).is_some())
    else {
        return Ok((program, argv.iter().map(OsString::from).collect(), None));
    };
    let python = program::python(scope.settings).ok_or_else(|| Refusal::NotInstalled(program::PYTHON.into()))?;
    let mut argv = vec![python.clone().into(), "-B".into(), program.clone().into()];
    argv.extend(args.iter().map(OsString::from));
    Ok((python, argv, Some(program)))
}

pub(super) fn python(
    source: PythonSource,
    args: Vec<String>,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<Process, Refusal> {
    let program = program::python(scope.settings).ok_or_else(|| Refusal::NotInstalled(program::PYTHON.into()))?;
    let rules = Rules::new(scope, false);
    args.iter().try_for_each(|argument| rules.check_plain(argument))?;
    // By path, which is how a virtual environment finds itself. Isolated, or a json.py in the project would run.
    let mut argv = vec![OsString::from(&program), "-IB".into()];
    match source {
        PythonSource::Code(code) => argv.extend(["-c".into(), code.into()]),
        PythonSource::Script(path) if path.ends_with(".py") => {
            argv.push(scope.scratch.join(files::relative(&path, &scope.scratch, &rules)?).into());
        }
        PythonSource::Script(_) => return Err(Refusal::NotAScript),
    }
    let profile = table::profile(program::PYTHON, &[], scope.settings);
    let grants = confine(program::PYTHON, &program, &args, &profile, scope, rights, needs)?;
    argv.extend(args.into_iter().map(OsString::from));
    Ok(Process { program, argv, grants })
}

fn confine(
    name: &str,
    program: &Path,
    args: &[String],
    profile: &Profile,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<Option<Confinement>, Refusal> {
    let open = Opening::agreed(scope, rights);
    let (scope, mut readable) = (&scope.opening(&open), Vec::new());
    let git_folder = scope.repository.iter().filter(|repository| profile.runs_git && !repository.points_back);
    let git_folder = git_folder.map(|repository| (".git", repository.common.clone()));
    for (written, path) in named_paths(args, profile, scope, &open).into_iter().chain(git_folder) {
        if scope.is_own(&path) || is_kernel(&path) {
            continue;
        }
        let is_toolchain = scope.is_toolchain(&path);
        Refusal::if_hidden(written, &path, &scope.secrets).filter(|_| !is_toolchain).map_or(Ok(()), Err)?;
        if scope.is_system(&path) {
            continue;
        }
        if secrets::is_named_as_secret(written, &path) {
            return Err(Refusal::Secret(written.into()));
        }
        if !is_toolchain && !scope.is_project(&path) && !open.iter().any(|open| path.starts_with(&open.path)) {
            needs.add(name, [Effect::ReadOutside]);
            needs.outside.push(path.clone());
        }
        readable.push(path);
    }
    Ok(grant(name, program, profile, scope, (readable, &open), needs))
}

/// `scope` has the hidden ones of `open` opened.
pub(super) fn grant(
    name: &str,
    program: &Path,
    profile: &Profile,
    scope: &Scope,
    (mut readable, open): (Vec<PathBuf>, &[Opening]),
    needs: &mut Needs,
) -> Option<Confinement> {
    let (mut effects, open) = (profile.effects.clone(), open.iter().map(|opening| opening.path.clone()));
    if profile.reads == Reads::Tree {
        readable.extend(open.clone().filter(|path| !scope.is_system(path)));
    }
    if scope.level == Level::Missing {
        effects.insert(Effect::Unconfined);
    }
    let grants = Confinement::for_process(scope, program, profile, &effects, readable);
    needs.stages |= scope.has_view && effects.remove(&Effect::Write);
    needs.add(name, effects);
    grants.map(|grants| Confinement { opened: open.filter(|_| grants.stages).collect(), ..grants })
}

/// The arguments that name something whose content the program would read, and where each really leads.
fn named_paths<'a>(args: &'a [String], profile: &Profile, scope: &Scope, open: &[Opening]) -> Vec<(&'a str, PathBuf)> {
    let operands =
        args.iter().enumerate().filter(|(at, _)| profile.reads != Reads::Names && Some(*at) != profile.expression_at);
    let written = operands.flat_map(|(_, argument)| arguments::possible_paths(argument));
    let existing = written.filter_map(|written| {
        let path = scope.cwd.join(written);
        Some((written, path.canonicalize().ok().or_else(|| perhaps_staged(&path, scope, open))?))
    });
    // To a program that takes only files, "/" is a separator, as in cut -d /.
    existing.filter(|(_, path)| profile.reads == Reads::Tree || !path.is_dir()).collect()
}

/// An open path that only the view may have. One with a secret's name is not meant, or not to be read.
fn perhaps_staged(path: &Path, scope: &Scope, open: &[Opening]) -> Option<PathBuf> {
    let is_open = |path: &Path| open.iter().map(|it| &it.path).chain([&scope.project]).any(|it| path.starts_with(it));
    anchored(path).filter(|path| scope.has_view && is_open(path) && !scope.secrets.hides(path))
}

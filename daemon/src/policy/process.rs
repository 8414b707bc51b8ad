//! Turns a command into a process with its effects and confinement.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Confinement, Opening, Refusal, Rights, Scope,
    arguments::{self, Rules},
    files,
    needs::Needs,
    program,
    table::{self, Profile, Reads},
};
use crate::{
    domain::Effect,
    paths::{Facts, Level, Repository, is_kernel, secrets},
};

#[derive(Debug)]
pub enum PythonSource {
    Code(String),
    /// Relative to the scratch folder.
    Script(String),
}

#[derive(Clone, Debug)]
pub struct Process {
    pub program: PathBuf,
    pub argv: Vec<OsString>,
    /// `None` if there is no sandbox.
    pub confinement: Option<Confinement>,
    /// Those that it was decided on.
    pub facts: Arc<Facts>,
}

impl Process {
    pub fn has_whole_network(&self) -> bool {
        self.confinement.as_ref().is_some_and(|confinement| confinement.network)
    }
}

pub(super) fn command(
    argv: Vec<String>,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<Process, Refusal> {
    let (name, args) = argv.split_first().ok_or_else(|| Refusal::NotAName(String::new()))?;
    let profile = table::profile(name, args, scope.settings).given_view(scope.has_view);
    let resolved = program::resolve(name, scope);
    // Allowing such a program would not help, so say what would.
    if scope.level.confines() && !matches!(resolved, Err(Refusal::Denied(_))) {
        if let Some(advice) = profile.refuse {
            return Err(Refusal::CannotWork(advice));
        }
        if profile.effects.contains(&Effect::Write) && !scope.has_view {
            return Err(Refusal::NeedsView);
        }
    }
    let program = resolved?;
    let rules = Rules::new(scope, profile.expressions);
    for argument in args {
        rules.check(argument).map_err(|refusal| deepen(refusal, argument, scope))?;
    }
    // With no view, the sandbox protects what exists but cannot tell which names a command creates.
    if profile.effects.contains(&Effect::Write)
        && let Some(argument) = args.iter().find(|argument| Path::new(argument).iter().any(secrets::is_protected_name))
    {
        return Err(Refusal::Protected(argument.clone()));
    }
    let Invocation { program, argv: launched, script } = with_interpreter(program, &argv, scope)?;
    let mut confinement = confine_command(name, &program, args, &profile, scope, rights, needs)?;
    if let Some(confinement) = &mut confinement {
        confinement.trusted.extend(script);
    }
    Ok(Process { program, argv: launched, confinement, facts: scope.facts.clone() })
}

/// `sandbox.visible` would not open a dotfile that is secret too, so it must not be advised.
fn deepen(refusal: Refusal, argument: &str, scope: &Scope) -> Refusal {
    let closed = |written: &str| {
        let path = scope.cwd.join(scope.settings.caller.expand_home(written));
        Refusal::if_hidden(written, &scope.disk.resolve(&path).unwrap_or(path), scope)
    };
    match (refusal, arguments::possible_paths(argument).find_map(closed)) {
        (Refusal::Dotfile(_), Some(deeper)) => deeper,
        (refusal, _) => refusal,
    }
}

/// `None` if git is denied or missing.
fn unstaged_git(scope: &Scope) -> Option<PathBuf> {
    // One that the model could have changed would describe whatever the model wished.
    let is_staged = |git: &PathBuf| {
        let real = scope.disk.resolve(git).unwrap_or_default();
        git.starts_with(&scope.project) || real.starts_with(&scope.project)
    };
    let on_path = scope.settings.caller.search_path().into_iter().map(|folder| folder.join("git"));
    let program = on_path.filter(|git| scope.disk.is_executable(git)).find(|git| !is_staged(git));
    program.filter(|_| !table::is_denied("git", scope.settings))
}

/// A git that can read a repository's own folders, for the daemon alone. `None` with no sandbox, or no git.
pub fn read_repository(
    args: impl Iterator<Item = OsString>,
    repository: &Repository,
    borrowed: &[PathBuf],
    scope: &Scope,
) -> Option<Process> {
    let program = unstaged_git(scope)?;
    let profile = Profile { reads: Reads::Names, ..Profile::default() };
    let mut confinement = Confinement::for_process(scope, &program, &profile, &profile.effects, Vec::new())?;
    // No search of it is needed, as what git prints goes to no model.
    confinement.trusted.extend([repository.common.clone(), repository.own.clone()]);
    confinement.trusted.extend_from_slice(borrowed);
    confinement.link_roots.clear();
    let argv = ["git".into(), "--git-dir".into(), repository.own.clone().into()].into_iter().chain(args).collect();
    Some(Process { program, argv, confinement: Some(confinement), facts: scope.facts.clone() })
}

/// A call for a script's description: no effects and no project, whatever its config says. `None` with no sandbox.
pub(super) fn describe(name: &str, scope: &Scope) -> Option<Process> {
    let program = program::resolve(name, scope).ok()?;
    let Invocation { program, argv, script } =
        with_interpreter(program, &[name.into(), "--ai-docs".into()], scope).ok()?;
    let profile = Profile { reads: Reads::Names, ..Profile::default() };
    let mut confinement = Confinement::for_process(scope, &program, &profile, &profile.effects, Vec::new())?;
    confinement.trusted.extend(script);
    Some(Process { program, argv, confinement: Some(confinement), facts: scope.facts.clone() })
}

struct Invocation {
    program: PathBuf,
    argv: Vec<OsString>,
    /// The file that an interpreter must be able to read.
    script: Option<PathBuf>,
}

/// The user's `.py` tools run in the Python that they have chosen.
fn with_interpreter(program: PathBuf, argv: &[String], scope: &Scope) -> Result<Invocation, Refusal> {
    let is_own_script = |name: &String| name.ends_with(".py") && scope.disk.own_program(name, scope.settings).is_some();
    let Some((_, args)) = argv.split_first().filter(|(name, _)| is_own_script(name)) else {
        return Ok(Invocation { program, argv: argv.iter().map(OsString::from).collect(), script: None });
    };
    let python =
        program::python(scope.settings, scope.disk).ok_or_else(|| Refusal::NotInstalled(program::PYTHON.into()))?;
    let mut argv = vec![python.clone().into(), "-B".into(), program.clone().into()];
    argv.extend(args.iter().map(OsString::from));
    Ok(Invocation { program: python, argv, script: scope.disk.resolve(&program) })
}

pub(super) fn python(
    source: PythonSource,
    args: Vec<String>,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<Process, Refusal> {
    let program =
        program::python(scope.settings, scope.disk).ok_or_else(|| Refusal::NotInstalled(program::PYTHON.into()))?;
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
    if profile.effects.contains(&Effect::Write) && scope.level.confines() && !scope.has_view {
        return Err(Refusal::NeedsView);
    }
    let confinement = confine_command(program::PYTHON, &program, &args, &profile, scope, rights, needs)?;
    argv.extend(args.into_iter().map(OsString::from));
    Ok(Process { program, argv, confinement, facts: scope.facts.clone() })
}

fn confine_command(
    name: &str,
    program: &Path,
    args: &[String],
    profile: &Profile,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<Option<Confinement>, Refusal> {
    let open = Opening::agreed(scope, rights);
    let scope = &Opening::apply(&open, scope);
    let mut readable = Vec::new();
    let git_folder = scope.repository.iter().filter(|repository| profile.runs_git && !repository.points_back);
    let git_folder = git_folder.map(|repository| (".git", repository.common.clone()));
    let borrowed = scope.git.borrowed.iter().filter(|_| profile.runs_git).map(|store| ("alternates", store.clone()));
    for (written, path) in named_paths(args, profile, scope, &open).into_iter().chain(git_folder).chain(borrowed) {
        if scope.is_own(&path) || is_kernel(&path) {
            continue;
        }
        if let Some(skill) = scope.skill_around(&path).filter(|_| !secrets::is_named_as_secret(written, false)) {
            readable.extend(Some(skill.clone()).filter(|skill| !scope.is_system(skill)));
            continue;
        }
        let is_toolchain = scope.is_toolchain(&path);
        if !is_toolchain && let Some(refusal) = Refusal::if_hidden(written, &path, scope) {
            return Err(refusal);
        }
        if scope.is_system(&path) {
            continue;
        }
        if secrets::is_named_as_secret(written, scope.disk.has_folder(&path)) {
            return Err(Refusal::Secret(written.into()));
        }
        if !is_toolchain && !scope.is_project(&path) && !open.iter().any(|open| path.starts_with(&open.path)) {
            needs.add(name, [Effect::ReadOutside]);
            needs.outside.push(path.clone());
        }
        readable.push(path);
    }
    Ok(confine(&Request { name, program, profile, named: &readable, open: &open }, scope, needs))
}

/// A process that is yet to be confined.
pub(super) struct Request<'a> {
    pub name: &'a str,
    pub program: &'a Path,
    pub profile: &'a Profile,
    /// The paths in its arguments that it may read.
    pub named: &'a [PathBuf],
    pub open: &'a [Opening],
}

/// `scope` has the hidden ones of the open paths opened.
pub(super) fn confine(request: &Request, scope: &Scope, needs: &mut Needs) -> Option<Confinement> {
    let open = || request.open.iter().map(|opening| opening.path.clone());
    let mut readable = request.named.to_vec();
    if request.profile.reads == Reads::Tree {
        readable.extend(open().chain(scope.skills.iter().cloned()).filter(|path| !scope.is_system(path)));
    }
    let mut effects = request.profile.effects.clone();
    if scope.level == Level::Missing {
        effects.insert(Effect::Unconfined);
    }
    let mut confinement = Confinement::for_process(scope, request.program, request.profile, &effects, readable);
    if let Some(confinement) = &mut confinement
        && confinement.stages
    {
        confinement.opened = open().collect();
    }
    needs.stages |= scope.has_view && effects.remove(&Effect::Write);
    needs.add(request.name, effects);
    confinement
}

/// The arguments that name something whose content the program would read, and where each really leads.
fn named_paths<'a>(args: &'a [String], profile: &Profile, scope: &Scope, open: &[Opening]) -> Vec<(&'a str, PathBuf)> {
    let operands =
        args.iter().enumerate().filter(|(at, _)| profile.reads != Reads::Names && Some(*at) != profile.expression_at);
    let written = operands.flat_map(|(_, argument)| arguments::possible_paths(argument));
    let existing = written.filter_map(|written| {
        let path = scope.cwd.join(written);
        Some((written, scope.disk.resolve(&path).or_else(|| perhaps_staged(&path, scope, open))?))
    });
    // To a program that takes only files, "/" is a separator, as in cut -d /.
    existing.filter(|(_, path)| profile.reads == Reads::Tree || !scope.disk.has_folder(path)).collect()
}

/// An open path that only the view may have. One with a secret's name is not meant, or not to be read.
fn perhaps_staged(path: &Path, scope: &Scope, open: &[Opening]) -> Option<PathBuf> {
    let is_open = |path: &Path| open.iter().map(|it| &it.path).chain([&scope.project]).any(|it| path.starts_with(it));
    scope.disk.anchored(path).filter(|path| scope.has_view && is_open(path) && !scope.is_hidden(path))
}

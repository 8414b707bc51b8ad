//! Whether there is a shell, and what it may read. Its command is not judged: the sandbox and the view hold it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Opening, Process, Refusal, Rights, Scope,
    fetch::FETCH_URL,
    needs::Needs,
    process::{self, Request},
    table::{self, Profile},
};
use crate::{
    config::{Access, BUILT_IN, Settings},
    domain::Effect,
    paths::Disk,
};

const RUN_SHELL: &str = "run_shell";
const BASH: &str = "bash";
const USUAL_TIME: Duration = Duration::from_secs(120);
const LONGEST_TIME: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub struct ShellCall {
    pub command: String,
    /// To be opened, beside the project.
    pub paths: Vec<String>,
    pub time: Time,
}

/// How long a shell call may take.
#[derive(Clone, Copy, Debug)]
pub enum Time {
    Usual,
    /// By the model.
    Asked(Duration),
    /// It is the user's own check.
    OfACheck,
}

#[derive(Debug)]
pub struct Shell {
    pub process: Process,
    pub command: String,
    pub timeout: Duration,
    /// Those that it names.
    pub openings: Vec<Opening>,
    /// Those of them that the model could not read without that.
    pub asks_for: Vec<Opening>,
    /// The paths that it names within the project.
    pub in_project: Vec<PathBuf>,
}

/// The program for `run_shell`, if that tool is to be offered.
pub fn shell(settings: &Settings, has_view: bool, disk: &dyn Disk) -> Option<PathBuf> {
    let tools = &settings.tools;
    let is_allowed = tools.allow.as_ref().is_none_or(|names| names.contains(BASH) || names.contains(BUILT_IN));
    // Only a view can keep a denied program from starting.
    let can_deny = has_view || tools.deny.iter().all(|name| name == FETCH_URL);
    let is_offered = is_allowed && can_deny && !tools.strict && !table::is_denied(BASH, settings);
    if is_offered && disk.level(settings).confines() { disk.find_program(BASH, settings) } else { None }
}

/// Whether `run_shell` would do what an argv tool was refused.
pub fn shell_would_work(refusal: &Refusal, scope: &Scope) -> bool {
    let can_write = scope.has_view && scope.settings.tools.access == Access::Full;
    let would_work = match refusal {
        // It may be meant to write.
        Refusal::NotAllowed { would_only_read: true, .. } => can_write,
        Refusal::NotAllowed { name, .. } => {
            let Profile { effects, proxied, .. } = table::profile(name, &[], scope.settings);
            let can_connect = proxied && scope.view_has_network && scope.settings.file.network.allow_external;
            effects.iter().all(|&effect| can_write && (effect == Effect::Write || can_connect))
        }
        Refusal::Protected(_) => can_write,
        Refusal::ShellSyntax(_) | Refusal::TooLong(_) | Refusal::Dotfile(_) | Refusal::Private(_) => true,
        _ => false,
    };
    would_work && shell(scope.settings, scope.has_view, scope.disk).is_some()
}

pub(super) fn action(call: ShellCall, scope: &Scope, rights: &Rights, needs: &mut Needs) -> Result<Shell, Refusal> {
    let settings = scope.settings;
    let program = shell(settings, scope.has_view, scope.disk).ok_or_else(|| Refusal::Denied(BASH.into()))?;
    let stages = scope.has_view && settings.tools.access == Access::Full;
    let profile =
        Profile { effects: stages.then_some(Effect::Write).into_iter().collect(), netlink: true, ..Profile::default() };
    let mut open = Opening::agreed(scope, rights);
    let openings = openings(&call, scope)?;
    for opening in &openings {
        let is_readable = scope.is_project(&opening.path) || scope.is_system(&opening.path);
        if !(open.iter().any(|open| open.covers(opening)) || (is_readable && opening.effect == Effect::ReadOutside)) {
            needs.add(RUN_SHELL, [opening.effect]);
            needs.openings.push(opening.clone());
        }
    }
    open.extend_from_slice(&openings);
    let borrowed = borrowed_objects(&call, &open, scope);
    if !borrowed.is_empty() {
        needs.add(RUN_SHELL, [Effect::ReadOutside]);
        needs.outside.extend_from_slice(&borrowed);
    }
    let request = Request { name: RUN_SHELL, program: &program, profile: &profile, named: &borrowed, open: &open };
    let confinement = process::confine(&request, &Opening::apply(&open, scope), needs);
    let named = call.paths.iter().filter_map(|path| Opening::of(path.as_ref(), scope).ok().flatten());
    let in_project = named.map(|it| it.path).filter(|path| path.starts_with(&scope.project)).collect();
    let longest =
        if settings.variables.get("ASH_TOOL_TIMEOUT").is_some() { settings.tools.timeout } else { LONGEST_TIME };
    let timeout = match call.time {
        Time::Usual => USUAL_TIME.min(longest),
        Time::Asked(time) => time.min(LONGEST_TIME).min(longest),
        Time::OfACheck => settings.tools.check_timeout,
    };
    let argv = [BASH, "--noprofile", "--norc", "-c", "--", &call.command].map(Into::into).into();
    Ok(Shell {
        process: Process { program, argv, confinement, facts: scope.facts.clone() },
        timeout,
        command: call.command,
        openings,
        in_project,
        asks_for: needs.openings.clone(),
    })
}

impl ShellCall {
    fn names_git(&self) -> bool {
        self.command.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git")
    }
}

/// They are read as any other path outside is, since a planted `.git` could name anyone's.
fn borrowed_objects(call: &ShellCall, open: &[Opening], scope: &Scope) -> Vec<PathBuf> {
    let is_open = |store: &Path| scope.is_toolchain(store) || open.iter().any(|open| store.starts_with(&open.path));
    let stores = scope.git.borrowed.iter().filter(|_| call.names_git());
    stores.filter(|store| !is_open(store) && !scope.is_hidden(store)).cloned().collect()
}

/// A project in a hidden folder counts as named, and so does a git folder that a planted `.git` could have chosen.
fn openings(call: &ShellCall, scope: &Scope) -> Result<Vec<Opening>, Refusal> {
    let project = &scope.project;
    let mut named: Vec<_> = call.paths.iter().map(Path::new).collect();
    if let Some(repository) = &scope.repository
        && call.names_git()
        && !repository.points_back
    {
        named.push(&repository.common);
    }
    if scope.is_hidden(project) && !scope.is_secret_as(project, true) {
        named.push(project);
    }
    let mut openings = Vec::new();
    for path in named {
        openings.extend(Opening::of(path, scope)?);
    }
    openings.retain(|opening| opening.effect == Effect::ReadHidden || !opening.path.starts_with(project));
    Ok(openings)
}

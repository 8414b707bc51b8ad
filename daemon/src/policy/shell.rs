//! Whether there is a shell, and what it may read. Its command is not judged: the sandbox and the view hold it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Level, Opening, Process, Refusal, Rights, Scope,
    fetch::FETCH_URL,
    process, program,
    table::{self, Profile},
    verdict::Needs,
};
use crate::{
    config::{Access, BUILT_IN, Settings},
    domain::Effect,
    paths::{find_program, secrets::canonical},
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
    pub timeout: Option<Duration>,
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
}

/// The program for `run_shell`, if that tool is to be offered.
pub fn shell(settings: &Settings, has_view: bool) -> Option<PathBuf> {
    let tools = &settings.tools;
    let is_allowed = tools.allow.as_ref().is_none_or(|names| names.contains(BASH) || names.contains(BUILT_IN));
    // Only a view can keep a denied program from starting.
    let can_deny = has_view || tools.deny.iter().all(|name| name == FETCH_URL);
    let is_offered = is_allowed && can_deny && !tools.strict && !program::is_denied(BASH, settings);
    (is_offered && Level::of(settings).confines()).then(|| find_program(BASH, settings))?
}

/// Every file that a denied name leads to on `PATH`.
pub fn denied_programs(settings: &Settings) -> Vec<PathBuf> {
    let names = settings.tools.deny.iter().flat_map(|name| [name.clone(), name.to_lowercase()]);
    let folders = settings.caller.search_path();
    let paths = names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
    canonical(paths.filter(|path| path.is_file()))
}

/// Whether `run_shell` would do what an argv tool was refused.
pub fn shell_would_work(refusal: &Refusal, scope: &Scope) -> bool {
    let can_write = scope.has_view && scope.settings.tools.access == Access::Full;
    let would_work = match refusal {
        // It may be meant to write.
        Refusal::NotAllowed { would_only_read: true, .. } => can_write,
        Refusal::NotAllowed { name, .. } => {
            let Profile { effects, proxied, .. } = table::profile(name, &[], scope.settings);
            let can_connect = proxied && scope.settings.file.network.allow_external;
            effects.iter().all(|&effect| can_write && (effect == Effect::Write || can_connect))
        }
        Refusal::Protected(_) => can_write,
        Refusal::ShellSyntax(_) | Refusal::TooLong(_) | Refusal::Dotfile(_) | Refusal::Private(_) => true,
        _ => false,
    };
    would_work && shell(scope.settings, scope.has_view).is_some()
}

pub(super) fn action(call: ShellCall, scope: &Scope, rights: &Rights, needs: &mut Needs) -> Result<Shell, Refusal> {
    let settings = scope.settings;
    let program = shell(settings, scope.has_view).ok_or_else(|| Refusal::Denied(BASH.into()))?;
    let stages = scope.has_view && settings.tools.access == Access::Full;
    let profile =
        Profile { effects: stages.then_some(Effect::Write).into_iter().collect(), netlink: true, ..Profile::default() };
    let (mut open, openings) = (Opening::agreed(scope, rights), openings(&call, scope)?);
    for opening in &openings {
        let is_readable = scope.is_project(&opening.path) || scope.is_system(&opening.path);
        if !(open.iter().any(|open| open.covers(opening)) || (is_readable && opening.effect == Effect::ReadOutside)) {
            needs.add(RUN_SHELL, [opening.effect]);
            needs.openings.push(opening.clone());
        }
    }
    open.extend_from_slice(&openings);
    let grants = process::grant(RUN_SHELL, &program, &profile, &scope.opening(&open), (Vec::new(), &open), needs);
    let longest =
        if settings.variables.get("ASH_TOOL_TIMEOUT").is_some() { settings.tools.timeout } else { LONGEST_TIME };
    let argv = [BASH, "--noprofile", "--norc", "-c", "--", &call.command].map(Into::into).into();
    Ok(Shell {
        process: Process { program, argv, grants },
        timeout: call.timeout.unwrap_or(USUAL_TIME).min(LONGEST_TIME).min(longest),
        command: call.command,
        openings,
        asks_for: needs.openings.clone(),
    })
}

/// A project in a hidden folder counts as named, and so does a git folder that a planted `.git` could have chosen.
fn openings(call: &ShellCall, scope: &Scope) -> Result<Vec<Opening>, Refusal> {
    let (project, secrets) = (&scope.project, &scope.secrets);
    let runs_git = call.command.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git");
    let git_folder = scope.repository.iter().filter(|repository| runs_git && !repository.points_back);
    let implied = git_folder
        .map(|repository| repository.common.as_path())
        .chain((secrets.hides(project) && !secrets.is_secret(project, true)).then_some(project.as_path()));
    let named = call.paths.iter().map(Path::new).chain(implied).filter_map(|path| Opening::of(path, scope).transpose());
    let mut openings: Vec<_> = named.collect::<Result<_, _>>()?;
    openings.retain(|opening| opening.effect == Effect::ReadHidden || !opening.path.starts_with(project));
    Ok(openings)
}

//! Decides what may run. Decisions read the file system but change nothing, and never consult the model.
//!
//! Only this module can make an [`Authorized`], running a tool takes one, and what runs is the [`Action`] inside it.

mod arguments;
pub mod change;
mod closed_folder;
mod confinement;
mod egress;
pub mod fetch;
mod files;
pub mod git_names;
pub mod hosts;
mod jobs;
mod level;
mod mcp;
mod offer;
mod offer_inputs;
mod opening;
mod process;
mod program;
mod refusal;
mod scope;
mod shell;
mod table;
mod verdict;

use std::{ffi::OsString, path::PathBuf};

pub use confinement::Confinement;
pub use egress::{EgressRefusal, check_egress, is_local};
pub use files::{Area, FileAction, FileOperation, Lines};
pub use jobs::{JobAction, JobChange, NewJob};
pub use level::Level;
pub use mcp::{McpCall, mcp_effects, mcp_process};
pub use offer::Offer;
pub use offer_inputs::Input as OfferInput;
pub use opening::Opening;
pub use process::{Process, read_repository};
pub use program::{allowed_own_programs, allowed_programs, installed_programs, python, warnings};
pub use refusal::{Alternative, Refusal};
pub use scope::{Scope, can_be_viewed, typed_paths};
pub use shell::{Shell, ShellCall, denied_programs, shell, shell_would_work};
pub use table::{built_in_names, profile};
pub use verdict::{Authorized, Question, Rights, Verdict};

use crate::{config::Access, domain::Effect};

/// What a tool call asks for.
#[derive(Debug)]
pub enum Intent {
    /// One command, or the stages of a pipeline.
    Commands(Vec<Vec<String>>),
    Shell(ShellCall),
    Offer(Offer),
    Python {
        source: PythonSource,
        argv: Vec<String>,
    },
    File {
        area: Area,
        path: String,
        operation: FileOperation,
    },
    Fetch(url::Url),
    Ports(Option<u16>),
    Job(JobAction),
    Mcp(McpCall),
    /// To a sub-agent.
    Delegate(String),
}

#[derive(Debug)]
pub enum PythonSource {
    Code(String),
    /// Relative to the scratch folder.
    Script(String),
}

/// Exactly what will be done.
#[derive(Debug)]
pub enum Action {
    Processes(Vec<Process>),
    Shell(Box<Shell>),
    /// By the client, as the user.
    Offer(Offer),
    File(FileAction),
    Fetch(url::Url),
    Ports(Option<u16>),
    Job(JobAction),
    Mcp(McpCall),
    /// To a sub-agent.
    Delegate(String),
}

impl Action {
    /// Whether it starts a process that can reach any host. A shell reaches only those that its proxy allows.
    pub fn has_whole_network(&self) -> bool {
        let Self::Processes(processes) = self else { return false };
        processes.iter().any(Process::has_whole_network)
    }
}

impl Intent {
    /// Whether another call in the same round might depend on this one having finished.
    pub fn changes_files(&self, scope: &Scope) -> bool {
        let writes = |argv: &Vec<String>| {
            argv.split_first()
                .is_some_and(|(name, args)| profile(name, args, scope.settings).effects.contains(&Effect::Write))
        };
        match self {
            Self::Commands(stages) => stages.iter().any(writes),
            Self::Shell(_) => scope.has_view && scope.settings.tools.access == Access::Full,
            Self::Offer(_) => true,
            Self::Python { .. } => writes(&vec![program::PYTHON.into()]),
            Self::File { operation, .. } => !operation.is_read(),
            Self::Mcp(call) => mcp::effects_of(call, scope.settings).contains(&Effect::Write),
            Self::Job(action) => action.changes_jobs(),
            Self::Fetch(_) | Self::Ports(_) | Self::Delegate(_) => false,
        }
    }

    pub fn starts_processes(&self) -> bool {
        matches!(self, Self::Commands(_) | Self::Shell(_) | Self::Python { .. } | Self::Delegate(_))
    }
}

pub fn decide(intent: Intent, scope: &Scope, rights: &Rights) -> Result<Verdict, Refusal> {
    let mut needs = verdict::Needs::default();
    let action = match intent {
        Intent::Commands(stages) => {
            let stages = stages.into_iter().map(|argv| process::command(argv, scope, rights, &mut needs));
            Action::Processes(stages.collect::<Result<_, _>>()?)
        }
        Intent::Shell(call) => Action::Shell(shell::action(call, scope, rights, &mut needs)?.into()),
        Intent::Offer(offer) => {
            offer::check(&offer, scope)?;
            return Ok(Verdict::Ask(Question::about_offer(offer)));
        }
        Intent::Python { source, argv } => {
            Action::Processes(vec![process::python(source, argv, scope, rights, &mut needs)?])
        }
        Intent::File { area: Area::Project, path, operation: FileOperation::Read(lines) } => {
            Action::File(files::read(&path, lines, scope, rights, &mut needs)?)
        }
        Intent::File { area, path, operation } => {
            Action::File(files::action(area, &path, operation, scope, &mut needs)?)
        }
        Intent::Fetch(url) => Action::Fetch(fetch::action(url, scope.settings, &mut needs)?),
        Intent::Ports(port) => Action::Ports(port),
        Intent::Job(action) => Action::Job(jobs::action(action, scope, rights, &mut needs)?),
        Intent::Mcp(call) => {
            needs.add(&call.name, mcp::effects_of(&call, scope.settings));
            Action::Mcp(call)
        }
        Intent::Delegate(prompt) => Action::Delegate(prompt),
    };
    let has = |wanted: &[Effect]| needs.all().any(|effect| wanted.contains(&effect));
    if scope.settings.tools.access == Access::ReadOnly && has(&[Effect::Network, Effect::Persist, Effect::Write]) {
        return Err(Refusal::ReadOnly);
    }
    if !scope.settings.file.network.allow_external && has(&[Effect::Network]) {
        return Err(Refusal::Offline);
    }
    Ok(needs.judge(action, rights, scope.consent_folder()))
}

/// Authorizes a git that only reads, to describe a change set for its review.
pub fn inspect_git(args: Vec<OsString>, opened: Vec<PathBuf>, scope: &Scope) -> Option<Authorized> {
    authorize(process::inspect_git(args, opened, scope)?, scope)
}

/// Authorizes asking one of the user's allowed programs for `--ai-docs`.
pub fn describe(name: &str, scope: &Scope) -> Option<Authorized> {
    authorize(process::describe(name, scope)?, scope)
}

fn authorize(process: Process, scope: &Scope) -> Option<Authorized> {
    match verdict::Needs::default().judge(Action::Processes(vec![process]), &Rights::default(), &scope.project) {
        Verdict::Run(authorized) => Some(authorized),
        Verdict::Ask(_) => None,
    }
}

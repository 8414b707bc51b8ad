//! The tools offered to the model. A call is parsed into an intent, which `policy` turns into what is run.

mod beneath;
mod coerce;
mod command;
mod damage;
mod definition;
mod differences;
mod fetch;
mod file_access;
mod file_error;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git_notes;
mod html;
mod jobs;
mod kept;
mod look_alike;
mod mcp;
mod offer;
mod outcome;
mod page;
mod pipeline;
mod portable;
mod ports;
mod process;
mod project_notes;
mod python;
mod rewrite;
mod scripts;
mod shell;
mod workspace;

pub use damage::check_damage;
pub use definition::{CallError, Parsed, Tool, Toolbox};
pub use file_error::FileError;
pub use kept::KeptOutput;
pub use mcp::{Offered as McpOffer, Which as McpServers, offer as offer_mcp};
pub use offer::{Executed, OFFER_COMMAND, outcome as offer_outcome};
pub use outcome::Outcome;
pub use process::{SECRET_APPEARED, STOPPED, command_line};
pub use project_notes::NotesFile;
pub use scripts::Scripts;
pub use shell::is_command as is_shell_command;
use tokio::{sync::Mutex, task::block_in_place};

use crate::domain::ViewKind;
use crate::{
    config::{Access, Settings},
    jobs::{Author, Jobs},
    mcp::Servers,
    net::{Http, proxy},
    policy::{Action, Authorized},
    view::{Runner, View},
};

/// What a running tool may use.
pub struct Context<'a> {
    pub author: &'a Author<'a>,
    pub runner: Runner<'a>,
    pub view: &'a Mutex<View>,
    pub jobs: &'a Jobs,
    pub mcp: &'a Servers,
    pub http: &'a Http,
    pub proxy: proxy::Link,
    /// Whether a path is open for this call alone.
    pub opens_once: bool,
}

pub enum Handled {
    Done(Outcome),
    Interrupted,
    /// A sub-agent's question. That takes a turn of its own, which is the caller's to run.
    ForSubAgent(String),
    /// An offered command, which the client runs.
    ForUser,
}

/// In a fixed order, so that the start of a request is the same each time and providers can cache it.
pub fn offered(settings: &Settings, is_job: bool, view: Option<ViewKind>, has_terminal: bool) -> Toolbox {
    let processes = [
        shell::tool(settings, view),
        Some(command::tool(settings)),
        Some(pipeline::tool()),
        python::tool(settings),
        ports::tool(),
    ];
    let mut tools: Vec<_> = processes.into_iter().flatten().chain(files::harmless()).collect();
    if settings.tools.access == Access::Full {
        tools.extend((has_terminal && !settings.tools.strict).then(offer::tool));
        tools.extend(files::lasting());
        tools.extend(fetch::tool(settings));
        tools.extend((settings.tools.max_agents > 0).then(jobs::delegation));
        tools.extend((!is_job).then(jobs::scheduling).into_iter().flatten());
    }
    tools.into_iter().collect()
}

/// Changes when the file that an action would replace does.
pub fn fingerprint(action: &Action) -> Option<String> {
    match action {
        Action::File(action) if !action.operation.is_read() => {
            beneath::read(&action.folder, &action.path).ok()?.map(ash_shared::sha256)
        }
        _ => None,
    }
}

/// What the user must see, beyond the call itself, to judge it. An error means that it is bound to fail.
pub fn preview(action: &Action, view: &View) -> Result<String, FileError> {
    match action {
        Action::File(action) => file_access::diff(action, view),
        _ => Ok(String::new()),
    }
}

/// `stop` ends a call that can be ended part-way. A change to a file or a job is seen through, so its outcome is known.
pub async fn run(authorized: Authorized, context: &Context<'_>, stop: impl Future<Output = ()>) -> Handled {
    let settings = context.author.settings;
    let output_max = settings.tools.output_max;
    match authorized.into_action() {
        Action::Processes(processes) => until(stop, process::run(processes, &context.runner)).await,
        Action::Shell(shell) => {
            until(stop, shell::run(*shell, &context.runner, &context.proxy, !context.opens_once)).await
        }
        Action::Offer(_) => Handled::ForUser,
        Action::Fetch(url) => until(stop, unless_stopped(context, fetch::run(url, settings))).await,
        Action::Mcp(call) => {
            // Boxed, as each of the two functions around it would double its size.
            let request = Box::pin(mcp::run(call, context.mcp, settings, context.http));
            until(stop, unless_stopped(context, request)).await
        }
        Action::File(action) => {
            let mut view = context.view.lock().await;
            let done = block_in_place(|| file_access::perform(&action, &context.runner, &mut view));
            Handled::Done(done.unwrap_or_else(FileError::into_outcome))
        }
        Action::Job(action) => {
            Handled::Done(jobs::run(action, context.jobs, context.author).await.unwrap_or_else(Outcome::failed))
        }
        Action::Ports(port) => {
            Handled::Done(Outcome::capped(block_in_place(|| ports::list(port)).as_bytes(), output_max))
        }
        Action::Delegate(prompt) => Handled::ForSubAgent(prompt),
    }
}

async fn until(stop: impl Future<Output = ()>, work: impl Future<Output = Outcome>) -> Handled {
    tokio::select! {
        biased;
        outcome = work => Handled::Done(outcome),
        () = stop => Handled::Interrupted,
    }
}

/// For a request that the user may stop waiting for. A process is stopped where it is followed, which keeps its output.
async fn unless_stopped(context: &Context<'_>, request: impl Future<Output = Outcome>) -> Outcome {
    let answered = context.runner.watch.stop.run_until_cancelled(request).await;
    answered
        .unwrap_or_else(|| Outcome::failed(STOPPED).with_note("[The request may have been carried out all the same.]"))
}

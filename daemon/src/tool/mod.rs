//! The tools offered to the model. A call is parsed into an intent, which `policy` turns into what is run.

mod beneath;
mod command;
mod damage;
mod definition;
mod fetch;
mod file_access;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod html;
mod jobs;
mod outcome;
mod pipeline;
mod ports;
mod process;
mod python;
mod rewrite;
mod scratch;
mod scripts;
mod workspace;

pub use damage::check_damage;
pub use definition::{CallError, Parsed, Tool, Toolbox};
pub use file_access::FileError;
use futures_util::future::BoxFuture;
pub use outcome::Outcome;
pub use process::command_line;
pub use scratch::Scratch;
pub use scripts::Scripts;

use crate::{
    config::Settings,
    policy::{Action, Authorized, JobAction},
};

/// What a running tool may use.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub scratch: &'a Scratch,
    pub host: &'a dyn Host,
}

/// The tools whose work is done in a higher row.
pub trait Host: Sync {
    fn schedule(&self, action: JobAction) -> BoxFuture<'_, Outcome>;

    fn call_mcp(&self, call: crate::policy::McpCall) -> BoxFuture<'_, Outcome>;

    fn delegate(&self, prompt: String) -> BoxFuture<'_, Outcome>;
}

/// In a fixed order, so that the start of a request is the same each time and providers can cache it.
pub fn offered(settings: &Settings, is_job: bool) -> Toolbox {
    let processes = [Some(command::tool(settings)), Some(pipeline::tool()), python::tool(settings), ports::tool()];
    let mut tools: Vec<_> = processes.into_iter().flatten().chain(files::harmless()).collect();
    if !settings.tools.read_only {
        tools.extend(files::lasting());
        tools.extend(fetch::tool(settings));
        tools.extend((settings.tools.max_agents > 0).then(jobs::delegation));
        tools.extend((!is_job).then(jobs::scheduling).into_iter().flatten());
    }
    tools.into_iter().collect()
}

/// Changes when the file that an action would replace does.
pub fn fingerprint(action: &Action) -> Option<String> {
    let Action::File(action) = action else { return None };
    beneath::read(&action.folder, &action.path).ok()?.map(ash_shared::sha256)
}

/// What the user must see, beyond the call itself, to judge it. An error means that it is bound to fail.
pub fn preview(action: &Action) -> Result<String, FileError> {
    match action {
        Action::File(action) => file_access::diff(action),
        _ => Ok(String::new()),
    }
}

pub async fn run(authorized: Authorized, context: &Context<'_>) -> Outcome {
    let output_max = context.settings.tools.output_max;
    match authorized.into_action() {
        Action::Processes(processes) => process::run(processes, context).await,
        Action::File(action) => {
            blocking(move || file_access::perform(&action, output_max).unwrap_or_else(Outcome::failed)).await
        }
        Action::Fetch(url) => fetch::run(url, context.settings).await,
        Action::Job(action) => context.host.schedule(action).await,
        Action::Mcp(call) => context.host.call_mcp(call).await,
        Action::Delegate(prompt) => context.host.delegate(prompt).await,
        Action::Ports(port) => blocking(move || Outcome::capped(ports::list(port).as_bytes(), output_max)).await,
    }
}

async fn blocking(work: impl FnOnce() -> Outcome + Send + 'static) -> Outcome {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(Outcome::failed)
}

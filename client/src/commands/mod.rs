//! One file for each verb.

mod ask;
pub mod audit;
mod chat;
mod cmd;
pub mod completions;
pub mod daemon;
mod doctor;
mod fix;
pub mod history;
pub mod inbox;
pub mod init;
pub mod install;
pub mod jobs;
pub mod mcp;
mod models;
pub mod policy;
pub mod prompts;
mod rc_file;
pub mod route;
pub mod runs;
pub mod service;
pub mod setup;
pub mod snooze;
mod usage;
pub mod venv;

use crate::{cli::Command, error::Error};

pub async fn dispatch(command: Command) -> Result<(), Error> {
    match command {
        Command::Ask(question) => ask::execute(question).await,
        Command::Chat { run, conversation } => chat::execute(&run, &conversation).await,
        Command::Cmd { run, no_stdin, words } => cmd::execute(&run, no_stdin, &words).await,
        Command::Fix { run, no_stdin, words } => fix::execute(&run, no_stdin, &words).await,
        Command::Completions { shell } => completions::completions(shell),
        Command::Manual => completions::manual(),
        Command::History(command) => history::execute(command).await,
        Command::Inbox(inbox) => inbox::execute(inbox).await,
        Command::Runs(command) => runs::execute(command).await,
        Command::Jobs(command) => jobs::execute(command).await,
        Command::Mcp(command) => mcp::execute(command).await,
        Command::Prompts(command) => prompts::execute(command).await,
        Command::Usage { days, format } => usage::execute(days, format).await,
        Command::Models { provider, format } => models::execute(provider, format).await,
        Command::Policy(command) => policy::execute(command).await,
        Command::Audit(command) => audit::execute(command).await,
        Command::Setup(setup) => setup::execute(setup).await,
        Command::Route(route) => route::execute(route),
        Command::Install(options) => install::install(&options).await,
        Command::Uninstall(options) => install::uninstall(&options),
        Command::Init { shell } => init::execute(shell),
        Command::Snooze { pause } => snooze::execute(pause),
        Command::Doctor(format) => doctor::execute(format).await,
        Command::Venv(command) => venv::execute(&command),
        Command::Daemon(command) => daemon::execute(command).await,
    }
}

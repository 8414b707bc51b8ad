//! One file for each verb.

mod ask;
mod audit;
mod daemon;
mod history;
mod policy;

use crate::{cli::Command, error::Error};

pub async fn dispatch(command: Command) -> Result<(), Error> {
    match command {
        Command::Ask(question) => ask::execute(question).await,
        Command::History(command) => history::execute(command).await,
        Command::Policy(command) => policy::execute(command).await,
        Command::Audit(command) => audit::execute(command).await,
        Command::Daemon(command) => daemon::execute(command).await,
    }
}

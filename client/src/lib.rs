//! `ash`: forwards a question to the daemon and prints what comes back.

mod approve;
mod autostart;
mod caller;
mod cli;
mod clipboard;
mod commands;
mod connect;
mod dial;
mod error;
mod failed;
mod flags;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hook;
mod input;
mod interrupt;
mod invocation;
mod line_editor;
mod live;
mod offer;
mod output;
mod preconnect;
mod proposal;
mod render;
mod review;
mod route;
mod run;
#[cfg(test)]
#[path = "../../fuzz/seeds.rs"]
mod seeds;
mod terminal;
mod typo;

use std::process::ExitCode;

use error::{Error, Exit};

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let Err(error) = execute() else { return ExitCode::SUCCESS };
    output::report(&error);
    if error.exit() == Exit::Interrupted {
        interrupt::die();
    }
    ExitCode::from(error.exit() as u8)
}

fn execute() -> Result<(), Error> {
    let command = invocation::parse(std::env::args_os().collect())?;
    // Unlike a plain runtime, this one links no multi-thread scheduler, which would load libm at every start.
    let runtime = tokio::runtime::LocalRuntime::new().map_err(Error::Runtime)?;
    let folder = std::env::current_dir();
    let result = runtime.block_on(cli::dispatch(command));
    // A change set may have taken it from under the user's shell, whose own errors would name no cause.
    if let Ok(folder) = folder
        && !std::env::current_dir().is_ok_and(|now| now == folder)
    {
        let nearest = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&folder);
        output::notice(&format!("your shell's folder was removed or replaced. Change to {}", nearest.display()));
    }
    // The process is about to end, and nothing in the runtime needs tidying.
    std::mem::forget(runtime);
    result
}

//! Commands that the user wrote, which run as the user: no sandbox, and the caller's environment.

use std::{ffi::OsString, io, path::PathBuf};

use tokio::task::block_in_place;

use super::{Afterwards, Bounds, Ending, Exit, Output, Plan, Program};
use crate::{config::Settings, mask::Masker, paths};

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("its program was not found on PATH")]
    NotFound,
    #[error("it could not start: {0}")]
    Io(#[from] io::Error),
    #[error("it did not end within {}", humantime::format_duration(.0.timeout))]
    TimedOut(Bounds),
    #[error("it printed more than {} bytes", .0.output_max)]
    TooMuch(Bounds),
    #[error("it failed ({exit}){}{stderr}", if stderr.is_empty() { "" } else { ": " })]
    Failed { exit: Exit, stderr: String },
}

/// Returns its whole stdout. `env` is all the environment that it gets.
pub async fn run_trusted(
    argv: Vec<String>,
    env: Vec<(String, String)>,
    settings: &Settings,
    bounds: Bounds,
) -> Result<String, CommandError> {
    let program: PathBuf = match argv.first().ok_or(CommandError::NotFound)? {
        path if path.contains('/') => settings.home.root().join(settings.caller.expand_home(path)),
        name => block_in_place(|| paths::find_program(name, settings)).ok_or(CommandError::NotFound)?,
    };
    let argv = argv.into_iter().map(OsString::from).collect();
    let env = env.into_iter().map(|(name, value)| (name.clone(), settings.caller.exact(&name, value))).collect();
    let programs = vec![Program { program, argv, env, confinement: None, holes: Default::default() }];
    let plan = Plan { afterwards: Afterwards::SpareDaemons, ..Plan::new(settings.caller.cwd.clone(), programs) };
    let Output { stdout, stderr, ending, mut report } = super::run(&plan, bounds).await?;
    match ending {
        Ending::TimedOut => Err(CommandError::TimedOut(bounds)),
        Ending::Exited if let Some(printed) = stdout.whole() => match report.exits.pop() {
            Some(Exit::Code(0)) | None => Ok(printed),
            Some(exit) => {
                let (stderr, _) = stderr.excerpt(|text| Masker::knowing(settings.known_keys()).stored(text).text);
                Err(CommandError::Failed { exit, stderr: ash_shared::terminal_text::shorten(stderr.trim(), 400) })
            }
        },
        Ending::Exited | Ending::Flooded => Err(CommandError::TooMuch(bounds)),
        Ending::Lost | Ending::Stopped | Ending::Withheld => Err(io::Error::other("its supervisor was killed").into()),
    }
}

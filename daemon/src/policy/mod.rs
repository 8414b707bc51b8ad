//! Decides what may run. Decisions read the file system but change nothing, and never consult the model.
//!
//! Only this module can make an [`Authorized`], and running a tool takes one.

mod arguments;
mod program;
mod refusal;

use std::path::PathBuf;

pub use program::allowed_programs;
pub use refusal::Refusal;

use crate::config::Settings;

/// What a tool call asks for.
#[derive(Debug)]
pub enum Intent {
    Command(Vec<String>),
}

/// Exactly what will be done.
#[derive(Debug)]
pub enum Action {
    Processes(Vec<Process>),
}

#[derive(Debug)]
pub struct Process {
    pub program: PathBuf,
    pub argv: Vec<String>,
}

#[derive(Debug)]
pub struct Authorized(Action);

impl Authorized {
    pub fn into_action(self) -> Action {
        self.0
    }
}

pub fn decide(intent: Intent, settings: &Settings) -> Result<Authorized, Refusal> {
    let Intent::Command(argv) = intent;
    let (name, args) = argv.split_first().ok_or_else(|| Refusal::NotAName(String::new()))?;
    let program = program::resolve(name, settings)?;
    args.iter().try_for_each(|argument| arguments::check(argument))?;
    Ok(Authorized(Action::Processes(vec![Process { program, argv }])))
}

//! `run_unix_command`.

use serde::Deserialize;

use super::{
    CallError, Parsed, command_line,
    definition::{Tool, string, strings},
};
use crate::{
    config::Settings,
    paths::{self, RealDisk},
    policy::{self, Intent},
};

pub const MAX_ARGUMENTS: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    args: Option<Vec<String>>,
}

pub fn tool(settings: &Settings) -> Tool {
    let description = format!(
        "Run one program, with no shell: no globs, ~, $VARS or redirection. command is one of: {}",
        Vec::from_iter(paths::installed_programs(policy::allowed_programs(settings, &RealDisk), settings)).join(" ")
    );
    Tool::new("run_unix_command", &description, [string("command"), strings("args?")], |Arguments { command, args }| {
        parsed(vec![[command].into_iter().chain(args.unwrap_or_default()).collect()])
    })
}

pub fn parsed(stages: Vec<Vec<String>>) -> Result<Parsed, CallError> {
    if stages.iter().any(|argv| argv.len() > MAX_ARGUMENTS + 1) {
        return Err(CallError::Invalid("a command takes at most 256 arguments"));
    }
    let summary = stages.iter().map(|argv| command_line(argv)).collect::<Vec<_>>().join(" | ");
    Ok(Parsed { summary, intent: Intent::Commands(stages) })
}

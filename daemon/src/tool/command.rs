//! `run_unix_command`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{CallError, Parsed, process, typed};
use crate::{
    config::Settings,
    model::ToolSpec,
    policy::{self, Intent},
};

pub const NAME: &str = "run_unix_command";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    args: Option<Vec<String>>,
}

pub fn spec(settings: &Settings) -> ToolSpec {
    ToolSpec {
        name: NAME.into(),
        description: format!(
            "Run one program and get its output. There is no shell: no globs, ~, $VARS or redirection. Allowed: {}",
            policy::allowed_programs(settings).join(" ")
        ),
        schema: json!({
            "type": "object",
            "properties": {
                "command": { "type": "string", "description": "The program's name alone, such as ls" },
                "args": { "type": "array", "items": { "type": "string" } },
            },
            "required": ["command"],
            "additionalProperties": false,
        }),
    }
}

pub fn parse(arguments: Value) -> Result<Parsed, CallError> {
    let Arguments { command, args } = typed(arguments)?;
    let argv: Vec<_> = [command].into_iter().chain(args.unwrap_or_default()).collect();
    Ok(Parsed { summary: process::command_line(&argv), intent: Intent::Command(argv) })
}

//! `run_python3`.

use serde::Deserialize;

use super::{
    CallError, Parsed, command, command_line,
    definition::{Tool, string, strings},
};
use crate::{
    config::Settings,
    paths::RealDisk,
    policy::{self, Intent, PythonSource},
};

/// The code is one argument, and Linux allows an argument 128 KiB.
const MAX_CODE_BYTES: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    code: Option<String>,
    script_path: Option<String>,
    argv: Option<Vec<String>>,
}

pub fn tool(settings: &Settings) -> Option<Tool> {
    policy::python(settings, &RealDisk)?;
    let description = "Run Python code, or a .py file in scratch. It reads the project and paths in argv, writes only to $TMPDIR \
         (scratch), and has no network.";
    Some(Tool::new("run_python3", description, [string("code?"), string("script_path?"), strings("argv?")], parse))
}

fn parse(arguments: Arguments) -> Result<Parsed, CallError> {
    let argv = arguments.argv.unwrap_or_default();
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let (source, shown) = match (given(arguments.code), given(arguments.script_path)) {
        _ if argv.len() > command::MAX_ARGUMENTS => return Err(CallError::Invalid("argv holds at most 256 arguments")),
        (Some(code), None) if code.len() > MAX_CODE_BYTES || code.contains('\0') => {
            return Err(CallError::Invalid("the code holds a NUL or is over 100000 bytes; write it to a scratch file"));
        }
        (Some(code), None) => (PythonSource::Code(code.clone()), vec!["-c".into(), code]),
        (None, Some(path)) => (PythonSource::Script(path.clone()), vec![path]),
        _ => return Err(CallError::Invalid("give either code or script_path")),
    };
    let summary = command_line(&[&["python3".into()][..], &shown, &argv].concat());
    Ok(Parsed { summary, intent: Intent::Python { source, argv } })
}

//! Runs authorized processes, and words the result for the model.

use std::{io, path::Path};

use super::{Context, Outcome};
use crate::{
    config::Caller,
    exec::{self, Bounds, Ending, Exit, Output, Plan, Stage},
    policy::Process,
};

pub async fn run(processes: Vec<Process>, context: &Context<'_>) -> Outcome {
    let bounds = Bounds { timeout: context.settings.tools.timeout, output_max: context.settings.tools.output_max };
    match launch(processes, context, bounds).await {
        Ok(output) => describe(&output, bounds),
        Err(error) => {
            let detail = Exit::NotStarted(error.to_string()).to_string();
            Outcome { text: format!("[{detail}]"), detail, failed: true }
        }
    }
}

async fn launch(processes: Vec<Process>, context: &Context<'_>, bounds: Bounds) -> io::Result<Output> {
    let caller = &context.settings.caller;
    let env = environment(caller, context.scratch.create()?);
    let stages = processes.into_iter().map(|Process { program, argv }| Stage { program, argv, env: env.clone() });
    exec::run(&Plan { cwd: caller.cwd.clone(), stages: stages.collect() }, bounds).await
}

/// Built up from nothing, since the caller's may hold keys.
fn environment(caller: &Caller, scratch: &Path) -> Vec<(String, String)> {
    let is_passed =
        |name: &str| matches!(name, "HOME" | "USER" | "LANG" | "LANGUAGE" | "TZ") || name.starts_with("LC_");
    let mut env: Vec<_> = caller
        .env
        .iter()
        .filter(|(name, _)| is_passed(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    let path = std::env::join_paths(caller.search_path()).unwrap_or_default();
    env.extend([("PATH".into(), path.to_string_lossy().into()), ("TMPDIR".into(), scratch.to_string_lossy().into())]);
    env
}

fn describe(output: &Output, bounds: Bounds) -> Outcome {
    let (mut detail, failed) = match &output.ending {
        Ending::Exited(exits) => {
            // An earlier stage dies of SIGPIPE when a later one, such as head, has read enough.
            let failure = exits.iter().rfind(|exit| !matches!(exit, Exit::Code(0) | Exit::Signal(libc::SIGPIPE)));
            (failure.map_or("ok".into(), Exit::to_string), failure.is_some())
        }
        Ending::TimedOut => (format!("timed out after {}", humantime::format_duration(bounds.timeout)), true),
        Ending::Flooded => ("stopped for endless output".into(), true),
    };
    let (stdout, stderr) = (output.stdout.text(), output.stderr.text());
    let parts = [
        stdout,
        if stderr.is_empty() { stderr } else { format!("[stderr]\n{stderr}") },
        if failed { format!("[{detail}]") } else { String::new() },
    ];
    let mut text = String::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += part;
    }
    if output.stdout.omitted() + output.stderr.omitted() > 0 {
        detail += ", output truncated";
    }
    Outcome { text: if text.is_empty() { "[no output]".into() } else { text }, detail, failed }
}

/// Quoted as a shell would need it, so that the bounds of each argument can be seen.
pub fn command_line(argv: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+%@".contains(c));
    let quoted = argv
        .iter()
        .map(|word| if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) });
    quoted.collect::<Vec<_>>().join(" ")
}

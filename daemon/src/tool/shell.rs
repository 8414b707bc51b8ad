//! `run_shell`.

use std::time::Duration;

use serde::Deserialize;
use tokio::task::block_in_place;

use super::{
    CallError, Outcome, Parsed, command,
    definition::{Tool, integer, string, strings},
    differences, git_notes, process,
};
use crate::{
    config::{Access, Settings},
    domain::ViewKind,
    exec::Bounds,
    net::proxy,
    paths::RealDisk,
    policy::{self, Intent, Shell, ShellCall, Time},
    view::{self, Kind, Runner},
};

/// The command is one argument, and Linux allows an argument 128 KiB.
const MAX_COMMAND_BYTES: usize = 100_000;

const IN_A_VIEW: &str = "Run bash on a private copy of the user's files. Nothing is real until they review it, so work \
    freely: edit, build, test, commit. Changes, background processes and its own, empty /tmp last for the turn.";
const WITH_NETWORK: &str = "HTTP(S) and local servers work once they allow it.";
const NO_NETWORK: &str = "It has no network, not even loopback.";
const PATHS: &str =
    "paths: what to read or change outside the project, such as ~/.bashrc, in each call; it need not exist.";
const IN_A_COPY_ELSEWHERE: &str = "Run bash on a private copy of the project, under another path: use relative paths, and $TMPDIR \
for /tmp. Nothing is real until the user reviews it, so work freely: edit, build, test, commit. Changes last for the turn; a background \
process may end with its call. paths: what to read outside the project.";
const READ_ONLY: &str =
    "Run a bash command with no network. It can write only to $TMPDIR. paths: more files or folders to read.";
const ARGUMENTS: &str = "Secrets are hidden. timeout: 120 s by default, 600 at most.";

const ENDED: &str = "[What this call left running was ended.]";
const ENDED_WITH_PATH: &str = "[What this call left running was ended, as a path was open for this call only.]";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    paths: Option<Vec<String>>,
    timeout: Option<f64>,
}

pub fn tool(settings: &Settings, view: Option<ViewKind>) -> Option<Tool> {
    policy::shell(settings, view.is_some(), &RealDisk)?;
    let what = match (settings.tools.access, view) {
        (Access::Full, Some(ViewKind::Overlay)) => format!("{IN_A_VIEW} {WITH_NETWORK} {PATHS}"),
        (Access::Full, Some(ViewKind::Copy)) => format!("{IN_A_VIEW} {NO_NETWORK} {PATHS}"),
        (Access::Full, Some(ViewKind::CopyElsewhere)) => format!("{IN_A_COPY_ELSEWHERE} {NO_NETWORK}"),
        (Access::Full, None) => format!("{READ_ONLY} To change files, use the project file tools."),
        (Access::ReadOnly, _) => READ_ONLY.to_owned(),
    };
    let parameters = [string("command"), strings("paths?"), integer("timeout?")];
    Some(Tool::new("run_shell", &format!("{what} {ARGUMENTS}"), parameters, parse))
}

pub fn is_command(text: &str) -> bool {
    !text.trim().is_empty() && text.len() <= MAX_COMMAND_BYTES && !text.contains('\0')
}

fn parse(Arguments { command, paths, timeout }: Arguments) -> Result<Parsed, CallError> {
    let paths = paths.unwrap_or_default();
    if !is_command(&command) {
        return Err(CallError::Invalid("the command is empty, holds a NUL or is over 100000 bytes"));
    }
    if paths.len() > command::MAX_ARGUMENTS {
        return Err(CallError::Invalid("paths holds at most 256"));
    }
    let timeout = timeout
        .filter(|&seconds| seconds > 0.0)
        .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    Ok(Parsed {
        summary: command.clone(),
        intent: Intent::Shell(ShellCall { command, paths, time: timeout.map_or(Time::Usual, Time::Asked) }),
    })
}

pub async fn run(
    Shell { process, command, timeout, in_project, .. }: Shell,
    runner: &Runner<'_>,
    proxy: &proxy::Link,
    may_keep_running: bool,
) -> Outcome {
    let bounds = Bounds { timeout, output_max: runner.settings.tools.output_max };
    let kind = Kind::Shell(view::Shell { proxy, named: in_project, may_keep_running });
    let facts = process.facts.clone();
    let confinement = process.confinement.clone().unwrap_or_default();
    let ran = match process::start(vec![process], &kind, runner, bounds).await {
        Ok(ran) => ran,
        Err(error) => return process::not_started(&error),
    };
    let [stdout, stderr] = [&ran.output.stdout, &ran.output.stderr].map(|stream| stream.excerpt(str::to_owned).0);
    let has_ended_others = ran.output.report.has_ended_others;
    let call = differences::Call {
        command: &command,
        ran: &ran,
        stdout: &stdout,
        stderr: &stderr,
        has_failed: process::failure(&ran.output, bounds).is_some(),
        confinement: &confinement,
        facts: &facts,
        settings: runner.settings,
    };
    let said = [stdout.as_str(), &stderr].concat();
    let notes =
        block_in_place(|| [differences::of(&call), git_notes::of(&said, &facts, &confinement.searched, &ran.noticed)]);
    let lacked_a_view = call.lacked_a_view();
    let mut outcome =
        notes.into_iter().flatten().fold(process::describe(ran, bounds, |_| Vec::new()), Outcome::with_note);
    outcome.lacked_a_view = lacked_a_view;
    match (has_ended_others, may_keep_running) {
        (false, _) => outcome,
        (true, false) => outcome.with_note(ENDED_WITH_PATH),
        (true, true) => outcome.with_note(ENDED),
    }
}

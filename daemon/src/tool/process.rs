//! Runs authorized processes, and words the result for the model.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use tokio::task::block_in_place;

use super::{Outcome, Scratch};
use crate::{
    config::Settings,
    exec::{self, Bounds, Ending, Exit, Output, Plan, Stage, environment},
    policy::Process,
};

const DENIED: &str = "[The sandbox hides secrets, hard-linked files and paths outside the project, and blocks the \
                      network and writing. Do not work around it. To change a project file, use \
                      ash_edit_project_file.]";
/// What a failed command may say on stderr, and what the model should know then.
const HINTS: [(&str, &str); 5] = [
    ("cannot hash", "[git cannot read a tracked secret. Leave it out, as in: git diff -- . :!FILE]"),
    ("Permission denied", DENIED),
    ("Operation not permitted", DENIED),
    ("*", UNEXPANDED),
    ("~", UNEXPANDED),
];
const UNEXPANDED: &str = "[Nothing expands * or ~ here. Use find -name, grep --include or a full path.]";
const UNREACHED: &str =
    "[This tree is too big to check for secrets, so part of it could not be read. Name a smaller folder.]";

pub async fn run(processes: Vec<Process>, settings: &Settings, scratch: &Scratch) -> Outcome {
    let bounds = Bounds { timeout: settings.tools.timeout, output_max: settings.tools.output_max };
    let confined = processes.iter().any(|process| process.grants.is_some());
    let rewritten: Vec<_> = block_in_place(|| {
        processes.iter().flat_map(|process| Rewritten::named_by(process, &settings.caller.cwd)).collect()
    });
    let output = launch(processes, settings, scratch, bounds).await;
    block_in_place(|| rewritten.iter().for_each(Rewritten::restore_mode));
    output.map_or_else(
        |error| Outcome::failed(Exit::NotStarted(error.to_string())),
        |output| describe(output, bounds, confined),
    )
}

pub async fn launch(
    processes: Vec<Process>,
    settings: &Settings,
    scratch: &Scratch,
    bounds: Bounds,
) -> io::Result<Output> {
    let (caller, scratch) = (&settings.caller, block_in_place(|| scratch.create())?);
    let stage = |Process { program, argv, grants }| Stage {
        env: environment(&program, caller, scratch),
        program,
        argv,
        grants,
    };
    exec::run(
        &Plan { cwd: caller.cwd.clone(), stages: processes.into_iter().map(stage).collect(), spare_daemons: false },
        bounds,
    )
    .await
}

/// A file that a command may replace with a new one, as `sed -i` does. The sandbox forbids chmod, so the new file
/// would lose the old one's mode.
struct Rewritten {
    path: PathBuf,
    mode: u32,
}

impl Rewritten {
    fn named_by(process: &Process, cwd: &Path) -> Vec<Self> {
        let Some(project) = process.grants.as_ref().and_then(|grants| grants.writable.as_ref()) else {
            return Vec::new();
        };
        let paths = process.argv.iter().skip(1).filter_map(|argument| cwd.join(argument).canonicalize().ok());
        let files = paths.filter(|path| path.starts_with(project) && path.is_file());
        files.filter_map(|path| Some(Self { mode: path.metadata().ok()?.mode() & 0o777, path })).collect()
    }

    /// Every process of the call has ended by now, so nothing can swap the path.
    fn restore_mode(&self) {
        let is_bare = |file: fs::Metadata| file.is_file() && file.nlink() == 1 && file.mode() & 0o777 == 0o600;
        if self.path.canonicalize().is_ok_and(|path| path == self.path) && self.path.metadata().is_ok_and(is_bare) {
            let _ = fs::set_permissions(&self.path, Permissions::from_mode(self.mode));
        }
    }
}

fn describe(output: Output, bounds: Bounds, confined: bool) -> Outcome {
    let (detail, failed) = match &output.ending {
        Ending::Exited(report) => {
            // An earlier stage dies of SIGPIPE when a later one, such as head, has read enough.
            let failure =
                report.exits.iter().rfind(|exit| !matches!(exit, Exit::Code(0) | Exit::Signal(libc::SIGPIPE)));
            (failure.map_or("ok".into(), Exit::to_string), failure.is_some())
        }
        Ending::TimedOut => (format!("timed out after {}", humantime::format_duration(bounds.timeout)), true),
        Ending::Flooded => ("stopped for endless output".into(), true),
    };
    let (said, _) = output.stderr.excerpt(str::to_owned);
    let applies = |&(sign, hint): &(&str, &str)| failed && said.contains(sign) && (confined || hint == UNEXPANDED);
    let unreached = matches!(&output.ending, Ending::Exited(report) if report.unreached);
    if output.stdout.is_empty() && output.stderr.is_empty() && !failed && !unreached {
        return Outcome::ok("[no output]");
    }
    let mut outcome = Outcome::new(&detail, failed).with_output(output.stdout);
    if !output.stderr.is_empty() {
        outcome = outcome.with_note("[stderr]").with_output(output.stderr);
    }
    if failed {
        outcome = outcome.ending_in(detail);
    }
    if let Some((_, hint)) = HINTS.into_iter().find(applies) {
        outcome = outcome.with_note(hint);
        outcome.detail += if hint == UNEXPANDED { "" } else { ", some access denied" };
    }
    if unreached {
        outcome = outcome.with_note(UNREACHED);
        outcome.detail += ", tree too big to read whole";
    }
    outcome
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

//! Runs authorized processes, and words the result for the model.

use std::io;

use tokio::task::block_in_place;

use super::{Outcome, git_notes};
use crate::{
    changes,
    config::Access,
    exec::{Bounds, Ending, Exit, Output},
    files::names,
    paths::RealDisk,
    policy::{self, Process},
    view::{Gaps, IN_USE, Kind, News, Ran, Runner},
};

pub const SECRET_APPEARED: &str = "no result, as a secret or private file appeared meanwhile";
pub const STOPPED: &str = "stopped by the user";
const DENIED: &str = "[The sandbox hides secrets, hard-linked files and paths outside the project, and blocks the \
                      network and writing. Do not work around it.]";
pub const DENIALS: [&str; 3] = ["Permission denied", "Operation not permitted", "Read-only file system"];
const NO_LOGIN: [&str; 5] =
    ["could not read Username", "(publickey", "ssh: ", "Host key verification failed", "ENEEDAUTH"];
const NEEDS_LOGIN: &str = "[The user's logins are hidden here. Use offer_command if you have it.]";
const TRACKED_SECRET: &str = "[git cannot read a tracked secret. Leave it out, as in: git diff -- . :!FILE]";
const NO_SCRATCH: &str = "[A command with the network cannot read the scratch folder. Use the project.]";
const UNEXPANDED: &str = "[Nothing expands * or ~ here. Use find -name, grep --include or a full path.]";
const UNREACHED: &str =
    "[This tree is too big to check for secrets, so part of it could not be read. Name a smaller folder.]";

pub async fn run(processes: Vec<Process>, runner: &Runner<'_>) -> Outcome {
    let settings = runner.settings;
    let bounds = Bounds { timeout: settings.tools.timeout, output_max: settings.tools.output_max };
    let confined = processes.iter().any(|process| process.confinement.is_some());
    let has_network = processes.iter().any(Process::has_whole_network);
    let git = processes.iter().find(|process| process.program.ends_with("git"));
    let git = git.and_then(|git| Some((git.facts.clone(), git.confinement.as_ref()?.searched.clone())));
    let ran = start(processes, &Kind::Programs, runner, bounds).await;
    let has_shell = block_in_place(|| policy::shell(settings, runner.view.is_some(), &RealDisk).is_some());
    let ran = match ran {
        Ok(ran) => ran,
        Err(error) => return not_started(&error),
    };
    let (said, _) = ran.output.stderr.excerpt(str::to_owned);
    let to_write = match settings.tools.access {
        Access::Full if has_shell && runner.view.is_some() => Some("[To change the project's files, use run_shell.]"),
        Access::Full => Some("[To change a project file, use ash_edit_project_file.]"),
        Access::ReadOnly => None,
    };
    let about_git = git.map(|(facts, opened)| block_in_place(|| git_notes::of(&said, &facts, &opened, &ran.noticed)));
    let outcome = describe(ran, bounds, |failed| match failed {
        true if confined && said.contains("cannot hash") => vec![TRACKED_SECRET],
        true if has_network && said.contains(&*runner.scratch.path().to_string_lossy()) => vec![NO_SCRATCH],
        true if confined && NO_LOGIN.iter().any(|sign| said.contains(sign)) => vec![NEEDS_LOGIN],
        true if confined && DENIALS.iter().any(|sign| said.contains(sign)) => {
            [DENIED].into_iter().chain(to_write).collect()
        }
        true if said.contains(['*', '~']) => {
            vec![if has_shell { "[Nothing expands * or ~ here. Use run_shell.]" } else { UNEXPANDED }]
        }
        _ => Vec::new(),
    });
    about_git.into_iter().flatten().fold(outcome, Outcome::with_note)
}

/// Runs the processes, and takes what they wrote to files in use out of the view.
pub async fn start(processes: Vec<Process>, kind: &Kind<'_>, runner: &Runner<'_>, bounds: Bounds) -> io::Result<Ran> {
    let mut ran = runner.run(processes, kind, bounds).await?;
    if let Some(view) = runner.view.filter(|_| ran.noticed.touches_file_in_use) {
        let mut view = view.lock().await;
        ran.noticed.in_use = block_in_place(|| changes::drop_writes_in_use(&mut view))?;
        ran.output.report.running.clear();
    }
    Ok(ran)
}

pub fn not_started(error: &io::Error) -> Outcome {
    Outcome::failed(Exit::NotStarted(error.to_string()))
}

/// `hints` gives what the model should know beside the output, given whether the call failed.
pub fn describe(ran: Ran, bounds: Bounds, hints: impl FnOnce(bool) -> Vec<&'static str>) -> Outcome {
    let Ran { output, gaps: Gaps { unreached, beside, .. }, noticed, late_output, .. } = ran;
    let mut notes = Vec::new();
    let report = &output.report;
    if report.lost_cwd {
        notes.push("[The current folder is gone, so this ran in the one above it.]".into());
    }
    if !report.closed.is_empty() {
        notes.push(format!("[These cannot be changed here, and may not show: {}]", names(&report.closed)));
    }
    if !report.running.is_empty() {
        notes.push(format!(
            "[Still running: {}. The review ends them, and leaves out any file that they still have open for writing.]",
            News::list(&report.running)
        ));
    }
    let left_out_of_git = Vec::from_iter(report.observed.left_out_of_git.iter().cloned());
    let failure = failure(&output, bounds);
    let hints = hints(failure.is_some());
    let has_started = report.no_view.is_none() && !report.exits.iter().any(|exit| matches!(exit, Exit::NotStarted(_)));
    let has_run = has_started && matches!(output.ending, Ending::Exited | Ending::TimedOut | Ending::Flooded);
    let status = match report.exits.last().filter(|_| output.ending == Ending::Exited) {
        Some(Exit::Code(code)) => Some(*code),
        Some(Exit::Signal(signal)) => Some(128 + signal),
        Some(Exit::NotStarted(_)) | None => None,
    };
    let is_silent = output.stdout.is_empty() && output.stderr.is_empty() && failure.is_none();
    let mut outcome =
        if is_silent { Outcome::ok("[no output]") } else { Outcome::new("ok", false).with_output(output.stdout) };
    if !output.stderr.is_empty() {
        outcome = outcome.with_note("[stderr]").with_output(output.stderr);
    }
    outcome = failure.into_iter().fold(outcome, Outcome::ending_in);
    outcome.has_run = has_run;
    outcome.status = status;
    outcome.detail +=
        if hints.iter().any(|hint| [DENIED, TRACKED_SECRET].contains(hint)) { ", some access denied" } else { "" };
    outcome.detail += if unreached { ", tree too big to read whole" } else { "" };
    notes.extend(hints.into_iter().chain(unreached.then_some(UNREACHED)).map(String::from));
    if let Some(late) = late_output {
        outcome = outcome.with_note("[printed meanwhile by what an earlier call left running]").with_output(late);
    }
    let lists = [
        (
            "All that is not open has mode 000 in these, and its folders show as empty. For true names and modes, use ls, du or find through run_unix_command",
            beside,
        ),
        (
            "By-products, which stay for the shell but are not applied. To apply one, name it in \"paths\"",
            noticed.by_products,
        ),
        ("Written, but not applied. To keep the change, name it in \"paths\"", noticed.unopened),
        (
            "Never applied, as a secret, a setuid file or a special file. To change one, use offer_command if you have it",
            noticed.never_applied,
        ),
        ("Secrets, applied only as git has checked them out, and only if the user agrees", noticed.rewritten_secrets),
        (
            "A secret is moved only to another secret's name, and only unchanged. These moves are not applied, nor is that of \
             a folder around one. Take them back, and use offer_command if you have it",
            noticed.unmovable,
        ),
        ("Read as stand-ins, which have filler for every value that may be secret", noticed.stand_ins_read),
        (
            "These hold a stand-in, or may, where the user expects the real secret. No commit with one is applied. Leave the secret out of them. Or \
             put back all that this work has changed or deleted, remove them, and use offer_command if you have it",
            noticed.with_filler,
        ),
        ("These secrets will not be deleted, as their backup has only a stand-in", noticed.unsaved),
        (
            "Git has left these secrets out, and added the rest. To add one, use offer_command if you have it",
            left_out_of_git,
        ),
        (
            "These show as empty, since ash may not list them to search for secrets, and no change to them is applied. Use \
             offer_command if you have it",
            noticed.unsearched,
        ),
        (
            "New links lead to this, which is not applied, so they would be broken. To keep it, name it in \"paths\"",
            noticed.dropped_targets,
        ),
        (
            "These have other hard links, which show the old content and mode. Applying passes a write between those in \
             the project, but for any in .git or in a build folder",
            noticed.hard_linked,
        ),
        (
            "These were changed, and then removed or replaced. Their other hard links do not get that change, as they would \
             outside. If they should, make it to one of those",
            noticed.lost_link_changes,
        ),
        (
            "These name the path of this copy, which will be gone, so they may not work for the user. Use relative \
             paths in them, or remove them and use offer_command if you have it",
            noticed.with_path_of_copy,
        ),
        ("Cut short, and left out unless it is written anew", noticed.cut_short),
    ];
    notes.extend(
        lists.iter().filter(|(_, paths)| !paths.is_empty()).map(|(what, paths)| format!("[{what}: {}]", names(paths))),
    );
    if !noticed.in_use.is_empty() {
        notes.push(format!("[What this call did to a file is left out: {}. {IN_USE}.]", names(&noticed.in_use)));
    }
    notes.into_iter().fold(outcome, Outcome::with_note)
}

pub fn failure(Output { ending, report, .. }: &Output, bounds: Bounds) -> Option<String> {
    if let Some(cause) = &report.no_view {
        return Some(format!("could not start: {cause}; to work in a copy instead, set sandbox.view = \"copy\""));
    }
    // An earlier stage dies of SIGPIPE when a later one, such as head, has read enough.
    let last = report.exits.last().filter(|exit| **exit != Exit::Code(0));
    let exit = last.or(report.exits.iter().rfind(|exit| !matches!(exit, Exit::Code(0) | Exit::Signal(libc::SIGPIPE))));
    match ending {
        Ending::Exited => report.exceeded.map(|limit| limit.to_string()).or(exit.map(Exit::to_string)),
        Ending::TimedOut => Some(format!("timed out after {}", humantime::format_duration(bounds.timeout))),
        Ending::Stopped => Some(STOPPED.into()),
        Ending::Flooded => Some("stopped for endless output".into()),
        Ending::Lost => Some("stopped, as its supervisor was killed".into()),
        Ending::Withheld => Some(SECRET_APPEARED.into()),
    }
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

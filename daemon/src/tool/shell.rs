//! `run_shell`, and what its result must say so that the view misleads nobody.

use std::{cell::LazyCell, time::Duration};

use serde::Deserialize;
use tokio::task::block_in_place;

use super::{
    CallError, Outcome, Parsed, command,
    definition::{Tool, integer, string, strings},
    git_notes, process,
};
use crate::{
    config::{Access, Settings},
    exec::{self, Bounds},
    net::proxy,
    paths::{RealDisk, places},
    policy::{self, Intent, Shell, ShellCall},
    view::{self, Kind, Runner},
};

/// The command is one argument, and Linux allows an argument 128 KiB.
const MAX_COMMAND_BYTES: usize = 100_000;

const IN_A_VIEW: &str = "Run bash on a private copy of the user's files. Nothing is real until they review it, so work \
    freely: edit, build, test, commit. Changes, /tmp and background processes last for the turn. HTTP(S) works once they allow \
    the host. paths: what to read or change outside the project, such as ~/.bashrc, in each call; it need not exist.";
const READ_ONLY: &str =
    "Run a bash command with no network. It can write only to $TMPDIR. paths: more files or folders to read.";
const ARGUMENTS: &str = "Secrets are unreadable. timeout: 120 s by default, 600 at most.";

const NETWORK: &str = "[This shell has a network of its own. It reaches other hosts only by HTTP and HTTPS, through $https_proxy, \
    and sees none of the machine's ports or interfaces: for those use ash_list_ports, or ss or ip through run_unix_command.]";
const NEEDS_THE_USER: &str = "[This shell has none of the user's logins, privileges, services or local servers. For those, use \
    offer_command if you have it.]";
const BUSY: &str = "[In the home or /tmp, removing or renaming a folder, or changing a file of over 4 MiB, takes the folder above it \
    in \"paths\". The project itself cannot be removed.]";
const SECRET_MOVED: &str = "[A secret, or a folder with one in it, cannot be moved from one open place to another here. Remove what \
    was copied, and use offer_command if you have it.]";
const REGISTRY: &str = "[Some of the user's package settings may hold a login, and are hidden here. If they name a private registry, \
    take none of its packages from the public one: use offer_command if you have it.]";
const CLOSED_SETTINGS: &str = "[A toolchain's settings file is hidden unless ash knows that it holds no login. Tell the user \
    that ash doctor says why, and how to open it.]";
const ENDED: &str = "[What this call left running was ended.]";
const ENDED_WITH_PATH: &str = "[What this call left running was ended, as a path was open for this call only.]";
const NO_NETWORK: &str = "[This shell has no network.]";
const TMP: &str = "[/tmp here is this turn's own, and is not kept, but for what is in \"paths\". For the machine's, use ls or du through run_unix_command.]";
const MOUNTS: &str =
    "[The project and /tmp are mounted specially here. For the machine's disks, use df through run_unix_command.]";
const OWNERS: &str = "[Other users and groups show as nobody here. For true owners, use ls or ps through run_unix_command before you change anything.]";
const FOREIGN: &str = "[This shell cannot change a file of another owner or group. Use the project file tools.]";
const VARIABLES: &str =
    "[This shell has only a few of the user's variables, so one that is empty here may be set for them.]";
const DENIED: &str = "[Secrets cannot be read. Any other path outside the project, or hidden in the home, must be in \"paths\" \
    to be read or changed; if it is a link, change what it leads to. Nothing here can change what takes sudo. \
    Do not work around the rest.]";
const DENIED_READ_ONLY: &str =
    "[This shell writes only to $TMPDIR, and reads no secret and nothing outside the project.]";
const MASKED: &str = "[A secret, or what lies beside an opened path, shows here as an empty file of mode 000. For its true size, use ls through run_unix_command before you change anything.]";
const PROCESSES: &str = "[Processes that this turn did not start cannot be signalled.]";
const GIT_FOLDER: &str = "[This project's git folder is outside it, and is opened only to a command that names git.]";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    paths: Option<Vec<String>>,
    timeout: Option<f64>,
}

pub fn tool(settings: &Settings, has_view: bool) -> Option<Tool> {
    policy::shell(settings, has_view, &RealDisk)?;
    let what = match settings.tools.access {
        Access::Full if has_view => IN_A_VIEW.into(),
        Access::Full => format!("{READ_ONLY} To change files, use the project file tools."),
        Access::ReadOnly => READ_ONLY.to_owned(),
    };
    let parameters = [string("command"), strings("paths?"), integer("timeout?")];
    Some(Tool::new("run_shell", &format!("{what} {ARGUMENTS}"), parameters, parse))
}

fn parse(Arguments { command, paths, timeout }: Arguments) -> Result<Parsed, CallError> {
    let paths = paths.unwrap_or_default();
    if command.trim().is_empty() || command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
        return Err(CallError::Invalid("the command is empty, holds a NUL or is over 100000 bytes"));
    }
    if paths.len() > command::MAX_ARGUMENTS {
        return Err(CallError::Invalid("paths holds at most 256"));
    }
    let timeout = timeout
        .filter(|&seconds| seconds > 0.0)
        .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    Ok(Parsed { summary: command.clone(), intent: Intent::Shell(ShellCall { command, paths, timeout }) })
}

pub async fn run(
    Shell { process, command, timeout, openings, in_project, .. }: Shell,
    runner: &Runner<'_>,
    proxy: &proxy::Link,
    may_keep_running: bool,
) -> Outcome {
    let bounds = Bounds { timeout, output_max: runner.settings.tools.output_max };
    let kind = Kind::Shell(view::Shell { proxy, named: in_project, may_keep_running });
    let facts = process.facts.clone();
    let opened = process.confinement.as_ref().map(|confinement| confinement.searched.clone()).unwrap_or_default();
    let ran = match process::start(vec![process], &kind, runner, bounds).await {
        Ok(ran) => ran,
        Err(error) => return process::not_started(&error),
    };
    let said = [&ran.output.stdout, &ran.output.stderr].map(|stream| stream.excerpt(str::to_owned).0).concat();
    let names_paths = !openings.is_empty();
    let has_ended_others = ran.output.report.has_ended_others;
    let about_git = block_in_place(|| git_notes::of(&said, &facts, &opened, &ran.noticed));
    let outcome = process::describe(ran, bounds, |failed| {
        block_in_place(|| differences(&command, &said, failed, names_paths, runner))
    });
    let outcome = about_git.into_iter().fold(outcome, Outcome::with_note);
    match (has_ended_others, may_keep_running) {
        (false, _) => outcome,
        (true, false) => outcome.with_note(ENDED_WITH_PATH),
        (true, true) => outcome.with_note(ENDED),
    }
}

fn has_hidden_settings(settings: &Settings) -> bool {
    let caller = &settings.caller;
    !places::toolchains(settings).secrets.is_empty()
        || [caller.expand_home("~/.npmrc"), caller.cwd.join(".npmrc")].iter().any(|file| file.exists())
}

fn names_hidden_settings(said: &str, settings: &Settings) -> bool {
    places::toolchains(settings).secrets.iter().any(|(file, _)| said.contains(&*file.to_string_lossy()))
}

/// Goes by words, so it errs toward saying too much.
fn differences(command: &str, said: &str, failed: bool, names_paths: bool, runner: &Runner) -> Vec<&'static str> {
    let split = |joining: &'static str| command.split(move |c: char| !c.is_alphanumeric() && !joining.contains(c));
    let runs = |names: &[&str]| split("_.-").any(|word| names.contains(&word));
    let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    let (in_view, caller) = (runner.view.is_some(), &runner.settings.caller);
    let passed = LazyCell::new(|| exec::shell_environment(runner.settings, "/".as_ref(), &[]));
    let is_scrubbed = |name: &str| {
        caller.var(name).is_some()
            && !passed.iter().any(|(kept, _)| kept == name)
            && !["PWD", "OLDPWD", "SHLVL", "_"].contains(&name)
    };
    let fails_to_connect = says(&[
        "Could not resolve",
        "name resolution",
        "Network is unreachable",
        "Connection refused",
        "ENOTFOUND",
        "EAI_AGAIN",
    ]);
    let is_local = runs(&["localhost"]) || command.contains("127.0.0.1");
    let goes_direct = fails_to_connect || is_local || runs(&["nc", "ping", "dig", "ssh"]);
    let needs_login = says(&process::NO_LOGIN);
    let needs_rights = runs(&["sudo", "su", "doas", "kill", "pkill", "killall", "docker", "podman", "systemctl"]);
    let sees_network = runs(&["ss", "netstat", "lsof", "fuser", "ip", "ifconfig", "hostname", "nmap"])
        || command.contains("/proc/net");
    let is_denied = says(&["Permission denied", "Operation not permitted", "Read-only file system", "EACCES", "EROFS"]);
    let is_mount_point = says(&["Device or resource busy"])
        || ((names_paths || says(&["cannot remove", "cannot move", "failed to remove"]))
            && says(&["Read-only file system"]));
    let can_write = in_view && runner.settings.tools.access == Access::Full;
    [
        (NETWORK, in_view && (goes_direct || sees_network)),
        (NO_NETWORK, !in_view && (goes_direct || runs(&["curl", "wget"]))),
        (NEEDS_THE_USER, needs_login || (failed && (needs_rights || is_local))),
        (REGISTRY, runs(&["install", "add", "sync", "ci", "fetch"]) && has_hidden_settings(runner.settings)),
        (CLOSED_SETTINGS, (failed || is_denied) && names_hidden_settings(said, runner.settings)),
        (SECRET_MOVED, can_write && says(&["mv: cannot open", "mv: cannot access"])),
        (BUSY, can_write && is_mount_point),
        (TMP, in_view && command.match_indices("/tmp").any(|(at, _)| !command[..at].ends_with(char::is_alphanumeric))),
        (MOUNTS, in_view && runs(&["df", "mount", "findmnt", "lsblk", "mountinfo", "mounts"])),
        (OWNERS, in_view && !nix::unistd::geteuid().is_root() && says(&["nobody", "nogroup", "65534"])),
        (FOREIGN, in_view && says(&["Value too large for defined data type"])),
        (
            VARIABLES,
            runs(&["env", "printenv"])
                || split("_").any(|word| ["environ", "getenv"].contains(&word) || is_scrubbed(word)),
        ),
        (MASKED, in_view && says(&["---------- "])),
        (PROCESSES, is_denied && runs(&["kill", "pkill", "killall"])),
        (GIT_FOLDER, says(&["not a git repository: "]) && !runs(&["git"])),
        (DENIED, is_denied && can_write),
        (DENIED_READ_ONLY, is_denied && !can_write),
    ]
    .into_iter()
    .filter_map(|(note, applies)| applies.then_some(note))
    .collect()
}

//! The re-executed helper. It starts a plan's processes, and nothing that they start outlives it.

use std::{
    io,
    os::{
        fd::AsFd,
        unix::{
            fs::FileTypeExt,
            process::{CommandExt, ExitStatusExt},
        },
    },
    process::{Child, Command, ExitCode, Stdio},
};

use nix::{
    sys::{
        signal::{Signal, kill, killpg},
        stat::{Mode, umask},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::{Pid, setsid},
};

use super::{Exit, Plan, Report, Stage, sandbox};

/// Reads a plan from stdin, a socket, and writes back how each stage ended.
pub fn supervise() -> ExitCode {
    if run_plan().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_plan() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let plan: Plan = serde_json::from_str(&line)?;
    // No controlling terminal, even when the daemon runs in one.
    setsid()?;
    umask(Mode::from_bits_truncate(0o022));
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;

    let mut unreached = false;
    let started = start_all(&plan, &mut unreached);
    let leaders: Vec<_> = started.iter().flatten().map(|child| Pid::from_raw(child.id().cast_signed())).collect();
    let doomed = leaders.clone();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        doomed.iter().for_each(|&leader| _ = (killpg(leader, Signal::SIGKILL), kill(leader, Signal::SIGKILL)));
    });
    let exits: Vec<_> = started.into_iter().map(wait).collect();
    leaders.iter().for_each(|&leader| _ = killpg(leader, Signal::SIGKILL));
    if !plan.spare_daemons {
        end_orphans();
    }
    let lifeline = std::fs::File::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok(serde_json::to_writer(io::BufWriter::new(lifeline), &Report { exits, unreached })?)
}

fn start_all(plan: &Plan, unreached: &mut bool) -> Vec<io::Result<Child>> {
    let mut started: Vec<io::Result<Child>> = Vec::new();
    for (index, stage) in plan.stages.iter().enumerate() {
        let input = started.last_mut().and_then(|previous| previous.as_mut().ok()?.stdout.take());
        let output = if index + 1 == plan.stages.len() { Stdio::inherit() } else { Stdio::piped() };
        started.push(start(
            plan,
            stage,
            input.map_or_else(|| if index == 0 { first_input() } else { Stdio::null() }, Stdio::from),
            output,
            unreached,
        ));
    }
    started
}

/// A socket runs both ways, so the daemon can converse with a process over its stdout.
fn first_input() -> Stdio {
    let output = io::stdout().as_fd().try_clone_to_owned().map(std::fs::File::from).ok();
    output
        .filter(|output| output.metadata().is_ok_and(|it| it.file_type().is_socket()))
        .map_or(Stdio::null(), Stdio::from)
}

fn start(plan: &Plan, stage: &Stage, input: Stdio, output: Stdio, unreached: &mut bool) -> io::Result<Child> {
    let (name, args) = stage.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = match &stage.grants {
        Some(grants) => sandbox::command(stage, name, grants.clone(), unreached)?,
        None => {
            let mut command = Command::new(&stage.program);
            command.arg0(name);
            command
        }
    };
    command.args(args).env_clear().envs(stage.env.iter().cloned()).current_dir(&plan.cwd);
    command.stdin(input).stdout(output).process_group(0).spawn()
}

fn wait(started: io::Result<Child>) -> Exit {
    match started.and_then(|mut child| child.wait()) {
        Ok(status) => status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or(0)), Exit::Code),
        Err(error) => Exit::NotStarted(error.to_string()),
    }
}

/// A process that left its group is handed to us, as subreaper, when its parent dies.
fn end_orphans() {
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG)) {
        if status == WaitStatus::StillAlive {
            children().into_iter().for_each(|child| _ = kill(child, Signal::SIGKILL));
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}

fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let child = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        // A process may give itself a name that is not text.
        let stat = String::from_utf8_lossy(&std::fs::read(entry.path().join("stat")).ok()?).into_owned();
        (stat.rsplit_once(')')?.1.split_whitespace().nth(1)? == own).then(|| Pid::from_raw(pid))
    };
    entries.filter_map(child).collect()
}

//! The re-executed helper. It starts a plan's processes, and nothing that they start outlives it.

use std::{
    io::{self, Write},
    net::Shutdown,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{
            fs::FileTypeExt,
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    path::Path,
    process::{Child, Command, ExitCode, Stdio},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use nix::{
    sys::{
        signal::{Signal, kill, killpg},
        stat::{Mode, umask},
    },
    unistd::{Pid, dup2_stderr, dup2_stdout, setsid},
};

use super::{
    Exit, Plan, Program, Report, check_open, family,
    namespace::{self, Entered, Exceeded},
    sandbox,
};

/// Reads a plan from stdin, a socket, and writes back how each stage ended.
pub fn supervise() -> ExitCode {
    if run_plan().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_plan() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    // Its threads use it until the process ends.
    let plan: &Plan = Box::leak(serde_json::from_str(&line)?);
    // No controlling terminal, even when the daemon runs in one.
    setsid()?;
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let abi = plan.programs.iter().filter_map(|stage| Some(stage.grants.as_ref()?.abi)).min().unwrap_or(u32::MAX);
    let entered = plan.view.as_ref().map(|view| namespace::enter(view, abi)).transpose();
    plan.has_own_network().then(|| namespace::hand_over(entered.is_ok())).transpose()?;
    let report = match &entered {
        Ok(entered) => run_stages(plan, entered.as_ref()),
        Err(error) => Report { no_view: Some(error.to_string()), ..Report::default() },
    };
    // Taking a view down takes milliseconds, so all that the daemon waits for is let go of first.
    drop(entered);
    let mut lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    lifeline.write_all(&serde_json::to_vec(&report)?)?;
    dup2_stdout(&lifeline).and_then(|()| dup2_stderr(&lifeline))?;
    lifeline.shutdown(Shutdown::Write)
}

fn run_stages(plan: &'static Plan, view: Option<&Entered>) -> Report {
    static EXCEEDED: OnceLock<Exceeded> = OnceLock::new();
    static HAVE_ENDED: AtomicBool = AtomicBool::new(false);
    umask(Mode::from_bits_truncate(plan.umask as libc::mode_t));
    let cwd = plan.cwd.ancestors().find(|folder| view.is_none() || folder.is_dir()).unwrap_or(&plan.cwd);
    let started = start_all(plan, cwd, view, io::stdin().as_fd());
    let leaders: Vec<_> = started.iter().flatten().map(|child| Pid::from_raw(child.id().cast_signed())).collect();
    let doomed = leaders.clone();
    let cut_short = view.map(|view| view.cut_short.share());
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        if let Some(cut_short) = cut_short.filter(|_| !HAVE_ENDED.load(Ordering::SeqCst)) {
            cut_short.add_open_files();
        }
        doomed.iter().for_each(|&leader| _ = (killpg(leader, Signal::SIGKILL), kill(leader, Signal::SIGKILL)));
    });
    if let Some((planned, entered)) = plan.view.as_ref().zip(view) {
        let (staged_in, cut_short) = (entered.staged_in(), entered.cut_short.share());
        std::thread::spawn(move || namespace::watch(&planned.limits, &staged_in, &cut_short, &EXCEEDED));
    }
    let exits: Vec<_> = started.into_iter().map(wait).collect();
    HAVE_ENDED.store(true, Ordering::SeqCst);
    leaders.iter().for_each(|&leader| _ = killpg(leader, Signal::SIGKILL));
    if !plan.spare_daemons {
        family::end_all();
    }
    let closed = view.map(|view| view.closed.clone()).unwrap_or_default();
    Report { exits, no_view: None, closed, lost_cwd: cwd != plan.cwd, exceeded: EXCEEDED.get().copied() }
}

fn start_all(plan: &Plan, cwd: &Path, view: Option<&Entered>, lifeline: BorrowedFd) -> Vec<io::Result<Child>> {
    let mut started: Vec<io::Result<Child>> = Vec::new();
    for (index, stage) in plan.programs.iter().enumerate() {
        let input = started.last_mut().and_then(|previous| previous.as_mut().ok()?.stdout.take());
        let input = input.map_or_else(|| if index == 0 { first_input() } else { Stdio::null() }, Stdio::from);
        let output = if index + 1 == plan.programs.len() { Stdio::inherit() } else { Stdio::piped() };
        // Building a sandbox takes long enough for the run to be cancelled meanwhile, so this is checked last.
        let command = command(stage, view).and_then(|command| check_open(lifeline).map(|()| command));
        started.push(command.and_then(|mut command| command.current_dir(cwd).stdin(input).stdout(output).spawn()));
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

/// It starts as the leader of a process group.
fn command(program: &Program, view: Option<&Entered>) -> io::Result<Command> {
    let (name, args) = stage.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = match &stage.grants {
        Some(grants) => sandbox::command(stage, name, grants, view)?,
        None => {
            let mut command = Command::new(&stage.program);
            command.arg0(name).process_group(0);
            command
        }
    };
    command.args(args).env_clear().envs(stage.env.iter().cloned());
    Ok(command)
}

fn wait(started: io::Result<Child>) -> Exit {
    match started.and_then(|mut child| child.wait()) {
        Ok(status) => status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or(0)), Exit::Code),
        Err(error) => Exit::NotStarted(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_stage_starts_once_the_lifeline_has_closed() {
        let argv = || ["sh", "-c", "exit 7"].map(Into::into).into();
        let stage = || Program {
            program: "/bin/sh".into(),
            argv: argv(),
            env: Vec::new(),
            grants: None,
            holes: Default::default(),
        };
        let plan = Plan::new("/".into(), vec![stage(), stage()]);
        let (daemon, lifeline) = UnixStream::pair().unwrap();
        let start = || start_all(&plan, &plan.cwd, None, lifeline.as_fd());
        assert_eq!(Vec::from_iter(start().into_iter().map(wait)), [Exit::Code(7), Exit::Code(7)]);
        // Not dropped, as a process that another test is starting may hold a copy.
        daemon.shutdown(Shutdown::Both).unwrap();
        assert!(matches!(start()[..], [Err(_), Err(_)]));
    }
}

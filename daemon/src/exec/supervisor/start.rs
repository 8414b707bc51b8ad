//! Starts the programs of one plan, joined by pipes, and waits for them.

use std::{
    fs::File,
    io,
    os::{
        fd::AsFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{Command, Stdio},
};

use nix::{
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::stat::{Mode, umask},
};

use super::children::{Children, Spawned};
use crate::exec::{Exit, Plan, Program, Report, in_view::Entered, sandbox, tag::Tag};

pub struct Streams {
    pub stdin: Option<File>,
    pub stdout: File,
    pub stderr: File,
}

pub fn run(
    plan: &Plan,
    tag: Tag,
    entered: Option<&Entered>,
    streams: Streams,
    socket: &UnixStream,
    children: &Children,
) -> Report {
    let mut report = Report::default();
    let host = |folder: &Path| entered.map_or(folder.into(), |entered| entered.layout.host(folder));
    let cwd = plan.cwd.ancestors().find(|folder| entered.is_none() || host(folder).is_dir()).unwrap_or(&plan.cwd);
    report.lost_cwd = cwd != plan.cwd;
    let mut started: Vec<io::Result<Spawned>> = Vec::new();
    for (index, program) in plan.programs.iter().enumerate() {
        let piped = started.last_mut().and_then(|previous| previous.as_mut().ok()?.stdout.take());
        let start = || {
            let mut command = command(program, entered, tag)?;
            set_umask(&mut command, plan.umask);
            command.current_dir(host(cwd)).stderr(streams.stderr.try_clone()?);
            command.stdin(match (piped, &streams.stdin) {
                (Some(piped), _) => piped.into(),
                (None, Some(stdin)) if index == 0 => stdin.try_clone()?.into(),
                (None, _) => Stdio::null(),
            });
            let is_last = index + 1 == plan.programs.len();
            command.stdout(if is_last { streams.stdout.try_clone()?.into() } else { Stdio::piped() });
            // Building a sandbox takes long enough for the call to be cancelled meanwhile.
            children.spawn(&mut command, tag, || is_open(socket))
        };
        started.push(start());
    }
    drop(streams);
    report.exits = started.into_iter().map(wait).collect();
    report
}

/// It starts as the leader of a process group.
fn command(program: &Program, entered: Option<&Entered>, tag: Tag) -> io::Result<Command> {
    let (name, args) = program.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = match &program.confinement {
        Some(confinement) => sandbox::command(program, name, confinement, entered, tag)?,
        None => {
            let mut command = Command::new(&program.program);
            command.arg0(name).process_group(0);
            tag.put_on(&mut command);
            entered.map_or(Ok(()), |entered| entered.intercept(&mut command))?;
            command
        }
    };
    command.args(args).env_clear().envs(program.env.iter().cloned());
    Ok(command)
}

#[allow(unsafe_code, reason = "the calls of one supervisor may differ in it")]
fn set_umask(command: &mut Command, mask: u32) {
    let set = move || {
        umask(Mode::from_bits_truncate(mask as libc::mode_t));
        Ok(())
    };
    // SAFETY: it makes one system call, and takes no lock.
    unsafe { command.pre_exec(set) };
}

/// The daemon sends nothing after the plan, so all that can be left to read is the end.
fn is_open(socket: &UnixStream) -> bool {
    poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(0)
}

fn wait(started: io::Result<Spawned>) -> Exit {
    match started {
        Ok(Spawned { stdout, exit }) => {
            // With no reader, a writer would wait for ever.
            drop(stdout);
            exit.recv().unwrap_or_else(|error| Exit::NotStarted(error.to_string()))
        }
        Err(error) => Exit::NotStarted(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_program_starts_once_the_call_is_cancelled() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let program = || Program {
            program: "/bin/echo".into(),
            argv: vec!["echo".into()],
            env: Vec::new(),
            confinement: None,
            holes: Default::default(),
        };
        let plan = Plan::new("/".into(), vec![program(), program()]);
        let (daemon, socket) = UnixStream::pair().unwrap();
        assert!(is_open(&socket));
        // Not dropped, as a process that another test is starting may hold a copy.
        daemon.shutdown(std::net::Shutdown::Both).unwrap();
        let streams = Streams { stdin: None, stdout: file.reopen().unwrap(), stderr: file.reopen().unwrap() };
        let report = run(&plan, Tag::for_supervisor(), None, streams, &socket, &Children::default());
        let refused = || Exit::NotStarted(io::Error::from(io::ErrorKind::Interrupted).to_string());
        assert_eq!(report.exits, [refused(), refused()]);
    }
}

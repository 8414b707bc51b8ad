//! The only place that starts processes.
//!
//! Each launch goes through a supervisor: this same program, re-executed. It holds one end of a socket, and when that
//! closes (a timeout, a cancelled run, a daemon killed with SIGKILL) it ends every descendant.

mod capture;
mod environment;
mod family;
pub mod leftovers;
mod plan;
mod sandbox;
mod service;
mod supervisor;
mod trusted;
pub mod view;

use std::{io, os::fd::OwnedFd, path::PathBuf, process::Stdio, time::Duration};

pub use capture::Captured;
pub use environment::{environment, shell_environment};
pub use plan::{Exit, Plan, Report, Stage};
pub use service::Service;
pub use supervisor::supervise;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
    process::{Child, Command},
    task::block_in_place,
};
pub use trusted::run_trusted;

pub const SUPERVISOR_FLAG: &str = "--supervise";

/// How long ended processes get to vanish. One stuck in the kernel can take for ever.
const CLEAN_UP_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub timeout: Duration,
    /// For each of stdout and stderr.
    pub output_max: usize,
}

#[derive(Debug)]
pub enum Ending {
    Exited(Report),
    TimedOut,
    /// Stopped, as its output went on far past the cap.
    Flooded,
}

pub struct Output {
    pub stdout: Captured,
    pub stderr: Captured,
    pub ending: Ending,
}

/// Runs a plan to its end. Dropping the future ends the processes.
pub async fn run(plan: &Plan, bounds: Bounds) -> io::Result<Output> {
    let (mut child, mut lifeline) = launch(plan, Stdio::piped(), Stdio::piped()).await?;
    let (Some(out), Some(err)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(io::Error::other("no pipe to the supervisor"));
    };
    let (mut stdout, mut stderr) = (Captured::new(bounds.output_max), Captured::new(bounds.output_max));
    let mut report = Vec::new();
    let finished = tokio::time::timeout(bounds.timeout, async {
        let reported = async { lifeline.read_to_end(&mut report).await.map_err(capture::Stopped::from) };
        tokio::try_join!(stdout.fill(out), stderr.fill(err), reported)
    });
    let ending = match finished.await {
        Ok(Ok(_)) => {
            Ending::Exited(serde_json::from_slice(&report).map_err(|_| io::Error::other("its supervisor died"))?)
        }
        Ok(Err(capture::Stopped::Flood)) => Ending::Flooded,
        Ok(Err(capture::Stopped::Io(error))) => return Err(error),
        Err(_) => Ending::TimedOut,
    };
    drop(lifeline);
    let gone = tokio::spawn(async move { child.wait().await });
    // A supervisor reports only once its processes have ended.
    if !matches!(ending, Ending::Exited(_)) {
        let _ = tokio::time::timeout(CLEAN_UP_TIME, gone).await;
    }
    Ok(Output { stdout, stderr, ending })
}

async fn launch(plan: &Plan, stdout: Stdio, stderr: Stdio) -> io::Result<(Child, UnixStream)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let mut command = Command::new(own_program()?);
    command.arg0("ashd").arg(SUPERVISOR_FLAG).env_clear().stdin(OwnedFd::from(theirs)).stdout(stdout).stderr(stderr);
    // Moved, so that the supervisor holds the only copies of its ends.
    let child = block_in_place(move || command.spawn())?;
    ours.set_nonblocking(true)?;
    let mut lifeline = UnixStream::from_std(ours)?;
    let mut line = serde_json::to_vec(plan)?;
    line.push(b'\n');
    lifeline.write_all(&line).await?;
    Ok((child, lifeline))
}

/// On Linux, this very program even after an upgrade has replaced its file.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

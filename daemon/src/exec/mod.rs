//! The only place that starts processes.
//!
//! Each launch goes through a supervisor: this same program, re-executed. It holds one end of a socket, and when that
//! closes (a timeout, a cancelled run, a daemon killed with SIGKILL) it ends every descendant.

mod capture;
mod environment;
mod family;
mod holes;
pub mod namespace;
#[cfg(target_os = "linux")]
mod notified;
mod plan;
mod sandbox;
mod service;
mod supervisor;
mod trusted;

use std::{
    io,
    os::fd::{BorrowedFd, OwnedFd},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

pub use capture::{Captured, MARGIN};
pub use environment::{environment, proxy_environment, server_environment, shell_environment};
pub use family::open_for_writing;
use futures_util::future::OptionFuture;
pub use holes::{Holes, StillOpen};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
pub use plan::{Exit, Plan, Program, Report};
pub use service::Service;
pub use supervisor::supervise;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, UnixStream},
    process::{Child, Command},
    sync::watch,
    task::block_in_place,
    time::{Instant, timeout},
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
    block_in_place(Supervisor::start)?.run(plan, bounds).await
}

/// A supervisor that waits for its plan. Loading it takes a millisecond or two, in which the plan can be made.
pub struct Supervisor {
    child: Child,
    lifeline: UnixStream,
}

impl Supervisor {
    /// It blocks.
    pub fn start() -> io::Result<Self> {
        Self::with_stdout(Stdio::piped())
    }

    fn with_stdout(stdout: Stdio) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let mut command = Command::new(own_program()?);
        command.arg0("ashd").arg(SUPERVISOR_FLAG).env_clear();
        // They close with the command, so that the supervisor holds the only copies of its ends.
        command.stdin(OwnedFd::from(theirs)).stdout(stdout).stderr(Stdio::piped());
        Ok(Self { child: command.spawn()?, lifeline: UnixStream::from_std(ours)? })
    }

    async fn begin(mut self, plan: &Plan) -> io::Result<(Child, UnixStream)> {
        let mut line = serde_json::to_vec(plan)?;
        line.push(b'\n');
        self.lifeline.write_all(&line).await?;
        Ok((self.child, self.lifeline))
    }

    pub async fn run(self, plan: &Plan, bounds: Bounds) -> io::Result<Output> {
        run_served(self, plan, bounds, watch::channel(false).1, |_| async {}).await
    }
}

/// `serve` gets the listener of a view with a network of its own. Time does not count while `paused` is set.
pub async fn run_served<Serving: Future<Output = ()>>(
    supervisor: Supervisor,
    plan: &Plan,
    bounds: Bounds,
    paused: watch::Receiver<bool>,
    serve: impl FnOnce(TcpListener) -> Serving,
) -> io::Result<Output> {
    let (mut child, mut lifeline) = supervisor.begin(plan).await?;
    let (Some(out), Some(err)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(io::Error::other("no pipe to the supervisor"));
    };
    let (mut stdout, mut stderr) = (Captured::new(bounds.output_max), Captured::new(bounds.output_max));
    let mut report = Vec::new();
    let finished = async {
        let listener = if plan.has_own_network() { namespace::take_over(&lifeline).await? } else { None };
        let serving = async {
            OptionFuture::from(listener.map(serve)).await;
            std::future::pending().await
        };
        let reported = async { lifeline.read_to_end(&mut report).await.map_err(capture::Stopped::from) };
        tokio::select! {
            ended = async { tokio::try_join!(stdout.fill(out), stderr.fill(err), reported) } => ended,
            never = serving => never,
        }
    };
    let finished = tokio::select! {
        biased;
        finished = finished => Some(finished),
        () = run_out(bounds.timeout, paused) => None,
    };
    let ending = match finished {
        Some(Ok(_)) => {
            Ending::Exited(serde_json::from_slice(&report).map_err(|_| io::Error::other("its supervisor died"))?)
        }
        Some(Err(capture::Stopped::Flood)) => Ending::Flooded,
        Some(Err(capture::Stopped::Io(error))) => return Err(error),
        None => Ending::TimedOut,
    };
    drop(lifeline);
    let gone = tokio::spawn(async move { child.wait().await });
    // A supervisor reports only once its processes have ended.
    if !matches!(ending, Ending::Exited(_)) {
        let _ = timeout(CLEAN_UP_TIME, gone).await;
    }
    Ok(Output { stdout, stderr, ending })
}

async fn run_out(mut left: Duration, mut paused: watch::Receiver<bool>) {
    loop {
        let _ = paused.wait_for(|paused| !paused).await;
        let began = Instant::now();
        let pause = async {
            if paused.wait_for(|paused| *paused).await.is_err() {
                std::future::pending().await
            }
        };
        if timeout(left, pause).await.is_err() {
            return;
        }
        left = left.saturating_sub(began.elapsed());
    }
}

/// For the supervisor's end. The daemon sends nothing after the plan, so all that can be left to read is the end.
fn check_open(lifeline: BorrowedFd) -> io::Result<()> {
    match poll(&mut [PollFd::new(lifeline, PollFlags::POLLIN)], PollTimeout::ZERO)? {
        0 => Ok(()),
        _ => Err(io::ErrorKind::Interrupted.into()),
    }
}

/// On Linux, this very program even after an upgrade has replaced its file.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

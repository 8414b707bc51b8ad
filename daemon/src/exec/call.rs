//! One plan as the daemon follows it: its output, its time and its report.

use std::{io, time::Duration};

use futures_util::future::OptionFuture;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::{TcpListener, UnixStream, unix::pipe},
    sync::watch,
    task::block_in_place,
    time::{Instant, timeout},
};

use super::{Captured, Plan, Report, Supervisor, Watch, capture::Stopped};
use crate::files::descriptors;

/// How long ended processes get to vanish. One stuck in the kernel can take for ever.
const CLEAN_UP_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub timeout: Duration,
    /// For each of stdout and stderr.
    pub output_max: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Exited,
    TimedOut,
    /// The user has stopped it.
    Stopped,
    /// Stopped, as its output went on far past the cap.
    Flooded,
    /// Its supervisor has ended, and with that all its processes.
    Lost,
    /// It may have read a secret, so nothing of it is told.
    Withheld,
}

pub struct Output {
    pub stdout: Captured,
    pub stderr: Captured,
    pub ending: Ending,
    pub report: Report,
}

impl Output {
    /// In place of one that must not be shown.
    pub fn withheld() -> Self {
        Self { stdout: Captured::new(0), stderr: Captured::new(0), ending: Ending::Withheld, report: Report::default() }
    }
}

/// The daemon's ends of a call's stdout and stderr. What the call leaves running may still write to them.
pub struct Pipes(pub [pipe::Receiver; 2]);

/// Runs a plan to its end. Dropping the future ends the processes.
pub async fn run(plan: &Plan, bounds: Bounds) -> io::Result<Output> {
    let supervisor = block_in_place(Supervisor::start)?;
    let call = Call::begin(&supervisor, plan).await?;
    Ok(call.finish(bounds, watch::channel(false).1, None).await?.0)
}

/// Dropping it ends its processes.
pub struct Call<'a> {
    supervisor: &'a Supervisor,
    socket: UnixStream,
    pipes: Pipes,
}

impl<'a> Call<'a> {
    pub async fn begin(supervisor: &'a Supervisor, plan: &Plan) -> io::Result<Self> {
        let (their_stdout, stdout) = pipe::pipe()?;
        let (their_stderr, stderr) = pipe::pipe()?;
        let socket =
            supervisor.order(plan, None, their_stdout.into_blocking_fd()?, their_stderr.into_blocking_fd()?).await?;
        Ok(Self { supervisor, socket, pipes: Pipes([stdout, stderr]) })
    }

    /// The proxy's listener and the socket on which services are asked for, if this call has made the view's network. A
    /// plan with that network must ask, once.
    pub async fn ways_out(&self) -> io::Result<Option<(TcpListener, UnixStream)>> {
        let received = self.socket.async_io(Interest::READABLE, || descriptors::receive(&self.socket)).await?;
        let Ok([listener, services]) = <[_; 2]>::try_from(received) else { return Ok(None) };
        let listener = std::net::TcpListener::from(listener);
        let services = std::os::unix::net::UnixStream::from(services);
        listener.set_nonblocking(true)?;
        services.set_nonblocking(true)?;
        Ok(Some((listener.try_into()?, services.try_into()?)))
    }

    /// Time does not count while `paused` is set. A tool's call has a `watch`, and the output of any other is kept exactly.
    pub async fn finish(
        mut self,
        bounds: Bounds,
        paused: watch::Receiver<bool>,
        watch: Option<&Watch>,
    ) -> io::Result<(Output, Pipes)> {
        let capture = if watch.is_some() { Captured::for_process } else { Captured::new };
        let mut stdout = capture(bounds.output_max);
        let mut stderr = capture(bounds.output_max);
        let mut report = Vec::new();
        let Pipes([out, err]) = &mut self.pipes;
        let capturing = async {
            tokio::try_join!(stdout.fill(&mut *out, watch), stderr.fill(&mut *err, watch))?;
            std::future::pending::<Result<(), Stopped>>().await
        };
        let mut ending = tokio::select! {
            biased;
            _ = self.socket.read_to_end(&mut report) => Ending::Exited,
            Err(stopped) = capturing => match stopped {
                Stopped::Flood => Ending::Flooded,
                Stopped::Io(error) => return Err(error),
            },
            () = run_out(bounds.timeout, paused) => Ending::TimedOut,
            Some(()) = OptionFuture::from(watch.map(|watch| watch.stop.cancelled())) => Ending::Stopped,
        };
        if ending != Ending::Exited {
            let _ = self.socket.shutdown().await;
            let _ = timeout(CLEAN_UP_TIME, self.socket.read_to_end(&mut report)).await;
        }
        let report = serde_json::from_slice(&report).ok();
        if report.is_none() && ending == Ending::Exited {
            ending = Ending::Lost;
            let _ = timeout(CLEAN_UP_TIME, self.supervisor.gone()).await;
        }
        if ending != Ending::Flooded {
            stdout.take_waiting(out);
            stderr.take_waiting(err);
        }
        stdout.end();
        stderr.end();
        Ok((Output { stdout, stderr, ending, report: report.unwrap_or_default() }, self.pipes))
    }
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

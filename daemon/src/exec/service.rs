//! A long-lived process, such as a server. It ends when its handle is dropped, or when the daemon dies.

use std::{
    collections::VecDeque,
    io,
    os::fd::{AsFd, OwnedFd},
    sync::{Arc, Mutex, PoisonError},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt},
    net::unix::pipe,
    sync::watch,
    task::block_in_place,
};
use tokio_util::task::AbortOnDropHandle;

use super::{Exit, Plan, Report, Supervisor};

const TAIL_BYTES: usize = 8 << 10;
/// A process that writes more than this while it is being stopped is left to block on its output.
const MAX_BYTES_WHILE_STOPPING: u64 = 8 << 20;

pub struct Service {
    tail: Arc<Tail>,
    ending: watch::Receiver<Option<Ending>>,
    supervisor: Arc<Supervisor>,
    /// A second handle on the output of a conversation, so that last words do not kill the process that writes them.
    output: Option<OwnedFd>,
    _watcher: AbortOnDropHandle<()>,
}

/// Two pipes and not one socket, on which some runtimes take input for a hang-up.
pub struct Duplex {
    pub input: pipe::Sender,
    pub output: pipe::Receiver,
}

impl Service {
    pub async fn start(plan: &Plan) -> io::Result<Self> {
        let (theirs, ours) = pipe::pipe()?;
        Self::watch(plan, None, theirs.into_blocking_fd()?, Some(ours)).await
    }

    /// With the other ends of the process's stdin and stdout.
    pub async fn converse(plan: &Plan) -> io::Result<(Self, Duplex)> {
        let (input, stdin) = pipe::pipe()?;
        let (stdout, output) = pipe::pipe()?;
        let mut service = Self::watch(plan, Some(stdin.into_blocking_fd()?), stdout.into_blocking_fd()?, None).await?;
        service.output = Some(output.as_fd().try_clone_to_owned()?);
        Ok((service, Duplex { input, output }))
    }

    async fn watch(
        plan: &Plan,
        stdin: Option<OwnedFd>,
        stdout: OwnedFd,
        out: Option<pipe::Receiver>,
    ) -> io::Result<Self> {
        let supervisor = Arc::new(block_in_place(Supervisor::start)?);
        let (stderr, err) = pipe::pipe()?;
        let mut socket = supervisor.order(plan, stdin, stdout, stderr.into_blocking_fd()?).await?;
        let tail = Arc::new(Tail::default());
        let (ended, ending) = watch::channel(None);
        let log = tail.clone();
        let watched = supervisor.clone();
        let watcher = tokio::spawn(async move {
            let mut report = Vec::new();
            let _ = tokio::join!(log.follow(out), log.follow(Some(err)), socket.read_to_end(&mut report));
            watched.end();
            let exit = serde_json::from_slice(&report).ok().and_then(|mut report: Report| report.exits.pop());
            ended.send_replace(Some(exit.map_or(Ending::SupervisorDied, Ending::Exit)));
        });
        Ok(Self { tail, ending, supervisor, output: None, _watcher: AbortOnDropHandle::new(watcher) })
    }

    /// Ends it as its plan says, and returns once all its processes are gone. What they still write is discarded.
    pub async fn stop(&self) {
        self.supervisor.end();
        let discard = async {
            let output = self.output.as_ref().and_then(|output| output.try_clone().ok());
            if let Some(output) = output.and_then(|output| pipe::Receiver::from_owned_fd_unchecked(output).ok()) {
                let _ = tokio::io::copy(&mut output.take(MAX_BYTES_WHILE_STOPPING), &mut tokio::io::sink()).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = self.supervisor.gone() => {}
            () = discard => {}
        }
    }

    pub async fn ended(&self) {
        let _ = self.ending.clone().wait_for(Option::is_some).await;
    }

    /// How the process ended. `None` while it runs.
    pub fn ending(&self) -> Option<String> {
        self.ending.borrow().as_ref().map(|ending| match ending {
            Ending::Exit(exit) => exit.to_string(),
            Ending::SupervisorDied => "its supervisor died".into(),
        })
    }

    /// `None` unless it has ended by itself.
    pub fn exit_code(&self) -> Option<i32> {
        match *self.ending.borrow() {
            Some(Ending::Exit(Exit::Code(code))) => Some(code),
            _ => None,
        }
    }

    /// The last lines that it wrote to stdout and stderr.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let mut bytes = self.tail.0.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(bytes.make_contiguous());
        let mut lines: Vec<_> =
            text.lines().rev().filter(|line| !line.trim().is_empty()).take(count).map(String::from).collect();
        lines.reverse();
        lines
    }
}

enum Ending {
    Exit(Exit),
    SupervisorDied,
}

#[derive(Default)]
struct Tail(Mutex<VecDeque<u8>>);

impl Tail {
    async fn follow(&self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = vec![0; TAIL_BYTES];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            let mut bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            bytes.extend(&chunk[..length]);
            let excess = bytes.len().saturating_sub(TAIL_BYTES);
            bytes.drain(..excess);
        }
    }
}
